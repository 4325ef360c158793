//! A tree that a keeper has started for us: its reports, its output and its channel.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use super::output::Output;
use crate::measure::keeper::{Ends, Keeper, Report};
use crate::sys::descriptors;
use crate::workload::protocol::{Decoder, Message, frame};

/// After a small read the output is left alone this long, or a chatty workload would wake us
/// for every line.
const OUTPUT_REST: Duration = Duration::from_millis(2);
const SMALL_READ: usize = 1 << 10;

pub struct Launched {
    pub keeper: Keeper,
    pub ends: Ends,
    decoder: Decoder,
    output_rests_until: Option<Instant>,
    is_output_open: bool,
}

pub enum TreeEvent {
    Message(Message),
    Report(Report),
    KeeperLost,
}

/// How many descriptors [`Launched::descriptors`] gives.
pub const DESCRIPTORS: usize = 3;

impl Launched {
    pub fn new(keeper: Keeper, ends: Ends) -> Self {
        Self {
            keeper,
            ends,
            decoder: Decoder::default(),
            output_rests_until: None,
            is_output_open: true,
        }
    }

    /// Until when the output is left alone.
    pub fn rest(&self, now: Instant) -> Option<Instant> {
        self.output_rests_until.filter(|until| *until > now)
    }

    pub fn descriptors(&self, now: Instant) -> [Option<BorrowedFd<'_>>; DESCRIPTORS] {
        [
            Some(self.keeper.link()),
            self.ends.channel.as_ref().map(AsFd::as_fd),
            (self.is_output_open && self.rest(now).is_none()).then(|| self.ends.output.as_fd()),
        ]
    }

    /// `ready` says which of the descriptors can be read.
    pub fn receive(
        &mut self,
        ready: &[bool],
        output: &mut Output,
        buffer: &mut [u8],
    ) -> Vec<TreeEvent> {
        self.keeper.waker.check();
        let (has_reports, has_messages, has_output) = (ready[0], ready[1], ready[2]);
        let reports: Vec<TreeEvent> = match has_reports.then(|| self.keeper.reports()) {
            Some(Some(reports)) => reports.into_iter().map(TreeEvent::Report).collect(),
            Some(None) => vec![TreeEvent::KeeperLost],
            None => Vec::new(),
        };
        // Once the tree is dead, all that it wrote is there to be read.
        let is_done = matches!(
            reports.last(),
            Some(TreeEvent::Report(Report::Done(_)) | TreeEvent::KeeperLost)
        );
        if has_output || is_done {
            while self.read_output(output, buffer) && is_done {}
        }
        let mut events = Vec::new();
        if has_messages || is_done {
            while self.read_messages(buffer, &mut events) && is_done {}
        }
        events.extend(reports);
        events
    }

    /// An empty frame lets a workload that is waiting for us go on.
    pub fn send(&mut self, payload: &[u8]) {
        if let Some(channel) = &mut self.ends.channel {
            let _ = channel.write_all(&frame(payload));
        }
    }

    /// False when there is nothing more for now.
    fn read_output(&mut self, output: &mut Output, buffer: &mut [u8]) -> bool {
        let Ok(length) = self.ends.output.read(buffer) else {
            return false;
        };
        self.is_output_open = length > 0;
        if self.output_rests_until.is_none() && length > 0 {
            descriptors::enlarge_pipe(&self.ends.output);
        }
        let is_small = (1..SMALL_READ).contains(&length);
        self.output_rests_until = Some(Instant::now() + OUTPUT_REST * u32::from(is_small));
        output.append(&buffer[..length]);
        length > 0
    }

    fn read_messages(&mut self, buffer: &mut [u8], events: &mut Vec<TreeEvent>) -> bool {
        match (self.ends.channel.as_mut()).map(|channel| channel.read(buffer)) {
            Some(Ok(length @ 1..)) => {
                let messages = self.decoder.decode(&buffer[..length]);
                events.extend(messages.into_iter().map(TreeEvent::Message));
                return true;
            }
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.ends.channel = None,
        }
        false
    }
}
