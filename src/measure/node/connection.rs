//! A connection to a node after the handshake: starting the probe there, and hearing from it.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd};

use eetf::{Pid, Reference, Term};

use super::handshake::Introduced;
use super::terms::{Call, atom, integer, list, to_json, tuple};
use crate::sys::descriptors;
use crate::text::clip;
use crate::workload::protocol::frame;

/// The tags of control messages.
const SEND: i32 = 2;
const EXIT: i32 = 3;
const SPAWN_REQUEST: i32 = 29;
const SPAWN_REPLY: i32 = 31;
/// Begins every message between nodes that share no atom cache.
const PASS_THROUGH: u8 = 112;
const LONGEST_FRAME: usize = 16 << 20;
const READ_SIZE: usize = 64 << 10;

pub struct Connection {
    stream: TcpStream,
    /// The one process that we pretend to have.
    own: Pid,
    probe: Option<Term>,
    /// The start of a frame whose end has not come.
    pending: Vec<u8>,
}

pub enum Signal {
    Message(serde_json::Value),
    /// The probe has ended, for this reason.
    Exit(String),
    Closed,
}

impl Connection {
    pub fn new(introduced: Introduced) -> Self {
        Self {
            stream: introduced.stream,
            own: Pid::new(introduced.own_name, 1, 0, introduced.creation),
            probe: None,
            pending: Vec::new(),
        }
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }

    pub fn is_local(&self) -> bool {
        let ends = self
            .stream
            .local_addr()
            .ok()
            .zip(self.stream.peer_addr().ok());
        ends.is_some_and(|(ours, theirs)| theirs.ip().is_loopback() || ours.ip() == theirs.ip())
    }

    /// Starts the probe. The link makes the node end it when the connection is lost.
    pub fn spawn(&mut self, call: impl FnOnce(Term) -> Call) {
        let own = || Term::from(self.own.clone());
        let call = call(own());
        let request = Reference {
            node: self.own.node.clone(),
            id: vec![1, 0, 0],
            creation: self.own.creation,
        };
        let arity = integer(call.arguments.len() as i32);
        let control = tuple([
            integer(SPAWN_REQUEST),
            request.into(),
            own(),
            // The probe's group leader, which it never writes to.
            own(),
            tuple([atom(call.module), atom(call.function), arity]),
            list([atom("link")]),
        ]);
        self.send(&control, &list(call.arguments));
        // From here on a frozen node must not hold us up. What we send is only a few bytes a second.
        let _ = descriptors::set_nonblocking(&self.stream);
    }

    pub fn tell_probe(&mut self, message: &Term) {
        if let Some(probe) = self.probe.clone() {
            self.send(&tuple([integer(SEND), atom(""), probe]), message);
        }
    }

    fn send(&mut self, control: &Term, message: &Term) {
        let mut body = vec![PASS_THROUGH];
        let encoded = (control.encode(&mut body)).and_then(|()| message.encode(&mut body));
        if encoded.is_ok() {
            self.write(&body);
        }
    }

    /// Half a frame would spoil the stream, so a failure closes it, which `receive` then reports.
    fn write(&mut self, body: &[u8]) {
        if self.stream.write_all(&frame(body)).is_err() {
            let _ = self.stream.shutdown(std::net::Shutdown::Both);
        }
    }

    /// What has come, without waiting.
    pub fn receive(&mut self) -> Vec<Signal> {
        let mut bytes = [0; READ_SIZE];
        match self.stream.read(&mut bytes) {
            Ok(length @ 1..) => self.pending.extend(&bytes[..length]),
            Err(error)
                if [ErrorKind::WouldBlock, ErrorKind::Interrupted].contains(&error.kind()) =>
            {
                return Vec::new();
            }
            _ => return vec![Signal::Closed],
        }
        // An empty frame shows that we are alive. Sent now, it finds the node's scheduler still awake.
        self.write(&[]);
        let mut signals = Vec::new();
        while let Some(length) = self.pending.first_chunk().copied().map(u32::from_be_bytes) {
            let end = 4 + length as usize;
            if end > LONGEST_FRAME {
                signals.push(Signal::Closed);
            }
            if end > self.pending.len().min(LONGEST_FRAME) {
                break;
            }
            let frame = Vec::from_iter(self.pending.drain(..end));
            signals.extend(self.read_frame(&frame[4..]));
        }
        signals
    }

    /// Whatever else the node sends, such as a call to every node that it knows, is passed over.
    fn read_frame(&mut self, frame: &[u8]) -> Option<Signal> {
        let mut rest = frame.strip_prefix(&[PASS_THROUGH])?;
        let Term::Tuple(control) = Term::decode(&mut rest).ok()? else {
            return None;
        };
        let [Term::FixInteger(tag), .., last] = &control.elements[..] else {
            return None;
        };
        match (tag.value, last) {
            (SEND, _) => Some(Signal::Message(to_json(&Term::decode(rest).ok()?))),
            (SPAWN_REPLY, Term::Pid(_)) => {
                self.probe = Some(last.clone());
                None
            }
            (EXIT | SPAWN_REPLY, reason) => Some(Signal::Exit(clip(&reason.to_string(), 200))),
            _ => None,
        }
    }
}
