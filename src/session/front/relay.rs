//! Joins the agents' links into one stream, and records it where the agents do not.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::spread::Spread;
use crate::event::{Ending, Event, Line, Reader, Record, Target};
use crate::failure::Failure;
use crate::session::LineSender;
use crate::session::merger::Merger;
use crate::session::recording::recorder::Recorder;
use crate::session::threads::lock;
use crate::session::transport::link::{Incoming, Link};
use crate::sys::CpuClock;
use crate::units::{Micros, micros};

/// After ssh dies, wait this long for our own SIGINT before reporting a lost link: Ctrl-C reaches both
/// processes at once.
const SAME_MOMENT: Duration = Duration::from_millis(300);

/// The merged stream of all agents. It is dropped when the last link ends, and then closes the stream.
pub struct Relay {
    pub merger: Merger,
    pub spread: Spread,
    /// The recorder has no file in a run on this host alone. The agent records that, and so can outlive us.
    pub recorder: Recorder,
    /// The CPU time that this process had used before the run, unless a local agent counts it.
    pub cpu_before: Option<Duration>,
    pub sender: LineSender,
    pub first_leg: u32,
    /// When this part of the run began, and the time on the run's timeline at that moment.
    pub origin: (Instant, Micros),
}

impl Relay {
    pub fn now(&self) -> Micros {
        let (began, start) = self.origin;
        (self.merger.latest).max(start.saturating_add(micros(began.elapsed())))
    }

    /// A host could not be reached, or has ended without its closing line.
    pub fn lose(&mut self, leg: u32, failure: Option<Failure>) {
        let events = failure.map(Event::Failure).into_iter();
        let events = events.chain([Event::End(Ending::default())]);
        let now = self.now();
        self.pass(
            events
                .map(|event| Line::Record(Record::new(leg, now, event)))
                .collect(),
        );
    }

    fn pass(&mut self, received: Vec<Line>) {
        let mut lines = Vec::new();
        for line in received {
            if let Some(Record {
                leg,
                time,
                event: Event::Failure(failure),
                ..
            }) = line.record()
                && self.merger.missing.is_some()
            {
                let warning = std::mem::take(failure.clone().message_mut())
                    + "; the other hosts take its trials";
                lines.push(Line::Record(Record::new(
                    *leg,
                    *time,
                    Event::Warning(warning),
                )));
            }
            lines.extend(self.merger.take(line));
        }
        if self.recorder.is_recording() {
            for record in lines.iter().filter_map(Line::record) {
                self.recorder.add(record);
            }
        }
        let stamp = |event| Line::Record(Record::new(self.first_leg, self.merger.latest, event));
        lines.extend(self.recorder.flush().map(stamp));
        if !lines.is_empty() {
            let _ = self.sender.send(lines);
        }
    }

    /// Gives the orders that a spread run needs. They are sent without the lock held, since an
    /// agent may be slow to read. One that does not hear them is lost, which its reader will report.
    pub fn direct(relay: &Mutex<Self>) {
        let orders = {
            let Self { merger, spread, .. } = &mut *lock(relay);
            merger.missing.as_ref().map(|missing| spread.deal(missing))
        };
        for (link, command) in orders.into_iter().flatten() {
            link.send_patiently(&command);
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let cpu = (self.cpu_before.zip(CpuClock::OWN.read()))
            .map(|(before, now)| micros(now.saturating_sub(before)));
        let ending = Ending {
            complete: self.merger.is_complete(),
            observer_cpu: cpu.unwrap_or_default(),
        };
        let stamp = |event| Record::new(self.first_leg, self.merger.latest, event);
        let last = std::mem::take(&mut self.recorder).finish(self.merger.failures(), ending, stamp);
        let _ = self
            .sender
            .send(last.into_iter().map(Line::Record).collect());
    }
}

/// Reads one agent's link, on a thread of its own, and passes the lines to the relay.
pub struct LinkReader {
    pub relay: Arc<Mutex<Relay>>,
    pub target: Target,
    pub leg: u32,
    pub link: Arc<Link>,
    pub is_leaving: Arc<AtomicBool>,
}

impl LinkReader {
    pub fn relay_all(self, output: Incoming) {
        let (mut reader, mut has_ended) = (Reader::new(output), false);
        while let Ok(Some(mut lines)) = reader.next_lines() {
            for line in &mut lines {
                if let Line::Record(Record { event, .. }) = line {
                    has_ended |= matches!(event, Event::End(_));
                    if let Event::Failure(failure) = event {
                        *failure = name_host(&self.target, failure.clone());
                    }
                }
            }
            self.pass(lines);
        }
        if has_ended {
            self.link.finish();
        } else {
            let failure = self.explain_loss();
            lock(&self.relay).lose(self.leg, failure);
        }
        lock(&self.relay).spread.hosts.remove(&self.leg);
        if !self.is_leaving.load(Ordering::SeqCst) {
            Relay::direct(&self.relay);
        }
    }

    fn pass(&self, lines: Vec<Line>) {
        let mut relay = lock(&self.relay);
        let was_complete = relay.merger.is_complete();
        relay.pass(lines);
        if !was_complete && relay.merger.is_complete() {
            drop(relay);
            Relay::direct(&self.relay);
        }
    }

    /// `None` if we ended the link ourselves.
    fn explain_loss(&self) -> Option<Failure> {
        let why = self.link.explain_end();
        let what = if self.link.is_remote {
            std::thread::sleep(SAME_MOMENT);
            "the link"
        } else {
            "the measuring process"
        };
        let failure = Failure::CutShort(format!("{what} was lost ({why})"));
        (!self.is_leaving.load(Ordering::SeqCst)).then(|| name_host(&self.target, failure))
    }
}

/// Puts the host's name before a failure, unless it happened on this machine.
pub fn name_host(target: &Target, failure: Failure) -> Failure {
    match target {
        Target::Local => failure,
        _ => failure.on_host(target.name()),
    }
}
