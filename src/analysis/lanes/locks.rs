//! Which functions run inside a lock.
//!
//! A lane's function is that of its last sample, so one look can mislead. A thread that hands a lock
//! on has just left the code inside it, and one that goes to sleep on it has just left the code
//! outside. A function that is briefer than the time between samples is seen equally at both.

use super::path::sums;
use crate::event::{Lane, LaneState, Nanos};

/// A function that has been seen for this long without a change counts as one more sighting.
const STAY_FOR_A_SIGHTING: Nanos = 5_000_000;
const MOST_INTERVALS_OF_A_STAY: usize = 64;
/// Chance can give a function this many sightings at hand-overs, and none at sleeps.
const CHANCE_SIGHTINGS: u64 = 6;

/// `sleeps` has each sleep on a lock, as its lane and its index there.
pub fn functions_inside(lanes: &[Lane], sleeps: &[(usize, usize)]) -> Vec<u32> {
    let at_hand_overs = sums(sleeps.iter().filter_map(|&(lane, index)| {
        let sleep = lanes[lane].intervals[index];
        sightings(&lanes[sleep.waker? as usize], sleep.end)
    }));
    let before = |&(lane, index): &(usize, _)| sightings(&lanes[lane], lanes[lane].start_of(index));
    let at_sleeps = sums(sleeps.iter().filter_map(before));
    let inside = at_hand_overs.into_iter().filter(|(function, count)| {
        *count > CHANCE_SIGHTINGS + 5 * at_sleeps.get(function).unwrap_or(&0)
    });
    inside.map(|(function, _)| function).collect()
}

/// The function that the lane last ran before `time`, and how many sightings that counts as.
fn sightings(lane: &Lane, time: Nanos) -> Option<(u32, u64)> {
    let begun = (lane.index_at(time.saturating_sub(1)) + 1).min(lane.intervals.len());
    let recent = (lane.intervals[..begun].iter().enumerate().rev()).take(MOST_INTERVALS_OF_A_STAY);
    let work = recent.filter(|(_, it)| it.state == LaneState::Running);
    let function = work.clone().next()?.1.name?;
    let stay = (work.take_while(|(_, it)| it.name == Some(function)))
        .map(|(index, it)| it.end.min(time).saturating_sub(lane.start_of(index)));
    Some((function, 1 + stay.sum::<Nanos>() / STAY_FOR_A_SIGHTING))
}
