//! Lines that would count a trial twice: repeated ones, and those of a second, joined recording.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use crate::event::{Event, Record, Slot};
use crate::text::count;
use crate::units::Micros;

/// What the fold has passed over, and what it must remember to recognise a repeat.
#[derive(Debug, Clone, Default)]
pub struct Surplus {
    pub repeated_lines: usize,
    /// The lines from a second recording's header to the end of the file.
    pub joined_lines: usize,
    /// The slots that have their final result, each with its pool.
    pub(super) filled_slots: HashSet<(usize, Slot)>,
    /// The starts and ends of legs and trials so far, each by its leg, trial, time and kind.
    seen: HashSet<(u32, Option<u32>, Micros, Discriminant<Event>)>,
}

impl Surplus {
    /// Remembers the record, and returns whether it is new.
    pub(super) fn is_first_sight(&mut self, record: &Record) -> bool {
        let kind = discriminant(&record.event);
        (self.seen).insert((record.leg, record.trial, record.time, kind))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let joined = count(self.joined_lines, "line");
        let repeated = count(self.repeated_lines, "repeated line");
        let joined = format!(
            "the file holds more than one recording, and only the first is read ({joined} passed over); keep each in a file of its own"
        );
        let repeated =
            format!("the recording has {repeated}, passed over so that each trial counts once");
        let all = [(self.joined_lines, joined), (self.repeated_lines, repeated)];
        all.into_iter().filter(|it| it.0 > 0).map(|(_, text)| text)
    }
}
