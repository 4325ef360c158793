//! Commands on their way to the measuring loop, which waits for them in `poll` beside everything else.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, mpsc};

use crate::event::Command;
use crate::sys::descriptors;

#[derive(Clone)]
pub struct Postbox {
    commands: mpsc::Sender<Command>,
    bell: Arc<PipeWriter>,
}

impl Postbox {
    pub fn post(&self, command: Command) {
        if self.commands.send(command).is_ok() {
            let _ = (&*self.bell).write(&[0]);
        }
    }
}

pub struct Inbox {
    commands: mpsc::Receiver<Command>,
    bell: PipeReader,
    /// Keeps the pipe from ever reading as ended.
    postbox: Postbox,
    pub is_stopping: bool,
    pub is_paused: bool,
}

impl Inbox {
    pub fn new() -> io::Result<Self> {
        let ((sender, commands), (bell, ringer)) = (mpsc::channel(), io::pipe()?);
        descriptors::set_nonblocking(&bell)?;
        Ok(Self {
            commands,
            bell,
            postbox: Postbox {
                commands: sender,
                bell: Arc::new(ringer),
            },
            is_stopping: false,
            is_paused: false,
        })
    }

    pub fn postbox(&self) -> Postbox {
        self.postbox.clone()
    }

    pub fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    pub fn take(&mut self) -> Vec<Command> {
        let _ = self.bell.read(&mut [0; 256]);
        let commands: Vec<Command> = self.commands.try_iter().collect();
        for command in &commands {
            match command {
                Command::Stop => self.is_stopping = true,
                Command::Pause(is_paused) => self.is_paused = *is_paused,
                _ => {}
            }
        }
        commands
    }
}
