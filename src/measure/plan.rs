//! The order of trials.

use crate::event::{Point, Slot};

/// Warm-ups first, on each workload's first point; then the rounds, each shuffled, so that drift
/// in the machine falls on every point alike. Finished trials are left out of the same order.
pub fn order(
    points: &[Point],
    repeats: u32,
    warmup: u32,
    seed: u64,
    is_done: impl Fn(&Slot) -> bool,
) -> Vec<Slot> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut trials = Vec::new();
    for repeat in 0..repeats {
        let mut round: Vec<Slot> = (0..points.len())
            .map(|point| Slot {
                point,
                repeat: Some(repeat),
            })
            .collect();
        random.shuffle(&mut round);
        trials.extend(round.into_iter().filter(|slot| !is_done(slot)));
    }
    let starts_workload =
        |&point: &usize| point == 0 || points[point - 1].workload != points[point].workload;
    let has_trials = |&point: &usize| {
        trials
            .iter()
            .any(|slot| points[slot.point].workload == points[point].workload)
    };
    let firsts = (0..points.len()).filter(starts_workload).filter(has_trials);
    let mut order: Vec<Slot> = firsts
        .flat_map(|point| {
            (0..warmup).map(move |_| Slot {
                point,
                repeat: None,
            })
        })
        .collect();
    order.extend(trials);
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `rerun` promises the recorded order, so a new shuffle would be a break.
    #[test]
    fn a_seed_always_gives_the_same_order() {
        let points = vec![Point::default(); 4];
        let order: Vec<usize> = order(&points, 2, 1, 1, |_| false)
            .iter()
            .map(|slot| slot.point)
            .collect();
        assert_eq!(order, [0, 3, 2, 1, 0, 2, 1, 0, 3]);
    }
}
