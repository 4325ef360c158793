//! A tree that a keeper has started for us: its reports, its output and its channel.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use crate::measure::keeper::{Keeper, Report};
use crate::measure::trial::output::Output;
use crate::sys::descriptors;
use crate::workload::protocol::{Decoder, Message, frame};

/// After a small read the output is left alone this long, or a chatty workload would wake us
/// for every line.
const OUTPUT_REST: Duration = Duration::from_millis(2);
const SMALL_READ: usize = 1 << 10;

pub struct Launched {
    pub keeper: Keeper,
    pub pipe: PipeReader,
    channel: Option<UnixStream>,
    decoder: Decoder,
    output_rests_until: Option<Instant>,
}

/// How many descriptors [`Launched::descriptors`] gives.
pub const DESCRIPTORS: usize = 3;

impl Launched {
    pub fn new(keeper: Keeper, (pipe, channel): (PipeReader, Option<UnixStream>)) -> Self {
        Self {
            keeper,
            pipe,
            channel,
            decoder: Decoder::default(),
            output_rests_until: None,
        }
    }

    /// Until when the output is left alone.
    pub fn rest(&self, now: Instant) -> Option<Instant> {
        self.output_rests_until.filter(|until| *until > now)
    }

    pub fn descriptors(&self, now: Instant) -> [Option<BorrowedFd<'_>>; DESCRIPTORS] {
        [
            Some(self.keeper.link()),
            self.channel.as_ref().map(AsFd::as_fd),
            self.rest(now).is_none().then(|| self.pipe.as_fd()),
        ]
    }

    /// `ready` says which of the descriptors can be read. There are no reports if the keeper has died.
    pub fn receive(
        &mut self,
        ready: &[bool],
        output: &mut Output,
        buffer: &mut [u8],
    ) -> (Vec<Message>, Option<Vec<Report>>) {
        self.keeper.waker.check();
        let (has_reports, has_messages, has_output) = (ready[0], ready[1], ready[2]);
        let reports = has_reports.then(|| self.keeper.reports());
        let reports = reports.unwrap_or(Some(Vec::new()));
        // Once the tree is dead, all that it wrote is there to be read.
        let is_done =
            (reports.as_ref()).is_none_or(|it| matches!(it.last(), Some(Report::Done(_))));
        let mut messages = Vec::new();
        if has_output || is_done {
            while self.read_output(output, buffer) && is_done {}
        }
        if has_messages || is_done {
            while self.read_messages(buffer, &mut messages) && is_done {}
        }
        (messages, reports)
    }

    /// An empty frame lets a workload that is waiting for us go on.
    pub fn send(&mut self, payload: &[u8]) {
        if let Some(channel) = &mut self.channel {
            let _ = channel.write_all(&frame(payload));
        }
    }

    /// False when there is nothing more for now.
    fn read_output(&mut self, output: &mut Output, buffer: &mut [u8]) -> bool {
        let Ok(length) = self.pipe.read(buffer) else {
            return false;
        };
        if self.output_rests_until.is_none() && length > 0 {
            descriptors::enlarge_pipe(&self.pipe);
        }
        let is_small = length < SMALL_READ;
        self.output_rests_until = Some(Instant::now() + OUTPUT_REST * u32::from(is_small));
        output.append(&buffer[..length]);
        length > 0
    }

    fn read_messages(&mut self, buffer: &mut [u8], messages: &mut Vec<Message>) -> bool {
        match (self.channel.as_mut()).map(|channel| channel.read(buffer)) {
            Some(Ok(length @ 1..)) => {
                messages.extend(self.decoder.decode(&buffer[..length]));
                return true;
            }
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.channel = None,
        }
        false
    }
}
