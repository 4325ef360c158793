//! The part of a timeline that is on screen, and the moment and row that the cursor is on.

use crate::analysis::lanes::Traced;
use crate::analysis::lanes::picture::{View, words};
use crate::analysis::lanes::rows::{Folding, Row, label};
use crate::event::{Lane, LaneState, Nanos};
use crate::tui::keymap::{Action, Stride, Way};
use crate::tui::widgets::Selection;
use crate::units::{Unit, bytes};

const SHORTEST_VIEW: Nanos = 2_000;

pub struct Cursor {
    pub traced: Traced,
    pub view: View,
    pub rows: Vec<Row>,
    pub selection: Selection,
    pub time: Nanos,
    folding: Folding,
    end: Nanos,
    /// The stretch of the critical path that was last jumped to.
    on_path: Option<usize>,
}

fn duration(time: Nanos) -> String {
    Unit::Seconds.format(time as f64 * 1e-9)
}

impl Cursor {
    pub fn new(traced: Traced) -> Self {
        let view = View::whole(&traced.timeline, 1);
        let folding = Folding::suiting(&traced.timeline);
        let mut cursor = Self {
            rows: folding.rows(&traced.timeline),
            selection: Selection::default(),
            time: view.to / 2,
            end: view.to,
            on_path: None,
            traced,
            view,
            folding,
        };
        let middle = cursor.traced.path.iter().find(|it| it.to >= cursor.time);
        cursor.select(middle.map_or(0, |it| it.lane));
        cursor
    }

    /// Returns whether the action was one for the lanes.
    pub fn act(&mut self, action: Action) -> bool {
        let length = self.view.length();
        let step = (length / self.view.columns.max(1) as Nanos).max(1);
        let moved = |time: Nanos, distance: Nanos, way| match way {
            Way::Back => time.saturating_sub(distance),
            Way::On => time + distance,
        };
        let lane = self.lane();
        match action {
            Action::Move(motion) => self.selection.go(motion),
            Action::Sideways(way) => self.go_to(moved(self.time, step, way)),
            Action::Pan(way) => {
                self.show(moved(self.view.from, length / 2, way), length);
                self.go_to(moved(self.time, length / 2, way));
            }
            Action::Magnify(way) => {
                let new = match way {
                    Way::On => length / 2,
                    Way::Back => length * 2,
                };
                let new = new.max(SHORTEST_VIEW).min(self.end);
                let before = (self.time - self.view.from) as f64 / length as f64 * new as f64;
                self.show(self.time.saturating_sub(before as Nanos), new);
            }
            Action::Travel(Stride::Sample, way) => {
                let lane = lane.map(|lane| &self.traced.timeline.lanes[lane]);
                self.go_to(lane.map_or(self.time, |lane| next_change(lane, self.time, way)));
            }
            Action::FollowPath(way) => return self.follow_path(way).is_some(),
            Action::Back if length < self.end => self.show(0, self.end),
            Action::Fold | Action::Open => {
                (self.rows.get(self.selection.index).into_iter())
                    .for_each(|row| self.folding.toggle(row));
                self.rows = self.folding.rows(&self.traced.timeline);
            }
            Action::Tree => {
                self.folding = Folding::new(!self.folding.is_by_program);
                self.rows = self.folding.rows(&self.traced.timeline);
                self.select(lane.unwrap_or_default());
            }
            _ => return false,
        }
        if !matches!(action, Action::Magnify(_)) {
            self.on_path = None;
        }
        true
    }

    fn show(&mut self, from: Nanos, length: Nanos) {
        self.view.from = from.min(self.end - length);
        self.view.to = self.view.from + length;
    }

    fn go_to(&mut self, time: Nanos) {
        self.time = time.min(self.end - 1);
        if !(self.view.from..self.view.to).contains(&self.time) {
            let length = self.view.length();
            self.show(self.time.saturating_sub(length / 2), length);
        }
    }

    fn select(&mut self, lane: usize) {
        let row = self.rows.iter().rposition(|row| row.lanes.contains(&lane));
        self.selection.index = row.unwrap_or_default();
    }

