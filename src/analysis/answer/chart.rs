//! The one chart that shows the answer.

use crate::analysis::curve::CurveResult;
use crate::analysis::figures::{self, Backdrop};
use crate::analysis::{Results, Run};
use crate::plot::{Figure, Ink, Scaling};
use crate::text::spaced;
use crate::units::Unit;

/// Whether there is more to plot than one bar.
pub fn has_curve(run: &Run, results: &Results, backdrops: &[Backdrop]) -> bool {
    let is_one_bar = run.outline().points.len() * run.pools() == 1
        && backdrops.is_empty()
        && run.outline().published.is_empty()
        && results.curves.iter().all(|it| it.categories.is_some());
    !results.curves.is_empty() && !is_one_bar
}

/// The first curve, without published figures. Two sizes, or two percentages, are worth seeing side
/// by side, so the second curve joins the first if each is one such series.
pub fn main_curve(
    run: &Run,
    results: &Results,
    backdrops: &[Backdrop],
    is_final: bool,
) -> Option<Figure> {
    let (first, later) = results.curves.split_first()?;
    let is_comparable = |other: &&CurveResult| {
        let (ours, theirs) = (&first.curve, &other.curve);
        matches!(first.y_unit(), Unit::Bytes | Unit::Percent)
            && (first.y_unit(), &ours.x, &ours.of) == (other.y_unit(), &theirs.x, &theirs.of)
            && ours.y != theirs.y
            && (first.series.iter().chain(&other.series)).all(|it| it.label.is_empty())
    };
    let second = later.first().filter(is_comparable);
    let figure_of = |curve: &CurveResult, backdrops, rank: usize| {
        let mut figure = figures::curve(run, curve, backdrops, [Scaling::Auto; 2]);
        if !is_final {
            figures::hush_unsure_fits(&mut figure, curve);
        }
        let published = &run.outline().published;
        (figure.traces).retain(|trace| published.iter().all(|it| it.label != trace.label));
        for trace in figure.traces.iter_mut().filter(|_| second.is_some()) {
            trace.label = spaced([&trace.label, &figure.y.label]);
            trace.marks.iter_mut().for_each(|mark| mark.multiple = None);
            if trace.ink != Ink::Faint {
                trace.ink = Ink::Series(rank);
            }
        }
        figure
    };
    let mut figure = figure_of(first, backdrops, 0);
    if let Some(other) = second.map(|curve| figure_of(curve, &[], 1)) {
        figure.traces.extend(other.traces);
        figure.title = format!("{} and {}", figure.y.label, other.title);
        figure.y.label.clear();
    }
    if let ([only], 2) = (&first.crossings[..], first.series.len()) {
        figure.notes.push(first.describe_crossing(only));
    }
    figure.rescale();
    Some(figure)
}
