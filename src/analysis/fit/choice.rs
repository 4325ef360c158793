//! Choosing a form. A model, a law's terms and the sides of a knee are all chosen by one score: how
//! well the form predicts each cell from the others, against its penalty.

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

/// The error of prediction that no form could remove: the trials' scatter, and slight bends. It is
/// added to every error, so that no form wins by noise alone.
pub fn floor(cells: &[Cell]) -> f64 {
    let (scatter, bends) = (
        cells::scatter(cells),
        weighted(cells, |it| SLIGHT_MISS * it.mean),
    );
    cells.len() as f64 * scatter.sum / scatter.freedom.max(1) as f64 + dot(&bends, &bends)
}

/// Infinite if the form cannot be fitted.
pub fn error(form: &Form, cells: &[Cell]) -> f64 {
    let solution = (form.check(cells).ok()).and_then(|()| Solution::new(form, cells));
    solution.map_or(f64::INFINITY, |it| it.prediction_error + floor(cells))
}

/// An information criterion: lower is better. It counts cells and not trials, or else enough
/// repeats would earn every quirk of one point a term.
fn score(cells: &[Cell], error: f64, penalty: f64) -> f64 {
    cells.len().min(MOST_CELLS_COUNTED) as f64 * error.ln() + penalty
}

/// The form that suits these series best, with its total error; `None` if none suits them all.
pub fn best<'a>(forms: &'a [Form], series: &[&[Cell]]) -> Option<(&'a Form, f64)> {
    best_by(forms, series, |form, index| error(form, series[index]))
}

fn best_by<'a>(
    forms: &'a [Form],
    series: &[&[Cell]],
    mut error: impl FnMut(&Form, usize) -> f64,
) -> Option<(&'a Form, f64)> {
    let judge = |form: &'a Form| {
        let add = |(scores, errors): (f64, f64), (index, cells): (usize, &&[Cell])| {
            let error = error(form, index);
            (scores + score(cells, error, form.penalty), errors + error)
        };
        let (score, error) = series.iter().enumerate().fold((0.0, 0.0), add);
        error.is_finite().then_some((score, (form, error)))
    };
    let judged = forms.iter().filter_map(judge);
    Some(judged.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
}

/// What `fit = "auto"` takes for these cells, with a y in `unit`.
pub fn best_model(cells: &[Cell], unit: Unit) -> Form {
    let falls = matches!(cells, [first, .., last] if last.mean < first.mean);
    let is_tried = |model: &Model| match model {
        Model::Usl => unit == Unit::PerSecond,
        Model::Amdahl => unit != Unit::PerSecond && falls,
        Model::Gustafson => false,
        Model::Exponential => !falls && outgrows_powers(cells),
        _ => true,
    };
    let forms = Vec::from_iter(Model::ALL.into_iter().filter(is_tried).map(Form::of));
    best(&forms, &[cells]).map_or(Form::of(Model::Linear), |(form, _)| form.clone())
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
    let exponential = Form::of(Model::Exponential);
    let power = Form {
        terms: Form::of(Model::Power).terms,
        ..exponential
    };
    slope_to(last) > 1.25 * slope_to(middle) && error(&exponential, cells) < error(&power, cells)
}

/// The errors of the forms that have been tried on one series.
pub type Errors = Vec<(Form, f64)>;

/// Gives each series the form that suits them all best, unless its own is far better.
pub fn share(mut series: Vec<(&[Cell], &mut Errors, &mut Form)>) {
    let mut forms = Vec::new();
    for (.., form) in &series {
        if forms.len() < MOST_FORMS && !forms.contains(*form) {
            forms.push((*form).clone());
        }
    }
    let error = |form: &Form, cells, known: &mut Errors| {
        let index = known.iter().position(|(it, _)| it == form);
        let index = index.unwrap_or_else(|| {
            known.push((form.clone(), error(form, cells)));
            known.len() - 1
        });
        known[index].1
    };
    let all = Vec::from_iter(series.iter().map(|(cells, ..)| *cells));
    let of_series = |form: &Form, index: usize| error(form, all[index], series[index].1);
    let Some((shared, _)) = (forms.len() > 1)
        .then(|| best_by(&forms, &all, of_series))
        .flatten()
    else {
        return;
    };
    for (cells, known, own) in series {
        if error(own, cells, known) >= ERROR_SHARE_FOR_EXCEPTION * error(shared, cells, known) {
            *own = shared.clone();
        }
    }
}

/// Tries every small set of terms. A set's fit is that of the set before it, with one more column.
pub fn best_law(cells: &[Cell]) -> Form {
    let mut search = Search {
        cells,
        floor: floor(cells),
        best: (f64::INFINITY, Form::law(vec![CONSTANT], 0.0)),
    };
    let with_column =
        |(term, penalty): (Term, f64)| (term, penalty, weighted(cells, |it| term.value(it.at)));
    search.extend(
        &Form::law(Vec::new(), 0.0),
        &LeastSquares::new(weighted(cells, |cell| cell.mean)),
        &Vec::from_iter(law_terms().into_iter().map(with_column)),
    );
    search.best.1
}

struct Search<'a> {
    cells: &'a [Cell],
    floor: f64,
    best: (f64, Form),
}

impl Search<'_> {
    fn extend(&mut self, form: &Form, fit: &LeastSquares, further: &[(Term, f64, Vec<f64>)]) {
        let varying = form.terms.iter().filter(|term| **term != CONSTANT).count();
        if varying == MOST_TERMS || form.terms.len() + 3 > self.cells.len() {
            return;
        }
        for (index, (term, penalty, column)) in further.iter().enumerate() {
            let penalty = form.penalty + penalty;
            if score(self.cells, self.floor, penalty) >= self.best.0 {
                continue;
            }
            let Some(fit) = fit.clone().with(column.clone()) else {
                continue;
            };
            let form = Form::law([&form.terms[..], &[*term]].concat(), penalty);
            let negatives = fit.coefficients().iter().filter(|k| **k < 0.0).count();
            let error = fit.prediction_error(&fit.residuals) + self.floor;
            let score = score(self.cells, error, penalty) + NEGATIVE_PENALTY * negatives as f64;
            if score < self.best.0 {
                self.best = (score, form.clone());
            }
            self.extend(&form, &fit, &further[index + 1..]);
        }
    }
}
