//! A connection to a node after the handshake: starting the probe there, and hearing from it.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};

use eetf::{Reference, Term};

use super::handshake::Introduced;
use super::program;
use super::terms::{atom, integer, list, to_json, tuple};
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
    node: Introduced,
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
    /// Starts the probe. The link makes the node end it when the connection is lost.
    pub fn start_probe(node: Introduced) -> Self {
        let own = Term::from(node.own.clone());
        let request = Reference {
            node: node.own.node.clone(),
            id: vec![1, 0, 0],
            creation: node.own.creation,
        };
        let control = tuple([
            integer(SPAWN_REQUEST),
            request.into(),
            own.clone(),
            // The probe's group leader, which it never writes to.
            own.clone(),
            tuple([atom("erl_eval"), atom("expr"), integer(2)]),
            list([atom("link")]),
        ]);
        let mut connection = Self {
            node,
            probe: None,
            pending: Vec::new(),
        };
        connection.send(&control, &list(program::expression_and_bindings(own)));
        // From here on a frozen node must not hold us up. What we send is only a few bytes a second.
        let _ = descriptors::set_nonblocking(&connection.node.stream);
        connection
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.node.stream.as_fd()
    }

    pub fn is_to_this_machine(&self, address: SocketAddr) -> bool {
        let ours = self.node.stream.local_addr();
        address.ip().is_loopback() || ours.is_ok_and(|ours| ours.ip() == address.ip())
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
        if self.node.stream.write_all(&frame(body)).is_err() {
            let _ = self.node.stream.shutdown(Shutdown::Both);
        }
    }

    /// What has come, without waiting.
    pub fn receive(&mut self) -> Vec<Signal> {
        let mut bytes = [0; READ_SIZE];
        match self.node.stream.read(&mut bytes) {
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
