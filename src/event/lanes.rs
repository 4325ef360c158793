//! The timeline of a profiled trial: what each thread or process did when, and whom it waited for.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};

use super::rows::serialize_as_array;
use crate::text::printable;

/// Time within the timed window. Where that opens several times, the gaps are left out.
pub type Nanos = u64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    /// How many lanes could run at once.
    pub cores: usize,
    /// How many nodes the lanes are Erlang processes of; 0 for threads. The first lane makes the call.
    pub erlang_nodes: usize,
    /// How far apart the lanes were looked at, or 0 if every change was seen.
    pub resolution: Nanos,
    /// Whether the trial went on beyond the end of the lanes.
    pub is_cut: bool,
    /// The functions and tags that intervals and messages refer to.
    pub names: Vec<String>,
    /// Parents come before their children.
    pub lanes: Vec<Lane>,
    /// The messages, in the order of sending.
    pub messages: Vec<Message>,
    pub marks: Vec<(Nanos, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lane {
    /// The lane that started this one.
    pub parent: Option<usize>,
    pub id: String,
    /// The last program that it ran, or an Erlang process's initial call.
    pub program: String,
    /// The name that it gave itself.
    pub name: Option<String>,
    /// Whether it belongs to its parent's process.
    pub is_thread: bool,
    pub start: Nanos,
    pub has_exited: bool,
    pub execs: Vec<Nanos>,
    /// Each begins where the one before it ends.
    pub intervals: Vec<Interval>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Interval {
    pub end: Nanos,
    pub state: LaneState,
    /// The function that the lane was last seen in.
    pub name: Option<u32>,
    /// The lane that ended this wait. Without one, the wait was for something outside.
    pub waker: Option<u32>,
}

impl Interval {
    pub fn is_sleep(&self) -> bool {
        self.state.is_wait() && !self.state.is_on_core()
    }
}

serialize_as_array!(Interval: end, state, name, waker);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LaneState {
    Running,
    /// On a core, but only waiting for work or at a barrier.
    Spinning,
    /// Able to run, but without a core.
    #[strum(serialize = "no core")]
    Ready,
    Lock,
    /// Asleep on a pipe or a socket.
    #[strum(serialize = "pipe or socket")]
    Pipe,
    /// Asleep until a child or another thread ends.
    Child,
    Disk,
    Timer,
    /// Asleep until another thread has work for it, or has reached a barrier.
    #[strum(serialize = "no work")]
    Condition,
    Receive,
    /// Asleep too briefly for the cause to be seen.
    Asleep,
    Zombie,
}

impl LaneState {
    pub fn is_on_core(self) -> bool {
        matches!(self, Self::Running | Self::Spinning)
    }

    pub fn is_wait(self) -> bool {
        !matches!(self, Self::Running | Self::Ready | Self::Zombie)
    }
}

/// A message's content is never recorded.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub from: usize,
    pub sent: Nanos,
    pub to: usize,
    pub arrived: Nanos,
    pub tag: Option<u32>,
    pub bytes: Option<u64>,
}

impl Lane {
    pub fn end(&self) -> Nanos {
        self.intervals.last().map_or(self.start, |last| last.end)
    }

    pub fn start_of(&self, interval: usize) -> Nanos {
        (interval.checked_sub(1)).map_or(self.start, |before| self.intervals[before].end)
    }

    /// The index of the first interval that ends after `time`.
    pub fn index_at(&self, time: Nanos) -> usize {
        self.intervals.partition_point(|it| it.end <= time)
    }

    /// The intervals from the one at `time` on, each with its start.
    pub fn since(&self, time: Nanos) -> impl Iterator<Item = (Nanos, &Interval)> {
        let first = self.intervals.partition_point(|it| it.end < time);
        (first..self.intervals.len()).map(|index| (self.start_of(index), &self.intervals[index]))
    }

    pub fn time_in(&self, is_counted: impl Fn(LaneState) -> bool) -> Nanos {
        let counted = self.since(0).filter(|(_, it)| is_counted(it.state));
        counted.map(|(start, it)| it.end - start).sum()
    }
}

impl Timeline {
    /// A recorder cuts the timeline once it has this many intervals and messages, or lanes.
    pub const MOST_INTERVALS: usize = 1_000_000;
    pub const MOST_LANES: usize = 100_000;

    pub fn end(&self) -> Nanos {
        self.lanes.iter().map(Lane::end).max().unwrap_or_default()
    }

    pub fn name(&self, index: Option<u32>) -> Option<&str> {
        Some(self.names.get(index? as usize)?)
    }

    /// A message to the same lane that was sent after this one, and taken before it.
    pub fn overtaker(&self, message: &Message) -> Option<&Message> {
        let later = self.messages.partition_point(|it| it.sent <= message.sent);
        // A forecast's messages are out of order, and their times say nothing of a race.
        (self.messages[later..].iter())
            .take_while(|it| it.sent < message.arrived && self.cores < usize::MAX)
            .find(|it| it.to == message.to && it.arrived < message.arrived)
    }

    pub fn pack(mut self) -> PackedTimeline {
        // Lengths compress far better than ends.
        for lane in &mut self.lanes {
            let mut before = lane.start;
            for interval in &mut lane.intervals {
                let start = std::mem::replace(&mut before, interval.end);
                interval.end = interval.end.saturating_sub(start);
            }
        }
        let json = serde_json::to_vec(&self).unwrap_or_default();
        PackedTimeline(
            BASE64_STANDARD
                .encode(deflate::compress_to_vec_zlib(&json, 3))
                .into(),
        )
    }
}

/// A timeline as it is recorded, and as a run keeps it until it is looked at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackedTimeline(Arc<String>);

impl PackedTimeline {
    /// `None` if it is damaged. Its text is safe to show.
    pub fn unpack(&self) -> Option<Timeline> {
        const LONGEST_JSON: usize = 256 << 20;
        /// The sum of all lanes' times stays far from overflowing.
        const LONGEST_SUM: Nanos = Nanos::MAX / 4;
        let bytes = BASE64_STANDARD.decode(&*self.0).ok()?;
        let json = inflate::decompress_to_vec_zlib_with_limit(&bytes, LONGEST_JSON).ok()?;
        let mut timeline: Timeline = serde_json::from_slice(&json).ok()?;
        let (count, mut sum) = (timeline.lanes.len(), Nanos::default());
        for (index, lane) in timeline.lanes.iter_mut().enumerate() {
            let mut end = lane.start;
            for interval in &mut lane.intervals {
                end = end.checked_add(interval.end)?;
                interval.end = end;
                interval.waker.take_if(|waker| *waker as usize >= count);
            }
            sum = sum.checked_add(end).filter(|sum| *sum < LONGEST_SUM)?;
            lane.parent.take_if(|parent| *parent >= index);
        }
        (timeline.messages).retain(|it| it.from.max(it.to) < count && it.sent <= it.arrived);
        let of_lanes = (timeline.lanes.iter_mut()).flat_map(|it| {
            [&mut it.id, &mut it.program]
                .into_iter()
                .chain(&mut it.name)
        });
        (of_lanes.chain(&mut timeline.names))
            .chain(timeline.marks.iter_mut().map(|(_, name)| name))
            .for_each(|text| *text = printable(text));
        timeline.cores = timeline.cores.max(1);
        Some(timeline)
    }
}
