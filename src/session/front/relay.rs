//! Joins the agents' links into one stream, and records it where the agents do not. In a run that
//! is spread over hosts, it hands on the trials of a host that is lost.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::event::{Command, Ending, Event, Line, Reader, Record, Slot, Target};
use crate::failure::Failure;
use crate::plan::share_out;
use crate::session::LineSender;
use crate::session::merger::Merger;
use crate::session::recording::recorder::Recorder;
use crate::session::threads::lock;
use crate::session::transport::bootstrap::name_host;
use crate::session::transport::link::{Incoming, Link};
use crate::sys::CpuClock;
use crate::units::{Micros, micros};

/// After ssh dies, wait this long for our own SIGINT before reporting a lost link: Ctrl-C reaches both
/// processes at once.
const SAME_MOMENT: Duration = Duration::from_millis(300);

/// The merged stream of all agents. It is dropped when the last link ends, and then closes the stream.
pub struct Relay {
    pub merger: Merger,
    /// The hosts that are at work, by their legs, each with the trials that it has been given.
    pub hosts: BTreeMap<u32, (Arc<Link>, Vec<Slot>)>,
    /// Until every host has been tried, there is no telling who can take a lost one's trials.
    pub has_tried_all: bool,
    /// The recorder has no file in a run on this host alone. The agent records that, and so can outlive us.
    pub recorder: Recorder,
    /// The CPU time that this process had used before the run, unless a local agent counts it.
    pub cpu_before: Option<Duration>,
    pub sender: LineSender,
    pub first_leg: u32,
    /// When this part of the run began, and the time on the run's timeline at that moment.
    pub origin: (Instant, Micros),
    pub is_leaving: Arc<AtomicBool>,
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
        let lines = events.map(|event| Line::Record(Record::new(leg, self.now(), event)));
        self.pass(lines.collect());
    }

    /// Returns whether these lines have completed the run.
    fn pass(&mut self, received: Vec<Line>) -> bool {
        let (was_complete, mut lines) = (self.merger.is_complete(), Vec::new());
        for line in received {
            if let Some(record) = line.record().filter(|_| self.merger.missing.is_some())
                && let Event::Failure(failure) = &record.event
            {
                let cause = std::mem::take(failure.clone().message_mut());
                let warning = Event::Warning(cause + "; the other hosts take its trials");
                lines.push(Line::Record(Record::new(record.leg, record.time, warning)));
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
        !was_complete && self.merger.is_complete()
    }

    /// Deals out the missing trials that no host has. An agent that has run its share waits in
    /// case another is lost, so all are dismissed once nothing is missing.
    fn deal(&mut self) -> Option<Vec<(Arc<Link>, Command)>> {
        let missing = self
            .merger
            .missing
            .as_ref()
            .filter(|_| self.has_tried_all)?;
        let given: HashSet<&Slot> = self.hosts.values().flat_map(|(_, share)| share).collect();
        let mut left = Vec::from_iter(missing.iter().copied().filter(|it| !given.contains(it)));
        left.sort_by_key(|slot| slot.repeat);
        let (shares, mut orders) = (share_out(&left, self.hosts.len()), Vec::new());
        for ((link, share), more) in self.hosts.values_mut().zip(shares) {
            let dismissal = missing.is_empty().then_some(Command::Dismiss);
            let commands = more.iter().copied().map(Command::Take).chain(dismissal);
            orders.extend(commands.map(|command| (link.clone(), command)));
            share.extend(more);
        }
        Some(orders)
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
        let _ = (self.sender).send(last.into_iter().map(Line::Record).collect());
    }
}

/// Gives the orders that a spread run needs. They are sent without the lock held, since an
/// agent may be slow to read. One that does not hear them is lost, which its reader will report.
pub fn hand_on_trials(relay: &Mutex<Relay>) {
    let orders = lock(relay).deal();
    for (link, command) in orders.into_iter().flatten() {
        link.send_patiently(&command);
    }
}

/// Passes on all that one agent writes. Call this on a thread of its own.
pub fn relay_link(relay: &Mutex<Relay>, leg: u32, target: &Target, link: &Link, output: Incoming) {
    let (mut reader, mut has_ended) = (Reader::new(output), false);
    while let Ok(Some(mut lines)) = reader.next_lines() {
        for line in &mut lines {
            if let Line::Record(Record { event, .. }) = line {
                has_ended |= matches!(event, Event::End(_));
                if let Event::Failure(failure) = event {
                    *failure = name_host(target, failure.clone());
                }
            }
        }
        if lock(relay).pass(lines) {
            hand_on_trials(relay);
        }
    }
    let stays = || !lock(relay).is_leaving.load(Ordering::SeqCst);
    if has_ended {
        link.finish();
    } else {
        let failure = Some(name_host(target, explain_loss(link))).filter(|_| stays());
        lock(relay).lose(leg, failure);
    }
    lock(relay).hosts.remove(&leg);
    if stays() {
        hand_on_trials(relay);
    }
}

fn explain_loss(link: &Link) -> Failure {
    let why = link.explain_end();
    if !link.is_remote {
        return Failure::CutShort(format!("the measuring process was lost ({why})"));
    }
    std::thread::sleep(SAME_MOMENT);
    Failure::CutShort(format!("the link was lost ({why})"))
}
