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
    fn budget(&self) -> BudgetSize;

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

/// The budget of the samples themselves, which slow down when it is spent.
pub const SAMPLES: BudgetSize = clocks::BUDGET;
pub const PASSES: BudgetSize = pss::BUDGET;

/// The collectors, in the order in which they read. Together they have less than a tenth of a core.
pub fn all(sampling: &Sampling, memory_limit_bytes: Option<u64>) -> Vec<Box<dyn Collector>> {
    let mut all: Vec<Box<dyn Collector>> = vec![
        Box::new(clocks::Clocks::new(sampling)),
        Box::new(host::Host),
        Box::new(threads::Threads::new()),
        Box::<counters::TreeCounters>::default(),
        Box::new(resources::Resources::new(memory_limit_bytes)),
    ];
    if sampling.command_lines {
        all.push(Box::<command_lines::CommandLines>::default());
    }
    if sampling.reads_pss() {
        all.push(Box::new(pss::Pss::new(sampling)));
        all.push(Box::<memfds::Memfds>::default());
        all.push(Box::new(mappings::Mappings::new(sampling)));
    }
    all
}
