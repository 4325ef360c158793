//! A stretch of a timeline as rows of cells and arrows, which the terminal and SVG both draw.

use std::collections::BTreeSet;

use super::Traced;
use super::rows::Row;
use crate::event::{Interval, Lane, LaneState, Message, Nanos, Timeline};
use crate::plot::{Axis, Scale};
use crate::units::Unit;

/// The states, in the order of their claim to a cell that several lanes share.
const STATES: [LaneState; 12] = {
    use LaneState::*;
    [
        Running, Spinning, Ready, Lock, Pipe, Disk, Timer, Condition, Receive, Child, Asleep,
        Zombie,
    ]
};
/// Less of a cell than this is a rounding error.
const NOTHING: f64 = 1e-9;

pub fn words(state: LaneState) -> &'static str {
    state.into()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cell {
    /// Running, on the critical path.
    Critical,
    In(LaneState),
}

impl Cell {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Critical].into_iter().chain(STATES.map(Self::In))
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Critical => "critical path",
            Self::In(state) => words(state),
        }
    }
}

pub struct Arrow {
    pub message: Message,
    /// The rows of the sender and the receiver, where they are shown.
    pub rows: [Option<usize>; 2],
    pub is_overtaken: bool,
}

/// A stretch of time, across a number of columns.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub from: Nanos,
    pub to: Nanos,
    pub columns: usize,
}

/// How much of each column some stretches of time cover, kept as the change from the column before.
struct Coverage {
    view: View,
    columns_per_nanosecond: f64,
    changes: Vec<f64>,
}

impl Coverage {
    fn new(view: View) -> Self {
        Self {
            view,
            columns_per_nanosecond: view.columns as f64 / view.length() as f64,
            changes: vec![0.0; view.columns + 2],
        }
    }

    fn add(&mut self, from: Nanos, to: Nanos) {
        for (time, sign) in [(from, 1.0), (to, -1.0)] {
            // This runs millions of times a frame, and signed numbers convert faster.
            let offset = time.min(self.view.to).saturating_sub(self.view.from) as i64;
            let x = offset as f64 * self.columns_per_nanosecond;
            let (column, into) = (x as i32 as usize, x - f64::from(x as i32));
            self.changes[column] += sign * (1.0 - into);
            self.changes[column + 1] += sign * into;
        }
    }

    fn by_column(mut self) -> Vec<f64> {
        (1..self.view.columns).for_each(|column| self.changes[column] += self.changes[column - 1]);
        self.changes.truncate(self.view.columns);
        self.changes
    }
}

impl View {
    pub fn whole(timeline: &Timeline, columns: usize) -> Self {
        let (from, to) = (0, timeline.end().max(1));
        Self { from, to, columns }
    }

    pub fn length(self) -> Nanos {
        (self.to - self.from).max(1)
    }

    /// A moment's place, in columns from the left edge.
    pub fn x(self, time: Nanos) -> f64 {
        (time as i64 - self.from as i64) as f64 * (self.columns as f64 / self.length() as f64)
    }

    pub fn column(self, time: Nanos) -> Option<usize> {
        let column = || (self.x(time) as usize).min(self.columns.saturating_sub(1));
        (self.from..=self.to).contains(&time).then(column)
    }

    /// Ticks, each with its place from 0 to 1. Far into a zoom, they count from the left edge.
    pub fn ticks(self, most: usize) -> Vec<(f64, String)> {
        let is_far = self.from > 100 * self.length();
        let (origin, sign) = if is_far { (self.from, "+") } else { (0, "") };
        let [from, to] = [self.from, self.to].map(|time| (time - origin) as f64 * 1e-9);
        let ticks = Axis::new("", Unit::Seconds, Scale::linear(from, to)).ticks(most);
        Vec::from_iter(
            ticks
                .iter()
                .map(|(at, text)| (*at, format!("{sign}{text}"))),
        )
    }

    /// Each interval of the lane that is in view, with its start.
    fn shown(self, lane: &Lane) -> impl Iterator<Item = (Nanos, &Interval)> {
        lane.since(self.from).take_while(move |it| it.0 < self.to)
    }

