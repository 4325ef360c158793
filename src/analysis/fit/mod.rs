//! Fitting a formula in one param or two to trials, and judging the fit.

mod cells;
mod choice;
mod dependence;
mod inverse;
mod knee;
mod least_squares;
mod models;
mod solve;
mod term;

use std::collections::HashSet;

pub use cells::{Group, Place};
pub use dependence::Dependence;
pub use inverse::Root;
pub use knee::Knee;

use self::cells::Cell;
use self::models::Form;
use self::solve::Solution;
use crate::event::{Model, Weights};
use crate::stats::Estimate;
use crate::units::Unit;

/// A fit that misses no point by more than this share is never called poor.
const TOLERATED_MISS: f64 = 0.15;
/// With fewer values of a param, every term in it fits equally well.
const LEAST_VALUES_FOR_LAW: usize = 3;
const LEAST_POINTS_FOR_LAW: usize = 6;

#[derive(Debug, Clone)]
pub struct Param {
    pub name: String,
    pub unit: Unit,
}

impl Param {
    pub fn new(name: &str, unit: Unit) -> Self {
        let name = name.to_owned();
        Self { name, unit }
    }
}

pub struct Request<'a> {
    /// One for a model, or two for a law.
    pub params: &'a [Param],
    pub y_unit: Unit,
    /// `None` lets the data choose.
    pub model: Option<Model>,
    pub weights: Weights,
}

/// One series with all that was worked out from it, which holds for as long as its trials do.
#[derive(Debug, Clone)]
pub struct Prepared {
    cells: Vec<Cell>,
    own_form: Result<Form, String>,
    errors: choice::Errors,
    latest: Option<(Form, Result<Fit, String>)>,
}

#[derive(Debug, Clone)]
pub struct Fit {
    pub coefficients: Vec<Coefficient>,
    /// The right-hand side, such as `1.50 µs + 880 ns × processes`.
    pub formula: String,
    /// R², with the same weights as the fit.
    pub r2: f64,
    /// Each place, with the mean of its trials minus the formula's value.
    pub residuals: Vec<(Place, f64)>,
    /// Why the fit should not be trusted, if it misses some point badly.
    pub poor: Option<String>,
    pub dependence: Dependence,
    /// If there is one, its two sides describe the trials, and the rest of this fit does not.
    pub knee: Option<Box<Knee>>,
    solution: Solution,
    /// The mean of all trials.
    level: Estimate,
}

#[derive(Debug, Clone)]
pub struct Coefficient {
    pub name: String,
    pub estimate: Estimate,
    pub unit: Unit,
}

impl Fit {
    fn new(request: &Request<'_>, form: &Form, cells: &[Cell]) -> Option<Self> {
        let solution = Solution::new(form, cells)?;
        let constant = Solution::new(&Form::law(vec![term::CONSTANT], 0.0), cells)?;
        let coefficient = |(index, reading): (usize, models::Reading)| {
            let (value, gradient, unit) = reading.read(&solution.k, request.y_unit);
            let name = match form.model {
                Some(model) => model.coefficients()[index].to_owned(),
                None => form.terms[index].name(request.params),
            };
            let estimate = solution.with_error(value, &gradient);
            (value + estimate.error).is_finite().then_some(Coefficient {
                name,
                estimate,
                unit,
            })
        };
        let readings = form.readings().into_iter().enumerate();
        let coefficients: Vec<_> = readings.map(coefficient).collect::<Option<_>>()?;
        let visible = solution.visible_k(cells);
        let read = |reading: models::Reading| reading.read(&visible, request.y_unit).0;
        let values = Vec::from_iter(form.readings().into_iter().map(read));
        let [left, spread] = [&solution, &constant].map(|it| (it.misfit + it.scatter).sum);
        let residual = |cell: &Cell| (cell.at, cell.mean - solution.value(cell.at));
        Some(Self {
            coefficients,
            formula: form.formula(&values, request.params, request.y_unit),
            // One side of a knee may be quite flat.
            r2: if spread > 0.0 {
                1.0 - left / spread
            } else {
                1.0
            },
            residuals: cells.iter().map(residual).collect(),
            poor: worst_miss(&solution, cells, request.params),
            dependence: Dependence::of(&solution, &constant, cells),
            knee: None,
            level: constant.estimate([0.0; 2]),
            solution,
        })
    }

    /// `None` for a law.
    pub fn model(&self) -> Option<Model> {
        self.solution.form.model
    }

    pub fn name(&self) -> &'static str {
        self.solution.form.name()
    }

    /// The side of the knee that holds at this place; without a knee, the fit itself.
    pub fn side_at(&self, [x, _]: Place) -> &Self {
        match &self.knee {
            Some(knee) if x < knee.at => &knee.below,
            Some(knee) => &knee.above,
            None => self,
        }
    }

    pub fn value(&self, at: Place) -> f64 {
        self.side_at(at).solution.value(at)
    }

    /// A flat series gives its level, since its slope is noise that would grow outside the data.
    pub fn estimate(&self, at: Place) -> Estimate {
        let side = self.side_at(at);
        match side.dependence {
            Dependence::Flat { .. } => side.level,
            _ => side.solution.estimate(at),
        }
    }

    /// Where the Universal Scalability Law has its greatest throughput.
    pub fn peak(&self) -> Option<f64> {
        let value = |index: usize| self.coefficients[index].estimate.value;
        let peak = || ((1.0 - value(0)) / value(1)).sqrt();
        ((self.model() == Some(Model::Usl)).then(peak)).filter(|peak| peak.is_finite())
    }
}

