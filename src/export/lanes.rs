//! A timeline as a drawing, and its analysis as JSON.

use std::collections::HashSet;
use std::fmt::Write;

use serde_json::{Value, json};

use super::svg::{Drawing, LETTER, WIDTH};
use crate::analysis::Run;
use crate::analysis::lanes::picture::{Arrow, Cell, View};
use crate::analysis::lanes::rows::{Folding, Row};
use crate::analysis::lanes::{ASSUMPTIONS, Traced};
use crate::analysis::profile::PointProfile;
use crate::analysis::profile::parallelism::speedup_figure;
use crate::event::{LaneState, Message};
use crate::text::{clip, count, wrap};

const LEFT: f64 = 176.0;
const COLUMNS: usize = (WIDTH - 24.0 - LEFT) as usize;
const ROW: f64 = 16.0;
const CHART_HEIGHT: f64 = 44.0;
const MOST_ROWS: usize = 80;
const MOST_ARROWS: usize = 190;
/// A close-up has this many messages. Up to three times as many need none, and have their tags.
const FEW_ARROWS: usize = 20;

pub fn json(run: &Run, profile: &PointProfile<'_>) -> Option<Value> {
    let parallelism = profile.parallelism(run)?;
    let shape = parallelism.shape;
    let forecast =
        (parallelism.forecast()).map(|(cores, time)| json!({ "cores": cores, "wall_s": time }));
    let path = shape.steps.iter().map(|step| {
        json!({
            "lane": step.id,
            "program": step.program,
            "command": profile.command(&step.id, &step.program),
            "state": step.state,
            "function": step.function,
            "seconds": parallelism.step_time(step),
        })
    });
    Some(json!({
        "work_s": parallelism.work(),
        "span_s": parallelism.span(),
        "limit": shape.limit,
        "where": shape.cost.place,
        "sentence": parallelism.sentence(),
        "forecast": Value::from_iter(forecast),
        "critical_path": Value::from_iter(path),
    }))
}

/// A cell's classes and its height: a sleep is a thin line, so that the picture reads in grey too.
fn look(cell: Cell) -> (&'static str, f64) {
    match cell {
        Cell::Critical => ("mark s1", 12.0),
        Cell::In(LaneState::Running) => ("mark s0", 12.0),
        Cell::In(LaneState::Spinning) => ("band s3", 12.0),
        Cell::In(LaneState::Ready) => ("band s4", 12.0),
        Cell::In(LaneState::Lock) => ("mark s3", 5.0),
        Cell::In(LaneState::Pipe) => ("mark s2", 3.0),
        Cell::In(LaneState::Disk) => ("mark s4", 3.0),
        Cell::In(LaneState::Timer) => ("mark s5", 3.0),
        Cell::In(LaneState::Child) => ("mark faint", 1.0),
        Cell::In(LaneState::Condition | LaneState::Receive) => ("band faint", 3.0),
        Cell::In(LaneState::Asleep) => ("band faint", 1.0),
        Cell::In(LaneState::Zombie) => ("band faint", 8.0),
    }
}

fn bar(path: &mut String, left: f64, width: f64, middle: f64, height: f64) {
    let top = middle - height / 2.0;
    let _ = write!(path, "M{left},{top:.1}h{width}v{height:.1}h-{width}z");
}

impl Drawing {
    /// Adds the point's timeline as it was recorded, and if that lacked cores, as it would be with them.
    pub fn add_timeline(&mut self, run: &Run, profile: &PointProfile<'_>) -> Option<()> {
        let parallelism = profile.parallelism(run)?;
        let traced = Traced::new(profile.timeline()?.unpack()?);
        let (label, shape) = (profile.label(run), parallelism.shape);
        self.add_whole(&label, &traced);
        let messages = &traced.timeline.messages;
        if messages.len() > 3 * FEW_ARROWS
            && let few = &messages[messages.len() / 2..][..FEW_ARROWS]
            && let Some((view, rows)) = View::close_up(&traced.timeline, few, COLUMNS)
        {
            self.add_lanes("A few of its messages", &traced, few, view, &rows);
        }
        if shape.span.time < shape.length - shape.length / 5 {
            self.add_whole(&label, &traced.with_enough_cores());
        }
        let assumptions = parallelism.span().map_or("", |_| ASSUMPTIONS).to_owned();
        for (class, text) in [
            ("", parallelism.sentence()),
            ("", parallelism.figures()),
            ("muted", assumptions),
        ] {
            for line in wrap(&text, 102) {
                self.line(16.0, ROW + 2.0, class, &line);
            }
        }
        self.height += ROW;
        // Up to two cores, the sentence has said it all.
        if parallelism.forecast().count() > 2 {
            self.add(&speedup_figure(&parallelism)?);
        }
        Some(())
    }

    fn add_whole(&mut self, label: &str, traced: &Traced) {
        let (timeline, title) = (&traced.timeline, format!("{label}: {}", traced.caption()));
        let rows = Folding::suiting(timeline).rows(timeline);
        let view = View::whole(timeline, COLUMNS);
        self.add_lanes(&title, traced, &timeline.messages, view, &rows);
    }

