//! One role of a trial: the timeline of its tree as a whole.

use std::collections::HashMap;
use std::sync::Arc;

use super::process::Reading;
use super::trend::Levels;
use super::{Floor, Series};
use crate::analysis::beam::findings::Episodes;
use crate::analysis::beam::{HISTORY, History};
use crate::event::{BeamSample, Bounds, Counters, Inspection, NodeInfo, Usage};
use crate::units::Micros;

#[derive(Debug, Clone, Default)]
pub struct Role {
    /// A name such as "load". The measured role has none.
    pub name: Option<String>,
    pub frames: Series<Frame>,
    pub counters: Series<Counters>,
    pub node: Option<Box<NodeInfo>>,
    pub beam: Series<BeamSample>,
    pub episodes: Episodes,
    /// The node's latest answer about one of its processes.
    pub inspection: Option<Inspection>,
    pub samples: u64,
    /// The samples in which more processes were ready to run than the role has cores.
    pub crowded_samples: u64,
    /// How many cores it was confined to.
    pub(super) cores: Option<usize>,
    /// The frame that the next sample will give, if nothing changes.
    pub(super) sums: Frame,
    pub(super) levels: Levels,
    pub(super) floor: Floor<5, 128>,
    /// The levels of memory at which there would be none left, in KiB.
    pub(super) memory_ceilings: Option<Levels>,
    /// How many of its processes are ready to run.
    pub(super) ready: usize,
    /// The mappings' names, by the numbers that its events use.
    pub(super) mapping_names: HashMap<u32, Arc<str>>,
}

/// The whole tree at one sample.
#[derive(Debug, Clone, Copy, Default)]
pub struct Frame {
    pub total: Usage,
    /// The sums over processes, in KiB.
    pub resident: u64,
    pub anon: u64,
    /// The part of the total's CPU that the processes' own clocks have shown.
    pub sampled_cpu: Micros,
    /// The sum of PSS. `None` while nothing is known of it.
    pub true_use: Option<Bounds>,
    /// When the processes' own PSS was last read.
    pub last_pass: Option<Micros>,
    /// The sum of PSS at the last pass that gave one.
    pub last_reading: Option<u64>,
}

impl Frame {
    /// The sum of PSS, if that is known well enough to be shown as a figure.
    pub fn pss(&self) -> Option<u64> {
        let bounds = self.true_use.filter(|bounds| bounds.is_tight())?;
        Some(bounds.low)
    }

    /// What makes a frame the peak: the true use first, and the sum of RES where that is unknown.
    pub fn size(&self) -> u64 {
        self.true_use.map_or(self.resident, |bounds| bounds.low)
    }
}

impl Role {
    /// Without history, only the samples that the rules can look back on are kept.
    pub(super) fn add_beam(&mut self, time: Micros, sample: BeamSample, has_history: bool) {
        let has_news = sample.top.is_some() || sample.census.is_some() || !sample.stalls.is_empty();
        self.beam.push(time, sample);
        if let Some(node) = self.node.as_ref().filter(|_| has_news) {
            self.episodes.update(History::new(self.beam.all()), node);
        }
        if !has_history {
            self.beam.forget_before(time.saturating_sub(HISTORY));
        }
    }

    /// Gives "load: wrk" for "wrk". What belongs to the measured role keeps its plain name.
    pub fn qualify(&self, what: &str) -> String {
        (self.name.as_ref()).map_or_else(|| what.to_owned(), |name| format!("{name}: {what}"))
    }

    /// The time of the latest sample. Whatever is read after a sample counts as read with it.
    pub(super) fn last_sampled(&self, time: Micros) -> Micros {
        self.frames.all().last().map_or(time, |(at, _)| *at)
    }

    /// Keeps the sums in step with a change in one process.
    pub(super) fn account(&mut self, before: Reading, after: Reading) {
        let [old, new] = [before, after].map(|reading| reading.memory.unwrap_or_default());
        let shift =
            |sum: &mut u64, old: u64, new: u64| *sum = sum.saturating_sub(old).saturating_add(new);
        shift(&mut self.sums.resident, old.resident(), new.resident());
        shift(&mut self.sums.anon, old.anon, new.anon);
        let used = after.activity.cpu.saturating_sub(before.activity.cpu);
        shift(&mut self.sums.sampled_cpu, 0, used);
        let (old, new) = (before.levels(), after.levels());
        (0..old.len()).for_each(|gauge| shift(&mut self.levels[gauge], old[gauge], new[gauge]));
        self.ready = (self.ready + usize::from(after.activity.state == 'R'))
            .saturating_sub(usize::from(before.activity.state == 'R'));
    }
}
