//! A `[[curve]]` worked out: its series and their fits.

mod contrast;
mod dot;
mod layout;
mod wording;

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;

pub use contrast::{Crossing, Speedup};
pub use dot::Dot;
pub use wording::NO_FIT;

use self::dot::Measured;
use self::layout::Layout;
use super::fit::{Fit, Memo, Param, Request};
use super::point::{Place, PointResult};
use super::profile::parallelism::forecast_speedups;
use super::run::Run;
use crate::event::{Curve, FitChoice, Model, Params};
use crate::units::Unit;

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
    /// For each slot of the layout, the version of its point that was last seen, and that one's dot.
    dots: Vec<(usize, Option<Measured>)>,
    memo: Memo,
}

#[derive(Debug, Clone)]
pub struct CurveSeries {
    /// The series' value of each param in the curve's `by`.
    pub key: Params,
    /// The params of `key` that differ between series, as text; empty if there is only one series.
    pub label: String,
    /// The series' index among all that the finished run will have, so that its colour never changes.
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
    /// The key of its series, without the second param of a law.
    pub key: Params,
    pub label: String,
    /// The error says why there is none.
    pub fit: Result<Fit, String>,
}

impl CurveResult {
    pub fn empty(curve: &Curve, run: &Run) -> Self {
        let layout = Arc::new(Layout::of(curve, run));
        Self {
            curve: curve.clone(),
            categories: layout.categories.clone(),
            series: Vec::new(),
            crossings: Vec::new(),
            fits: Vec::new(),
            dots: vec![(0, None); layout.slots.len()],
            layout,
            memo: Memo::default(),
        }
    }

    /// Becomes the same curve of the same run, through these points.
    pub fn update(&mut self, run: &Run, points: &[PointResult]) {
        if !self.layout.is_current(run) {
            *self = Self::empty(&self.curve, run);
        }
        let (mut known, layout) = (std::mem::take(&mut self.dots), self.layout.clone());
        let index = |(pool, point): Place| pool * run.outline().points.len() + point;
        let slots = (points.iter()).filter_map(|it| Some((it, layout.slots[index(it.place())]?)));
        for (point, slot) in slots.clone() {
            let (version, dot) = &mut known[index(point.place())];
            if *version != point.version {
                (*version, *dot) = (point.version, Measured::of(&self.curve, slot, run, point));
            }
        }
        let mut by_rank = vec![Vec::new(); layout.keys.len()];
        for (point, slot) in slots {
            by_rank[slot.rank].extend(&known[index(point.place())].1);
        }
        let mut pooled = Vec::new();
        self.series.clear();
        for (rank, points) in (by_rank.iter_mut().enumerate()).filter(|it| !it.1.is_empty()) {
            points.sort_by(|a, b| a.dot.x.total_cmp(&b.dot.x));
            let dots = points.chunk_by(|a, b| a.dot.x == b.dot.x);
            let dots = Vec::from_iter(dots.map(Measured::pool));
            let is_own = |place| layout.slots[index(place)].is_some_and(|it| it.rank == rank);
            self.series.push(self.new_series(rank, &dots, run, is_own));
            pooled.push(dots);
        }
        if self.categories.is_none() {
            self.crossings = contrast::crossings(&pooled, self.y_unit());
        }
        self.refit(run, &by_rank);
        self.dots = known;
    }

    /// Where x is a numeric param, the values that the finished run will have.
    pub fn planned(&self) -> &[f64] {
        &self.layout.planned
    }

    fn new_series(
        &self,
        rank: usize,
        measured: &[Cow<'_, Measured>],
        run: &Run,
        has_point: impl Fn(Place) -> bool,
    ) -> CurveSeries {
        let (curve, key) = (&self.curve, self.layout.keys[rank].clone());
        let is_rate = self.y_unit() == Unit::PerSecond || curve.fit == FitChoice::Model(Model::Usl);
        let mut dots = Vec::from_iter(measured.iter().map(|it| it.dot));
        let mut speedups = Vec::new();
        if self.categories.is_some() {
            let multiples = contrast::multiples(measured, self.y_unit(), run.outline().is_ranked);
            (dots.iter_mut().zip(multiples)).for_each(|(dot, it)| dot.multiple = it);
        } else if curve.speedup {
            speedups = contrast::speedups(measured, self.y_unit(), is_rate, self.is_weak());
        }
        let base = speedups.first().filter(|_| !self.is_weak());
        CurveSeries {
            label: self.layout.label(&key, run),
            forecast: base.map_or_else(Vec::new, |base| forecast_speedups(run, base.x, has_point)),
            fit_index: 0,
            second_x: measured[0].group[0].0[1],
            key,
            rank,
            dots,
            speedups,
        }
    }

    /// Leaves no fits if none was asked for. `by_rank` has each series' points.
    fn refit(&mut self, run: &Run, by_rank: &[Vec<&Measured>]) {
        let (curve, layout) = (&self.curve, &self.layout);
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for series in &mut self.series {
            let mut key = Vec::from_iter(series.key.clone());
            key.retain(|(name, _)| Some(name) != curve.second_x.as_ref());
            let fit = groups.entry(key);
            series.fit_index = fit.index();
            (fit.or_default()).extend(by_rank[series.rank].iter().map(|it| &it.group));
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
            vec![Err(format!("{name} is not a number; {cure}")); groups.len()]
        } else {
            request.fit(groups.values(), &mut self.memo)
        };
        let labelled = |(key, fit)| CurveFit {
            label: layout.label(&key, run),
            key,
            fit,
        };
        let keys = groups.into_keys().map(Params::from_iter);
        self.fits = keys.zip(fits).map(labelled).collect();
    }

    /// The curve's x, and in a law its second.
    pub fn params(&self) -> &[Param] {
        &self.layout.params
    }

    /// The params of the points that a series or a law with this key has.
    pub fn conditions(&self, key: &Params) -> Params {
        Params::from_iter(self.curve.of.clone().into_iter().chain(key.clone()))
    }

    /// Whether the work grows in step with x.
    pub fn is_weak(&self) -> bool {
        self.curve.fit == FitChoice::Model(Model::Gustafson)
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
        dots.map(|dot| dot.y.floor()).fold(0.0, f64::min)
    }

    pub fn x_unit(&self) -> Unit {
        self.params()[0].unit
    }

    pub fn y_unit(&self) -> Unit {
        Unit::of_metric(&self.curve.y)
    }
}
