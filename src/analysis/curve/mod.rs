//! A `[[curve]]` worked out: its series and their fits.

mod contrast;
mod laws;
mod layout;
mod wording;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use contrast::{Crossing, Speedup};
pub use laws::{CurveLaw, Slice};
pub use wording::NO_FIT;

use self::layout::{Abscissa, Layout};
use super::fit::{self, Fit, Group};
use super::point::PointResult;
use super::run::Run;
use crate::event::{Curve, FitChoice, Model, Params};
use crate::stats::{Ratio, Sample, Stats, median};
use crate::units::Unit;

#[derive(Debug, Clone)]
pub struct CurveResult {
    pub curve: Curve,
    pub x_unit: Unit,
    /// The values of an x that is not a number; a dot's x is then an index into these.
    pub categories: Option<Vec<String>>,
    pub series: Vec<CurveSeries>,
    pub crossings: Vec<Crossing>,
    /// Only a curve in two params has any, and its series then have no fits of their own.
    pub laws: Vec<CurveLaw>,
    layout: Arc<Layout>,
}

#[derive(Debug, Clone)]
pub struct CurveSeries {
    /// The series' value of each param in the curve's `by`.
    pub key: Params,
    /// The params of `key` that differ between series, as text; empty if there is only one series.
    pub label: String,
    /// Its index among all series that the finished run will have, so that its colour never changes.
    pub rank: usize,
    pub dots: Vec<Dot>,
    /// `None` if no fit was asked for; the error says why there is none.
    pub fit: Option<Result<Fit, String>>,
    pub slice: Option<Slice>,
    pub speedups: Vec<Speedup>,
}

#[derive(Debug, Clone)]
pub struct Dot {
    pub x: f64,
    pub y: Stats,
    /// Where x is a category: the ratio to the series' first dot, or in a ranked run to its lowest.
    pub multiple: Option<Ratio>,
    sample: Sample,
}

impl CurveResult {
    pub fn new(curve: &Curve, run: &Run, points: &[PointResult]) -> Self {
        Self::with_layout(curve, Arc::new(Layout::of(curve, run)), run, points)
    }

    /// The same curve of the same run, through other results.
    pub fn through(self, run: &Run, points: &[PointResult]) -> Self {
        match self.layout.is_current(run) {
            true => Self::with_layout(&self.curve, self.layout, run, points),
            false => Self::new(&self.curve, run, points),
        }
    }

    /// Where x is a numeric param, the values that the finished run will have.
    pub fn planned(&self) -> &[f64] {
        &self.layout.planned
    }

    fn with_layout(curve: &Curve, layout: Arc<Layout>, run: &Run, points: &[PointResult]) -> Self {
        let Layout { abscissa, keys, .. } = &*layout;
        let mut groups: BTreeMap<usize, Vec<Group>> = BTreeMap::new();
        for (rank, group) in points.iter().filter_map(|it| layout.group(curve, run, it)) {
            groups.entry(rank).or_default().push(group);
        }
        let telling: Vec<&String> = (curve.by.iter())
            .filter(|name| keys.iter().any(|key| key.get(*name) != keys[0].get(*name)))
            .collect();
        let is_numeric = !matches!(abscissa, Abscissa::Category(_));
        let is_throughput = Unit::of_metric(&curve.y) == Unit::PerSecond;
        let (ranks, groups): (Vec<usize>, Vec<Vec<Group>>) = groups.into_iter().unzip();
        let fits = match curve.fit {
            _ if is_numeric && curve.second_x.is_none() => {
                fit::fit_all(curve.fit, curve.weights, &groups, is_throughput)
            }
            FitChoice::Model(_) => {
                let reason = format!(
                    "{} is not a number; sweep a numeric param, and name it as `x`",
                    curve.x
                );
                vec![Some(Err(reason)); groups.len()]
            }
            _ => vec![None; groups.len()],
        };
        let series = (ranks.into_iter().zip(groups).zip(fits)).map(|((rank, groups), fit)| {
            let label = run.outline().describe(
                &keys[rank]
                    .clone()
                    .into_iter()
                    .filter(|(name, _)| telling.contains(&name))
                    .collect(),
            );
            let mut dots = dots(&groups, run);
            if !is_numeric {
                contrast::set_multiples(&mut dots, run.outline().is_ranked);
            }
            let is_rate = is_throughput || matches!(&fit, Some(Ok(fit)) if fit.model == Model::Usl);
            let speedups = if curve.speedup && is_numeric {
                contrast::speedups(&dots, is_rate)
            } else {
                Vec::new()
            };
            CurveSeries {
                key: keys[rank].clone(),
                label,
                rank,
                dots,
                fit,
                slice: None,
                speedups,
            }
        });
        let series: Vec<CurveSeries> = series.collect();

        let (x_unit, categories) = match abscissa {
            Abscissa::Metric => (Unit::of_metric(&curve.x), None),
            Abscissa::Number(unit) => (*unit, None),
            Abscissa::Category(names) => (Unit::Plain, Some(names.iter().cloned().collect())),
        };
        let crossings = if is_numeric {
            contrast::crossings(&series)
        } else {
            Vec::new()
        };
        let mut result = Self {
            curve: curve.clone(),
            x_unit,
            categories,
            layout: layout.clone(),
            series,
            crossings,
            laws: Vec::new(),
        };
        result.fit_laws(run, result.layout.second_unit);
        result
    }

    /// Whether it is the same curve as one of another run.
    pub fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.curve, &other.curve);
        (&ours.x, &ours.second_x, &ours.y, &ours.of)
            == (&theirs.x, &theirs.second_x, &theirs.y, &theirs.of)
            && self.categories.is_some() == other.categories.is_some()
    }

    pub fn y_unit(&self) -> Unit {
        Unit::of_metric(&self.curve.y)
    }
}

/// One dot for each x. Points of a series that have the same x are pooled.
fn dots(groups: &[Group], run: &Run) -> Vec<Dot> {
    let centre = |group: &Group| {
        median(&group.iter().map(|(x, _)| *x).collect::<Vec<_>>()).unwrap_or_default()
    };
    let mut placed: Vec<(f64, &Group)> =
        groups.iter().map(|group| (centre(group), group)).collect();
    placed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let dot = |same_x: &[(f64, &Group)]| {
        let trials = same_x.iter().flat_map(|(_, group)| *group);
        let sample = run.sample(trials.map(|(_, y)| *y).collect());
        Some(Dot {
            x: same_x[0].0,
            multiple: None,
            y: sample.stats()?,
            sample,
        })
    };
    placed.chunk_by(|a, b| a.0 == b.0).filter_map(dot).collect()
}
