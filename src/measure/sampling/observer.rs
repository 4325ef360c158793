//! What outlasts a trial on the observing side: the collectors' budgets, and the account of its own cost.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::collectors::BudgetSize;
use super::tree::HostFiles;
use crate::event::{Overhead, Pid};
use crate::measure::host::HostMeter;
use crate::sys::CpuClock;
use crate::sys::procfs::Buffer;
use crate::units::{Micros, micros};

/// Reading the host takes a third as long as the shortest trial, so trials that start within this
/// time share a baseline. An older one only widens their bounds.
const BASELINE_LASTS: Duration = Duration::from_millis(10);

pub struct Observer {
    pub host: HostMeter,
    pub(super) budgets: Budgets,
    /// The counts; [`Self::overhead`] adds the times.
    pub counts: Overhead,
    /// What each keeper has used so far, by its pid.
    pub keeper_cpu: HashMap<Pid, Micros>,
    /// The CPU time of every trial and untimed step so far.
    pub workload_cpu: Micros,
    pub past_loads: PastLoads,
    baseline: Baseline,
    front: Option<Front>,
    started: Instant,
}

/// What earlier loads tell of when to read the memory under the next.
#[derive(Default, Clone, Copy)]
pub struct PastLoads {
    pub last_length: Duration,
    /// How long the last one kept its server full.
    pub full_for: Option<Duration>,
    /// The last two took about as long.
    pub are_steady: bool,
    /// The most that a pass has ended after it was due. On a full machine it waits for a core.
    pub pass_delay: Duration,
    pub had_dear_pass: bool,
}

#[derive(Default)]
pub(super) struct Budgets(HashMap<&'static str, Budget>);

impl Budgets {
    pub fn of(&mut self, size: BudgetSize) -> &mut Budget {
        (self.0.entry(size.name))
            .or_insert_with(|| Budget::new(size.share_of_core, size.most_saved))
    }
}

/// The host's counts and its available memory, from before a trial.
pub(super) struct Baseline {
    pub files: HostFiles,
    pub available_kib: u64,
    read: Option<Instant>,
}

/// The process that draws, when it is on this host.
struct Front {
    clock: CpuClock,
    before: Duration,
    latest: Duration,
}

impl Observer {
    /// `front` comes with the CPU that it had used before this run.
    pub fn new(front: Option<(Pid, Duration)>) -> Self {
        Self {
            host: HostMeter::new(),
            budgets: Budgets::default(),
            counts: Overhead::default(),
            keeper_cpu: HashMap::new(),
            workload_cpu: 0,
            past_loads: PastLoads::default(),
            baseline: Baseline {
                files: HostFiles::open(),
                available_kib: 0,
                read: None,
            },
            front: front.and_then(|(pid, before)| {
                Some(Front {
                    clock: CpuClock::of(pid)?,
                    before,
                    latest: before,
                })
            }),
            started: Instant::now(),
        }
    }

    pub(super) fn baseline(&mut self) -> &Baseline {
        let baseline = &mut self.baseline;
        if baseline
            .read
            .is_none_or(|read| read.elapsed() > BASELINE_LASTS)
        {
            baseline.files.read_counts(&mut Buffer::default());
            baseline.available_kib = self.host.meminfo.read().available;
            baseline.read = Some(Instant::now());
        }
        baseline
    }

    /// `running_cpu` is what the trial in progress has used.
    pub fn overhead(&mut self, running_cpu: Micros) -> Overhead {
        let mut cpu = micros(CpuClock::OWN.read().unwrap_or_default())
            + self.keeper_cpu.values().sum::<Micros>();
        if let Some(front) = self.front.as_mut() {
            // Once the run is detached the pid may be anyone's; we are no longer its child then.
            let is_ours = CpuClock::of(nix::unistd::getppid().as_raw()) == Some(front.clock);
            front.latest = front
                .clock
                .read()
                .filter(|_| is_ours)
                .unwrap_or(front.latest);
            cpu += micros(front.latest.saturating_sub(front.before));
        }
        let other_cpu =
            micros(self.host.busy).saturating_sub(self.workload_cpu + running_cpu + cpu);
        Overhead {
            cpu,
            other_cpu,
            elapsed: micros(self.started.elapsed()),
            ..self.counts
        }
    }
}
