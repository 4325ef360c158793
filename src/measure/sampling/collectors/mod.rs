//! The kinds of reading. Each is a collector with a budget of its own; a new one is a file here
//! and a line in [`all`].

mod clocks;
mod command_lines;
mod counters;
mod host;
mod mappings;
mod memfds;
mod pss;
mod resources;
mod threads;

use std::time::Duration;

pub use threads::read_threads;

use super::Sampling;
use super::budget::Budget;
use super::tree::Tree;
use crate::event::Event;
use crate::measure::host::HostMeter;

pub trait Collector {
    /// Asked at every sample, unless the workload is waiting to be read.
    fn is_due(&mut self, sources: &Sources<'_>, budget: &mut Budget) -> bool;

    /// Asked instead while it is waiting, when no budget applies.
    fn is_due_in(&mut self, pause: Pause) -> bool {
        pause == Pause::Hold
    }

    fn collect(&mut self, sources: &mut Sources<'_>) -> Vec<Event>;
}

/// Why the tree is being read untimed.
#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    /// For its totals.
    Hold,
    /// Its totals have just been read, and later moments will be compared with this one.
    Mark,
}

/// What collectors read from.
pub struct Sources<'a> {
    pub tree: &'a mut Tree,
    pub host: &'a mut HostMeter,
}

/// The budget itself outlasts a trial, and is found again by its name.
#[derive(Clone, Copy)]
pub struct BudgetSize {
    pub name: &'static str,
    pub share_of_core: f64,
    pub most_saved: Duration,
}

const fn budget(name: &'static str, share_of_core: f64, most_saved_ms: u64) -> BudgetSize {
    BudgetSize {
        name,
        share_of_core,
        most_saved: Duration::from_millis(most_saved_ms),
    }
}

/// The budget of the samples themselves, which slow down when it is spent.
pub const SAMPLES: BudgetSize = budget("clocks", 0.08, 300);
pub const PASSES: BudgetSize = budget("pss", 0.01, 10);
const HOST: BudgetSize = budget("host", 0.003, 5);
const THREADS: BudgetSize = budget("threads", 0.005, 5);
const COUNTERS: BudgetSize = budget("counters", 0.002, 3);
const RESOURCES: BudgetSize = budget("resources", 0.001, 5);
const COMMAND_LINES: BudgetSize = budget("command lines", 0.001, 30);
const MEMFDS: BudgetSize = budget("memfds", 0.001, 5);

pub type Collectors = Vec<(BudgetSize, Box<dyn Collector>)>;

/// The collectors, in the order in which they read. Together they have about a tenth of a core.
pub fn all(sampling: &Sampling, memory_limit: Option<u64>) -> Collectors {
    let mut all: Collectors = vec![
        (SAMPLES, Box::new(clocks::Clocks::new(sampling))),
        (HOST, Box::new(host::Host)),
        (THREADS, Box::<threads::Threads>::default()),
        (COUNTERS, Box::<counters::TreeCounters>::default()),
        (RESOURCES, Box::new(resources::Resources::new(memory_limit))),
    ];
    if sampling.command_lines {
        all.push((COMMAND_LINES, Box::<command_lines::CommandLines>::default()));
    }
    if sampling.reads_pss() {
        all.push((PASSES, Box::new(pss::Pss::new(sampling))));
        all.push((MEMFDS, Box::<memfds::Memfds>::default()));
        all.push((PASSES, Box::new(mappings::Mappings::new(sampling))));
    }
    all
}
