//! What outlasts a trial on the observing side: its allowances, and the account of its own cost.

use std::time::{Duration, Instant};

use super::allowance::Allowance;
use super::host::HostMeter;
use crate::event::{Pid, Tally};
use crate::sys::CpuClock;
use crate::units::{Micros, micros};

pub struct Observer {
    pub host: HostMeter,
    pub sweeps: Allowance,
    pub pss_passes: Allowance,
    pub thread_passes: Allowance,
    /// The counts; [`Self::tally`] adds the times.
    pub counts: Tally,
    pub keeper_cpu: Micros,
    /// Of every trial and errand so far.
    pub workload_cpu: Micros,
    front: Option<Front>,
    started: Instant,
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
            // With the two below, a tenth of a core.
            sweeps: Allowance::new(0.08, Duration::from_millis(300)),
            pss_passes: Allowance::new(0.01, Duration::from_millis(10)),
            thread_passes: Allowance::new(0.005, Duration::from_millis(5)),
            counts: Tally::default(),
            keeper_cpu: 0,
            workload_cpu: 0,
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

    /// `running_cpu` is what the trial in progress has used.
    pub fn tally(&mut self, running_cpu: Micros) -> Tally {
        let mut cpu = micros(CpuClock::OWN.read().unwrap_or_default()) + self.keeper_cpu;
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
        Tally {
            cpu,
            other_cpu,
            elapsed: micros(self.started.elapsed()),
            ..self.counts
        }
    }
}
