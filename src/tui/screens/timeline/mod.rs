//! A point's timeline: who ran, who waited for whom, and what more cores would buy.

mod cursor;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;

use self::cursor::Cursor;
use super::Response;
use crate::analysis::lanes::{ASSUMPTIONS, Traced};
use crate::analysis::profile::parallelism::speedup_figure;
use crate::analysis::profile::{self, Place, PointProfile, find};
use crate::event::PackedTimeline;
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::lanes::{self, Lanes};
use crate::tui::widgets::table::{Table, TableState};
use crate::tui::widgets::{empty_panel, figure, panel, put_all, split_bottom, split_top, wrapped};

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
    /// With what it was made from, since unpacking a timeline takes a while.
    cursor: Option<(PackedTimeline, View, Cursor)>,
    table: TableState,
}

impl Timeline {
    pub fn table(&mut self) -> Option<&mut TableState> {
        self.shows_table().then_some(&mut self.table)
    }

    fn shows_table(&self) -> bool {
        self.view == View::Path
    }

    pub fn act(&mut self, action: Action) -> Response {
        let mut turn = |way: Way| self.view = VIEWS[way.around(self.view as usize, VIEWS.len())];
        match action {
            Action::View => turn(Way::On),
            Action::ViewBack => turn(Way::Back),
            _ if !self.shows_table() && self.cursor.as_mut().is_some_and(|it| it.2.act(action)) => {
            }
            _ => return Response::Ignored,
        }
        Response::Done
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, place: Place) {
        let (run, width) = (moment.run, area.width.max(1));
        let (label, profile) = (run.label(place.0, place.1), find(&profile::all(run), place));
        let Some((profile, parallelism)) = profile.and_then(|it| Some((it, it.parallelism(run)?)))
        else {
            return empty_panel(buffer, area, &label, NO_TIMELINE);
        };
        let mut head = wrapped(&parallelism.sentence(), width, theme::STRONG);
        head.truncate(usize::from(area.height / 5).max(1));
        head.push(Line::raw(parallelism.figures()));
        let (top, body) = split_top(area, head.len());
        put_all(buffer, top, head);
        if let Some(table) = profile.path_table(run).filter(|_| self.shows_table()) {
            let chart = speedup_figure(&parallelism).filter(|_| body.height >= 16);
            let (body, below) = split_bottom(
                body,
                chart.as_ref().map_or(0, |_| usize::from(body.height) / 2),
            );
            if let Some(chart) = chart {
                let legend = chart
                    .traces
                    .iter()
                    .flat_map(|it| figure::keyed(it.ink, format!("{} ", it.label)));
                let inside = panel(buffer, below, "speed-up by cores", legend.collect());
                figure::draw(buffer, inside, &chart, None);
            }
            let (mut table, rows) = Table::of_report(table);
            table.title = format!("{label}: {}", table.title);
            table.below = wrapped(ASSUMPTIONS, width.saturating_sub(2).max(1), theme::QUIET);
            return table.draw_sorted(buffer, body, &mut self.table, rows);
        }
        self.draw_lanes(buffer, body, &label, &profile);
    }

    fn draw_lanes(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        label: &str,
        profile: &PointProfile<'_>,
    ) -> Option<()> {
        let packed = profile.timeline()?;
        if self
            .cursor
            .as_ref()
            .is_none_or(|(made_of, view, _)| made_of != packed || *view != self.view)
        {
            let recorded = Traced::new(packed.unpack()?);
            let traced = match self.view {
                View::EnoughCores => recorded.with_enough_cores(),
                _ => recorded,
            };
            self.cursor = Some((packed.clone(), self.view, Cursor::new(traced)));
        }
        let (.., cursor) = self.cursor.as_mut()?;
        let (inside, foot) = split_bottom(area.inner(Margin::new(1, 1)), 3);
        cursor.view.columns = lanes::split(inside)[1].width.into();
        let page = usize::from(inside.height).saturating_sub(Lanes::head_rows(inside.height));
        let shown = cursor.selection.window(cursor.rows.len(), page);
        let position = cursor.selection.position().into();
        panel(
            buffer,
            area,
            &format!("{label}: {}", cursor.traced.caption()),
            vec![position],
        );
        let lanes = Lanes {
            traced: &cursor.traced,
            view: cursor.view,
            selected: cursor.selection.index - shown.start,
            rows: &cursor.rows[shown],
            cursor: cursor.time,
        };
        let legend = Line::from(lanes.draw(buffer, inside));
        let lane = &cursor.traced.timeline.lanes[cursor.lane()?];
        let detail = (cursor.message())
            .or_else(|| Some(profile.command(&lane.id, &lane.program)?.to_owned()));
        let activity = Line::styled(format!(" {}", cursor.activity()?), theme::ACCENT);
        put_all(
            buffer,
            foot,
            [
                legend,
                activity,
                Line::raw(format!(" {}", detail.unwrap_or_default())),
            ],
        );
        Some(())
    }
}
