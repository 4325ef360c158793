//! Figures, scales and ticks. Knows neither ratatui nor SVG.

mod scale;

pub use scale::{Scale, Scaling};

use itertools::Itertools;

use crate::stats::Ratio;
use crate::text::spaced;
use crate::units::Unit;

#[derive(Debug, Clone)]
pub struct Figure {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// If present, x is an index into these, and the figure is drawn as bars.
    pub categories: Option<Vec<String>>,
    pub traces: Vec<Trace>,
    /// Lines for beneath the figure that belong to no one trace, such as a formula in two params.
    pub notes: Vec<String>,
    pub bands: Vec<Band>,
}

/// A named stretch of x, such as a phase on a timeline.
#[derive(Debug, Clone)]
pub struct Band {
    pub name: String,
    pub from: f64,
    pub to: f64,
}

#[derive(Debug, Clone)]
pub struct Axis {
    pub label: String,
    pub unit: Unit,
    pub scale: Scale,
    /// The only values that the axis can take, in order, such as a sweep's. Empty if any will do.
    pub stops: Vec<f64>,
}

impl Axis {
    pub fn new(label: impl Into<String>, unit: Unit, scale: Scale) -> Self {
        Self {
            label: label.into(),
            unit,
            scale,
            stops: Vec::new(),
        }
    }

    /// About `most` ticks or fewer, each with its position from 0 to 1 and its label.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let values = self.tick_values(most.max(2));
        // The gap between ticks decides a label's digits. On a log scale, the last gap is used.
        let step = match values[..] {
            [.., before, last] => last - before,
            _ => f64::INFINITY,
        };
        let tick = |it| Some((self.scale.position(it)?, self.unit.format_tick(it, step)));
        values.into_iter().filter_map(tick).collect()
    }

    /// Round values where those are all stops, or there are none. Otherwise the stops that have room.
    fn tick_values(&self, most: usize) -> Vec<f64> {
        let round = self.scale.ticks(most, self.unit == Unit::Bytes);
        let (Some(first), Some(last)) = (self.stops.first(), self.stops.last()) else {
            return round;
        };
        let within = Vec::from_iter(round.into_iter().filter(|it| (first..=last).contains(&it)));
        let are_stops = within.len() > 2 && within.iter().all(|it| self.stops.contains(it));
        if self.stops.len() > most && are_stops {
            return within;
        }
        let (gap, mut free_from) = (0.9 / most as f64, 0.0);
        let has_room = |stop: &f64| match self.scale.position(*stop) {
            Some(position) if (free_from..=1.0).contains(&position) => {
                free_from = position + gap;
                true
            }
            _ => false,
        };
        self.stops.iter().copied().filter(has_room).collect()
    }
}

#[derive(Debug, Clone)]
pub struct Trace {
    pub label: String,
    /// Text that follows the label in the legend, such as a formula.
    pub note: String,
    pub ink: Ink,
    pub marks: Vec<Mark>,
    pub line: Vec<(f64, f64)>,
}

impl Trace {
    pub fn line(label: &str, ink: Ink, line: Vec<(f64, f64)>) -> Self {
        Self {
            label: label.to_owned(),
            note: String::new(),
            ink,
            marks: Vec::new(),
            line,
        }
    }

    /// A line through marks.
    pub fn joined(label: &str, ink: Ink, marks: Vec<Mark>) -> Self {
        let mut trace = Self::line(label, ink, marks.iter().map(|it| (it.x, it.y)).collect());
        trace.marks = marks;
        trace
    }

