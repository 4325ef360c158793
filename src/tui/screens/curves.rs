//! The keys of the Curves screen, which is one panel drawn large.

use super::Response;
use crate::plot::Scaling;
use crate::tui::keymap::{Action, Motion, Way};
use crate::tui::moment::Moment;
use crate::tui::panels::curve::{Choice, View};

pub fn act(choice: &mut Choice, action: Action, moment: &Moment<'_>) -> Response {
    let Some((result, figure)) = choice.curve(moment) else {
        return Response::Ignored;
    };
    let other_than = |is_log| match is_log {
        true => Scaling::Linear,
        false => Scaling::Log,
    };
    match action {
        Action::Move(Motion::Line(way) | Motion::Page(way) | Motion::End(way)) => {
            *choice = Choice {
                index: way.step(choice.index, 1, moment.results.curves.len()),
                view: choice.view,
                ..Choice::default()
            };
        }
        Action::Sideways(way) => {
            let count = figure.measured_xs().len();
            choice.cursor = Some(match (choice.cursor, way) {
                (Some(index), _) => way.step(index, 1, count),
                (None, Way::On) => 0,
                (None, Way::Back) => count.saturating_sub(1),
            });
        }
        Action::Back if choice.cursor.is_some() => choice.cursor = None,
        Action::LogX => choice.scaling[0] = other_than(figure.x.scale.is_log),
        Action::LogY => choice.scaling[1] = other_than(figure.y.scale.is_log),
        Action::View => {
            choice.view = match choice.view {
                View::Curve if result.curve.speedup => View::Speedup,
                View::Speedup => View::Efficiency,
                View::Curve | View::Efficiency => View::Residuals,
                View::Residuals => View::HeatMap,
                View::HeatMap => View::Curve,
            }
        }
        _ => return Response::Ignored,
    }
    Response::Done
}

/// The host and number of the point under the cursor; of several series, the highest.
pub fn selected_point(choice: &Choice, moment: &Moment<'_>) -> Option<(usize, usize)> {
    let (result, figure) = choice.curve(moment)?;
    let x = *figure.measured_xs().get(choice.cursor?)?;
    let dots = result.series.iter().flat_map(|series| &series.dots);
    let dot = (dots.filter(|dot| dot.x == x)).max_by(|a, b| a.y.mean.total_cmp(&b.y.mean))?;
    Some(dot.place)
}
