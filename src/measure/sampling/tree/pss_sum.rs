//! The plain sum of a pass, and how much the tree's work meanwhile is likely to have moved it.

use std::collections::HashMap;

use crate::event::Pid;
use crate::measure::proc::rollup::{ANON, FILE, Rollup, SHMEM};
use crate::measure::sampling::true_use::Reading;

/// The sums are in KiB.
#[derive(Default)]
pub struct Sum {
    pub pss: u64,
    pub blur: u64,
    /// The RES of the processes whose PSS could not be read.
    pub unreadable: u64,
}

impl Sum {
    /// `before` is in the order of reading. The pages that a process mapped or let go count as
    /// being as widely shared as its others; new anonymous pages move nobody's share.
    pub fn of(
        before: &[Reading],
        after: &HashMap<Pid, Reading>,
        rollups: &HashMap<Pid, Rollup>,
        has_turnover: bool,
    ) -> Self {
        let all = rollups.values().map(|it| it.pss).sum::<u64>().max(1) as f64;
        let (mut sum, mut counted_again, mut missed) = (Self::default(), 0.0, 0.0);
        for before in before {
            let now = after
                .get(&before.pid)
                .filter(|it| before.has_address_space_of(it));
            let (Some(rollup), Some(now)) = (rollups.get(&before.pid), now) else {
                match (rollups.get(&before.pid), now) {
                    (_, Some(_)) => sum.unreadable += before.sizes().iter().sum::<u64>(),
                    (rollup, None) => sum.blur += rollup.map_or(before.sizes()[ANON], |it| it.pss),
                }
                continue;
            };
            let anon_pss = rollup.shares(true)[ANON].high;
            let [was, is] = [before, now].map(|it| it.sizes()[FILE] + it.sizes()[SHMEM]);
            let mapped = rollup.rss.saturating_sub(rollup.anon);
            let share = rollup.pss.saturating_sub(anon_pss) as f64 / mapped.max(1) as f64;
            // A page that it mapped before its turn is also in the shares of those read earlier,
            // and one that it mapped afterwards is missing from the shares of those read later.
            let part_read = sum.pss as f64 / all;
            counted_again += mapped.abs_diff(was) as f64 * share * part_read;
            missed += is.abs_diff(mapped) as f64 * share * (1.0 - part_read);
            sum.pss += rollup.pss;
            sum.blur += before.sizes()[ANON]
                .saturating_sub(now.sizes()[ANON])
                .min(anon_pss);
            if has_turnover && now.is_parent {
                // A passing child has had a share of its pages.
                sum.blur += anon_pss / 2;
            }
        }
        sum.blur += f64::max(counted_again, missed) as u64;
        sum
    }
}
