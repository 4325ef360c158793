//! The trials at one x of a series.

use std::borrow::Cow;

use super::layout::{Slot, is_in_range};
use crate::analysis::Run;
use crate::analysis::fit::Group;
use crate::analysis::point::{Place, PointResult};
use crate::event::Curve;
use crate::stats::{Ratio, Sample, Stats, median};

#[derive(Debug, Clone, Copy)]
pub struct Dot {
    /// The median, where each trial has its own x.
    pub x: f64,
    pub y: Stats,
    /// Where x is a category: the ratio to the series' first dot, or in a ranked run to its lowest.
    pub multiple: Option<Ratio>,
    /// The place of its point, or of the first point that it pools.
    pub place: Place,
}

/// A dot with the trials that it stands for.
#[derive(Debug, Clone)]
pub struct Measured {
    pub dot: Dot,
    pub sample: Sample,
    pub group: Group,
}

impl Measured {
    /// `None` if the point has no value on the curve.
    pub fn of(curve: &Curve, slot: Slot, run: &Run, point: &PointResult) -> Option<Self> {
        let mut group = Group::with_capacity(point.trials.len());
        let sample = run.sample(point.counted_trials(run).filter_map(|(round, trial)| {
            let x = slot.x.or_else(|| trial.metric(&curve.x))?;
            let y = trial.metric(&curve.y).filter(|_| is_in_range(curve, x))?;
            group.push(([x, slot.second_x], y));
            Some((round, y))
        }));
        let dot = Dot {
            x: (slot.x).or_else(|| median(&Vec::from_iter(group.iter().map(|it| it.0[0]))))?,
            y: sample.stats()?,
            multiple: None,
            place: point.place(),
        };
        Some(Self { dot, sample, group })
    }

    /// One dot for all the points of a series that have the same x.
    pub fn pool<'a>(points: &[&'a Self]) -> Cow<'a, Self> {
        let mut all = Cow::Borrowed(points[0]);
        for other in &points[1..] {
            all.to_mut().sample.values.extend(&other.sample.values);
            all.to_mut().sample.rounds.extend(&other.sample.rounds);
        }
        if let Cow::Owned(all) = &mut all {
            all.dot.y = all.sample.stats().unwrap_or(all.dot.y);
        }
        all
    }
}
