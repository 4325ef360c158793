use proptest::prelude::*;

use super::*;
use crate::event::Interval;

/// An interval's end, its state and its waker.
type Spec = (Nanos, LaneState, Option<u32>);

fn lane(parent: Option<usize>, start: Nanos, intervals: &[Spec]) -> Lane {
    let interval = |&(end, state, waker)| Interval {
        end,
        state,
        name: None,
        waker,
    };
    Lane {
        parent,
        start,
        intervals: intervals.iter().map(interval).collect(),
        ..Lane::default()
    }
}

fn on_one_core(lanes: Vec<Lane>) -> Timeline {
    Timeline {
        cores: 1,
        lanes,
        ..Timeline::default()
    }
}

#[test]
fn a_join_waits_for_the_longer_half_and_a_timer_keeps_its_length() {
    use LaneState::*;
    let timeline = on_one_core(vec![
        lane(
            None,
            0,
            &[
                (100, Timer, None),
                (2100, Child, Some(2)),
                (2110, Running, None),
            ],
        ),
        lane(Some(0), 101, &[(600, Running, None)]),
        lane(Some(0), 101, &[(600, Ready, None), (2100, Running, None)]),
    ]);
    let shape = Shape::of(&timeline).unwrap();
    let times = Vec::from_iter(shape.forecast.iter().map(|(n, it)| (*n, it.time, it.idle)));
    assert_eq!(times, [(1, 2109, 100), (2, 1610, 100)]);
    assert_eq!(
        (shape.work, shape.span.time, shape.limit),
        (2009, 1610, Limit::Imbalance)
    );
    let path = Traced::new(timeline).path;
    assert_eq!(Vec::from_iter(path.iter().map(|it| it.lane)), [0, 2, 0]);
}

/// Two threads take turns at a lock. Each works for 6 ms while the other sleeps on it: for 4 ms in
/// `outside`, and then in the function that it was last seen in.
fn place_of_lock(at_sleep: u32, at_hand_over: u32) -> Option<String> {
    use LaneState::*;
    let thread = |own: u32| {
        let mut lane = lane(None, 0, &[]);
        for turn in 0..40 {
            let parts = match turn % 2 == u64::from(own) {
                true => vec![(4000, Running, 0), (5990, Running, at_hand_over)],
                false => vec![(10, Running, at_sleep), (5980, Lock, 0)],
            };
            for (micros, state, name) in parts {
                lane.intervals.push(Interval {
                    end: (6000 * turn + micros) * 1000,
                    state,
                    name: Some(name),
                    waker: (state == Lock).then_some(1 - own),
                });
            }
        }
        lane
    };
    let shape = Shape::of(&Timeline {
        names: vec!["outside".to_owned(), "inside".to_owned()],
        ..on_one_core(vec![thread(0), thread(1)])
    });
    let shape = shape.unwrap();
    assert_eq!(shape.limit, Limit::Lock);
    shape.cost.place
}

#[test]
fn a_function_is_in_a_lock_if_it_is_seen_at_hand_overs_and_not_at_sleeps() {
    assert_eq!(place_of_lock(0, 1).as_deref(), Some("inside"));
    assert_eq!(place_of_lock(1, 1), None);
}

fn any_timeline() -> impl Strategy<Value = Timeline> {
    use LaneState::*;
    let state = prop::sample::select(vec![Running, Ready, Lock, Pipe, Timer, Spinning]);
    let intervals = prop::collection::vec((0..40_u64, state, prop::option::of(0..5_u32)), 1..12);
    prop::collection::vec((0..30_u64, 0..5_usize, intervals), 5).prop_map(|lanes| {
        let lanes = lanes
            .into_iter()
            .enumerate()
            .map(|(index, (start, parent, mut intervals))| {
                let mut end = start;
                for (length, state, waker) in &mut intervals {
                    end += *length;
                    (*length, *waker) = (end, waker.filter(|_| state.is_wait()));
                }
                lane(Some(parent).filter(|it| *it < index), start, &intervals)
            });
        on_one_core(lanes.collect())
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn any_timeline_can_be_packed_analysed_and_drawn(timeline in any_timeline()) {
        prop_assert_eq!(timeline.clone().pack().unpack(), Some(timeline.clone()));
        if let Some(shape) = Shape::of(&timeline) {
            prop_assert!(shape.forecast.values().all(|it| it.time >= it.idle));
        }
        let traced = Traced::new(timeline).with_enough_cores();
        let view = picture::View::whole(&traced.timeline, 7);
        let rows = rows::Folding::new(false).rows(&traced.timeline);
        prop_assert_eq!(rows.len(), 5);
        for row in rows {
            let lane = &traced.timeline.lanes[row.lanes[0]];
            let is_drawn = view.cells(&traced, &row).iter().any(Option::is_some);
            prop_assert_eq!(is_drawn, lane.end() > lane.start);
        }
    }
}
