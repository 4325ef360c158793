//! One-way links between processes: a pipe, a Unix socket, or shared memory with a futex.
//!
//! A link holds one message at a time, of a size that both ends know.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use crate::sys::futex;
use crate::sys::mapping::{Mapping, Pages};
use crate::sys::wait::{self, Peek, WaitFor};

const EMPTY: u32 = 0;
const FULL: u32 = 1;
const CLOSED: u32 = 2;
/// Unlike a pipe, a futex does not tell of a peer's death; the parent looks this often.
const DEATH_CHECK: Duration = Duration::from_millis(500);

pub struct Mailbox {
    state: Mapping<AtomicU32>,
    message: RefCell<Mapping<u8>>,
}

pub enum End {
    Stream(File),
    Futex(Rc<Mailbox>),
}

/// The sending end and the receiving end.
pub fn link(transport: &str, size: usize) -> io::Result<(End, End)> {
    let stream = |fd: OwnedFd| End::Stream(File::from(fd));
    match transport {
        "pipe" => io::pipe().map(|(reader, writer)| (stream(writer.into()), stream(reader.into()))),
        "socket" => {
            UnixStream::pair().map(|(one, other)| (stream(one.into()), stream(other.into())))
        }
        _ => {
            let mailbox = Rc::new(Mailbox {
                state: Mapping::new(1, Pages::Shared)?,
                message: RefCell::new(Mapping::new(size, Pages::Shared)?),
            });
            Ok((End::Futex(mailbox.clone()), End::Futex(mailbox)))
        }
    }
}

impl End {
    pub fn send(&mut self, message: &[u8]) -> io::Result<()> {
        match self {
            Self::Stream(file) => file.write_all(message),
            Self::Futex(mailbox) => {
                mailbox.message.borrow_mut()[..message.len()].copy_from_slice(message);
                mailbox.announce(FULL);
                Ok(())
            }
        }
    }

    /// False once the link is closed.
    pub fn receive(&mut self, message: &mut [u8]) -> io::Result<bool> {
        self.receive_within(message, None)
    }

    /// Receives in the parent, to which a closed link or a dead child is an error.
    pub fn receive_from_child(&mut self, message: &mut [u8]) -> io::Result<()> {
        match self.receive_within(message, Some(DEATH_CHECK))? {
            true => Ok(()),
            false => Err(io::Error::other("a child ended early")),
        }
    }

    fn receive_within(
        &mut self,
        message: &mut [u8],
        death_check: Option<Duration>,
    ) -> io::Result<bool> {
        let mailbox = match self {
            Self::Futex(mailbox) => mailbox,
            Self::Stream(file) => {
                return match file.read_exact(message) {
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
                    result => result.map(|()| true),
                };
            }
        };
        let state = &mailbox.state[0];
        while state.load(Acquire) == EMPTY {
            if !futex::wait(state, EMPTY, death_check)
                && wait::peek(WaitFor::EndedAlready) != Peek::NoneYet
            {
                return Ok(false);
            }
        }
        message.copy_from_slice(&mailbox.message.borrow()[..message.len()]);
        Ok(state.swap(EMPTY, Release) == FULL)
    }

    /// Dropping an end only lets go of this process's copy of it.
    pub fn close(self) {
        if let Self::Futex(mailbox) = self {
            mailbox.announce(CLOSED);
        }
    }
}

impl Mailbox {
    fn announce(&self, state: u32) {
        self.state[0].store(state, Release);
        futex::wake(&self.state[0]);
    }
}
