//! The figures of one row of a process table.

use super::shown::{Shown, View};
use crate::analysis::run::Process;
use crate::event::{Activity, Memory, Share, Usage};
use crate::units::{Micros, seconds};

/// Rates are taken over at least this long, since the user/system split moves in steps of 10 ms.
const RATE_SPAN: Micros = 450_000;

/// One process's figures, or several processes' added up.
#[derive(Debug, Clone, Copy, Default)]
pub struct Figures {
    pub activity: Option<Activity>,
    pub memory: Option<Memory>,
    pub share: Option<Share>,
    /// The KiB of PSS and of RES that were gained since the last mark.
    pub pss_growth: Option<f64>,
    pub resident_growth: Option<f64>,
    /// What was used in the last `seconds`.
    pub recent: Usage,
    pub seconds: f64,
    /// The process was gone by the sample. Its memory is that of its peak, and it has no rates.
    pub has_exited: bool,
    pub peak_pss: Option<u64>,
}

/// The times of the two samples that a role's rates are taken between. Each role has its own.
fn rate_span(shown: &Shown<'_>, role: usize) -> [Micros; 2] {
    let (trial, until) = (shown.trial, shown.until());
    let sample = |time| Some(trial.roles[role].frames.until(time).last()?.0);
    let to = sample(until).unwrap_or(until);
    let start = || match role {
        0 => None,
        _ => Some(trial.processes.iter().find(|it| it.role == role)?.born),
    };
    let from = sample(to.saturating_sub(RATE_SPAN)).or_else(start);
    [from.unwrap_or(trial.start), to]
}

impl Figures {
    /// A live process that no sample has seen yet has no figures.
    pub fn of(process: &Process, shown: &Shown<'_>) -> Self {
        let ([from, to], readings) = (rate_span(shown, process.role), &process.readings);
        // A role's samples end with it, while the trial goes on.
        let has_left =
            shown.view == View::Now && process.role != 0 && !process.is_alive_at(shown.now);
        let reading = match readings.at(to) {
            Some(reading) if process.is_alive_at(to) && !has_left => reading,
            _ if process.has_ended_at(shown.now) => return Self::of_exited(process),
            _ => return Self::default(),
        };
        let (before, since) = match (readings.at(from), readings.all().first()) {
            (Some(earlier), _) => (earlier.activity.usage(), from),
            // What an attached process used before we came is no part of a rate.
            (None, Some((seen, first))) if shown.is_attached => (first.activity.usage(), *seen),
            (None, _) => (Usage::default(), from),
        };
        let resident = |time| Some(readings.at(time)?.memory?.resident());
        let share = |time| *process.shares.at(time)?;
        // All that a process has is growth if it was born since the mark.
        let growth = |size: &dyn Fn(Micros) -> Option<u64>, is_known_at_mark: bool| {
            let before = match shown.mark()? {
                (time, _) if process.born > *time => 0,
                (time, _) => size(*time).filter(|_| is_known_at_mark)?,
            };
            Some(size(to)? as f64 - before as f64)
        };
        let has_pss_at_mark = process.role == 0 && shown.mark().is_some_and(|(_, it)| it.has_pss);
        Self {
            activity: Some(reading.activity),
            memory: reading.memory,
            share: share(to),
            pss_growth: growth(&|time| Some(share(time)?.pss), has_pss_at_mark),
            resident_growth: growth(&resident, true),
            recent: reading.activity.usage().since(before),
            seconds: seconds(to.saturating_sub(since)),
            ..Self::default()
        }
    }

    fn of_exited(process: &Process) -> Self {
        Self {
            activity: (process.readings.all().last()).map(|(_, reading)| reading.activity),
            memory: process.largest,
            has_exited: true,
            peak_pss: process.peak_pss,
            ..Self::default()
        }
    }

    pub fn pss(&self) -> Option<u64> {
        self.share.map(|share| share.pss).or(self.peak_pss)
    }

    /// The count per second, which is NaN if no time has passed.
    pub fn rate(&self, count: u64) -> f64 {
        count as f64 / self.seconds
    }

    pub fn percent(&self, time: Micros) -> f64 {
        self.rate(time) / 1e4
    }

    /// PSS is that of the processes in the last pass. Peaks need not have come together, so
    /// exited processes keep the largest.
    pub fn plus(self, other: Self) -> Self {
        let (Some(ours), Some(theirs)) = (self.activity, other.activity) else {
            return if self.activity.is_some() { self } else { other };
        };
        let shares = self.share.into_iter().chain(other.share);
        let share = shares.reduce(|a, b| Share {
            pss: a.pss.saturating_add(b.pss),
            uss: a.uss.saturating_add(b.uss),
        });
        let memories = self.memory.into_iter().chain(other.memory);
        let growth = |of: fn(&Self) -> Option<f64>| {
            let with_memory = [self, other].into_iter().filter(|it| it.memory.is_some());
            with_memory.map(|it| of(&it)).reduce(|a, b| Some(a? + b?))?
        };
        Self {
            pss_growth: growth(|it| it.pss_growth),
            resident_growth: growth(|it| it.resident_growth),
            activity: Some(Activity {
                state: if ours.state == 'R' { 'R' } else { theirs.state },
                threads: ours.threads.saturating_add(theirs.threads),
                cpu: ours.cpu.saturating_add(theirs.cpu),
                ..ours
            }),
            memory: memories.reduce(|a, b| match self.has_exited {
                true => std::cmp::max_by_key(a, b, |memory| memory.resident()),
                false => a.combine(b, u64::saturating_add),
            }),
            has_exited: self.has_exited,
            peak_pss: self.peak_pss.max(other.peak_pss),
            share,
            recent: self.recent + other.recent,
            seconds: self.seconds.max(other.seconds),
        }
    }
}
