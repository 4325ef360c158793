//! A knee: the place where a cost changes its formula, as it does when data outgrow a cache.

use super::cells::Cell;
use super::choice::{self, ERROR_SHARE_FOR_EXCEPTION};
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
pub fn find(request: &Request<'_>, cells: &[Cell], whole: &Form, forms: &[Form]) -> Option<Knee> {
    let splits = LEAST_SIDE..=cells.len().checked_sub(LEAST_SIDE)?;
    let limit = Some(ERROR_SHARE_FOR_EXCEPTION * choice::error(whole, cells))
        .filter(|limit| (choice::floor(cells)..f64::INFINITY).contains(limit))?;
    let judge = |split: usize| {
        let side = |part, limit| choice::best(forms, &[part]).filter(|(_, error)| *error < limit);
        let (below, error) = side(&cells[..split], limit)?;
        let (above, further) = side(&cells[split..], limit - error)?;
        Some((error + further, split, below, above))
    };
    let judged = (splits.step_by(cells.len().div_ceil(MOST_SPLITS))).filter_map(judge);
    let (_, split, below, above) = judged.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let fit = |form, part| Fit::new(request, form, part).filter(|fit| fit.poor.is_none());
    let (below, above) = (fit(below, &cells[..split])?, fit(above, &cells[split..])?);

    // A point at the knee itself fits both sides, so the formulas may meet one step further out.
    let is_higher = |x: f64| above.value([x, 0.0]) > below.value([x, 0.0]);
    let steps = [split, split - 1, split + 1].map(|end| [cells[end - 1].at[0], cells[end].at[0]]);
    let crossed = (steps.into_iter()).find(|&[from, to]| is_higher(from) != is_higher(to));
    let [from, to] = steps[0];
    let (at, between) = match crossed {
        Some(step) => (
            bisect(step, is_higher),
            [step[0].min(from), step[1].max(to)],
        ),
        None if from > 0.0 => ((from * to).sqrt(), [from, to]),
        None => (from.midpoint(to), [from, to]),
    };
    Some(Knee {
        at,
        between,
        below,
        above,
    })
}

/// Where the test's answer changes.
fn bisect(mut ends: [f64; 2], test: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..50 {
        let middle = ends[0].midpoint(ends[1]);
        ends[usize::from(test(middle) != test(ends[0]))] = middle;
    }
    ends[1]
}
