//! Which CPUs the roles that have `cores` run on.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;

use crate::failure::{Failure, Result};
use crate::measure::host;
use crate::scenario::{Recipe, Role, RoleKind, Scenario};
use crate::sys::cpus;
use crate::sys::procfs::number;

const SYSFS: &str = "/sys/devices/system/cpu";
/// Turbo makes like cores differ by a few percent, and efficiency cores are a fifth slower or more.
const SAME_KIND_PERCENT: u64 = 88;
/// Beyond this many runs on each CPU, no further run tries to keep apart from them.
const MOST_RUNS_ON_A_CPU: usize = 8;

pub struct Cores {
    /// The CPUs that the run may use.
    pub allowed: Vec<usize>,
    /// As many allowed CPUs as any trial confines its roles to, the best first.
    chosen: Vec<usize>,
    _claims: Vec<UnixDatagram>,
}

impl Cores {
    pub fn choose(scenario: &Scenario) -> Result<Self> {
        let (mut allowed, wanted) = (cpus::allowed(), &scenario.settings.cpus);
        if let Some(cpu) = wanted.iter().find(|cpu| !allowed.contains(cpu)) {
            return Err(Failure::Missing(format!(
                "CPU {cpu} is not available here; choose `cpus` from {allowed:?}"
            )));
        }
        allowed.retain(|cpu| wanted.is_empty() || wanted.contains(cpu));
        let cores_of = |recipe: &Recipe| {
            let cores = recipe.roles.iter().filter_map(|role| role.cores);
            cores.fold(0, usize::saturating_add)
        };
        let needed = scenario.recipes.iter().map(cores_of).max().unwrap_or(0);
        let ranked = match needed {
            0 => Vec::new(),
            _ => best_first(allowed.clone(), &host::busy_cpus(), SYSFS.as_ref()),
        };
        let (mut chosen, mut claims) = (Vec::new(), Vec::new());
        for sharers in 0..=MOST_RUNS_ON_A_CPU {
            for &cpu in &ranked {
                if chosen.len() < needed && !chosen.contains(&cpu) {
                    let claim = claim(cpu, sharers);
                    if claim.is_some() || sharers == MOST_RUNS_ON_A_CPU {
                        chosen.push(cpu);
                    }
                    claims.extend(claim);
                }
            }
        }
        Ok(Self {
            allowed,
            chosen,
            _claims: claims,
        })
    }

    /// The CPUs of each role; none for one that is not confined. The measured role takes the best.
    /// The others take theirs from the other end, so that roles overlap only if there are too few.
    pub fn of_roles(&self, recipe: &Recipe) -> Vec<Vec<usize>> {
        let mut from_last = self.chosen.iter().rev().copied().cycle();
        let of_role = |role: &Role| {
            let cores = role.cores.unwrap_or(0).min(self.chosen.len());
            match role.kind {
                RoleKind::Measured => self.chosen[..cores].to_vec(),
                _ => from_last.by_ref().take(cores).collect(),
            }
        };
        recipe.roles.iter().map(of_role).collect()
    }

    /// The CPUs on which some trial can run.
    pub fn in_use(&self, scenario: &Scenario) -> Vec<usize> {
        match self.chosen.is_empty() || scenario.roles().any(|role| role.cores.is_none()) {
            true => self.allowed.clone(),
            false => self.chosen.clone(),
        }
    }
}

/// Tells other runs that a CPU is taken, even while it looks idle. Only one process can hold an
/// abstract socket's name, whoever its user is, and the name is free again however that ends.
fn claim(cpu: usize, sharers: usize) -> Option<UnixDatagram> {
    let name = SocketAddr::from_abstract_name(format!("spawnscope-cpu-{cpu}-{sharers}"));
    UnixDatagram::bind_addr(&name.ok()?).ok()
}

/// One hardware thread of each idle fast core, then of each idle slow one, then the other idle
/// threads, and last the busy ones. Among equals the highest number comes first, since the first
/// CPU tends to serve the interrupts.
fn best_first(mut cpus: Vec<usize>, busy: &HashSet<usize>, sysfs: &Path) -> Vec<usize> {
    let read = |cpu: usize, file: &str| {
        let text = std::fs::read(sysfs.join(format!("cpu{cpu}/{file}")));
        text.ok().map(|text| number(&text))
    };
    let speed = |cpu| {
        read(cpu, "cpu_capacity").unwrap_or(1) * read(cpu, "cpufreq/cpuinfo_max_freq").unwrap_or(1)
    };
    let fastest = cpus.iter().map(|&cpu| speed(cpu)).max().unwrap_or_default();
    // A core is known by its first thread.
    let core_of = |cpu| read(cpu, "topology/thread_siblings_list").unwrap_or(cpu as u64);
    let mut threads_taken: HashMap<u64, usize> =
        busy.iter().map(|&cpu| (core_of(cpu), 1)).collect();
    cpus.sort_by_key(|&cpu| Reverse(cpu));
    let mut ranked = Vec::from_iter(cpus.into_iter().map(|cpu| {
        let threads = threads_taken.entry(core_of(cpu)).or_default();
        *threads += 1;
        let is_slow = speed(cpu) * 100 < fastest * SAME_KIND_PERCENT;
        ((busy.contains(&cpu), *threads, is_slow), cpu)
    }));
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, cpu)| cpu).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn on_a_hybrid_chip_idle_fast_cores_come_first_and_busy_threads_last() {
        let sysfs = tempfile::tempdir().unwrap();
        let chip = [
            ("0-1", 4900),
            ("0-1", 4900),
            ("2-3", 5000),
            ("2-3", 5000),
            ("4", 3800),
            ("5", 3800),
        ];
        for (cpu, (siblings, megahertz)) in chip.into_iter().enumerate() {
            let files = [
                ("topology/thread_siblings_list", siblings.to_owned()),
                ("cpufreq/cpuinfo_max_freq", format!("{megahertz}000\n")),
            ];
            for (file, content) in files {
                let path = sysfs.path().join(format!("cpu{cpu}/{file}"));
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, content).unwrap();
            }
        }
        let order = |busy: &[usize]| {
            let busy = busy.iter().copied().collect();
            super::best_first((0..6).collect(), &busy, sysfs.path())
        };
        assert_eq!(order(&[]), [3, 1, 5, 4, 2, 0]);
        assert_eq!(order(&[2, 5]), [1, 4, 3, 0, 5, 2]);
    }
}