    fn follow_path(&mut self, way: Way) -> Option<()> {
        let path = &self.traced.path;
        let at = (self.on_path).unwrap_or_else(|| path.partition_point(|it| it.to < self.time));
        let next = way.step(at, 1, path.len());
        let stretch = *path.get(next)?;
        self.on_path = Some(next);
        self.select(stretch.lane);
        self.go_to(stretch.from);
        Some(())
    }

    /// The selected lane. In a folded row, that is the one that is doing the most at the cursor.
    pub fn lane(&self) -> Option<usize> {
        let on_path = self.on_path.map(|index| self.traced.path[index].lane);
        let rank = |index: &usize| {
            let lane = &self.traced.timeline.lanes[*index];
            let interval = lane.intervals.get(lane.index_at(self.time));
            let interval = interval.filter(|_| lane.start <= self.time);
            let state = interval.map_or(usize::MAX, |it| it.state as usize);
            (on_path != Some(*index), state)
        };
        let row = self.rows.get(self.selection.index)?;
        row.lanes.iter().copied().min_by_key(rank)
    }

    /// What the lane is doing at the cursor.
    pub fn activity(&self) -> Option<String> {
        let (timeline, index) = (&self.traced.timeline, self.lane()?);
        let lane = &timeline.lanes[index];
        let place = lane.index_at(self.time);
        let doing = match lane.intervals.get(place) {
            _ if self.time < lane.start => format!("begins at {}", duration(lane.start)),
            None => format!("ended at {}", duration(lane.end())),
            Some(interval) => {
                let state = match interval.state {
                    LaneState::Ready => "ready, but without a core,".to_owned(),
                    LaneState::Asleep => "asleep".to_owned(),
                    state if interval.is_sleep() => format!("asleep ({})", words(state)),
                    state => words(state).to_owned(),
                };
                let function = timeline.name(interval.name).map(|it| format!(" in {it}"));
                let waker = (interval.waker)
                    .map(|it| format!(", until woken by {}", label(&timeline.lanes[it as usize])));
                let length = duration(interval.end - lane.start_of(place));
                let [function, waker] = [function, waker].map(Option::unwrap_or_default);
                format!("{state}{function} for {length}{waker}")
            }
        };
        let digits = (9 - (self.view.length() / 100).max(1).ilog10().min(9)) as usize;
        let (at, label) = (self.time as f64 * 1e-9, label(lane));
        Some(format!("{at:.digits$} s  {label}: {doing}"))
    }

    /// The lane's message that is sent or arrives nearest to the cursor.
    pub fn message(&self) -> Option<String> {
        let (timeline, lane) = (&self.traced.timeline, self.lane()?);
        let messages = timeline.messages.iter();
        let ends = messages.flat_map(|it| [(it.from, it.sent, it), (it.to, it.arrived, it)]);
        let own_ends = ends.filter(|(whose, ..)| *whose == lane);
        let (.., message) = own_ends.min_by_key(|(_, time, _)| time.abs_diff(self.time))?;
        let [from, to] = [message.from, message.to].map(|lane| label(&timeline.lanes[lane]));
        let overtaker = (timeline.overtaker(message).map(|it| timeline.name(it.tag)))
            .map(|tag| format!("; overtaken by {}", tag.unwrap_or("another")));
        let size = message.bytes.map(|size| format!(" ({})", bytes(size)));
        let [size, overtaker] = [size, overtaker].map(Option::unwrap_or_default);
        let tag = timeline.name(message.tag).unwrap_or("a message");
        let [sent, delay] = [message.sent, message.arrived - message.sent].map(duration);
        Some(format!(
            "{tag}{size} from {from} to {to}, sent at {sent}, taken {delay} later{overtaker}"
        ))
    }
}

fn next_change(lane: &Lane, time: Nanos, way: Way) -> Nanos {
    let current = lane.intervals.get(lane.index_at(time));
    match way {
        Way::On if time < lane.start => lane.start,
        Way::On => current.map_or(time, |it| it.end),
        Way::Back => time.min(lane.start_of(lane.index_at(time.saturating_sub(1)))),
    }
}
