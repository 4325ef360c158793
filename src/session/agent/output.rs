//! Where an agent's records go: to the recording first, then to a link that may be slow.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::event::{Command, Ending, Event, Record, encode};
use crate::failure::Result;
use crate::measure::{CommandSender, Sink};
use crate::session::recording::recorder::Recorder;
use crate::session::threads::in_background;
use crate::units::Micros;

const LONGEST_BACKLOG: usize = 16 << 20;
/// How long lines are collected before a write. Waking the front for every record would cost more than
/// the sampling does.
const BATCH: Duration = Duration::from_millis(100);
const THINNED: &str =
    "the link fell behind, so some samples and output were not sent; the results are complete";

/// The way to the front. A thread of its own writes, so that a slow link never holds up the measuring.
pub struct Uplink {
    lines: mpsc::Sender<Vec<u8>>,
    backlog_bytes: Arc<AtomicUsize>,
    /// Dropped at the end, to cut the writer's wait for a full batch short.
    batching: mpsc::Sender<()>,
    writer: JoinHandle<()>,
}

impl Uplink {
    pub fn new(mut link: impl Write + Send + 'static) -> Result<Self> {
        let ((lines, waiting), (batching, ended)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let backlog_bytes = Arc::<AtomicUsize>::default();
        let backlog = backlog_bytes.clone();
        let writer = in_background(move || {
            for mut batch in &waiting {
                let _ = ended.recv_timeout(BATCH);
                waiting.try_iter().for_each(|more| batch.extend(more));
                if link.write_all(&batch).and_then(|()| link.flush()).is_err() {
                    return;
                }
                backlog.fetch_sub(batch.len(), Ordering::Relaxed);
            }
        })?;
        Ok(Self {
            lines,
            backlog_bytes,
            batching,
            writer,
        })
    }

    /// False if the front no longer reads the link.
    fn send(&self, lines: Vec<u8>) -> bool {
        self.backlog_bytes.fetch_add(lines.len(), Ordering::Relaxed);
        self.lines.send(lines).is_ok()
    }

    fn is_behind(&self) -> bool {
        self.backlog_bytes.load(Ordering::Relaxed) >= LONGEST_BACKLOG
    }
}

pub struct AgentOutput {
    recorder: Recorder,
    /// `None` while no front listens.
    uplink: Option<Uplink>,
    command_sender: CommandSender,
    for_link: Vec<u8>,
    has_thinned: bool,
    /// The leg and time of the latest record.
    latest: (u32, Micros),
}

impl AgentOutput {
    pub fn new(recorder: Recorder, uplink: Option<Uplink>, command_sender: CommandSender) -> Self {
        Self {
            recorder,
            uplink,
            command_sender,
            for_link: Vec::new(),
            has_thinned: false,
            latest: (0, 0),
        }
    }

    /// Closes the recording, then waits until everything has been written to the link.
    pub fn end(mut self, last: Vec<Event>, complete: bool) {
        self.flush();
        let ending = Ending {
            complete,
            observer_cpu: 0,
        };
        let recorder = std::mem::take(&mut self.recorder);
        for record in recorder.finish(last, ending, |event| self.stamp(event)) {
            encode(&record, &mut self.for_link);
        }
        if let Some(uplink) = self.uplink {
            uplink.send(self.for_link);
            drop((uplink.lines, uplink.batching));
            let _ = uplink.writer.join();
        }
    }

    fn stamp(&self, event: Event) -> Record {
        Record::new(self.latest.0, self.latest.1, event)
    }
}

impl Sink for AgentOutput {
    fn put(&mut self, record: &Record) {
        self.latest = (record.leg, record.time.max(self.latest.1));
        let line = self.recorder.add(record);
        if !record.event.is_expendable() || !self.uplink.as_ref().is_some_and(Uplink::is_behind) {
            self.for_link.extend_from_slice(line);
        } else if !std::mem::replace(&mut self.has_thinned, true) {
            let warning = self.stamp(Event::Warning(THINNED.to_owned()));
            encode(&warning, &mut self.for_link);
        }
    }

    fn flush(&mut self) {
        if let Some(failure) = self.recorder.flush() {
            encode(&self.stamp(failure), &mut self.for_link);
        }
        if self.for_link.is_empty() {
            return;
        }
        let lines = std::mem::take(&mut self.for_link);
        self.uplink.take_if(|uplink| !uplink.send(lines));
        // With no front reading and no recording, results would be lost, so stop measuring.
        if self.uplink.is_none() && !self.recorder.is_recording() {
            self.command_sender.send(Command::Stop);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::CommandQueue;

    #[test]
    fn a_stalled_link_costs_bounded_memory_and_no_result() {
        let ((front, link), commands) = (std::io::pipe().unwrap(), CommandQueue::new().unwrap());
        let uplink = Uplink::new(link).ok();
        let mut output = AgentOutput::new(Recorder::default(), uplink, commands.sender());
        for event in
            std::iter::repeat_n(Event::Output("x".repeat(1 << 20)), 24).chain([Event::Paused(true)])
        {
            output.put(&output.stamp(event));
            output.flush();
        }
        drop(output);
        let sent = std::io::read_to_string(front).unwrap();
        assert!(sent.len() < LONGEST_BACKLOG + (2 << 20));
        assert_eq!(sent.matches(THINNED).count(), 1);
        assert!(sent.lines().last().unwrap().contains("paused"));
    }
}
