//! Fitting a formula in one param or two to trials, and judging the fit.

mod cells;
mod choice;
mod dependence;
mod descent;
mod inverse;
mod knee;
mod least_squares;
mod models;
mod request;
mod solve;
mod term;

pub use cells::{Coordinates, Group};
pub use dependence::Dependence;
pub use inverse::Root;
pub use knee::Knee;
pub use request::{Memo, Request};

use self::cells::Cell;
use self::choice::Series;
use self::models::Form;
use self::solve::Solution;
use crate::event::{Model, Weights};
use crate::stats::Estimate;
use crate::units::Unit;

/// A fit that misses no point by more than this share is never called poor.
const TOLERATED_MISS: f64 = 0.15;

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

#[derive(Debug, Clone)]
pub struct Fit {
    pub coefficients: Vec<Coefficient>,
    /// The right-hand side, such as `1.50 µs + 880 ns × processes`.
    pub formula: String,
    /// R², with the same weights as the fit.
    pub r2: f64,
    /// Each place, with the mean of its trials minus the formula's value.
    pub residuals: Vec<(Coordinates, f64)>,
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
    fn new(request: &Request<'_>, form: &Form, series: &Series) -> Option<Self> {
        let (solution, cells) = (series.solution(form)?, &series.cells);
        let constant = Solution::new(&Form::law(vec![term::CONSTANT], 0.0), cells)?;
        let (visible, mut coefficients, mut shown) = (solution.visible_k(cells), vec![], vec![]);
        for (index, (reading, unit)) in form.readings(request.y_unit).into_iter().enumerate() {
            let (value, gradient) = reading.read(&solution.k);
            let estimate = solution.with_error(value, &gradient);
            coefficients.push(Coefficient {
                name: match form.model {
                    Some(model) => model.coefficients()[index].to_owned(),
                    None => form.terms[index].name(request.params),
                },
                estimate: Some(estimate).filter(|it| (it.value + it.error).is_finite())?,
                unit,
            });
            shown.push(reading.read(&visible).0);
        }
        let [left, spread] = [&solution, &constant].map(|it| (it.misfit + it.scatter).sum);
        let residual = |cell: &Cell| (cell.at, cell.mean - solution.value(cell.at));
        Some(Self {
            coefficients,
            formula: form.formula(&shown, request.params, request.y_unit),
            // One side of a knee may be quite flat.
            r2: 1.0 - if spread > 0.0 { left / spread } else { 0.0 },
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
    pub fn side_at(&self, [x, _]: Coordinates) -> &Self {
        match &self.knee {
            Some(knee) if x < knee.at => &knee.below,
            Some(knee) => &knee.above,
            None => self,
        }
    }

    pub fn value(&self, at: Coordinates) -> f64 {
        self.side_at(at).solution.value(at)
    }

    /// A flat series gives its level, since its slope is noise that would grow outside the data.
    pub fn estimate(&self, at: Coordinates) -> Estimate {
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
    let misses = cells.iter().filter(|cell| cell.mean != 0.0).map(|cell| {
        let fitted = solution.value(cell.at);
        let miss = (cell.mean - fitted).abs() / cell.mean.abs().max(fitted.abs());
        (miss, cell)
    });
    let (_, worst) = (misses.max_by(|a, b| a.0.total_cmp(&b.0)))
        .filter(|(miss, _)| *miss > TOLERATED_MISS && solution.lacks_fit(0.01))?;
    // The charts of residuals are in percent of the fit too.
    let amount = match 100.0 * (worst.mean / solution.value(worst.at) - 1.0).abs() {
        percent if percent < 1000.0 => format!("{percent:.0}%"),
        _ => "over 1000%".to_owned(),
    };
    let place = (params.iter().zip(worst.at))
        .map(|(param, value)| format!(" {}={}", param.name, param.unit.format_round(value)));
    Some(format!("it misses by {amount} at") + &String::from_iter(place))
}

/// How much a straight line through the cells rises from the first to the last.
fn rise(cells: &[Cell]) -> Option<Estimate> {
    let line = Solution::new(&Form::of(Model::Linear), cells)?;
    let width = cells.last()?.at[0] - cells.first()?.at[0];
    Some(line.with_error(line.k[1] * width, &[0.0, width]))
}

/// How much the line of ordinary least squares rises from the first trial's x to the last one's.
pub fn trend(trials: impl Iterator<Item = (f64, f64)>) -> Option<Estimate> {
    let group = trials.map(|(x, y)| ([x, 0.0], y)).collect();
    rise(&cells::pool(&[&group], Weights::Equal))
}

#[cfg(test)]
mod tests;
