//! Choosing a form. A model, a law's terms and the sides of a knee are all chosen by one score: how
//! well the form predicts each cell from the others, against its penalty.

use std::cell::RefCell;

use itertools::Itertools;

use super::cells::{self, Cell, weighted};
use super::least_squares::{LeastSquares, dot};
use super::models::{Form, law_terms};
use super::solve::Solution;
use super::term::{CONSTANT, Term};
use crate::event::Model;
use crate::units::Unit;

/// A series gets a form of its own, or a knee, only if that cuts its error to this share.
pub const ERROR_SHARE_FOR_EXCEPTION: f64 = 0.25;
/// Real costs bend slightly everywhere, so a miss of this share earns no knee and no further term.
const SLIGHT_MISS: f64 = 0.015;
/// Further cells count as no further evidence, or else any slight bend would earn a term.
const MOST_CELLS_COUNTED: usize = 25;
/// The form that series share is looked for among this many.
const MOST_FORMS: usize = 16;
/// The most terms of a law, besides its constant.
const MOST_TERMS: usize = 3;
/// A negative term in a law is more often one of two wrong ones that cancel than a truth.
const NEGATIVE_PENALTY: f64 = 14.0;

/// The cells of one series, with each form that has been tried on them.
#[derive(Debug, Clone)]
pub struct Series {
    pub cells: Vec<Cell>,
    /// The error of prediction that no form could remove: the trials' scatter, and slight bends. It
    /// is added to every error, so that no form wins by noise alone.
    pub floor: f64,
    tried: RefCell<Vec<(Form, Option<Solution>)>>,
}

impl Series {
    pub fn new(cells: Vec<Cell>) -> Self {
        let scatter = cells::scatter(&cells);
        let bends = weighted(&cells, |cell| SLIGHT_MISS * cell.mean);
        let noise = cells.len() as f64 * scatter.sum / scatter.freedom.max(1) as f64;
        Self {
            floor: noise + dot(&bends, &bends),
            cells,
            tried: RefCell::default(),
        }
    }

    /// `None` if the form cannot be fitted.
    pub fn solution(&self, form: &Form) -> Option<Solution> {
        let mut tried = self.tried.borrow_mut();
        if let Some((_, solution)) = tried.iter().find(|(known, _)| known == form) {
            return solution.clone();
        }
        let solution =
            (form.check(&self.cells).ok()).and_then(|()| Solution::new(form, &self.cells));
        tried.push((form.clone(), solution.clone()));
        solution
    }

    pub fn error(&self, form: &Form) -> f64 {
        (self.solution(form)).map_or(f64::INFINITY, |it| it.prediction_error + self.floor)
    }

    /// An information criterion: lower is better. It counts cells and not trials, or else enough
    /// repeats would earn every quirk of one point a term.
    fn score(&self, error: f64, penalty: f64) -> f64 {
        self.cells.len().min(MOST_CELLS_COUNTED) as f64 * error.ln() + penalty
    }
}

/// The form that suits these series best; `None` if none suits them all.
pub fn best<'a>(forms: &'a [Form], series: &[&Series]) -> Option<&'a Form> {
    let score = |it: &Series, form: &Form| it.score(it.error(form), form.penalty);
    let total = |form| series.iter().map(|it| score(it, form)).sum::<f64>();
    let scored = forms.iter().map(|form| (total(form), form));
    let suited = scored.filter(|(score, _)| *score < f64::INFINITY);
    Some(suited.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
}

/// What `fit = "auto"` takes for a series whose y is in `unit`.
pub fn best_model(series: &Series, unit: Unit) -> Form {
    let falls = matches!(&series.cells[..], [first, .., last] if last.mean < first.mean);
    let is_tried = |model: &Model| match model {
        Model::Usl => unit == Unit::PerSecond,
        Model::Amdahl => unit != Unit::PerSecond && falls,
        Model::Gustafson => false,
        Model::Exponential => !falls && outgrows_powers(&series.cells),
        _ => true,
    };
    let forms = Vec::from_iter(Model::ALL.into_iter().filter(is_tried).map(Form::of));
    best(&forms, &[series]).map_or(Form::of(Model::Linear), Form::clone)
}

/// Whether the cells bend upwards, and follow a + b·c^x better than a + b·x^c. No other model is a
/// high power with a fixed cost, and to take one for an exponential would ruin every prediction.
fn outgrows_powers(cells: &[Cell]) -> bool {
    let cells = &cells[cells.partition_point(|cell| cell.at[0] <= 0.0)..];
    let [first, _, _, .., last] = cells else {
        return false;
    };
    let middle = &cells[cells.len() / 2];
    let slope_to = |cell: &Cell| (cell.mean - first.mean) / (cell.at[0] - first.at[0]);
    let (exponential, series) = (Form::of(Model::Exponential), Series::new(cells.to_vec()));
    let power = Form {
        terms: Form::of(Model::Power).terms,
        ..exponential
    };
    slope_to(last) > 1.25 * slope_to(middle) && series.error(&exponential) < series.error(&power)
}

/// Gives each series the form that suits them all best, unless its own is far better.
pub fn share(series: &[&Series], own_forms: Vec<&mut Form>) {
    let distinct = own_forms.iter().unique_by(|it| (it.name(), &it.terms));
    let forms = Vec::from_iter(distinct.take(MOST_FORMS).map(|form| (**form).clone()));
    let Some(shared) = best(&forms, series) else {
        return;
    };
    for (series, own) in series.iter().zip(own_forms) {
        if series.error(own) >= ERROR_SHARE_FOR_EXCEPTION * series.error(shared) {
            *own = shared.clone();
        }
    }
}

/// Tries every small set of terms. A set's fit is that of the set before it, with one more column.
pub fn best_law(series: &Series) -> Form {
    let mut best = (f64::INFINITY, Form::law(vec![CONSTANT], 0.0));
    let column = |term: Term| weighted(&series.cells, |cell| term.value(cell.at));
    let terms = Vec::from_iter(law_terms().map(|(term, penalty)| (term, penalty, column(term))));
    let fit = LeastSquares::new(weighted(&series.cells, |cell| cell.mean));
    extend_law(series, &Form::law(Vec::new(), 0.0), &fit, &terms, &mut best);
    best.1
}

/// `further` are the terms that may be added, each with its penalty and its column.
fn extend_law(
    series: &Series,
    form: &Form,
    fit: &LeastSquares,
    further: &[(Term, f64, Vec<f64>)],
    best: &mut (f64, Form),
) {
    let varying = form.terms.iter().filter(|term| **term != CONSTANT).count();
    if varying == MOST_TERMS || form.terms.len() + 3 > series.cells.len() {
        return;
    }
    for (index, (term, penalty, column)) in further.iter().enumerate() {
        let penalty = form.penalty + penalty;
        if series.score(series.floor, penalty) < best.0
            && let Some(fit) = fit.clone().with(column.clone())
        {
            let form = Form::law([&form.terms[..], &[*term]].concat(), penalty);
            let negatives = fit.coefficients().iter().filter(|k| **k < 0.0).count();
            let error = fit.prediction_error(&fit.residuals) + series.floor;
            let score = series.score(error, penalty) + NEGATIVE_PENALTY * negatives as f64;
            if score < best.0 {
                *best = (score, form.clone());
            }
            extend_law(series, &form, &fit, &further[index + 1..], best);
        }
    }
}
