//! The trials at one x of a series.

use std::sync::Arc;

use super::layout::{Slot, is_in_range};
use crate::analysis::Run;
use crate::analysis::fit::Group;
use crate::analysis::point::{Place, PointResult};
use crate::event::Curve;
use crate::stats::{Ratio, Sample, Stats, median};

#[derive(Debug, Clone)]
pub struct Dot {
    /// The median, where each trial has its own x.
    pub x: f64,
    pub y: Stats,
    /// Where x is a category: the ratio to the series' first dot, or in a ranked run to its lowest.
    pub multiple: Option<Ratio>,
    /// Its point, or the first of those that it pools.
    pub place: Place,
    pub(super) sample: Arc<Sample>,
    pub(super) group: Arc<Group>,
}

impl Dot {
    /// `None` if the point has no value on the curve.
    pub(super) fn of(curve: &Curve, slot: Slot, run: &Run, point: &PointResult) -> Option<Self> {
        let trials = point.counted_trials(run).filter_map(|(round, trial)| {
            let x = slot.x.or_else(|| trial.metric(&curve.x))?;
            let y = trial.metric(&curve.y).filter(|_| is_in_range(curve, x))?;
            Some((([x, slot.second_x], y), (x, round)))
        });
        let (group, (xs, rounds)): (Group, (Vec<_>, Vec<_>)) = trials.unzip();
        let sample = run.sample(rounds.into_iter().zip(group.iter().map(|(_, y)| *y)));
        Some(Self {
            x: median(&xs)?,
            y: sample.stats()?,
            multiple: None,
            place: point.place(),
            sample: sample.into(),
            group: group.into(),
        })
    }

    /// One dot for all the points of a series that have the same x.
    pub(super) fn pool(dots: &[&Self]) -> Self {
        let mut all = dots[0].clone();
        if dots.len() > 1 {
            let sample = Arc::make_mut(&mut all.sample);
            for other in &dots[1..] {
                sample.values.extend(&other.sample.values);
                sample.rounds.extend(&other.sample.rounds);
            }
            all.y = sample.stats().unwrap_or(all.y);
        }
        all
    }
}
