//! How much of a change between two runs the machine may have caused.

use itertools::Itertools;

use crate::analysis::Run;
use crate::analysis::point::PointResult;
use crate::analysis::run::Trial;
use crate::catalogue::metrics::{CORE_WAIT, COUNTERS, SYSTEM, USER, WALL};
use crate::event::HostInfo;
use crate::stats::Sample;
use crate::units::significant;

/// A smaller factor is within the drift that every interval allows for.
pub const LEAST_FACTOR: f64 = 1.05;
/// The most that speed differs between two machines of one kind, and between two kinds of CPU or two governors.
const OTHER_HOST_FACTOR: f64 = 1.2;
const OTHER_CPU_FACTOR: f64 = 3.0;
/// The most that other load slows running code, through shared cores and caches.
const CONTENTION_FACTOR: f64 = 2.0;
/// What a forced switch is taken to cost at most, where the wait for a core was not measured.
const LONGEST_PREEMPTION_S: f64 = 0.05;

/// Each factor by which the machine may have slowed one run against the other, with its cause.
#[derive(Default)]
pub struct Handicap(pub Vec<(f64, String)>);

impl Handicap {
    pub fn factor(&self) -> f64 {
        self.0.iter().map(|(factor, _)| factor).product()
    }

    pub fn causes(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.iter().map(|(_, cause)| cause).join(", and "))
    }
}

/// What one point's trials ran under.
pub struct Conditions<'a> {
    host: Option<&'a HostInfo>,
    /// The load that is not the run's own, in cores.
    other_load: Option<f64>,
    /// Geometric means of the wall time over the CPU time, and over the time not spent waiting
    /// for a core.
    wall_over_cpu: Option<f64>,
    wall_over_unhindered: Option<f64>,
}

impl<'a> Conditions<'a> {
    pub fn of(run: &'a Run, point: &PointResult) -> Self {
        let wall_over = |part: fn(&Trial) -> Option<f64>| {
            let ratio = |trial| Some(Trial::metric(trial, WALL.name)? / part(trial)?);
            let ratios: Option<Vec<_>> = point.ok_trials(run).map(ratio).collect();
            Sample::new(ratios?).geometric_mean()
        };
        let host = point.ok_trials(run).next().map_or(0, |trial| trial.host);
        Self {
            host: run.hosts[host].info.as_ref(),
            other_load: run.other_load(host),
            wall_over_cpu: wall_over(Trial::cpu_seconds),
            wall_over_unhindered: wall_over(|it| Some(it.metric(WALL.name)? - longest_wait(it)?)),
        }
    }

    /// `which` names this run, as "new" or "old".
    pub fn handicap(&self, which: &str, other: &Self, metric: &str) -> Handicap {
        let is_cpu_time = [USER.name, SYSTEM.name].contains(&metric);
        let waiting = self.waiting(other).filter(|_| !is_cpu_time);
        let waiting = waiting.map(|it| (it, format!("the {which} run waited longer for a core")));
        let found = [self.hardware(other), self.contention(which, other), waiting];
        let found = found.into_iter().flatten();
        Handicap(Vec::from_iter(found.filter(|it| it.0 >= LEAST_FACTOR)))
    }

    fn hardware(&self, other: &Self) -> Option<(f64, String)> {
        let (ours, theirs) = (self.host?, other.host?);
        let kind = if (&ours.cpu, &ours.governor) != (&theirs.cpu, &theirs.governor) {
            OTHER_CPU_FACTOR
        } else if ours.name != theirs.name {
            OTHER_HOST_FACTOR
        } else {
            1.0
        };
        let cores = (theirs.cores as f64 / ours.cores.max(1) as f64).max(1.0);
        Some((kind * cores, "the hosts differ".to_owned()))
    }

    /// Once half of the cores are busy, a trial may share each of its own.
    fn contention(&self, which: &str, other: &Self) -> Option<(f64, String)> {
        let extra = self.other_load? - other.other_load.unwrap_or(0.0);
        let share = (2.0 * extra / self.host?.cores as f64).min(1.0);
        let cores = significant(extra);
        let cause = format!("other load took {cores} more cores in the {which} run");
        Some((1.0 + share * (CONTENTION_FACTOR - 1.0), cause))
    }

    /// Waiting explains no more than it lasted, and no more than the fall in the share of CPU. The
    /// second bound leaves out processes that wait for one another.
    fn waiting(&self, other: &Self) -> Option<f64> {
        let by_share = self.wall_over_cpu.zip(other.wall_over_cpu);
        let by_share = by_share.map(|(ours, theirs)| ours / theirs).into_iter();
        by_share.chain(self.wall_over_unhindered).reduce(f64::min)
    }
}

fn longest_wait(trial: &Trial) -> Option<f64> {
    let wait = trial.measurement(CORE_WAIT.name);
    let (least, most) = wait.ends().unwrap_or((0.0, None));
    let [.., forced_switches] = COUNTERS;
    most.or_else(|| Some(least + trial.metric(forced_switches.name)? * LONGEST_PREEMPTION_S))
}
