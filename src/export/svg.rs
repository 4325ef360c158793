//! Figures as SVG. The geometry is worked out here, and the template escapes every text.

use std::io::{self, Write};

use askama::Template;
use indexmap::IndexSet;
use unicode_width::UnicodeWidthStr;

use super::Report;
use crate::analysis::{figures, profile};
use crate::plot::{Band, Figure, Ink, Scale, Trace};
use crate::text::{clip, count, printable, wrap};

pub const WIDTH: f64 = 760.0;
const PLOT_HEIGHT: f64 = 280.0;
const ROW: f64 = 20.0;
const LEFT: f64 = 84.0;
const RIGHT: f64 = WIDTH - 24.0;
pub const LETTER: f64 = 7.0;
/// A value at the very end of a scale may be placed this far outside it.
const ROUNDING: f64 = 1e-9;
const LEGEND_COLUMNS: usize = 98;
/// Each series has a shape as well as a colour: circle, diamond, triangle, square, and on.
const MARKERS: [&str; 6] = [
    "m-4,0a4,4 0 1,0 8,0a4,4 0 1,0 -8,0",
    "m0,-5l5,5l-5,5l-5,-5z",
    "m0,-5l5,9h-10z",
    "m-3.5,-3.5h7v7h-7z",
    "m0,5l5,-9h-10z",
    "m-5,0l9,5v-10z",
];

#[derive(Template, Default)]
#[template(
    path = "chart.svg",
    config = "assets/templates/askama.toml",
    escape = "html"
)]
pub struct Drawing {
    pub title: String,
    pub height: f64,
    pub shapes: Vec<Shape>,
    pub labels: Vec<Label>,
}

pub struct Shape {
    pub class: String,
    pub path: String,
}

pub struct Label {
    pub x: f64,
    pub y: f64,
    pub class: &'static str,
    pub text: String,
}

/// Writes HTML or SVG without the characters that escaping lets through. Control characters would
/// steer a terminal that shows the file. XML forbids them, and U+FFFE and U+FFFF too.
pub fn write_markup(template: &impl Template, out: &mut impl Write) -> io::Result<()> {
    let is_forbidden = |c: char| match c {
        '\t' | '\n' => false,
        c => c.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&c),
    };
    let text = template.render().map_err(io::Error::other)?;
    out.write_all(text.replace(is_forbidden, "?").as_bytes())
}

impl Drawing {
    pub fn new(title: &str) -> Self {
        Self {
            title: printable(title),
            ..Self::default()
        }
    }

    pub fn of_report(report: &Report<'_>) -> Self {
        let mut drawing = Self::new(&report.title());
        drawing.height = 32.0;
        drawing.label(16.0, 26.0, "heading", &clip(&report.title(), 66));
        for (curve, figure) in report.charts() {
            drawing.add(&figure);
            figures::scaling(&figure, curve).for_each(|it| drawing.add(&it));
        }
        if let Some(run) = report.whole_run() {
            for profile in profile::all(run) {
                drawing.add_timeline(run, &profile);
            }
        }
        report.timelines().iter().for_each(|it| drawing.add(it));
        drawing
    }

    pub fn of(figure: &Figure) -> Self {
        let mut drawing = Self::new(&figure.title);
        drawing.add(figure);
        drawing
    }

    /// Adds a figure below those already drawn.
    pub fn add(&mut self, figure: &Figure) {
        self.label(16.0, self.height + 26.0, "title", &clip(&figure.title, 80));
        self.height += 44.0;
        match figure.categories {
            _ if figure.is_empty() => {
                self.label(LEFT, self.height, "", "No ok trial has this metric.")
            }
            Some(_) => self.bars(figure),
            None => self.plot(figure),
        }
        self.height += 16.0;
    }

