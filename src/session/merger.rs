//! Makes one run of the events of several hosts, whether they come over links or from the files
//! of a Slurm array.

use indexmap::IndexSet;

use crate::event::{Event, Line, Slot};
use crate::failure::Failure;
use crate::units::Micros;

#[derive(Default)]
pub struct Merger {
    /// The trials that no host has finished, if the hosts share them out.
    pub missing: Option<IndexSet<Slot>>,
    /// Another host may yet run a failed one's share, so its failure counts only at the end.
    held_failures: Vec<Failure>,
    pub latest: Micros,
    has_incomplete_host: bool,
}

impl Merger {
    pub fn new(shared_trials: Option<Vec<Slot>>, start: Micros) -> Self {
        Self {
            missing: shared_trials.map(IndexSet::from_iter),
            latest: start,
            ..Self::default()
        }
    }

    /// Returns the line if it is the run's too. A host's closing line is not.
    pub fn take(&mut self, line: Line) -> Option<Line> {
        let Line::Record(record) = &line else {
            return Some(line);
        };
        self.latest = self.latest.max(record.time);
        match (&record.event, &mut self.missing) {
            (Event::End(ending), _) => self.has_incomplete_host |= !ending.complete,
            (Event::Failure(failure), Some(_)) => self.held_failures.push(failure.clone()),
            (Event::TrialEnd(result), Some(missing)) => {
                if let Some(slot) = result.filled_slot() {
                    missing.swap_remove(&slot);
                }
                return Some(line);
            }
            _ => return Some(line),
        }
        None
    }

    pub fn is_complete(&self) -> bool {
        (self.missing.as_ref()).map_or(!self.has_incomplete_host, IndexSet::is_empty)
    }

    /// The failures that stand, now that no more will come.
    pub fn failures(&self) -> Vec<Event> {
        let standing = self.held_failures.iter().filter(|_| !self.is_complete());
        standing.cloned().map(Event::Failure).collect()
    }
}
