//! The Curves screen, which is one panel drawn large.

use super::{Screen, Shared};
use crate::analysis::profile::Place;
use crate::plot::Scaling;
use crate::tui::dialogs::Explain;
use crate::tui::effect::Effect;
use crate::tui::keymap::{Action, Motion, Way};
use crate::tui::moment::Moment;
use crate::tui::panels::curve::{self, View};
use crate::tui::widgets::Pane;

#[derive(Default)]
pub struct Curves;

impl Screen for Curves {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
        curve::draw_large(pane, moment, &shared.curve);
    }

    fn explain(&self, dialog: &mut Explain, moment: &Moment<'_>, shared: &Shared) {
        dialog.terms.extend(shared.plotted_metric(moment));
    }

    fn act(&mut self, action: Action, moment: &Moment<'_>, shared: &mut Shared) -> Option<Effect> {
        let choice = &mut shared.curve;
        let (result, figure) = choice.curve(moment)?;
        let other_than = |is_log| match is_log {
            true => Scaling::Linear,
            false => Scaling::Log,
        };
        match action {
            Action::Move(Motion::Line(way) | Motion::Page(way) | Motion::End(way)) => {
                choice.index = way.step(choice.index, 1, moment.results.curves.len());
                (choice.scaling, choice.cursor) = Default::default();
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
            Action::View(Way::On) => {
                choice.view = match choice.view {
                    View::Curve if result.curve.speedup => View::Speedup,
                    View::Speedup => View::Efficiency,
                    View::Curve | View::Efficiency => View::Residuals,
                    View::Residuals => View::HeatMap,
                    View::HeatMap => View::Curve,
                }
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    /// The point under the cursor; of several series, the highest.
    fn selected_point(&self, moment: &Moment<'_>, shared: &Shared) -> Option<Place> {
        let (result, figure) = shared.curve.curve(moment)?;
        let x = shared.curve.cursor_x(&figure)?;
        let dots = result.series.iter().flat_map(|series| &series.dots);
        let at_x = dots.filter(|dot| dot.x == x);
        Some(at_x.max_by(|a, b| a.y.mean.total_cmp(&b.y.mean))?.place)
    }
}
