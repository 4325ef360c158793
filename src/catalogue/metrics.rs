//! The metrics that spawnscope measures itself. Each is declared here once.

use crate::units::Unit;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Metric<'a> {
    pub name: &'a str,
    pub better: Better,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Better {
    Lower,
    Higher,
    /// The metric describes a trial, or its direction is not known.
    Neither,
}

const fn declare(name: &'static str, better: Better) -> Metric<'static> {
    Metric { name, better }
}

const fn cost(name: &'static str) -> Metric<'static> {
    declare(name, Better::Lower)
}

pub const WALL: Metric = cost("wall_s");
pub const USER: Metric = cost("user_s");
pub const SYSTEM: Metric = cost("system_s");
pub const CPU_PERCENT: Metric = declare("cpu_percent", Better::Neither);
pub const MINOR_FAULTS: Metric = cost("minor_faults");
pub const MAJOR_FAULTS: Metric = cost("major_faults");
pub const CONTEXT_SWITCHES: Metric = cost("context_switches");
pub const PEAK_RSS: Metric = cost("peak_rss_bytes");
pub const PEAK_PSS: Metric = cost("peak_pss_bytes");
pub const MAX_RSS: Metric = cost("max_rss_bytes");
pub const SCHEDULER_PERCENT: Metric = declare("scheduler_percent", Better::Neither);
pub const PEAK_VM: Metric = cost("peak_vm_bytes");
/// How often a workload ran within its budget.
pub const CALLS: Metric = declare("calls", Better::Higher);
pub const ALLOCATED: Metric = cost("allocated_bytes");
pub const PEAK_BINARY: Metric = cost("peak_binary_bytes");
pub const STARTUP: Metric = cost("startup_s");
pub const READY_PSS: Metric = cost("ready_pss_bytes");
pub const LOADED_PSS: Metric = cost("loaded_pss_bytes");
pub const IDLE_PSS: Metric = cost("idle_pss_bytes");
pub const LOAD_CPU: Metric = declare("load_cpu_s", Better::Neither);
pub const CALL_RATE: Metric = declare("calls_per_s", Better::Higher);
const P50: Metric = cost("p50_s");
const P99: Metric = cost("p99_s");
const SLOWEST: Metric = cost("slowest_s");
pub const FAILED_REQUESTS: Metric = cost("failed_requests");
pub const FAILED_PERCENT: Metric = cost("failed_percent");

pub const PAGE_TABLES: Metric = cost("page_tables_bytes");
pub const HUGETLB: Metric = cost("hugetlb_bytes");
pub const SWAPPED: Metric = cost("swapped_bytes");
pub const MEMFDS: Metric = cost("memfd_bytes");
pub const LAZY_FREE: Metric = cost("lazy_free_bytes");
/// What a trial has only where it is over 3% of the peak PSS.
pub const BESIDE_PSS: [Metric; 5] = [PAGE_TABLES, HUGETLB, SWAPPED, MEMFDS, LAZY_FREE];

pub const CORE_WAIT: Metric = cost("core_wait_s");
/// The cheap counters, which every timed window has.
pub const COUNTERS: [Metric; 5] = [
    CORE_WAIT,
    cost("disk_read_bytes"),
    cost("disk_written_bytes"),
    cost("voluntary_switches"),
    cost("forced_switches"),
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
pub const OF_A_CALL: [Metric; 3] = [cost("reductions"), ALLOCATED, PEAK_BINARY];
pub const OF_CLIENTS: [Metric; 4] = [CALL_RATE, P50, P99, SLOWEST];
/// What the report of a known load generator may add.
pub const OF_A_LOAD_REPORT: [Metric; 9] = [
    declare("requests_per_s", Better::Higher),
    cost("mean_latency_s"),
    P50,
    cost("p90_s"),
    cost("p95_s"),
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
        let better = match Unit::of_metric(name) {
            Unit::PerSecond => Better::Higher,
            Unit::Plain | Unit::Percent => Better::Neither,
            _ => Better::Lower,
        };
        (declared.find(|metric| metric.name == name).copied()).unwrap_or(Self { name, better })
    }

    pub fn unit(&self) -> Unit {
        Unit::of_metric(self.name)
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
