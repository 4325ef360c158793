//! A `[[curve]]` worked out: its series and their fits.

mod contrast;
mod layout;
mod wording;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

pub use contrast::{Crossing, Speedup};
pub use wording::NO_FIT;

use self::layout::{Abscissa, Layout, Placed};
use super::fit::{Fit, Group, Param, Request};
use super::point::PointResult;
use super::profile::parallelism::forecast_speedups;
use super::run::Run;
use crate::event::{Curve, FitChoice, Model, Params};
use crate::stats::{Ratio, Sample, Stats};
use crate::units::Unit;

const WEAK_SCALING: FitChoice = FitChoice::Model(Model::Gustafson);

#[derive(Debug, Clone)]
pub struct CurveResult {
    pub curve: Curve,
    /// The values of an x that is not a number; a dot's x is then an index into these.
    pub categories: Option<Vec<String>>,
    pub series: Vec<CurveSeries>,
    pub crossings: Vec<Crossing>,
    /// One for each series; in two params, a law for the series that differ only in the second.
    pub fits: Vec<CurveFit>,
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
    pub speedups: Vec<Speedup>,
    /// The speed-up by the number of cores, as a profile's timeline gives it.
    pub forecast: Vec<(f64, f64)>,
    /// An index into the curve's fits, if it has any.
    fit_index: usize,
    second_x: f64,
}

#[derive(Debug, Clone)]
pub struct CurveFit {
    /// As a series has them, without the second param of a law.
    pub key: Params,
    pub label: String,
    /// The error says why there is none.
    pub fit: Result<Fit, String>,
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
        let mut by_rank: BTreeMap<usize, Vec<Placed>> = BTreeMap::new();
        for (rank, placed) in points.iter().filter_map(|it| layout.place(curve, run, it)) {
            by_rank.entry(rank).or_default().push(placed);
        }
        let categories = match &layout.abscissa {
            Abscissa::Category(names) => Some(Vec::from_iter(names.iter().cloned())),
            _ => None,
        };
        let is_rate = Unit::of_metric(&curve.y) == Unit::PerSecond
            || curve.fit == FitChoice::Model(Model::Usl);
        let (mut series, mut to_fit) = (Vec::new(), IndexMap::<_, Vec<Group>>::new());
        for (rank, mut placed) in by_rank {
            placed.sort_by(|a, b| a.x.total_cmp(&b.x));
            let key = layout.keys[rank].clone();
            let (mut dots, mut speedups) = (dots(&placed, run), Vec::new());
            if categories.is_some() {
                contrast::set_multiples(&mut dots, run.outline().is_ranked);
            } else if curve.speedup {
                speedups = contrast::speedups(&dots, is_rate, curve.fit == WEAK_SCALING);
            }
            let is_own = |(pool, point)| layout.rank(pool, point) == Some(rank);
            let forecast = (speedups.first().filter(|_| curve.fit != WEAK_SCALING))
                .map_or_else(Vec::new, |base| forecast_speedups(run, base.x, is_own));
            let is_not_second = |(name, _): &(String, _)| Some(name) != curve.second_x.as_ref();
            let fit = to_fit.entry(Vec::from_iter(
                key.clone().into_iter().filter(is_not_second),
            ));
            let ([_, second_x], _) = placed[0].group[0];
            series.push(CurveSeries {
                label: layout.label(&key, run),
                key,
                rank,
                dots,
                speedups,
                forecast,
                fit_index: fit.index(),
                second_x,
            });
            fit.or_default()
                .extend(placed.into_iter().map(|it| it.group));
        }
        let (keys, groups): (Vec<_>, Vec<_>) = to_fit.into_iter().unzip();
        let keys = keys.into_iter().map(Params::from_iter);
        let fits = keys
            .zip(fits(curve, &layout, &groups))
            .map(|(key, fit)| CurveFit {
                label: layout.label(&key, run),
                key,
                fit,
            });
        Self {
            curve: curve.clone(),
            crossings: match categories {
                Some(_) => Vec::new(),
                None => contrast::crossings(&series),
            },
            categories,
            series,
            fits: fits.collect(),
            layout,
        }
    }

    /// The curve's x, and in a law its second.
    pub fn params(&self) -> &[Param] {
        &self.layout.params
    }

    /// Whether the work grows in step with x.
    pub fn is_weak(&self) -> bool {
        self.curve.fit == WEAK_SCALING
    }

    pub fn has_laws(&self) -> bool {
        self.curve.second_x.is_some()
    }

    /// The fit that describes this series alone, as a law does not.
    pub fn own_fit(&self, series: &CurveSeries) -> Option<&CurveFit> {
        self.fits.get(series.fit_index).filter(|_| !self.has_laws())
    }

    /// The series' value at `x`, by its own fit or by its law.
    pub fn fitted(&self, series: &CurveSeries, x: f64) -> Option<f64> {
        let fit = self.fits.get(series.fit_index)?.fit.as_ref().ok()?;
        Some(fit.value([x, series.second_x]))
    }

    /// Whether it is the same curve as one of another run.
    pub fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.curve, &other.curve);
        (&ours.x, &ours.second_x, &ours.y, &ours.of)
            == (&theirs.x, &theirs.second_x, &theirs.y, &theirs.of)
            && self.categories.is_some() == other.categories.is_some()
    }

    /// The least that y can be.
    pub fn floor(&self) -> f64 {
        let dots = self.series.iter().flat_map(|series| &series.dots);
        dots.map(|dot| dot.sample.floor()).fold(0.0, f64::min)
    }

    pub fn x_unit(&self) -> Unit {
        self.params()[0].unit
    }

    pub fn y_unit(&self) -> Unit {
        Unit::of_metric(&self.curve.y)
    }
}

/// Empty if no fit was asked for.
fn fits(curve: &Curve, layout: &Layout, series: &[Vec<Group>]) -> Vec<Result<Fit, String>> {
    let model = match curve.fit {
        FitChoice::None => return Vec::new(),
        FitChoice::Auto => None,
        FitChoice::Model(model) => Some(model),
    };
    let request = Request {
        params: &layout.params,
        y_unit: Unit::of_metric(&curve.y),
        model,
        weights: curve.weights,
    };
    let Some(name) = &layout.not_numeric else {
        return request.fit(series);
    };
    let cure = match (model, &curve.second_x) {
        (None, None) => return Vec::new(),
        (Some(_), _) => "sweep a numeric param, and name it as `x`",
        (None, Some(_)) => "name two numeric params as `x`",
    };
    vec![Err(format!("{name} is not a number; {cure}")); series.len()]
}

/// One dot for each x. Points of a series that have the same x are pooled.
fn dots(placed: &[Placed], run: &Run) -> Vec<Dot> {
    let dot = |same_x: &[Placed]| {
        let trials = same_x.iter().flat_map(|it| it.group.iter().zip(&it.rounds));
        let (values, rounds) = trials.map(|((_, y), round)| (*y, *round)).unzip();
        let sample = run.sample(values).in_rounds(rounds);
        Some(Dot {
            x: same_x[0].x,
            multiple: None,
            y: sample.stats()?,
            sample,
        })
    };
    placed.chunk_by(|a, b| a.x == b.x).filter_map(dot).collect()
}
