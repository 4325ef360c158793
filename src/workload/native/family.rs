//! A workload's children: forking them under a name, and keeping their wait statuses until those can be sent.

use std::collections::HashMap;
use std::io;

use crate::event::{Change, Exit, Life, Pid};
use crate::failure::cause;
use crate::sys;
use crate::sys::create::Forker;
use crate::sys::wait::{self, Peek, WaitFor};
use crate::units::micros;
use crate::workload::protocol::Message;
use crate::workload::reap::reap;

pub struct Family {
    pub forker: Forker,
    /// The children not yet reaped, by their numbers from 1.
    numbers: HashMap<Pid, usize>,
    changes: Option<Vec<Message>>,
}

impl Family {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            forker: Forker::new()?,
            numbers: HashMap::new(),
            changes: Some(Vec::new()),
        })
    }

    pub fn fork(&mut self, number: usize, run: impl FnOnce() -> io::Result<()>) -> io::Result<Pid> {
        let (name, at) = (format!("child {number}"), micros(sys::now()));
        let in_child = || {
            sys::set_name(&name);
            let result = run().inspect_err(|error| eprintln!("{name}: {}", cause(error)));
            i32::from(result.is_err())
        };
        let pid = self.forker.fork(in_child).map_err(creation_error)?;
        self.numbers.insert(pid, number);
        if let Some(changes) = &mut self.changes {
            let parent = sys::own_pid();
            let change = Change::Forked { parent, name };
            changes.push(Message::Life(at, Life { pid, change }));
        }
        Ok(pid)
    }

    /// The next child to change, by its number; `None` when there is none.
    pub fn next_change(&mut self, watch: WaitFor) -> io::Result<Option<(usize, Change)>> {
        let Peek::Changed(pid) = wait::peek(watch) else {
            return Ok(None);
        };
        let life = reap(pid, watch)?.life;
        let number = match life.change {
            Change::Ended { .. } => self.numbers.remove(&pid),
            _ => self.numbers.get(&pid).copied(),
        };
        if let Some(changes) = &mut self.changes {
            changes.push(Message::Life(micros(sys::now()), life.clone()));
        }
        Ok(Some((number.unwrap_or_default(), life.change)))
    }

    /// Waits for every child; one that did not exit with 0 is an error.
    pub fn reap_all(&mut self) -> io::Result<()> {
        self.first_bad_end(WaitFor::Ending)
            .map_or(Ok(()), |end| Err(io::Error::other(end)))
    }

    /// A child that has ended badly by now, which explains an error better than the error does.
    pub fn failed_child(&mut self) -> Option<String> {
        self.first_bad_end(WaitFor::EndedAlready)
    }

    fn first_bad_end(&mut self, watch: WaitFor) -> Option<String> {
        let mut bad = Vec::new();
        while let Ok(Some((number, Change::Ended { exit, .. }))) = self.next_change(watch) {
            bad.extend((exit != Exit::SUCCESS).then_some((number, exit)));
        }
        // Those that merely lost their neighbour exit with a code.
        let (number, exit) = (bad.iter()).min_by_key(|(_, it)| matches!(it, Exit::Code { .. }))?;
        Some(format!("child {number} ended early: {exit}"))
    }

    pub fn take_changes(&mut self) -> Vec<Message> {
        self.changes.as_mut().map_or(Vec::new(), std::mem::take)
    }

    pub fn keep_quiet(&mut self) {
        self.changes = None;
    }
}

pub fn creation_error(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::WouldBlock => io::Error::other(
            "fork failed because the limit on processes is reached; raise `ulimit -u`, or use fewer",
        ),
        _ => io::Error::other(format!("fork failed: {}", cause(&error))),
    }
}
