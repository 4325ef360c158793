//! A knee: the place where a cost changes its formula, as it does when data outgrow a cache.

use super::choice::{self, ERROR_SHARE_FOR_EXCEPTION, Series};
use super::inverse::bisect;
use super::models::Form;
use super::{Fit, Request};

/// The values of x that each side needs.
const LEAST_SIDE: usize = 3;
const MOST_SPLITS: usize = 48;

#[derive(Debug, Clone)]
pub struct Knee {
    /// Where the two formulas meet, or the middle of a step.
    pub at: f64,
    /// The measured values of x on either side.
    pub between: [f64; 2],
    pub below: Fit,
    pub above: Fit,
}

/// `whole` is the form of all the cells, and each side takes one of `forms`.
pub fn find(request: &Request<'_>, series: &Series, whole: &Form, forms: &[Form]) -> Option<Knee> {
    let cells = &series.cells;
    let splits = LEAST_SIDE..=cells.len().checked_sub(LEAST_SIDE)?;
    let limit = Some(ERROR_SHARE_FOR_EXCEPTION * series.error(whole))
        .filter(|limit| (series.floor..f64::INFINITY).contains(limit))?;
    let side = |part: &[_], limit: f64| {
        let part = Series::new(part.to_vec());
        let form = choice::best(forms, &[&part])?;
        Some((part.error(form), (form, part))).filter(|(error, _)| *error < limit)
    };
    let judge = |split: usize| {
        let (error, below) = side(&cells[..split], limit)?;
        let (further, above) = side(&cells[split..], limit - error)?;
        Some((error + further, split, below, above))
    };
    let judged = (splits.step_by(cells.len().div_ceil(MOST_SPLITS))).filter_map(judge);
    let (_, split, below, above) = judged.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let fit = |(form, part)| Fit::new(request, form, &part).filter(|fit| fit.poor.is_none());
    let (below, above) = (fit(below)?, fit(above)?);

    // A point at the knee itself fits both sides, so the formulas may meet one step further out.
    let is_higher = |x: f64| above.value([x, 0.0]) > below.value([x, 0.0]);
    let steps = [split, split - 1, split + 1].map(|end| [cells[end - 1].at[0], cells[end].at[0]]);
    let crossed = (steps.into_iter()).find(|&[from, to]| is_higher(from) != is_higher(to));
    let [from, to] = steps[0];
    let at = match crossed {
        Some(step) => bisect(step, is_higher),
        None if from > 0.0 => (from * to).sqrt(),
        None => from.midpoint(to),
    };
    let between = crossed.map_or([from, to], |step| [step[0].min(from), step[1].max(to)]);
    Some(Knee {
        at,
        between,
        below,
        above,
    })
}
