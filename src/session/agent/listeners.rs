//! The threads that turn signals, and the front's messages, into commands for the run.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::iterator::Signals;

use crate::event::Command;
use crate::failure::Result;
use crate::measure::CommandSender;
use crate::measure::keeper::Waker;
use crate::session::recording::control_file;
use crate::session::transport::protocol;

#[derive(Clone)]
pub struct Listeners {
    command_sender: CommandSender,
    is_detached: Arc<AtomicBool>,
    /// The signal that stopped the run without the front's knowledge, such as Slurm's at its time limit.
    pub ended_by: Arc<OnceLock<i32>>,
}

impl Listeners {
    pub fn new(command_sender: CommandSender) -> Self {
        Self {
            command_sender,
            is_detached: Arc::default(),
            ended_by: Arc::default(),
        }
    }

    pub fn listen_to_signals(self, mut signals: Signals) {
        for signal in signals.forever() {
            if !self.is_detached.load(Ordering::SeqCst) {
                self.ended_by.get_or_init(|| signal);
            } else if signal == libc::SIGHUP {
                continue;
            }
            self.command_sender.send(Command::Stop);
        }
    }

    pub fn listen_to_front(self, recording: Option<PathBuf>) {
        Waker::wake_when_orphaned(true);
        for command in protocol::incoming() {
            match (command, &recording) {
                // The front sees from the control file whether this worked, and stays if it did not.
                (Command::Detach, Some(recording)) => drop(self.detach(recording)),
                _ => self.command_sender.send(command),
            }
        }
        if !self.is_detached.load(Ordering::SeqCst) {
            self.command_sender.send(Command::Stop);
        }
    }

    pub fn detach(&self, recording: &Path) -> Result<()> {
        // The front's exit would otherwise make a trial look as if it had been stopped.
        Waker::wake_when_orphaned(false);
        control_file::listen(recording, self.command_sender.clone())
            .inspect_err(|_| Waker::wake_when_orphaned(true))?;
        self.is_detached.store(true, Ordering::SeqCst);
        Ok(())
    }
}
