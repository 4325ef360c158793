//! Sharing a run's trials out among hosts.

use super::{Plan, shuffled_round};
use crate::event::Slot;

impl Plan {
    /// The trials that are not done, round by round, each round in an order of its own; then the profiles.
    pub fn missing(&self, seed: u64) -> Vec<Slot> {
        let mut random = fastrand::Rng::with_seed(seed);
        let all = (0..self.repeats).flat_map(|it| shuffled_round(self.points, it, &mut random));
        let timed = all.filter(|slot| !self.done.contains(slot));
        timed.chain(self.profiles.iter().copied()).collect()
    }

    /// Leaves all but these trials to other hosts.
    pub fn limit_to(&mut self, share: &[Slot]) {
        self.profiles.retain(|slot| share.contains(slot));
        let missing = self.missing(0).into_iter();
        (self.done).extend(missing.filter(|slot| slot.repeat.is_some()));
        for slot in share {
            self.done.remove(slot);
        }
    }

    /// Takes on a trial of another host's, once this one's own are over.
    pub fn take_on(&mut self, slot: Slot) {
        if self.done.remove(&slot) || slot.profile.is_some() {
            self.queue.push_back(slot);
        }
    }
}

/// `slots` are in order of their rounds. Whole rounds are dealt as long as every host gets one, so
/// that a slow host slows every point alike; the rounds that are left over are cut into equal parts.
pub fn share_out(slots: &[Slot], hosts: usize) -> Vec<Vec<Slot>> {
    let (profiles, slots): (Vec<Slot>, Vec<Slot>) =
        slots.iter().partition(|slot| slot.profile.is_some());
    let rounds = Vec::from_iter(slots.chunk_by(|a, b| a.repeat == b.repeat));
    let (whole, rest) =
        rounds.split_at(rounds.len() - rounds.len().checked_rem(hosts).unwrap_or_default());
    let rest = rest.concat();
    let share = |host: usize| {
        let rounds = whole.iter().skip(host).step_by(hosts).copied().flatten();
        let part =
            &rest[(rest.len() * host).div_ceil(hosts)..(rest.len() * (host + 1)).div_ceil(hosts)];
        let profiles = profiles.iter().filter(|slot| slot.point % hosts == host);
        rounds.chain(part).chain(profiles).copied().collect()
    };
    (0..hosts).map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::slot;

    #[test]
    fn every_trial_is_dealt_once_and_rounds_stay_whole_where_they_can() {
        for (points, repeats, hosts) in [(3, 8, 4), (7, 5, 4), (16, 1, 4), (1, 2, 5)] {
            let slots = Vec::from_iter(
                (0..repeats).flat_map(|repeat| (0..points).map(move |point| slot(point, repeat))),
            );
            let shares = share_out(&slots, hosts);
            let mut dealt = shares.concat();
            dealt.sort_by_key(|slot| (slot.repeat, slot.point));
            assert_eq!(dealt, slots);
            let is_even = |share: &Vec<Slot>| share.len().abs_diff(slots.len() / hosts) <= 1;
            assert!(shares.iter().all(is_even));
            let has = |share: &[Slot], repeat| share.iter().any(|it| it.repeat == Some(repeat));
            let holders = |repeat| shares.iter().filter(|share| has(share, repeat)).count();
            assert!((0..repeats - repeats % hosts as u32).all(|repeat| holders(repeat) == 1));
        }
    }
}