    /// How many lanes have work and could run, on average in each column.
    pub fn runnable(self, timeline: &Timeline) -> Vec<f64> {
        let mut coverage = Coverage::new(self);
        (timeline.lanes.iter().flat_map(|lane| self.shown(lane)))
            .filter(|(_, it)| !it.state.is_wait() && it.state != LaneState::Zombie)
            .for_each(|(start, it)| coverage.add(start, it.end));
        coverage.by_column()
    }

    /// Where states change within a cell, neighbouring cells show them in their true proportion.
    pub fn cells(self, traced: &Traced, row: &Row) -> Vec<Option<Cell>> {
        let mut states = STATES.map(|_| Coverage::new(self));
        let mut on_path = Coverage::new(self);
        for &lane in &row.lanes {
            let shown = self.shown(&traced.timeline.lanes[lane]);
            shown.for_each(|(start, it)| states[it.state as usize].add(start, it.end));
            (traced.path_by_lane[lane].iter()).for_each(|it| on_path.add(it.from, it.to));
        }
        let (states, on_path) = (states.map(Coverage::by_column), on_path.by_column());

        let mut owed = [0.0; STATES.len()];
        let cell = |column: usize| {
            let present: f64 = states.iter().map(|it| it[column]).sum::<f64>().min(1.0);
            let mut left = present;
            let shares = STATES.map(|state| {
                let share = states[state as usize][column].min(left);
                left -= share;
                share
            });
            let shown = || (0..STATES.len()).filter(|&index| shares[index] > NOTHING);
            shown().for_each(|index| owed[index] += shares[index] / present);
            let best = shown().max_by(|a, b| f64::total_cmp(&owed[*a], &owed[*b]))?;
            owed[best] -= 1.0;
            Some(match STATES[best] {
                LaneState::Running if on_path[column] >= shares[best] / 2.0 => Cell::Critical,
                state => Cell::In(state),
            })
        };
        (0..self.columns).map(cell).collect()
    }

    /// The messages that are in view, or else the critical path's moves, as far as they go from
    /// one row to another. `None` if there are more than `most`.
    pub fn arrows(
        self,
        traced: &Traced,
        messages: &[Message],
        rows: &[Row],
        most: usize,
    ) -> Option<Vec<Arrow>> {
        let mut row_of = vec![None; traced.timeline.lanes.len()];
        for (index, row) in rows.iter().enumerate() {
            (row.lanes.iter()).for_each(|lane| row_of[*lane] = Some(index));
        }
        // Moves add less to the picture than messages do, and so give way sooner.
        let most = if messages.is_empty() { most / 3 } else { most };
        let moves = traced.path.array_windows().map(|[before, after]| Message {
            from: before.lane,
            sent: before.to,
            to: after.lane,
            arrived: after.from.max(before.to),
            tag: None,
            bytes: None,
        });
        let moves = moves.filter(|_| messages.is_empty());
        let crossing = (messages.iter().copied().chain(moves))
            .filter(|it| it.sent <= self.to && it.arrived >= self.from)
            .filter(|it| row_of[it.from] != row_of[it.to]);
        let crossing = Vec::from_iter(crossing.take(most + 1));
        let arrow = |message: &Message| Arrow {
            message: *message,
            rows: [row_of[message.from], row_of[message.to]],
            is_overtaken: traced.timeline.overtaker(message).is_some(),
        };
        (crossing.len() <= most).then(|| crossing.iter().map(arrow).collect())
    }

    /// Just these messages, with a row for each lane that has a part in them.
    pub fn close_up(
        timeline: &Timeline,
        messages: &[Message],
        columns: usize,
    ) -> Option<(Self, Vec<Row>)> {
        let from = messages.first()?.sent;
        let to = messages.iter().map(|it| it.arrived).max()?;
        let lanes = BTreeSet::from_iter(messages.iter().flat_map(|it| [it.from, it.to]));
        let rows = lanes.into_iter().map(|lane| Row::of_lane(timeline, lane));
        Some((Self { from, to, columns }, rows.collect()))
    }
}