    pub fn legend(&self) -> String {
        if self.note.starts_with(&format!("{} = ", self.label)) {
            return self.note.clone();
        }
        let parts = [&self.label, &self.note].into_iter();
        parts.filter(|part| !part.is_empty()).join(": ")
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ink {
    Series(usize),
    /// Published figures and earlier runs.
    Faint,
}

#[derive(Debug, Clone, Copy)]
pub struct Mark {
    pub x: f64,
    pub y: f64,
    pub interval: Option<[f64; 2]>,
    /// A bar's ratio to the bar that its trace is set against.
    pub multiple: Option<Ratio>,
}

impl Mark {
    pub fn new(x: f64, y: f64, interval: Option<[f64; 2]>) -> Self {
        Self {
            x,
            y,
            interval,
            multiple: None,
        }
    }
}

pub struct Bar {
    pub label: String,
    pub ink: Ink,
    /// The share of the y scale that the bar covers.
    pub length: f64,
    pub interval: Option<[f64; 2]>,
    pub value: String,
    /// Its ratio, such as "2.50× (2.41 to 2.60)", or empty.
    pub multiple: String,
}

pub struct Cell {
    pub text: String,
    /// The figure's lowest value has a heat of 0, and its highest of 1.
    pub heat: f64,
}

/// The figure as a table, with a row for each series and a column for each x.
pub struct Grid {
    pub columns: Vec<String>,
    pub rows: Vec<(String, Vec<Option<Cell>>)>,
}

impl Figure {
    pub fn new(title: &str, x: Axis, y: Axis, traces: Vec<Trace>) -> Self {
        Self {
            title: title.to_owned(),
            x,
            y,
            categories: None,
            traces,
            notes: Vec::new(),
            bands: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.traces.iter().all(|trace| {
            trace.marks.is_empty() && (trace.ink == Ink::Faint || trace.line.is_empty())
        })
    }

    /// Fits both axes to the traces, after some were added or removed.
    pub fn rescale(&mut self) {
        let marks = self.traces.iter().flat_map(|trace| &trace.marks);
        let lines = self.traces.iter().flat_map(|it| &it.line).copied();
        let (mut xs, ys): (Vec<f64>, Vec<f64>) = marks.map(|it| (it.x, it.y)).chain(lines).unzip();
        xs.extend(&self.x.stops);
        let [x, y] = [&self.x, &self.y].map(|axis| match axis.scale.is_log {
            true => Scaling::Log,
            false => Scaling::Linear,
        });
        self.x.scale = Scale::around(xs.into_iter(), x, false);
        self.y.scale = Scale::around(ys.into_iter(), y, true);
    }

    /// Which axes are logarithmic, as a note for the figure's frame.
    pub fn log_axes(&self) -> &'static str {
        match (self.x.scale.is_log, self.y.scale.is_log, &self.categories) {
            (_, true, Some(_)) => " log scale ",
            (true, true, None) => " log-log ",
            (true, false, None) => " log x ",
            (false, true, None) => " log y ",
            _ => "",
        }
    }

    /// The distinct x of the measured marks, in order.
    pub fn measured_xs(&self) -> Vec<f64> {
        distinct(self.measured_marks().map(|mark| mark.x))
    }

    fn measured(&self) -> impl Iterator<Item = &Trace> {
        self.traces.iter().filter(|trace| trace.ink != Ink::Faint)
    }

    fn measured_marks(&self) -> impl Iterator<Item = &Mark> {
        self.measured().flat_map(|trace| &trace.marks)
    }

    fn show_x(&self, x: f64) -> String {
        let category = self.categories.as_ref().and_then(|it| it.get(x as usize));
        category.map_or_else(|| self.x.unit.format_round(x), String::clone)
    }

    pub fn bars(&self) -> Vec<Bar> {
        let marks = (self.traces.iter()).flat_map(|it| it.marks.iter().map(move |mark| (it, mark)));
        let marks = marks.sorted_by(|a, b| a.1.x.total_cmp(&b.1.x));
        let bar = |(trace, mark): (&Trace, &Mark)| Bar {
            label: spaced([&self.show_x(mark.x), &trace.label]),
            ink: trace.ink,
            length: self.y.scale.clamped(mark.y),
            interval: mark.interval.map(|it| it.map(|y| self.y.scale.clamped(y))),
            value: self.y.unit.format(mark.y),
            multiple: (mark.multiple.map(|ratio| ratio.describe(""))).unwrap_or_default(),
        };
        marks.map(bar).collect()
    }

    pub fn grid(&self) -> Grid {
        let xs = self.measured_xs();
        let heat = Scale::exactly(self.measured_marks().map(|it| it.y), self.y.scale.is_log);
        let row = |trace: &Trace| {
            let mut cells = Vec::from_iter(xs.iter().map(|_| None));
            for Mark { x, y, .. } in &trace.marks {
                let (text, heat) = (self.y.unit.format(*y), heat.clamped(*y));
                cells[xs.partition_point(|it| it < x)] = Some(Cell { text, heat });
            }
            (trace.label.clone(), cells)
        };
        Grid {
            columns: xs.iter().map(|x| self.show_x(*x)).collect(),
            rows: self.measured().map(row).collect(),
        }
    }
}

/// The values in order, each once.
pub fn distinct(values: impl Iterator<Item = f64>) -> Vec<f64> {
    values.sorted_by(f64::total_cmp).dedup().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(stops: &[f64], most: usize) -> String {
        let scale = Scale::around(stops.iter().copied(), Scaling::Auto, false);
        let axis = Axis {
            stops: stops.to_vec(),
            ..Axis::new("", Unit::Plain, scale)
        };
        axis.ticks(most).iter().map(|(_, label)| label).join(" ")
    }

    #[test]
    fn ticks_follow_the_sweep() {
        let doubling = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
        assert_eq!(labels(&doubling, 10), "1 2 4 8 16 32 64");
        assert_eq!(labels(&doubling, 4), "1 4 16 64");
        assert_eq!(labels(&[5.0, 6.0], 10), "5 6");
        assert_eq!(labels(&[5.0], 10), "5");
        let many = Vec::from_iter((10..=100).map(f64::from));
        assert_eq!(labels(&many, 5), "20 40 60 80 100");
    }
}
