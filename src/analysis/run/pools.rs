//! Which trials are counted together: each host's on their own, or in a spread run all as one pool.

use super::{Host, Run, Trial};
use crate::analysis::point::Place;
use crate::units::SECOND;

/// What stands for the host of pooled results.
const ALL_HOSTS: &str = "all";

impl Run {
    pub fn is_pooled(&self) -> bool {
        self.header.overrides.spread
    }

    pub fn pools(&self) -> usize {
        self.pool_of(self.hosts.len() - 1) + 1
    }

    pub fn pool_of(&self, host: usize) -> usize {
        if self.is_pooled() { 0 } else { host }
    }

    pub fn pool_name(&self, pool: usize) -> &str {
        match self.is_pooled() {
            true => ALL_HOSTS,
            false => &self.hosts[pool].name,
        }
    }

    pub fn place_of(&self, trial: &Trial) -> Place {
        (self.pool_of(trial.host), trial.slot.point)
    }

    /// The name of the host that really ran the trial.
    pub fn host_of<'a>(&'a self, trial: &'a Trial) -> &'a str {
        match &trial.machine {
            Some(machine) if self.header.slurm_options().is_some() => &machine.name,
            _ => &self.hosts[trial.host].name,
        }
    }

    /// How many cores others kept busy on a host, on average. A run of under a second cannot tell.
    pub fn other_load(&self, host: usize) -> Option<f64> {
        let legs = self.legs.values().filter(|leg| leg.host == host);
        let busy: f64 = legs.clone().map(|it| it.overhead.other_cpu as f64).sum();
        let elapsed: f64 = legs.map(|it| it.overhead.elapsed as f64).sum();
        (elapsed >= SECOND as f64).then(|| busy / elapsed)
    }

    /// How many hosts are working through one pool's trials.
    pub(super) fn hosts_sharing(&self) -> usize {
        let is_working = |host: &&Host| host.task.iter().all(|task| task.state == "running");
        let working = self.hosts.iter().filter(is_working).count();
        if self.is_pooled() { working.max(1) } else { 1 }
    }
}
