//! The figures of one row of a process table.

use crate::analysis::run::Process;
use crate::event::{Activity, Memory, Share, Usage};
use crate::units::Micros;

/// One process's figures, or several processes' added up.
#[derive(Debug, Clone, Copy, Default)]
pub struct Figures {
    pub activity: Option<Activity>,
    pub memory: Option<Memory>,
    pub share: Option<Share>,
    /// KiB gained since the last mark.
    pub pss_growth: Option<f64>,
    pub resident_growth: Option<f64>,
    /// What was used in the last `seconds`.
    pub recent: Usage,
    pub seconds: f64,
    /// The process was gone by the sample. Its memory is that of its peak, and it has no rates.
    pub has_exited: bool,
    pub peak_pss: Option<u64>,
}

impl Figures {
    pub fn of_exited(process: &Process) -> Self {
        Self {
            activity: (process.readings.all().last()).map(|(_, reading)| reading.activity),
            memory: process.largest,
            has_exited: true,
            peak_pss: process.peak_pss,
            ..Self::default()
        }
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
        let share = self
            .share
            .into_iter()
            .chain(other.share)
            .reduce(|a, b| Share {
                pss: a.pss.saturating_add(b.pss),
                uss: a.uss.saturating_add(b.uss),
            });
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
            memory: [self.memory, other.memory]
                .into_iter()
                .flatten()
                .reduce(|a, b| match self.has_exited {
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
