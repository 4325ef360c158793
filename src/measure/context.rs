//! State shared by trials and untimed steps: the keepers, the observer, and the ways in and out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::commands::CommandQueue;
use super::events::EventWriter;
use super::keeper::Keepers;
use super::mark::MarkListener;
use super::node::AttachedNode;
use super::sampling::Observer;
use crate::event::{Command, Event, Slot};
use crate::failure::Failure;
use crate::sys::descriptors;

const READ_SIZE: usize = 64 << 10;

pub struct Context<'a> {
    pub keepers: Keepers,
    pub events: EventWriter<'a>,
    pub commands: CommandQueue,
    pub observer: Observer,
    pub marks: Option<MarkListener>,
    /// The Erlang node that the attached tree runs.
    pub node: Option<AttachedNode>,
    /// For reading the workloads' output and channels.
    pub buffer: Vec<u8>,
    was_continued: Arc<AtomicBool>,
}

impl<'a> Context<'a> {
    pub fn new(
        keepers: Keepers,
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
            marks: None,
            node: None,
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

    /// Waits while the run is paused. False if it is to stop.
    pub fn await_go_ahead(&mut self) -> bool {
        loop {
            self.take_commands();
            let is_held = self.commands.is_paused && self.commands.profiles.is_empty();
            if self.commands.is_stopping || !is_held {
                return !self.commands.is_stopping;
            }
            self.events.flush();
            descriptors::readable(&[Some(self.commands.descriptor())], None);
        }
    }

    /// Waits for trials that another host has left. `None` once no more will come.
    pub fn await_more_trials(&mut self) -> Option<Vec<Slot>> {
        loop {
            self.take_commands();
            if self.commands.is_stopping || self.commands.is_dismissed {
                return None;
            }
            if !self.commands.handed_on.is_empty() || !self.commands.profiles.is_empty() {
                return Some(std::mem::take(&mut self.commands.handed_on));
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
