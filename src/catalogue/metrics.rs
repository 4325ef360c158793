//! The metrics that spawnscope measures itself. Each is declared here once.

use crate::units::Unit;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Metric<'a> {
    pub name: &'a str,
    pub unit: Unit,
    pub better: Better,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Better {
    Lower,
    Higher,
    /// It describes a trial, or its direction is not known.
    Neither,
}

const fn declare(name: &'static str, unit: Unit, better: Better) -> Metric<'static> {
    Metric { name, unit, better }
}

const fn cost(name: &'static str, unit: Unit) -> Metric<'static> {
    declare(name, unit, Better::Lower)
}

pub const WALL: Metric = cost("wall_s", Unit::Seconds);
pub const USER: Metric = cost("user_s", Unit::Seconds);
pub const SYSTEM: Metric = cost("system_s", Unit::Seconds);
pub const CPU_PERCENT: Metric = declare("cpu_percent", Unit::Percent, Better::Neither);
pub const MINOR_FAULTS: Metric = cost("minor_faults", Unit::Plain);
pub const MAJOR_FAULTS: Metric = cost("major_faults", Unit::Plain);
pub const CONTEXT_SWITCHES: Metric = cost("context_switches", Unit::Plain);
pub const PEAK_RSS: Metric = cost("peak_rss_bytes", Unit::Bytes);
pub const PEAK_PSS: Metric = cost("peak_pss_bytes", Unit::Bytes);
pub const MAX_RSS: Metric = cost("max_rss_bytes", Unit::Bytes);
pub const SCHEDULER_PERCENT: Metric = declare("scheduler_percent", Unit::Percent, Better::Neither);
pub const PEAK_VM: Metric = cost("peak_vm_bytes", Unit::Bytes);
/// How often a workload ran within its budget.
pub const CALLS: Metric = declare("calls", Unit::Plain, Better::Higher);
pub const ALLOCATED: Metric = cost("allocated_bytes", Unit::Bytes);
pub const STARTUP: Metric = cost("startup_s", Unit::Seconds);
pub const READY_PSS: Metric = cost("ready_pss_bytes", Unit::Bytes);
pub const LOADED_PSS: Metric = cost("loaded_pss_bytes", Unit::Bytes);
pub const IDLE_PSS: Metric = cost("idle_pss_bytes", Unit::Bytes);
pub const LOAD_CPU: Metric = declare("load_cpu_s", Unit::Seconds, Better::Neither);
pub const CALL_RATE: Metric = declare("calls_per_s", Unit::PerSecond, Better::Higher);
const P50: Metric = cost("p50_s", Unit::Seconds);
const P99: Metric = cost("p99_s", Unit::Seconds);
const SLOWEST: Metric = cost("slowest_s", Unit::Seconds);
pub const FAILED_REQUESTS: Metric = cost("failed_requests", Unit::Plain);
pub const FAILED_PERCENT: Metric = cost("failed_percent", Unit::Percent);

pub const PAGE_TABLES: Metric = cost("page_tables_bytes", Unit::Bytes);
pub const HUGETLB: Metric = cost("hugetlb_bytes", Unit::Bytes);
pub const SWAPPED: Metric = cost("swapped_bytes", Unit::Bytes);
pub const MEMFDS: Metric = cost("memfd_bytes", Unit::Bytes);
pub const LAZY_FREE: Metric = cost("lazy_free_bytes", Unit::Bytes);
/// What a trial has only where it is over 3% of the peak PSS.
pub const BESIDE_PSS: [Metric; 5] = [PAGE_TABLES, HUGETLB, SWAPPED, MEMFDS, LAZY_FREE];

pub const CORE_WAIT: Metric = cost("core_wait_s", Unit::Seconds);
/// The cheap counters, which every timed window has.
pub const COUNTERS: [Metric; 5] = [
    CORE_WAIT,
    cost("disk_read_bytes", Unit::Bytes),
    cost("disk_written_bytes", Unit::Bytes),
    cost("voluntary_switches", Unit::Plain),
    cost("forced_switches", Unit::Plain),
];

/// What every trial reports.
pub const OF_EVERY_TRIAL: [Metric; 10] = [
    WALL,
    USER,
    SYSTEM,
    CPU_PERCENT,
    MINOR_FAULTS,
    MAJOR_FAULTS,
    CONTEXT_SWITCHES,
    PEAK_RSS,
    PEAK_PSS,
    MAX_RSS,
];
/// What an Erlang node adds to those.
pub const OF_A_NODE: [Metric; 2] = [SCHEDULER_PERCENT, PEAK_VM];
/// What `ready` adds, and what a `load` does.
pub const OF_STARTUP: [Metric; 2] = [STARTUP, READY_PSS];
pub const OF_LOAD: [Metric; 3] = [LOADED_PSS, IDLE_PSS, LOAD_CPU];
/// What a call of the user's Erlang or Elixir function adds, and what `clients` does.
pub const OF_A_CALL: [Metric; 2] = [cost("reductions", Unit::Plain), ALLOCATED];
pub const OF_CLIENTS: [Metric; 4] = [CALL_RATE, P50, P99, SLOWEST];
/// What the report of a known load generator may add.
pub const OF_A_LOAD_REPORT: [Metric; 9] = [
    declare("requests_per_s", Unit::PerSecond, Better::Higher),
    cost("mean_latency_s", Unit::Seconds),
    P50,
    cost("p90_s", Unit::Seconds),
    cost("p95_s", Unit::Seconds),
    P99,
    SLOWEST,
    FAILED_REQUESTS,
    FAILED_PERCENT,
];

const DECLARED: [&[Metric]; 10] = [
    &COUNTERS,
    &BESIDE_PSS,
    &OF_EVERY_TRIAL,
    &OF_A_NODE,
    &[CALLS],
    &OF_STARTUP,
    &OF_LOAD,
    &OF_A_CALL,
    &OF_CLIENTS,
    &OF_A_LOAD_REPORT,
];

impl<'a> Metric<'a> {
    /// A declared metric, or else a workload's own, whose name ends in its unit.
    pub fn named(name: &'a str) -> Self {
        let mut declared = DECLARED.into_iter().flatten();
        let unit = Unit::of_metric(name);
        let better = match unit {
            Unit::PerSecond => Better::Higher,
            Unit::Plain | Unit::Percent => Better::Neither,
            _ => Better::Lower,
        };
        (declared.find(|metric| metric.name == name).copied()).unwrap_or(Self {
            name,
            unit,
            better,
        })
    }

    /// Such a metric is reserved: a workload cannot report one of its name.
    pub fn is_of_every_trial(&self) -> bool {
        OF_EVERY_TRIAL.contains(self)
    }
}

/// The phase from the measured role's start until the first mark.
pub const FIRST_PHASE: &str = "start";

/// The names of the metrics that a marked phase has.
pub struct PhaseMetrics {
    pub time: String,
    pub cpu: String,
    /// At the mark, and at the phase's end.
    pub pss: String,
    pub end_pss: String,
}

impl PhaseMetrics {
    pub fn of(phase: &str) -> Self {
        Self {
            time: format!("{phase}_s"),
            cpu: format!("{phase}_cpu_s"),
            pss: format!("{phase}_pss_bytes"),
            end_pss: format!("{phase}_end_pss_bytes"),
        }
    }

    pub fn all(&self) -> [&str; 4] {
        [&self.time, &self.cpu, &self.pss, &self.end_pss]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_ends_in_its_unit() {
        for metric in DECLARED.into_iter().flatten() {
            assert_eq!(Unit::of_metric(metric.name), metric.unit, "{}", metric.name);
        }
    }
}
