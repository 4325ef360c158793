//! What can have happened between two sweeps, added up over the processes.

use std::collections::HashSet;

use super::{HostCounts, Reading, Snapshot, TrueUse, only_if};
use crate::measure::proc::rollup::{ANON, ByKind, FILE, SHMEM};

/// How the use of one kind of page can have changed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Change {
    /// The least and the most that was gained.
    pub grown: u64,
    pub added: u64,
    /// What the processes had at the start, and no longer have.
    pub dropped: u64,
    /// The most that the processes can have held.
    pub top: u64,
    /// How far the use can have been above its start, and below it.
    pub rise: u64,
    pub dip: u64,
    /// How far it can have been above its end, beyond what was dropped.
    pub transient: u64,
}

impl Change {
    fn add(&mut self, [was, top, size]: [u64; 3], added: u64) {
        self.added += added;
        self.dropped += was.saturating_sub(size);
        self.top += top;
        self.rise += top - was;
        self.dip += was.saturating_sub(size.saturating_sub(added));
        self.transient += top - size.max(was);
    }
}

/// What processes did after their last reading, or without any.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unseen {
    /// The most that their faults can have added.
    pub size: u64,
    pub processes: u64,
    /// What they held alone at their last reading.
    pub counted: u64,
}

#[derive(Debug, Default)]
pub struct Movement {
    pub kinds: ByKind<Change>,
    pub unseen: Unseen,
    /// The furthest that one process surely rose above its least.
    pub spike: u64,
    pub largest_process: u64,
    /// A process began or ended.
    pub has_turnover: bool,
    pub has_forked: bool,
    pub explained: u64,
    /// The most that parents can have copied of the pages that a passing child kept.
    copied_by_parents: u64,
    /// The stacks of forked processes, by which their relatives are known.
    forked_stacks: HashSet<u64>,
}

impl Movement {
    pub fn since(tracked: &TrueUse, snapshot: &Snapshot) -> Self {
        let of_host = |count: fn(&HostCounts) -> u64| {
            count(&snapshot.host).saturating_sub(count(&tracked.settled_host))
        };
        let most_added = |faulted: u64| {
            let as_huge = faulted.saturating_mul(snapshot.pages_in_huge_page);
            faulted + as_huge.min(of_host(|it| it.huge_faulted))
        };
        let all = tracked.readings.values().chain(&snapshot.readings);
        let forked = all.filter(|it| it.is_forked && it.resident.is_some());
        let mut sum = Self {
            forked_stacks: forked.map(|it| it.stack).collect(),
            ..Self::default()
        };
        let (mut own_faults, mut ended) = (0, tracked.readings.clone());
        for now in &snapshot.readings {
            let earlier = (tracked.readings.get(&now.pid)).filter(|it| it.started == now.started);
            let faulted = (now.faulted).saturating_sub(earlier.map_or(0, |it| it.faulted));
            own_faults += faulted;
            let same = earlier.filter(|it| it.has_address_space_of(now));
            let before = same.and_then(|_| ended.remove(&now.pid));
            // A child that is found late may have pages that its parent's reading did not show.
            let is_found_late = snapshot.is_late && before.is_none() && now.is_forked;
            let brought = most_added(faulted) + only_if(is_found_late, now.sizes()[ANON]);
            sum.add(before, now, brought);
        }
        (ended.values().filter(|it| it.resident.is_some())).for_each(|last| sum.end(last));

        sum.explained = snapshot.faulted.max(tracked.explained + own_faults);
        let reported = sum.explained - tracked.explained - own_faults;
        let of_others = of_host(|it| it.faulted).saturating_sub(own_faults);
        let unreported = only_if(snapshot.may_lack_faults, of_others);
        sum.unseen.size += most_added(reported.max(unreported));
        // Processes that nobody reported may be any number, and of any size.
        sum.unseen.processes += of_host(|it| it.pids) + only_if(unreported > 0, u32::MAX.into());
        // A late sweep can find a child reaped between its parent's reading and its own.
        sum.has_turnover |= sum.unseen.size > 0 || snapshot.is_late && of_host(|it| it.pids) > 0;
        if sum.has_turnover || tracked.peak.is_unfinished() {
            sum.kinds[ANON].add([0, sum.copied_by_parents, 0], 0);
        }
        sum
    }

    /// Whether some anonymous page of the process may be another's too.
    pub fn has_relatives(&self, Reading { stack, .. }: &Reading) -> bool {
        let stacks = &self.forked_stacks;
        stacks.contains(stack) || stacks.contains(&0) || *stack == 0 && !stacks.is_empty()
    }

    /// `before` is `None` for a new address space. `brought` is the most that its faults brought.
    fn add(&mut self, before: Option<Reading>, now: &Reading, brought: u64) {
        let Some(size) = now.resident else {
            self.unseen.size += brought;
            self.unseen.processes += u64::from(brought > 0);
            return;
        };
        let (was, is_new) = (before.unwrap_or_default().sizes(), before.is_none());
        let inherits = is_new && now.is_forked;
        let grown = only_if(!inherits, size[ANON].saturating_sub(was[ANON]));
        let added = brought.max(grown);
        let mapped = |pick: fn(u64, u64) -> u64| [FILE, SHMEM].map(|it| pick(was[it], size[it]));
        let [above_least, above_most] =
            [u64::min, u64::max].map(|it| now.high_water.saturating_sub(mapped(it).iter().sum()));
        let by_faults = was[ANON] + added + only_if(inherits, above_least);
        let top = by_faults.min(above_least).max(was[ANON]).max(size[ANON]);
        let copied = (was[ANON] + added).saturating_sub(top);
        self.kinds[ANON].add([was[ANON], top, size[ANON]], added);
        self.kinds[ANON].grown += grown;
        if self.has_relatives(now) {
            // Copies add to the use and not to RSan, and what is inherited does the opposite.
            self.kinds[ANON].rise = self.kinds[ANON].rise + was[ANON] + added - top;
        }
        self.copied_by_parents += only_if(now.is_parent, copied);
        for (kind, top) in [FILE, SHMEM].into_iter().zip(mapped(u64::max)) {
            self.kinds[kind].add([was[kind], top, size[kind]], top - was[kind]);
        }
        if now.high_water > before.unwrap_or_default().high_water {
            // What faults do not explain of a new high-water mark was mapped and unmapped again.
            self.kinds[FILE].add([0, above_most.saturating_sub(top), 0], 0);
            let least = size[ANON].saturating_sub(added);
            let spike = only_if(!inherits, above_most.min(top).saturating_sub(least));
            self.spike = self.spike.max(spike);
            self.largest_process = self.largest_process.max(now.high_water);
        }
        self.largest_process = self.largest_process.max(size.iter().sum());
        // Faults from before an exec went to an address space that is gone.
        self.unseen.size += only_if(is_new && !inherits, copied);
        self.has_turnover |= is_new;
        self.has_forked |= inherits;
    }

    fn end(&mut self, last: &Reading) {
        for (change, size) in self.kinds.iter_mut().zip(last.sizes()) {
            change.add([size, size, 0], 0);
        }
        self.has_turnover = true;
        self.unseen.processes += 1;
        if !self.has_relatives(last) && !last.is_parent {
            self.unseen.counted += last.sizes()[ANON];
        }
    }
}
