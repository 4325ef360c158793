//! A `[[curve]]` worked out: its series and their fits.

mod contrast;
mod layout;
mod wording;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

pub use contrast::{Crossing, Speedup};
pub use wording::NO_FIT;

use self::layout::{Abscissa, Layout, Placed};
use super::fit::{Fit, Group, Param, Prepared, Request};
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
    /// What each fit was made from.
    prepared: HashMap<Trials, Prepared>,
}

/// Indices into the run's trials. What was worked out from the same ones is not worked out again.
type Trials = Vec<usize>;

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
    trials: Trials,
    groups: Vec<Group>,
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
        let layout = Arc::new(Layout::of(curve, run));
        let categories = match &layout.abscissa {
            Abscissa::Category(names) => Some(Vec::from_iter(names.iter().cloned())),
            _ => None,
        };
        let empty = Self {
            curve: curve.clone(),
            categories,
            series: Vec::new(),
            crossings: Vec::new(),
            fits: Vec::new(),
            layout,
            prepared: HashMap::new(),
        };
        empty.through(run, points)
    }

    /// The same curve of the same run, through other results.
    pub fn through(mut self, run: &Run, points: &[PointResult]) -> Self {
        if !self.layout.is_current(run) {
            return Self::new(&self.curve, run, points);
        }
        let mut by_rank: BTreeMap<usize, (Trials, Vec<&PointResult>)> = BTreeMap::new();
        for (rank, point) in points
            .iter()
            .filter_map(|it| Some((self.layout.rank(it.host, it.point)?, it)))
        {
            let (trials, points) = by_rank.entry(rank).or_default();
            trials.extend(point.trials.iter().chain(&point.peak_trials));
            points.push(point);
        }
        let mut earlier: HashMap<_, _> = self.series.drain(..).map(|it| (it.rank, it)).collect();
        for (rank, (trials, points)) in by_rank {
            let same = earlier.remove(&rank).filter(|it| it.trials == trials);
            let series = same.or_else(|| self.new_series(rank, trials, &points, run));
            self.series.extend(series);
        }
        // A profile can arrive while the trials stay the same.
        for series in self
            .series
            .iter_mut()
            .filter(|_| self.curve.fit != WEAK_SCALING)
        {
            let is_own = |(pool, point)| self.layout.rank(pool, point) == Some(series.rank);
            series.forecast = (series.speedups.first())
                .map_or_else(Vec::new, |base| forecast_speedups(run, base.x, is_own));
        }
        self.refit(run);
        if self.categories.is_none() {
            self.crossings = contrast::crossings(&self.series);
        }
        self
    }

    /// Where x is a numeric param, the values that the finished run will have.
    pub fn planned(&self) -> &[f64] {
        &self.layout.planned
    }

    /// `None` if none of the points has a value on this curve.
    fn new_series(
        &self,
        rank: usize,
        trials: Trials,
        points: &[&PointResult],
        run: &Run,
    ) -> Option<CurveSeries> {
        let (curve, layout) = (&self.curve, &self.layout);
        let mut placed =
            Vec::from_iter(points.iter().filter_map(|it| layout.place(curve, run, it)));
        placed.sort_by(|a, b| a.x.total_cmp(&b.x));
        let ([_, second_x], _) = placed.first()?.group[0];
        let is_rate = self.y_unit() == Unit::PerSecond || curve.fit == FitChoice::Model(Model::Usl);
        let (mut dots, mut speedups) = (dots(&placed, run), Vec::new());
        if self.categories.is_some() {
            contrast::set_multiples(&mut dots, run.outline().is_ranked);
        } else if curve.speedup {
            speedups = contrast::speedups(&dots, is_rate, self.curve.fit == WEAK_SCALING);
        }
        Some(CurveSeries {
            label: layout.label(&layout.keys[rank], run),
            key: layout.keys[rank].clone(),
            rank,
            dots,
            speedups,
            forecast: Vec::new(),
            fit_index: 0,
            second_x,
            trials,
            groups: placed.into_iter().map(|it| it.group).collect(),
        })
    }

    /// Leaves no fits if none was asked for.
    fn refit(&mut self, run: &Run) {
        let (curve, layout) = (&self.curve, &self.layout);
        let mut members = IndexMap::<_, Vec<&CurveSeries>>::new();
        for series in &mut self.series {
            let mut key = Vec::from_iter(series.key.clone());
            key.retain(|(name, _)| Some(name) != curve.second_x.as_ref());
            let fit = members.entry(key);
            series.fit_index = fit.index();
            fit.or_default().push(series);
        }
        let model = match curve.fit {
            FitChoice::None => return,
            FitChoice::Auto => None,
            FitChoice::Model(model) => Some(model),
        };
        let request = Request {
            params: &layout.params,
            y_unit: Unit::of_metric(&curve.y),
            model,
            weights: curve.weights,
        };
        let fits = if let Some(name) = &layout.not_numeric {
            let cure = match (model, &curve.second_x) {
                (None, None) => return,
                (Some(_), _) => "sweep a numeric param, and name it as `x`",
                (None, Some(_)) => "name two numeric params as `x`",
            };
            vec![Err(format!("{name} is not a number; {cure}")); members.len()]
        } else {
            let prepare = |series: &Vec<&CurveSeries>| {
                let trials = Trials::from_iter(series.iter().flat_map(|it| &it.trials).copied());
                let groups = || Vec::from_iter(series.iter().flat_map(|it| it.groups.clone()));
                let same = self.prepared.remove(&trials);
                (trials, same.unwrap_or_else(|| request.prepare(&groups())))
            };
            let (trials, mut prepared): (Vec<_>, Vec<_>) = members.values().map(prepare).unzip();
            let fits = request.fit_prepared(&mut prepared);
            self.prepared = trials.into_iter().zip(prepared).collect();
            fits
        };
        let keys = members.into_keys().map(Params::from_iter);
        let labelled = |(key, fit)| CurveFit {
            label: layout.label(&key, run),
            key,
            fit,
        };
        self.fits = keys.zip(fits).map(labelled).collect();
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
