//! A point's profile: its flame graph, its tables, and its difference from another.

use ratatui::text::{Line, Span};

use super::{Screen, Shared};
use crate::analysis::profile::difference::{self, Difference};
use crate::analysis::profile::flame::Flame;
use crate::analysis::profile::tables::Topic;
use crate::analysis::profile::{self, Place, PointProfile, find};
use crate::analysis::tables;
use crate::tui::columns::duration;
use crate::tui::effect::Effect;
use crate::tui::footer::{Hint, plain};
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::flame::{self, FlameView};
use crate::tui::widgets::table::{Row, Table, TableState};
use crate::tui::widgets::{Pane, wrapped};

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
const ONE_PROFILE: &str =
    "A difference needs two profiles: c goes to another point, and P profiles it.";

#[derive(Default)]
pub struct Why {
    table: TableState,
    flame: FlameView,
    /// The point that the table's selection and the flame graph's are in.
    point: Place,
    /// `None` for the one that suits the point.
    baseline: Option<Place>,
    view: usize,
}

impl Screen for Why {
    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
        let (run, place) = (moment.run, shared.point(moment));
        self.turn_to(place, self.view);
        if place.1 >= run.outline().points.len() {
            return;
        }
        let (all, mut label) = (profile::all(run), run.label(place.0, place.1));
        let Some(profile) = find(&all, place) else {
            return pane.panel(&label, []).notice(why_empty(moment, place));
        };
        let chosen = (self.baseline.filter(|it| *it != place)).and_then(|it| find(&all, it));
        let baseline = chosen.or_else(|| difference::baseline(run, &profile, &all));
        let difference = baseline
            .and_then(|other| Difference::between([other, profile].map(|it| (it.label(run), it))));
        let sentence = (difference.as_ref().map(Difference::sentence))
            .or_else(|| profile::conclusion::sentence(&profile));
        let lead = (sentence.iter()).flat_map(|it| wrapped(it, pane.width, theme::STRONG));
        let missing = profile.missing().into_iter();
        let notes = missing.flat_map(|it| wrapped(&it, pane.width, theme::WARNING));
        let body = pane.put_all(lead.take(2).chain([self.view_names(pane.width)]));
        let body = body.put_below(notes.take(pane.height / 5).collect());
        label.extend((self.baseline == Some(place)).then_some(" (the baseline)"));
        let table = match (VIEWS[self.view].0, difference) {
            (View::Flame { shows_idle }, _) => {
                return self.draw_flame(body, &label, &profile, shows_idle);
            }
            (View::Table(topic), _) => topic.table(&profile, usize::MAX),
            (View::Difference, Some(it)) if chosen.is_some() => it.table_in_order(100),
            (View::Difference, Some(it)) => it.table(100),
            (View::Difference, None) => return body.panel(&label, []).notice(ONE_PROFILE),
        };
        self.draw_table(body, &label, table)
    }

    fn act(&mut self, action: Action, moment: &Moment<'_>, shared: &mut Shared) -> Option<Effect> {
        let (place, search) = (shared.point(moment), self.table.filter.to_lowercase());
        self.turn_to(place, self.view);
        let profile = find(&profile::all(moment.run), place);
        let flame = match VIEWS[self.view].0 {
            View::Flame { shows_idle } => profile.map(|it| Flame::of(it.timed(), shows_idle)),
            _ => None,
        };
        flame.iter().for_each(|flame| self.flame.fit(flame));

        match (action, &flame) {
            (Action::View(way), _) | (Action::Sideways(way), None) => {
                self.turn_to(place, way.around(self.view, VIEWS.len()))
            }
            (Action::NextPoint(way), _) => shared.step_point(way, moment),
            (Action::Baseline, _) if self.baseline == Some(place) => self.baseline = None,
            (Action::Baseline, _) => self.baseline = Some(place),
            (Action::Back, Some(_)) if self.flame.zoomed != 0 && search.is_empty() => {
                self.flame.zoomed = 0
            }
            (Action::Move(motion), Some(flame)) => self.flame.go(motion, flame),
            (Action::Sideways(way), Some(flame)) => self.flame.go_sideways(way, flame),
            (Action::NextMatch, Some(flame)) => self.flame.find_next(&search, flame),
            (Action::Open | Action::Zoom, Some(_)) => {
                let FlameView { selected, zoomed } = &mut self.flame;
                *zoomed = if zoomed == selected { 0 } else { *selected };
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn tables<'a>(&'a mut self, _: &'a mut Shared) -> Vec<&'a mut TableState> {
        vec![&mut self.table]
    }

    fn adapt_hints(&self, hints: &mut Vec<Hint>, moment: &Moment<'_>, _: &Shared) {
        if moment.run.profiled.is_empty() {
            *hints = plain(&[Action::Profile, Action::NextPoint(Way::On)]);
        }
    }
}

impl Why {
    /// Another point or view starts from its top, with the same filter.
    fn turn_to(&mut self, point: Place, view: usize) {
        if (self.point, self.view) != (point, view) {
            (self.point, self.view) = (point, view);
            (self.flame, self.table.selection, self.table.sort_presses) = Default::default();
        }
    }

    /// On a narrow screen the names close up, and the first ones make way for the chosen one.
    fn view_names(&self, width: usize) -> Line<'static> {
        let length =
            |views: &[(View, &str)], gap| views.iter().map(|it| it.1.len() + gap).sum::<usize>();
        let gap = if length(&VIEWS, 2) <= width { 2 } else { 1 };
        let first = (0..=self.view).find(|first| length(&VIEWS[*first..=self.view], gap) <= width);
        let mut line = Line::raw(" ");
        for (index, (_, name)) in VIEWS.iter().enumerate().skip(first.unwrap_or(0)) {
            let style = (index == self.view).then_some(theme::CHOSEN);
            line.extend([
                Span::styled(*name, style.unwrap_or_default()),
                " ".repeat(gap).into(),
            ]);
        }
        line.spans.pop();
        line
    }

    fn draw_flame(&mut self, pane: Pane<'_>, label: &str, of: &PointProfile<'_>, shows_idle: bool) {
        let flame = Flame::of(of.timed(), shows_idle);
        let search = self.table.filter.to_lowercase();
        self.flame.fit(&flame);
        let deepest = flame.frames.iter().map(|it| it.depth).fold(0, usize::max);
        let free = pane.height.saturating_sub(deepest + 4);
        let (pane, below) = pane.split_bottom(if free >= LEAST_TABLE { free } else { 0 });
        if !below.is_empty() {
            let (mut table, rows) = Table::of_report(Topic::Functions.table(of, free - 3));
            table.has_pointer = false;
            table.draw_sorted(below, &mut TableState::default(), rows);
        }
        let is_match = |index: usize| flame::matches(&flame.frames[index], &search);
        let legend = (!search.is_empty()).then(|| {
            let outermost = (0..flame.frames.len())
                .filter(|&index| is_match(index) && !flame.ancestors(index).skip(1).any(is_match));
            let times = outermost.map(|index| flame.frames[index].total);
            let percent = flame.percent(times.fold(0, u64::saturating_add));
            let text = format!(" /{}: {percent:.1}% ", self.table.filter);
            Span::styled(text, theme::WARNING)
        });
        let title = match of.timed().idle_threads {
            idle @ 1.. if !shows_idle => format!("{label}: CPU, without {idle} idle threads"),
            _ => format!("{label}: CPU"),
        };
        let inside = pane.panel(&title, legend);
        if flame.frames.len() == 1 {
            return inside.notice("No CPU time was sampled.");
        }
        let frame = &flame.frames[self.flame.selected];
        let [total, own] = [frame.total, frame.own].map(duration);
        let percent = flame.percent(frame.total);
        let figures = Span::raw(format!("{percent:.1}%  total {total}  self {own}  "));
        let graph = inside.put_below(vec![figures + Span::styled(frame.name, theme::STRONG)]);
        self.flame.draw(graph, &flame, &search);
    }

    fn draw_table(&mut self, pane: Pane<'_>, label: &str, report: tables::Table) {
        let (mut table, mut rows) = Table::of_report(report);
        table.title = format!("{label}: {}", table.title);
        table.why_empty = "None were recorded.".into();
        table.arrange(&self.table, &mut rows);
        // A last cell that may be cut, such as a command line, is shown whole under the table.
        let width = pane.width.saturating_sub(2);
        let last = |row: &Row<'_>| row.cells.last().map(|it| it.line.to_string());
        if (rows.iter().filter_map(last)).any(|text| text.len() > width / 2) {
            let selected = rows.get(self.table.selection.index).and_then(last);
            table.below = wrapped(&selected.unwrap_or_default(), width, theme::ACCENT);
            table.below.resize(pane.height / 5, Line::default());
        }
        table.draw(pane, &mut self.table, rows, |row| row);
    }
}

fn why_empty(moment: &Moment<'_>, (host, point): Place) -> &'static str {
    let (run, is_attached) = (moment.run, moment.run.header.is_attached());
    let latest = run.trial_at(host, run.end).filter(|it| it.result.is_none());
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
