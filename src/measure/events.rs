//! Stamps events with their leg, trial and time, and hands them on.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crate::event::{Event, Record, Slot, TrialResult};
use crate::sys;
use crate::units::{Micros, micros};

/// A sweep could otherwise give a new warning for every trial.
const MOST_WARNINGS: usize = 100;

/// Where records go. Neither call may wait for a reader.
pub trait Sink {
    fn put(&mut self, record: &Record);
    fn flush(&mut self);
}

/// Drops every record.
impl Sink for () {
    fn put(&mut self, _: &Record) {}
    fn flush(&mut self) {}
}

pub struct EventWriter<'a> {
    sink: &'a mut dyn Sink,
    leg: u32,
    trials_started: u32,
    is_in_trial: bool,
    /// The role that events are about, unless that is the measured one.
    pub role: Option<Arc<str>>,
    /// The monotonic clock's reading, and the timeline's, when the leg began.
    origin: (Duration, Micros),
    warnings: HashSet<String>,
}

impl<'a> EventWriter<'a> {
    pub fn new(sink: &'a mut dyn Sink, leg: u32, start: Micros) -> Self {
        Self {
            sink,
            leg,
            trials_started: 0,
            is_in_trial: false,
            role: None,
            origin: (sys::now(), start),
            warnings: HashSet::new(),
        }
    }

    pub fn note(&mut self, event: Event) {
        self.note_at(sys::now(), event);
    }

    pub fn note_at(&mut self, monotonic: Duration, event: Event) {
        let time = self.origin.1 + micros(monotonic.saturating_sub(self.origin.0));
        let trial = self.is_in_trial.then(|| self.trials_started - 1);
        self.sink.put(&Record {
            leg: self.leg,
            trial,
            role: self.role.clone(),
            time,
            event,
        });
    }

    pub fn start_trial(&mut self, slot: Slot) {
        self.trials_started += 1;
        self.is_in_trial = true;
        self.note(Event::TrialStart(slot));
    }

    pub fn end_trial(&mut self, result: TrialResult) {
        self.note(Event::TrialEnd(Box::new(result)));
        self.is_in_trial = false;
    }

    /// Each warning is given once.
    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS && self.warnings.insert(warning.clone()) {
            self.note(Event::Warning(warning));
        }
    }

    pub fn flush(&mut self) {
        self.sink.flush();
    }
}
