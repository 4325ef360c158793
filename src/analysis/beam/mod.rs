//! What an Erlang node's samples say: its lists, groups and limits, and what is wrong with it.

pub mod findings;
pub mod groups;
pub mod limits;
pub mod lists;

use itertools::Itertools;

use super::growth::Points;
use crate::event::{BeamPort, BeamProcess, BeamSample, EtsTable};
use crate::units::{Micros, SECOND, seconds};

/// How far back anything here looks.
pub const HISTORY: Micros = 900 * SECOND;

/// A node's samples up to some moment.
#[derive(Clone, Copy)]
pub struct History<'a> {
    samples: &'a [(Micros, BeamSample)],
    pub now: Micros,
}

impl<'a> History<'a> {
    pub fn new(samples: &'a [(Micros, BeamSample)]) -> Self {
        let now = samples.last().map_or(0, |(time, _)| *time);
        Self { samples, now }.last(HISTORY)
    }

    fn last(self, span: Micros) -> Self {
        let first = (self.samples).partition_point(|(time, _)| self.now - time > span);
        Self {
            samples: &self.samples[first..],
            ..self
        }
    }

    /// What `pick` finds in each sample, with its time.
    fn each<T>(
        self,
        pick: impl Fn(&'a BeamSample) -> Option<T>,
    ) -> impl DoubleEndedIterator<Item = (Micros, T)> {
        (self.samples.iter()).filter_map(move |(time, sample)| Some((*time, pick(sample)?)))
    }

    pub fn latest<T>(self, pick: impl Fn(&'a BeamSample) -> Option<T>) -> Option<T> {
        Some(self.each(pick).next_back()?.1)
    }

    fn points(self, pick: impl Fn(&'a BeamSample) -> Option<f64>) -> Points {
        Points(self.each(pick).collect())
    }

    /// Each reading of one process.
    fn readings(self, pid: &'a str) -> impl DoubleEndedIterator<Item = (Micros, &'a BeamProcess)> {
        self.each(move |sample| sample.top.as_ref()?.iter().find(|it| it.pid == pid))
    }

    fn points_of(self, process: &'a BeamProcess, pick: fn(&BeamProcess) -> u64) -> Points {
        let readings = self.readings(&process.pid);
        Points(readings.map(|(time, it)| (time, pick(it) as f64)).collect())
    }

    /// The process as it was last listed.
    pub fn process(self, pid: &'a str) -> Option<&'a BeamProcess> {
        Some(self.readings(pid).next_back()?.1)
    }

    /// The leaders of each figure take turns, so that a short list has them all.
    pub fn processes(self) -> Vec<&'a BeamProcess> {
        let all = self.latest(|it| it.top.as_deref()).unwrap_or_default();
        let figures: [fn(&BeamProcess) -> Option<f64>; 6] = [
            |it| it.reductions_per_s,
            |it| Some(it.memory as f64),
            |it| Some(it.binaries? as f64),
            |it| Some(it.mailbox as f64),
            |it| it.mailbox_growth,
            |it| it.memory_growth,
        ];
        let rankings = figures.map(|figure| {
            let of = |index: &usize| figure(&all[*index]).unwrap_or_default();
            let mut ranking = Vec::from_iter((0..all.len()).filter(|index| of(index) > 0.0));
            ranking.sort_by(|a, b| of(b).total_cmp(&of(a)));
            ranking
        });
        let of_rank = |rank| rankings.iter().filter_map(move |it| it.get(rank).copied());
        let in_turn = (0..all.len()).flat_map(of_rank).chain(0..all.len());
        in_turn.unique().map(|index| &all[index]).collect()
    }

    pub fn tables(self) -> &'a [EtsTable] {
        let tables = self.latest(|it| Some(&it.tables[..]).filter(|tables| !tables.is_empty()));
        tables.unwrap_or_default()
    }

    pub fn ports(self) -> &'a [BeamPort] {
        self.latest(|it| it.ports.as_deref()).unwrap_or_default()
    }

    /// How many schedulers have had work, on average.
    fn busy_schedulers(self) -> Option<f64> {
        self.points(|it| it.active.map(seconds)).slope()
    }

    /// Such as "40% scanned in full", until every process has been.
    pub fn progress(self) -> Option<String> {
        let share = self.latest(|it| it.scanned).filter(|share| *share < 1.0)?;
        Some(format!("{}% scanned in full", (100.0 * share).floor()))
    }

    /// One process in how many the sums by group are estimated from, unless they are exact.
    pub fn one_in(self) -> Option<u32> {
        self.latest(|it| it.census.as_ref())?.one_in
    }
}