    /// A strip above the plot, with a colour for each name. The names go into the strip where they
    /// all fit, and otherwise into a legend above it.
    fn bands(&mut self, figure: &Figure) {
        let across = |x: f64| LEFT + figure.x.scale.clamped(x) * (RIGHT - LEFT);
        let width = |band: &Band| across(band.to) - across(band.from);
        let fits = |band: &Band| LETTER * band.name.width() as f64 + 4.0 < width(band);
        let bands = Vec::from_iter(figure.bands.iter().filter(|band| width(band) >= 0.2));
        if bands.is_empty() {
            return;
        }
        let names: IndexSet<&str> = bands.iter().map(|band| band.name.as_str()).collect();
        let rank = |name: &str| 2 + names.get_index_of(name).unwrap_or(0);
        if !bands.iter().copied().all(fits) {
            let mut x = LEFT;
            for name in &names {
                let length = 32.0 + LETTER * name.width() as f64;
                if x + length > RIGHT {
                    (x, self.height) = (LEFT, self.height + ROW);
                }
                let square = format!("M{x:.1},{}h12v12h-12z", self.height);
                self.inked("band", Ink::Series(rank(name)), square);
                self.label(x + 16.0, self.height + 10.0, "muted", name);
                x += length;
            }
            self.height += ROW;
        }
        for band in bands {
            let (x, width) = (across(band.from), width(band));
            let path = format!("M{x:.1},{}h{width:.1}v16H{x:.1}z", self.height);
            self.inked("band", Ink::Series(rank(&band.name)), path);
            if fits(band) {
                self.label(x + 3.0, self.height + 12.0, "", &band.name);
            }
        }
        self.height += ROW + 4.0;
    }

    fn plot(&mut self, figure: &Figure) {
        self.bands(figure);
        let (top, bottom) = (self.height, self.height + PLOT_HEIGHT);
        let across = |position: f64| LEFT + position * (RIGHT - LEFT);
        let up = |position: f64| bottom - position * PLOT_HEIGHT;
        for (position, text) in figure.y.ticks(7) {
            self.shape("grid", format!("M{LEFT},{:.1}H{RIGHT}", up(position)));
            self.label(LEFT - 8.0, up(position) + 4.0, "end muted", &text);
        }
        for (position, text) in figure.x.ticks(9) {
            self.shape("grid", format!("M{:.1},{top}V{bottom}", across(position)));
            self.label(across(position), bottom + 18.0, "middle muted", &text);
        }
        self.shape("axis", format!("M{LEFT},{top}V{bottom}H{RIGHT}"));
        let note = match (figure.x.scale.is_log, figure.y.scale.is_log) {
            (true, true) => " (both axes logarithmic)",
            (true, false) => " (logarithmic)",
            (false, true) => " (y is logarithmic)",
            (false, false) => "",
        };
        let caption = format!("{}{note}", figure.x.label);
        self.label(across(0.5), bottom + 38.0, "middle", &caption);

        let inside = |scale: &Scale, value| {
            let position = scale.position(value);
            position.filter(|position| (-ROUNDING..=1.0 + ROUNDING).contains(position))
        };
        let place =
            |x, y| (inside(&figure.x.scale, x).map(across)).zip(inside(&figure.y.scale, y).map(up));
        for trace in figure.traces.iter().rev() {
            let spots = Vec::from_iter(trace.line.iter().map(|&(x, y)| place(x, y)));
            for stretch in spots.split(Option::is_none).filter(|it| it.len() > 1) {
                let spots = (stretch.iter().flatten()).map(|(x, y)| format!("{x:.1},{y:.1} "));
                self.inked("line", trace.ink, format!("M{}", String::from_iter(spots)));
            }
            for (mark, (x, y)) in
                (trace.marks.iter()).filter_map(|it| Some((it, place(it.x, it.y)?)))
            {
                if let Some(bounds) = mark.interval {
                    let [low, high] = bounds.map(|y| up(figure.y.scale.clamped(y)));
                    let path = format!("M{x:.1},{low:.1}V{high:.1}m-3,0h6M{x:.1},{low:.1}m-3,0h6");
                    self.inked("interval", trace.ink, path);
                }
                self.marker(trace.ink, x, y);
            }
        }
        self.height = bottom + 44.0;
        let marks = figure.traces.iter().flat_map(|trace| &trace.marks);
        if let left_out @ 1.. = marks.filter(|mark| place(mark.x, mark.y).is_none()).count() {
            let note = format!("Not drawn: {} beyond the axes.", count(left_out, "point"));
            self.line(52.0, ROW, "muted", &note);
        }
        self.names(&figure.traces);
        (figure.traces.iter().filter(|trace| !trace.note.is_empty()))
            .for_each(|trace| self.formula(trace));
        for line in figure.notes.iter().flat_map(|it| wrap(it, LEGEND_COLUMNS)) {
            self.line(20.0, ROW, "", &line);
        }
    }

