//! State shared by trials and untimed steps: the keepers, the observer, and the ways in and out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::commands::CommandQueue;
use super::events::EventWriter;
use super::keeper::Keepers;
use super::mark::MarkListener;
use super::sampling::Observer;
use crate::event::{Command, Event};
use crate::failure::Failure;
use crate::sys::descriptors;

const READ_SIZE: usize = 64 << 10;

pub struct Context<'a> {
    pub keepers: Keepers,
    pub events: EventWriter<'a>,
    pub commands: CommandQueue,
    pub observer: Observer,
    pub marks: Option<MarkListener>,
    /// The workloads' output and channels are read into this.
    pub buffer: Vec<u8>,
    was_continued: Arc<AtomicBool>,
}

impl<'a> Context<'a> {
    pub fn new(
        keepers: Keepers,
        marks: Option<MarkListener>,
        events: EventWriter<'a>,
        commands: CommandQueue,
        observer: Observer,
    ) -> Self {
        let was_continued = Arc::<AtomicBool>::default();
        let _ = signal_hook::flag::register(libc::SIGCONT, was_continued.clone());
        Self {
            keepers,
            events,
            commands,
            observer,
            marks,
            buffer: vec![0; READ_SIZE],
            was_continued,
        }
    }

    /// Whether this process has been stopped and continued since the last call.
    pub fn was_suspended(&self) -> bool {
        self.was_continued.swap(false, Ordering::SeqCst)
    }

    /// The commands that have come. A pause is recorded here, and takes effect between trials.
    pub fn take_commands(&mut self) -> Vec<Command> {
        let commands = self.commands.take();
        for command in &commands {
            if let Command::Pause(is_paused) = command {
                self.events.note(Event::Paused(*is_paused));
            }
        }
        commands
    }

    /// Waits until the commands so far make `is_over` true. False if the run is to stop.
    pub fn await_commands(&mut self, is_over: impl Fn(&CommandQueue) -> bool) -> bool {
        loop {
            self.take_commands();
            let commands = &self.commands;
            if commands.is_stopping || !commands.profiles.is_empty() || is_over(commands) {
                return !commands.is_stopping;
            }
            self.events.flush();
            descriptors::readable(&[Some(self.commands.descriptor())], None);
        }
    }

    /// Stops the run, and returns the reason.
    pub fn lose_keeper(&mut self) -> String {
        let failure = Failure::CutShort("the keeper process was ended from outside".to_owned());
        self.take_commands();
        if !std::mem::replace(&mut self.commands.is_stopping, true) {
            self.events.note(Event::Failure(failure.clone()));
        }
        failure.to_string()
    }
}
