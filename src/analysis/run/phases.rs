//! A trial's phases, and the marks that growth is counted from.

use super::Trial;
use crate::catalogue::metrics::FIRST_PHASE;
use crate::units::Micros;

/// A budget can repeat a workload's phases without end, and a loop its marks.
const MOST_PHASES: usize = 256;
const LOAD_ROLE: &str = "load";

#[derive(Debug, Clone)]
pub struct Mark {
    pub name: String,
    /// Whether every process's PSS was read at that moment.
    pub has_pss: bool,
}

pub struct Phase<'a> {
    pub name: &'a str,
    pub from: Micros,
    pub to: Micros,
}

impl Trial {
    /// The named phases in order. One that is still going lasts until `now`.
    pub fn phase_spans(&self, now: Micros) -> impl Iterator<Item = Phase<'_>> {
        let (all, end) = (self.phases.until(now), self.end.unwrap_or(now).min(now));
        let ends = all.iter().skip(1).map(|(next, _)| *next).chain([end]);
        all.iter().zip(ends).filter_map(|((from, name), to)| {
            let (name, from) = (name.as_deref()?, *from);
            Some(Phase { name, from, to })
        })
    }

    /// The time from the start of the load's first process to the end of its last, once it has ended.
    pub fn load_span(&self) -> Option<[Micros; 2]> {
        let load = (self.roles.iter()).position(|role| role.name.as_deref() == Some(LOAD_ROLE))?;
        let processes = || self.processes.iter().filter(|process| process.role == load);
        Some([
            processes().map(|process| process.born).min()?,
            processes().map(|process| process.ended).max()??,
        ])
    }

    /// A phase that goes on after a hold is still the one phase.
    pub(super) fn enter_phase(&mut self, time: Micros, phase: Option<String>) {
        match self.phases.all() {
            [.., (_, before), (_, None)] if phase.is_some() && *before == phase => {
                self.phases.pop()
            }
            all if all.len() < MOST_PHASES => self.phases.push(time, phase),
            // No phase is better than the wrong one for the rest of the trial.
            [.., (_, Some(_))] => self.phases.push(time, None),
            _ => {}
        }
    }

    /// Beyond the limit, each mark replaces the one before.
    pub(super) fn mark(&mut self, time: Micros, name: String) {
        if self.phases.len() == 0 {
            self.phases.push(self.start, Some(FIRST_PHASE.to_owned()));
        }
        if self.marks.len() >= MOST_PHASES {
            self.marks.pop();
        }
        let last_frame = self.measured().frames.all().last();
        let has_pss = last_frame.is_some_and(|(time, frame)| frame.last_pass == Some(*time));
        self.marks.push(time, Mark { name, has_pss });
    }
}
