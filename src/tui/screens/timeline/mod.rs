//! A point's timeline: who ran, who waited for whom, and what more cores would buy.

mod cursor;

use ratatui::text::Line;

use self::cursor::Cursor;
use super::{Screen, Shared};
use crate::analysis::lanes::{ASSUMPTIONS, Traced};
use crate::analysis::profile::parallelism::speedup_figure;
use crate::analysis::profile::{self, PointProfile, find};
use crate::event::PackedTimeline;
use crate::tui::effect::Effect;
use crate::tui::keymap::Action;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::lanes::{self, Lanes};
use crate::tui::widgets::table::{Table, TableState};
use crate::tui::widgets::{Pane, figure, wrapped};

#[derive(Clone, Copy, Default, PartialEq)]
enum View {
    #[default]
    Recorded,
    EnoughCores,
    Path,
}

const VIEWS: [View; 3] = [View::Recorded, View::EnoughCores, View::Path];
const NO_TIMELINE: &str =
    "This point has no timeline. P takes a profile, which has one; c goes to the next point.";

#[derive(Default)]
pub struct Timeline {
    view: View,
    /// The cursor is kept with what it was made from, since unpacking a timeline takes a while.
    cursor: Option<(PackedTimeline, View, Cursor)>,
    table: TableState,
}

impl Screen for Timeline {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
        let (run, place) = (moment.run, shared.point(moment));
        let (label, profile) = (run.label(place.0, place.1), find(&profile::all(run), place));
        let Some((profile, parallelism)) = profile.and_then(|it| Some((it, it.parallelism(run)?)))
        else {
            return pane.panel(&label, []).notice(NO_TIMELINE);
        };
        let mut head = wrapped(&parallelism.sentence(), pane.width, theme::STRONG);
        head.truncate((pane.height / 5).max(1));
        head.push(Line::raw(parallelism.figures()));
        let body = pane.put_all(head);
        let Some(table) = profile.path_table(run).filter(|_| self.view == View::Path) else {
            self.draw_lanes(body, &label, &profile);
            return;
        };
        let chart = speedup_figure(&parallelism).filter(|_| body.height >= 16);
        let (body, below) = body.split_bottom(chart.as_ref().map_or(0, |_| body.height / 2));
        if let Some(chart) = chart {
            let traces = chart.traces.iter();
            let legend = traces.flat_map(|it| figure::keyed(it.ink, format!("{} ", it.label)));
            figure::draw(below.panel("speed-up by cores", legend), &chart, None);
        }
        let (mut table, rows) = Table::of_report(table);
        table.title = format!("{label}: {}", table.title);
        table.below = wrapped(ASSUMPTIONS, pane.width.saturating_sub(2), theme::QUIET);
        table.draw_sorted(body, &mut self.table, rows);
    }

    fn act(&mut self, action: Action, moment: &Moment<'_>, shared: &mut Shared) -> Option<Effect> {
        let cursor = self.cursor.as_mut().filter(|_| self.view != View::Path);
        match action {
            Action::View(way) => self.view = VIEWS[way.around(self.view as usize, VIEWS.len())],
            Action::NextPoint(way) => shared.step_point(way, moment),
            _ if cursor.is_some_and(|(.., cursor)| cursor.act(action)) => {}
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn tables<'a>(&'a mut self, _: &'a mut Shared) -> Vec<&'a mut TableState> {
        Vec::from_iter((self.view == View::Path).then_some(&mut self.table))
    }
}

impl Timeline {
    fn draw_lanes(
        &mut self,
        pane: Pane<'_>,
        label: &str,
        profile: &PointProfile<'_>,
    ) -> Option<()> {
        let packed = profile.timeline()?;
        (self.cursor).take_if(|(made_of, view, _)| made_of != packed || *view != self.view);
        if self.cursor.is_none() {
            let recorded = Traced::new(packed.unpack()?);
            let traced = match self.view {
                View::EnoughCores => recorded.with_enough_cores(),
                _ => recorded,
            };
            self.cursor = Some((packed.clone(), self.view, Cursor::new(traced)));
        }
        let (.., cursor) = self.cursor.as_mut()?;
        let (inside, foot) = pane.inner(1, 1).split_bottom(3);
        cursor.view.columns = lanes::split(inside).1.width;
        let page = inside
            .height
            .saturating_sub(Lanes::head_rows(inside.height));
        let shown = cursor.selection.window(cursor.rows.len(), page);
        let title = format!("{label}: {}", cursor.traced.caption());
        pane.panel(&title, [cursor.selection.position().into()]);
        let lanes = Lanes {
            traced: &cursor.traced,
            view: cursor.view,
            selected: cursor.selection.index - shown.start,
            rows: &cursor.rows[shown],
            cursor: cursor.time,
        };
        let legend = Line::from(lanes.draw(inside));
        let lane = &cursor.traced.timeline.lanes[cursor.lane()?];
        let detail = (cursor.message())
            .or_else(|| Some(profile.command(&lane.id, &lane.program)?.to_owned()));
        let activity = Line::styled(format!(" {}", cursor.activity()?), theme::ACCENT);
        let detail = Line::raw(format!(" {}", detail.unwrap_or_default()));
        foot.put_all([legend, activity, detail]);
        Some(())
    }
}