    fn add_lanes(
        &mut self,
        title: &str,
        traced: &Traced,
        messages: &[Message],
        view: View,
        rows: &[Row],
    ) {
        let timeline = &traced.timeline;
        self.label(16.0, self.height + 26.0, "title", &clip(title, 80));
        let (top, shown) = (self.height + 56.0, &rows[..rows.len().min(MOST_ROWS)]);
        // A few rows are set apart, so that the slant of a message shows.
        let is_dense = timeline.messages.is_empty() || shown.len() > 8;
        let spacing = if is_dense { ROW } else { 3.0 * ROW };
        let middle = |row: usize| top + CHART_HEIGHT + ROW + spacing * row as f64;
        let bottom = middle(shown.len().saturating_sub(1)) + ROW / 2.0;
        for (place, text) in view.ticks(8) {
            let x = LEFT + place * COLUMNS as f64;
            self.shape("grid", format!("M{x:.1},{top}V{bottom}"));
            self.label(x, bottom + 16.0, "middle muted", &text);
        }
        for (time, name) in (timeline.marks.iter()).filter(|it| view.column(it.0).is_some()) {
            let x = LEFT + view.x(*time);
            self.shape("line faint", format!("M{x:.1},{}V{bottom}", top - 14.0));
            self.label(x + 3.0, top - 5.0, "muted", &clip(name, 16));
        }
        self.add_runnable(traced, view, top);

        let mut seen = HashSet::new();
        for (index, row) in shown.iter().enumerate() {
            let depth = row.depth.min(5);
            let (x, name) = (16.0 + LETTER * depth as f64, clip(&row.label, 22 - depth));
            self.label(x, middle(index) + 4.0, "", &name);
            let cells = view.cells(traced, row);
            for cell in Cell::all().filter(|cell| cells.contains(&Some(*cell))) {
                let ((class, height), mut path, mut left) = (look(cell), String::new(), LEFT);
                for same in cells.chunk_by(PartialEq::eq) {
                    if same[0] == Some(cell) {
                        bar(&mut path, left, same.len() as f64, middle(index), height);
                    }
                    left += same.len() as f64;
                }
                self.shape(class, path);
                seen.insert(cell);
            }
        }
        let arrows = view.arrows(traced, messages, shown, MOST_ARROWS);
        self.add_arrows(traced, view, &arrows.unwrap_or_default(), middle);
        self.height = bottom + 40.0;
        let mut left = 16.0;
        for cell in Cell::all().filter(|cell| seen.contains(cell)) {
            let ((class, height), mut path) = (look(cell), String::new());
            let width = 36.0 + LETTER * cell.words().len() as f64;
            if left + width > WIDTH {
                (left, self.height) = (16.0, self.height + ROW);
            }
            bar(&mut path, left, 16.0, self.height - 4.0, height);
            self.shape(class, path);
            self.label(left + 20.0, self.height, "muted", cell.words());
            left += width;
        }
        if let left_out @ 1.. = rows.len() - shown.len() {
            let note = format!("Not drawn: {}.", count(left_out, "more row"));
            self.line(16.0, ROW, "muted", &note);
        }
        self.height += ROW / 2.0;
    }

    /// `middle` gives the height of a row.
    fn add_arrows(
        &mut self,
        traced: &Traced,
        view: View,
        arrows: &[Arrow],
        middle: impl Fn(usize) -> f64,
    ) {
        let mut tags = Vec::<[f64; 3]>::new();
        for arrow @ Arrow { message, .. } in arrows {
            let is_whole = view.from <= message.sent && message.arrived <= view.to;
            let ([Some(from), Some(to)], true) = (arrow.rows.map(|it| it.map(&middle)), is_whole)
            else {
                continue;
            };
            let [left, right] = [message.sent, message.arrived].map(|time| LEFT + view.x(time));
            let angle = (to - from).atan2(right - left);
            let [one, other] = [angle - 0.4, angle + 0.4]
                .map(|it| format!("{:.1},{:.1}", right - 6.0 * it.cos(), to - 6.0 * it.sin()));
            self.shape(
                if arrow.is_overtaken {
                    "line s3"
                } else {
                    "axis"
                },
                format!("M{left:.1},{from}L{right:.1},{to}M{one}L{right:.1},{to}L{other}"),
            );
            let tag = clip(traced.timeline.name(message.tag).unwrap_or_default(), 12);
            let text = tag + if arrow.is_overtaken { " overtaken" } else { "" };
            let width = LETTER * text.chars().count() as f64;
            let x = ((left + right) / 2.0 + 4.0).min(WIDTH - width);
            let y = (from + to) / 2.0 + 4.0;
            let is_free = |[start, end, height]: &[f64; 3]| {
                x > *end || x + width < *start || (y - height).abs() > 10.0
            };
            if arrows.len() <= 3 * FEW_ARROWS && width > 0.0 && tags.iter().all(is_free) {
                tags.push([x, x + width, y]);
                self.label(x, y, "muted", &text);
            }
        }
    }

    fn add_runnable(&mut self, traced: &Traced, view: View, top: f64) {
        let (runnable, floor) = (view.runnable(&traced.timeline), top + CHART_HEIGHT);
        let cores = Some(traced.timeline.cores).filter(|cores| *cores < usize::MAX);
        let most = runnable.iter().copied().fold(1.0, f64::max);
        let highest = most.max(cores.unwrap_or_default() as f64);
        let y = |number: f64| floor - CHART_HEIGHT * number / highest;
        let mut outline = format!("M{LEFT},{floor}");
        for number in runnable {
            let _ = write!(outline, "V{:.1}h1", y(number));
        }
        self.shape("band s0", format!("{outline}V{floor}z"));
        let note = format!("could run: up to {most:.0}");
        self.label(16.0, top + 14.0, "muted", &note);
        if let Some(cores) = cores {
            let (y, note) = (y(cores as f64), format!("dashed: {}", count(cores, "core")));
            self.shape("line faint", format!("M{LEFT},{y:.1}h{COLUMNS}"));
            self.label(16.0, top + 32.0, "muted", &note);
        }
    }
}