    /// The legend: as many names on a row as fit.
    fn names(&mut self, traces: &[Trace]) {
        let mut left = WIDTH;
        for trace in traces.iter().filter(|trace| !trace.label.is_empty()) {
            let name = clip(&trace.label, LEGEND_COLUMNS);
            let width = 32.0 + LETTER * name.width() as f64;
            if left + width > RIGHT {
                (left, self.height) = (20.0, self.height + ROW);
            }
            self.key(trace, left);
            self.label(left + 32.0, self.height, "", &name);
            left += width + 16.0;
        }
        self.height += ROW / 4.0;
    }

    fn formula(&mut self, trace: &Trace) {
        for (index, line) in wrap(&trace.legend(), LEGEND_COLUMNS).iter().enumerate() {
            self.line(52.0, ROW, "muted", line);
            if index == 0 {
                self.key(trace, 20.0);
            }
        }
    }

    /// A sample of the trace's line and marker, on the current row.
    fn key(&mut self, trace: &Trace, left: f64) {
        let middle = self.height - 4.0;
        self.inked("line", trace.ink, format!("M{left},{middle}h24"));
        if !trace.marks.is_empty() {
            self.marker(trace.ink, left + 12.0, middle);
        }
    }

    fn bars(&mut self, figure: &Figure) {
        let bars = figure.bars();
        let widest = bars.iter().map(|bar| bar.label.width()).max();
        let left = 28.0 + LETTER * widest.unwrap_or_default().min(40) as f64;
        let (top, room) = (self.height, RIGHT - left - 236.0);
        let bottom = top + 1.4 * ROW * bars.len() as f64;
        let across = |position: f64| left + position * room;
        for (position, text) in figure.y.ticks(6) {
            self.shape("grid", format!("M{:.1},{top}V{bottom}", across(position)));
            self.label(across(position), bottom + 16.0, "middle muted", &text);
        }
        for (index, bar) in bars.iter().enumerate() {
            let y = top + 1.4 * ROW * (index as f64 + 0.5);
            self.label(left - 8.0, y + 4.0, "end", &clip(&bar.label, 40));
            let length = (bar.length * room).max(1.0);
            let path = format!("M{left:.1},{:.1}h{length:.1}v16H{left:.1}z", y - 8.0);
            self.inked("mark", bar.ink, path);
            if let Some([low, high]) = bar.interval.map(|bounds| bounds.map(across)) {
                let path = format!("M{low:.1},{y:.1}H{high:.1}m0,-4v8M{low:.1},{y:.1}m0,-4v8");
                self.shape("axis", path);
            }
            self.label(RIGHT - 160.0, y + 4.0, "end", &bar.value);
            self.label(RIGHT, y + 4.0, "end muted", &bar.multiple);
        }
        let mut caption = figure.y.label.clone();
        caption.extend(figure.y.scale.is_log.then_some(" (logarithmic)"));
        self.label(across(0.5), bottom + 36.0, "middle", &caption);
        self.height = bottom + 36.0;
    }

    fn marker(&mut self, ink: Ink, x: f64, y: f64) {
        let rank = if let Ink::Series(rank) = ink { rank } else { 0 };
        let outline = MARKERS[rank % MARKERS.len()];
        self.inked("mark", ink, format!("M{x:.1},{y:.1}{outline}"));
    }

    fn inked(&mut self, kind: &str, ink: Ink, path: String) {
        match ink {
            Ink::Series(rank) => self.shape(&format!("{kind} s{}", rank % MARKERS.len()), path),
            Ink::Faint => self.shape(&format!("{kind} faint"), path),
        }
    }

    pub fn shape(&mut self, class: &str, path: String) {
        let class = class.to_owned();
        self.shapes.push(Shape { class, path });
    }

    /// Adds a line of text, `step` below all else.
    pub fn line(&mut self, x: f64, step: f64, class: &'static str, text: &str) {
        self.height += step;
        self.label(x, self.height, class, text);
    }

    pub fn label(&mut self, x: f64, y: f64, class: &'static str, text: &str) {
        let (x, y, text) = (x.round(), y.round(), printable(text));
        self.labels.push(Label { x, y, class, text });
    }
}
