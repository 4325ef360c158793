//! The phases that `spawnscope mark`, or a key under `attach`, begins; each has its own figures.

use std::time::Duration;

use indexmap::IndexMap;

use super::{Problem, RunningTrial};
use crate::catalogue::metrics::FIRST_PHASE;
use crate::event::{Bounds, Event, Usage};
use crate::sys;

/// With the first phase, which has no mark. Each adds metrics to every trial.
const MOST_PHASES: usize = 64;
pub const TOO_MANY: &str = "a trial has at most 63 names for its marks, so a further one was refused, and the time after it is in no phase; use a name again to add to its times";

#[derive(Default)]
pub struct Marks {
    /// A name that comes again adds to its earlier times.
    pub phases: IndexMap<String, PhaseFigures>,
    /// The current phase.
    open: Option<OpenPhase>,
    /// When the first phase was taken to begin: just before the measured role was launched.
    first_began: Duration,
    /// How many the user has made with the key.
    pub by_key: u32,
    pub has_refused: bool,
}

#[derive(Default)]
pub struct PhaseFigures {
    pub elapsed: Duration,
    pub usage: Usage,
    /// The true use at its first start, and at its last end.
    pub pss_at_start: Option<Bounds>,
    pub pss_at_end: Option<Bounds>,
}

struct OpenPhase {
    name: String,
    /// On the monotonic clock.
    began: Duration,
    usage_before: Usage,
}

impl Marks {
    pub fn has_room_for(&self, name: &str) -> bool {
        self.phases.len() < MOST_PHASES || self.phases.contains_key(name)
    }

    fn close(&mut self, now: Duration, usage: Usage, pss: Option<Bounds>) {
        if let Some(open) = self.open.take() {
            let figures = self.phases.entry(open.name).or_default();
            figures.elapsed += now.saturating_sub(open.began);
            figures.usage = figures.usage + usage.since(open.usage_before);
            figures.pss_at_end = pss;
        }
    }
}

impl RunningTrial<'_, '_> {
    /// The figures are always the measured role's, whichever role asks.
    pub(super) fn mark(&mut self, name: String) -> Result<(), Problem> {
        let Some(index) = self
            .measured()
            .filter(|&index| !self.roles[index].is_over())
        else {
            return Ok(());
        };
        let has_room = self.marks.has_room_for(&name);
        if !has_room && self.marks.open.is_none() {
            return Ok(());
        }
        let role = &mut self.roles[index];
        if self.marks.phases.is_empty() {
            self.marks.first_began = role.started;
            self.marks.open = Some(OpenPhase {
                name: FIRST_PHASE.to_owned(),
                began: role.started,
                usage_before: Usage::default(),
            });
        }
        let (now, usage) = (sys::now(), role.sampler.exact_usage_at_once(None));
        let pss = self.read_everything(index)?;
        self.marks.close(now, usage, pss);
        if !has_room {
            if !std::mem::replace(&mut self.marks.has_refused, true) {
                self.context.events.warn(TOO_MANY.to_owned());
            }
            self.context.events.note(Event::Phase(None));
            return Ok(());
        }
        let figures = self.marks.phases.entry(name.clone()).or_default();
        figures.pss_at_start = figures.pss_at_start.or(pss);
        self.context.events.note(Event::Mark(name.clone()));
        (self.roles[index].profiler.iter()).for_each(|it| it.mark(&name));
        self.context.events.note(Event::Phase(Some(name.clone())));
        self.marks.open = Some(OpenPhase {
            name,
            usage_before: self.roles[index].sampler.exact_usage(None),
            began: sys::now(),
        });
        Ok(())
    }

    /// The last phase ends with the measured role, or just before that is stopped.
    pub(super) fn close_marks(&mut self) {
        let Some(index) = self.measured().filter(|_| !self.marks.phases.is_empty()) else {
            return;
        };
        let role = &mut self.roles[index];
        let true_use = Some(role.sampler.tree.true_use.now)
            .filter(|bounds| bounds.low > 0 && role.sampler.sampling.reads_pss());
        match &role.summary {
            Some(summary) => {
                // Only now has the keeper told when the role really started.
                if let Some((_, first)) = self.marks.phases.first_mut() {
                    let launching = role.started.saturating_sub(self.marks.first_began);
                    first.elapsed = first.elapsed.saturating_sub(launching);
                }
                let usage = role.at_window_end.map_or(summary.total, |end| end.usage);
                let pss = true_use.filter(|_| !role.is_launched());
                self.marks.close(role.started + summary.wall, usage, pss)
            }
            None => {
                (self.marks).close(sys::now(), role.sampler.exact_usage_at_once(None), true_use)
            }
        }
    }
}