/// Why a fit is poor, if it is: it misses some cell by much, and by more than scatter explains.
fn worst_miss(solution: &Solution, cells: &[Cell], params: &[Param]) -> Option<String> {
    let miss = |cell: &Cell| {
        let fitted = solution.value(cell.at);
        (cell.mean - fitted).abs() / cell.mean.abs().max(fitted.abs())
    };
    let worst = (cells.iter().filter(|cell| cell.mean != 0.0))
        .max_by(|a, b| miss(a).total_cmp(&miss(b)))
        .filter(|worst| miss(worst) > TOLERATED_MISS && solution.lacks_fit(0.01))?;
    // The charts of residuals are in percent of the fit too.
    let amount = match 100.0 * (worst.mean / solution.value(worst.at) - 1.0).abs() {
        percent if percent < 1000.0 => format!("{percent:.0}%"),
        _ => "over 1000%".to_owned(),
    };
    let place = (params.iter().zip(worst.at))
        .map(|(param, value)| format!(" {}={}", param.name, param.unit.format_round(value)));
    Some(format!(
        "it misses by {amount} at{}",
        String::from_iter(place)
    ))
}

/// How much a straight line through the cells rises from the first to the last.
fn rise(cells: &[Cell]) -> Option<Estimate> {
    let line = Solution::new(&Form::of(Model::Linear), cells)?;
    let width = cells.last()?.at[0] - cells.first()?.at[0];
    Some(line.with_error(line.k[1] * width, &[0.0, width]))
}

/// How much the line of ordinary least squares rises from the first trial's x to the last one's.
pub fn trend(trials: Group) -> Option<Estimate> {
    rise(&cells::pool(&[trials], Weights::Equal))
}

impl Request<'_> {
    /// A fit for each series, or why it has none.
    pub fn fit(&self, series: &[Vec<Group>]) -> Vec<Result<Fit, String>> {
        self.fit_prepared(&mut Vec::from_iter(
            series.iter().map(|it| self.prepare(it)),
        ))
    }

    pub fn prepare(&self, trials: &[Group]) -> Prepared {
        let cells = cells::pool(trials, self.weights);
        Prepared {
            own_form: self.own_form(&cells),
            cells,
            errors: Vec::new(),
            latest: None,
        }
    }

    pub fn fit_prepared(&self, series: &mut [Prepared]) -> Vec<Result<Fit, String>> {
        let mut forms = Vec::from_iter(series.iter().map(|it| it.own_form.clone()));
        let formed = series.iter_mut().zip(&mut forms);
        choice::share(Vec::from_iter(formed.filter_map(|(it, form)| {
            Some((&it.cells[..], &mut it.errors, form.as_mut().ok()?))
        })));
        let fit = |(it, form): (&mut Prepared, Result<Form, String>)| {
            let form = form?;
            it.latest.take_if(|(latest, _)| *latest != form);
            let anew = || (form.clone(), self.fit_form(form, &it.cells));
            it.latest.get_or_insert_with(anew).1.clone()
        };
        series.iter_mut().zip(forms).map(fit).collect()
    }

    fn fit_form(&self, form: Form, cells: &[Cell]) -> Result<Fit, String> {
        let mut fit = Fit::new(self, &form, cells).ok_or_else(|| match form.model {
            Some(model) => format!("these values do not determine a {} model", model.name()),
            None => "these values do not determine a law".to_owned(),
        })?;
        let sides = match (self.model, form.model) {
            // A law of scaling that was asked for is meant for the whole range.
            (Some(Model::Amdahl | Model::Gustafson | Model::Usl), _) | (_, None) => {
                return Ok(fit);
            }
            (Some(model), _) => vec![Form::of(model)],
            (None, _) => vec![Form::of(Model::Linear), Form::of(Model::Power)],
        };
        fit.knee = knee::find(self, cells, &form, &sides).map(Box::new);
        Ok(fit)
    }

    /// The form that a series would get if it were alone, or why it can have none.
    fn own_form(&self, cells: &[Cell]) -> Result<Form, String> {
        if let [first, second] = self.params {
            return check_grid(cells, [first, second]).map(|()| choice::best_law(cells));
        }
        let form = (self.model).map_or_else(|| choice::best_model(cells, self.y_unit), Form::of);
        form.check(cells)?;
        let is_level = cells.iter().all(|cell| cell.mean == cells[0].mean);
        match is_level && cells::scatter(cells).sum == 0.0 {
            true => Err("every y is the same".to_owned()),
            false => Ok(form),
        }
    }
}

fn check_grid(cells: &[Cell], [first, second]: [&Param; 2]) -> Result<(), String> {
    let [across, along] = [0, 1].map(|axis| {
        HashSet::<_>::from_iter(cells.iter().map(|cell| cell.at[axis].to_bits())).len()
    });
    match cells.len() {
        points if points < LEAST_POINTS_FOR_LAW || across.min(along) < LEAST_VALUES_FOR_LAW => {
            Err(format!(
                "a law needs {LEAST_POINTS_FOR_LAW} points, with {LEAST_VALUES_FOR_LAW} values of each param, and has {points}, with {across} of {} and {along} of {}",
                first.name, second.name
            ))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests;
