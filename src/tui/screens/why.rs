//! A point's profile: its flame graph, its tables, and its difference from another.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::Response;
use crate::analysis::profile::difference::{self, Difference};
use crate::analysis::profile::flame::Flame;
use crate::analysis::profile::tables::Topic;
use crate::analysis::profile::{self, Place, PointProfile, find};
use crate::analysis::tables;
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::flame::{self, FlameView};
use crate::tui::widgets::table::{Row, Table, TableState};
use crate::tui::widgets::{notice, panel, put, put_all, split_bottom, split_top, wrapped};
use crate::units::{Unit, seconds};

#[derive(Clone, Copy, PartialEq)]
enum View {
    Flame { shows_idle: bool },
    Table(Topic),
    Difference,
}

const VIEWS: [(View, &str); 10] = [
    (View::Flame { shows_idle: false }, "flame"),
    (View::Table(Topic::Functions), "functions"),
    (View::Table(Topic::Syscalls), "syscalls"),
    (View::Table(Topic::Faults), "faults"),
    (View::Table(Topic::Mappings), "mappings"),
    (View::Table(Topic::Waits), "waits"),
    (View::Table(Topic::Programs), "programs"),
    (View::Table(Topic::Processes), "processes"),
    (View::Flame { shows_idle: true }, "all"),
    (View::Difference, "diff"),
];
/// The table of functions goes under the flame graph if this many rows are free.
const LEAST_TABLE: usize = 5;

#[derive(Default)]
pub struct Why {
    pub table: TableState,
    /// `None` for the first point that has a profile.
    place: Option<Place>,
    /// `None` for the one that suits the point.
    baseline: Option<Place>,
    view: usize,
    flame: FlameView,
}

impl Why {
    pub fn select(&mut self, place: Place) {
        self.place = Some(place);
        self.rewind();
    }

    fn rewind(&mut self) {
        (self.flame, self.table.selection, self.table.sort_presses) = Default::default();
    }

    pub fn place(&self, moment: &Moment<'_>) -> Place {
        let first = || {
            profile::all(moment.run)
                .first()
                .map(|it| (it.host, it.point))
        };
        self.place
            .or_else(first)
            .unwrap_or((moment.run.pool_of(moment.host), 0))
    }

    pub fn act(&mut self, action: Action, moment: &Moment<'_>) -> Response {
        let (run, place) = (moment.run, self.place(moment));
        let profile = find(&profile::all(run), place);
        let flame = match VIEWS[self.view].0 {
            View::Flame { shows_idle } => profile.map(|it| Flame::of(it.timed(), shows_idle)),
            _ => None,
        };
        flame.iter().for_each(|flame| self.flame.fit(flame));
        let mut show = |way: Way| {
            self.view = way.around(self.view, VIEWS.len());
            self.rewind();
            Response::Done
        };
        match (action, &flame) {
            (Action::View, _) => return show(Way::On),
            (Action::ViewBack, _) => return show(Way::Back),
            (Action::Sideways(way), None) => return show(way),
            (Action::NextPoint(way), _) => {
                let points = run.outline().points.len().max(1);
                let next = way.around(place.0 * points + place.1, points * run.pools());
                self.select((next / points, next % points));
            }
            (Action::Baseline, _) => {
                self.baseline = Some(place).filter(|_| self.baseline != Some(place))
            }
            (Action::Back, Some(_)) if self.flame.zoomed != 0 && self.table.filter.is_empty() => {
                self.flame.zoomed = 0
            }
            (Action::Zoom, None) => {}
            (Action::Move(motion), Some(flame)) => self.flame.go(motion, flame),
            (Action::Sideways(way), Some(flame)) => self.flame.go_sideways(way, flame),
            (Action::NextMatch, Some(flame)) => self
                .flame
                .find_next(&self.table.filter.to_lowercase(), flame),
            (Action::Open | Action::Zoom, Some(_)) => {
                let FlameView { selected, zoomed } = &mut self.flame;
                *zoomed = if zoomed == selected { 0 } else { *selected };
            }
            _ => return Response::Ignored,
        }
        Response::Done
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>) {
        let (run, place) = (moment.run, self.place(moment));
        if place.1 >= run.outline().points.len() {
            return;
        }
        let (all, label) = (profile::all(run), run.label(place.0, place.1));
        let Some(profile) = find(&all, place) else {
            let inside = panel(buffer, area, &label, Vec::new());
            return notice(buffer, inside, why_empty(moment, place));
        };
        let chosen =
            (self.baseline.filter(|other| *other != place)).and_then(|other| find(&all, other));
        let baseline = chosen.or_else(|| difference::baseline(run, &profile, &all));
        let difference = baseline
            .and_then(|other| Difference::between([other, profile].map(|it| (it.label(run), it))));
        let sentence = (difference.as_ref().map(Difference::sentence))
            .or_else(|| profile::conclusion::sentence(&profile));
        let lead = (sentence.iter()).flat_map(|it| wrapped(it, area.width.max(1), theme::STRONG));
        let head: Vec<Line<'_>> = lead.take(2).chain([self.view_names()]).collect();
        let notes = (profile.missing().into_iter())
            .flat_map(|sentence| wrapped(&sentence, area.width.max(1), theme::DOUBT));
        let notes: Vec<Line<'_>> = notes.take(usize::from(area.height) / 5).collect();
        let (top, rest) = split_top(area, head.len());
        let (body, bottom) = split_bottom(rest, notes.len());
        put_all(buffer, top, head);
        put_all(buffer, bottom, notes);

        let label = match self.baseline == Some(place) {
            true => format!("{label} (the baseline)"),
            false => label,
        };
        match (VIEWS[self.view].0, difference) {
            (View::Flame { shows_idle }, _) => {
                let title = match profile.timed().idle_threads {
                    idle @ 1.. if !shows_idle => {
                        format!("{label}: CPU, without {idle} idle threads")
                    }
                    _ => format!("{label}: CPU"),
                };
                self.draw_flame(buffer, body, &title, &profile, shows_idle)
            }
            (View::Table(topic), _) => {
                let table = topic.table(&profile, usize::MAX);
                self.draw_table(buffer, body, &label, table)
            }
            (View::Difference, Some(difference)) => {
                let table = match chosen {
                    Some(_) => difference.table_in_order(100),
                    None => difference.table(100),
                };
                self.draw_table(buffer, body, &label, table)
            }
            (View::Difference, None) => {
                let inside = panel(buffer, body, &label, Vec::new());
                let cure =
                    "A difference needs two profiles: c goes to another point, and P profiles it.";
                notice(buffer, inside, cure)
            }
        }
    }

