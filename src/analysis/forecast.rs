//! What a run will take in time and memory, from an earlier run of the same scenario.

use std::collections::HashMap;

use itertools::Itertools;

use super::fit::{Coordinates, Fit, Group, Memo, Param, Request};
use super::run::Run;
use crate::catalogue::metrics::{MAX_RSS, PEAK_PSS};
use crate::event::{Outline, Point, Value, Weights};
use crate::stats::mean;
use crate::units::{SECOND, Unit, clock, seconds};

/// With more points on either side, a forecast would be too slow to follow the keys of the editor.
const MOST_POINTS: usize = 1000;

/// A point with one of its costs in each trial.
type Known = (Point, Vec<f64>);

/// What each point of an earlier run cost.
#[derive(Default)]
pub struct History {
    /// Whole trials in seconds, with a node's boot and the untimed steps.
    times: Vec<Known>,
    memory: Vec<Known>,
    swept: Vec<String>,
}

pub struct Forecast {
    seconds: f64,
    bytes: Option<f64>,
    /// A `precision` adds rounds for up to this many seconds in all.
    most_seconds: Option<f64>,
    is_poor: bool,
}

impl std::fmt::Display for Forecast {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = |seconds: f64| clock((seconds.ceil() * SECOND as f64) as u64);
        write!(f, "about {}", time(self.seconds))?;
        if let Some(most) = self.most_seconds.filter(|most| *most > self.seconds) {
            write!(f, " to {}", time(most))?;
        }
        if let Some(bytes) = self.bytes {
            write!(f, " and {}", Unit::Bytes.format(bytes))?;
        }
        f.write_str(if self.is_poor { ", by a poor fit" } else { "" })
    }
}

impl History {
    /// Only the run's first host counts.
    pub fn of(run: &Run) -> Self {
        let points = &run.outline().points;
        let blank = |point: &Point| (point.clone(), Vec::new());
        let mut times = Vec::from_iter(points.iter().take(MOST_POINTS).map(blank));
        let mut memory = times.clone();
        let mut last_end = None;
        for trial in run.trials_on(0) {
            let start = std::mem::replace(&mut last_end, trial.end).unwrap_or(trial.start);
            let point = trial.slot.point;
            if trial.is_listed() && trial.is_ok() && point < MOST_POINTS {
                let time = trial.end.map(|end| seconds(end.saturating_sub(start)));
                // Max RSS is one process's, so even the low end of a tree's range may be far above it.
                let peaks =
                    [PEAK_PSS, MAX_RSS].map(|it| Some(trial.measurement(it.name).ends()?.0));
                times[point].1.extend(time);
                (memory[point].1).extend(peaks.into_iter().flatten().reduce(f64::max));
            }
        }
        for costs in [&mut times, &mut memory] {
            costs.retain(|(_, values)| !values.is_empty());
        }
        Self {
            times,
            memory,
            swept: run.outline().swept.clone(),
        }
    }

    /// `None` unless every point was measured, or follows from a formula in one or two params.
    pub fn forecast(&self, outline: &Outline, warmup: u32) -> Option<Forecast> {
        let points = Some(&outline.points).filter(|points| points.len() <= MOST_POINTS)?;
        let (times, is_poor) = self.costs(&self.times, points)?;
        let total = |(index, time): (usize, f64)| {
            let is_first = index == 0 || points[index - 1].workload != points[index].workload;
            let warmups = warmup * u32::from(is_first || outline.warms_each_point);
            time * (f64::from(outline.repeats) + f64::from(warmups))
        };
        let memory = self
            .costs(&self.memory, points)
            .filter(|(_, is_poor)| !is_poor);
        Some(Forecast {
            seconds: times.into_iter().enumerate().map(total).sum(),
            bytes: memory.and_then(|(peaks, _)| peaks.into_iter().reduce(f64::max)),
            most_seconds: (outline.precision.as_ref()).map(|goal| seconds(goal.max_time)),
            is_poor,
        })
    }

    /// Each point's cost, and whether any comes from a poor fit.
    fn costs(&self, known: &[Known], points: &[Point]) -> Option<(Vec<f64>, bool)> {
        let (mut fits, mut is_poor) = (HashMap::new(), false);
        let names = self.swept.iter().map(String::as_str);
        let choices = (names.clone().combinations(1)).chain(names.combinations(2));
        let cost = |point: &Point| {
            if let Some((_, values)) = known.iter().find(|(known, _)| known == point) {
                return Some(mean(values));
            }
            choices.clone().find_map(|axes| {
                let at = coordinates(point, &axes)?;
                let peers = known.iter().positions(|(it, _)| is_peer(point, it, &axes));
                let fit = fits.entry((peers.collect_vec(), axes));
                let fit = fit.or_insert_with_key(|(peers, axes)| fit_along(axes, peers, known));
                let fit = fit.as_ref()?.side_at(at);
                let estimate = fit.estimate(at);
                let value = Some(estimate.value).filter(|it| it.is_finite() && *it > 0.0)?;
                is_poor |= fit.poor.is_some() || estimate.error > value / 2.0;
                Some(value)
            })
        };
        Some((points.iter().map(cost).collect::<Option<_>>()?, is_poor))
    }
}

/// Whether two points differ only in `axes`.
fn is_peer(point: &Point, other: &Point, axes: &[&str]) -> bool {
    let mut others = (point.params.iter()).filter(|(name, _)| !axes.contains(&name.as_str()));
    other.workload == point.workload && others.all(|(name, it)| other.params.get(name) == Some(it))
}

fn coordinates(point: &Point, axes: &[&str]) -> Option<Coordinates> {
    let number = |it: &Value| it.quantity(Unit::Bytes).or(it.quantity(Unit::Seconds));
    let mut at = [0.0; 2];
    for (place, name) in at.iter_mut().zip(axes) {
        *place = number(point.params.get(*name)?)?;
    }
    Some(at)
}

/// `peers` are indices into `known`.
fn fit_along(axes: &[&str], peers: &[usize], known: &[Known]) -> Option<Fit> {
    let group = |&index: &usize| {
        let (point, values) = &known[index];
        let at = coordinates(point, axes)?;
        Some(Group::from_iter(values.iter().map(|y| (at, *y))))
    };
    let request = Request {
        params: &Vec::from_iter(axes.iter().map(|name| Param::new(name, Unit::Plain))),
        y_unit: Unit::Plain,
        model: None,
        weights: Weights::Relative,
    };
    let groups = Vec::from_iter(peers.iter().filter_map(group));
    let mut fits = request.fit([&groups.iter().collect()], &mut Memo::new());
    fits.pop()?.ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_peak_that_is_only_a_bound_still_counts() {
        let recording = include_str!("../../tests/fixtures/release-0.2/bound.jsonl");
        let run = crate::testing::replay(recording.replace("50536448.0", "9e9").as_bytes());
        let forecast = super::History::of(&run).forecast(run.outline(), 0);
        assert!(forecast.unwrap().bytes > Some(1e9));
    }
}