    fn view_names(&self) -> Line<'static> {
        let names = VIEWS.iter().enumerate().flat_map(|(index, (_, name))| {
            let style = if index == self.view {
                theme::ACCENT.patch(theme::SELECTED)
            } else {
                theme::PLAIN
            };
            [
                Span::raw(if index == 0 { " " } else { "  " }),
                Span::styled(*name, style),
            ]
        });
        names.collect()
    }

    fn draw_flame(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        title: &str,
        of: &PointProfile<'_>,
        shows_idle: bool,
    ) {
        let (flame, search) = (
            Flame::of(of.timed(), shows_idle),
            self.table.filter.to_lowercase(),
        );
        self.flame.fit(&flame);
        let deepest = flame
            .frames
            .iter()
            .map(|frame| frame.depth)
            .max()
            .unwrap_or_default();
        let free = usize::from(area.height).saturating_sub(deepest + 4);
        let (area, below) = split_bottom(area, if free >= LEAST_TABLE { free } else { 0 });
        if below.height > 0 {
            let (mut table, rows) = Table::of_report(Topic::Functions.table(of, free - 3));
            table.has_pointer = false;
            table.draw_sorted(buffer, below, &mut TableState::default(), rows);
        }
        let is_match = |index: usize| flame::matches(&flame.frames[index], &search);
        let legend = (!search.is_empty()).then(|| {
            let outermost = (0..flame.frames.len())
                .filter(|&index| is_match(index) && !flame.ancestors(index).skip(1).any(is_match));
            let time = outermost
                .map(|index| flame.frames[index].total)
                .fold(0, u64::saturating_add);
            Span::styled(
                format!(" /{}: {:.1}% ", self.table.filter, flame.percent(time)),
                theme::DOUBT,
            )
        });
        let inside = panel(buffer, area, title, Vec::from_iter(legend));
        if flame.frames.len() == 1 {
            return notice(buffer, inside, "No CPU time was sampled.");
        }
        let (graph, status) = split_bottom(inside, 1);
        self.flame.draw(buffer, graph, &flame, &search);
        let frame = &flame.frames[self.flame.selected];
        let [total, own] = [frame.total, frame.own].map(|time| Unit::Seconds.format(seconds(time)));
        let figures = format!(
            "{:.1}%  total {total}  self {own}  ",
            flame.percent(frame.total)
        );
        put(
            buffer,
            status,
            0,
            vec![Span::raw(figures), Span::styled(frame.name, theme::STRONG)],
        );
    }

    fn draw_table(&mut self, buffer: &mut Buffer, area: Rect, label: &str, report: tables::Table) {
        let (mut table, mut rows) = Table::of_report(report);
        table.title = format!("{label}: {}", table.title);
        table.why_empty = "None were recorded.".into();
        table.arrange(&self.table, &mut rows);
        // A last cell that may be cut, such as a command line, is shown whole under the table.
        let width = area.width.saturating_sub(2).max(1);
        let last = |row: &Row<'_>| row.cells.last().map(|it| it.line.to_string());
        if (rows.iter().filter_map(last)).any(|text| text.len() > usize::from(width / 2)) {
            let selected = rows.get(self.table.selection.index).and_then(last);
            table.below = wrapped(&selected.unwrap_or_default(), width, theme::ACCENT);
            table
                .below
                .resize(usize::from(area.height) / 5, Line::default());
        }
        table.draw(buffer, area, &mut self.table, rows, |row| row);
    }
}

fn why_empty(moment: &Moment<'_>, (host, point): Place) -> &'static str {
    let (run, is_attached) = (moment.run, moment.run.header.is_attached());
    let latest = run
        .trial_at(host, run.end)
        .filter(|trial| trial.result.is_none());
    match latest.map(|trial| trial.slot) {
        Some(slot) if slot.point == point && slot.profile.is_some() => "Profiling…",
        Some(_) if run.outline().profile => "The profile is shown as soon as it has been taken.",
        _ if is_attached => {
            "`spawnscope attach --profile` takes a profile, which is shown when watching ends."
        }
        _ => {
            "This point has no profile yet. P takes one, in extra trials that enter no statistic; c goes to the next point."
        }
    }
}
