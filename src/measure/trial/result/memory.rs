//! A trial's memory figures: each is right, or a range.

use crate::catalogue::metrics::{
    HUGETLB, LAZY_FREE, MAX_RSS, MEMFDS, PAGE_TABLES, PEAK_PSS, PEAK_RSS, SWAPPED,
};
use crate::event::{Bounds, Measurements, TrialResult};
use crate::measure::trial::RunningTrial;
use crate::measure::trial::role::RunningRole;

const UNREADABLE: &str = "peak PSS is only a range, since a process hides its memory, as a setuid or another user's one does; measure as that user or as root, or use max_rss_bytes";
const HAS_HUGETLB: &str =
    "the workload has hugetlb pages, which are in no PSS or RES; add hugetlb_bytes to those";
const HAS_SWAPPED: &str = "some of the workload was swapped out, and is in no PSS or RES; add swapped_bytes to those, or measure with more free memory";
const HAS_MEMFDS: &str = "the workload keeps data in memfds, of which PSS has only the mapped part; memfd_bytes is the whole";
const HAS_LAZY_FREE: &str = "PSS includes pages that the workload gave up with MADV_FREE, which the kernel takes only when it needs them; lazy_free_bytes is how much";

/// The other figures of a trial that was held at each release of memory say nothing of the workload.
pub fn keep_only_peak(metrics: &mut Measurements) {
    metrics.retain(|name, _| **name == *PEAK_PSS.name);
}

impl RunningTrial<'_, '_> {
    pub(super) fn has_missed_peak(&self, result: &TrialResult) -> bool {
        let is_searched = |role: &RunningRole<'_>| {
            !role.spec.sampling.is_peak_held && !role.sampler.tree.has_unreadable
        };
        // A trial that the user has had a hand in cannot be run again.
        result.metrics.of(PEAK_PSS.name).is_range()
            && !self.was_signalled
            && self
                .measured()
                .is_some_and(|index| is_searched(&self.roles[index]))
    }
}

impl RunningRole<'_> {
    pub(super) fn write_memory(&self, result: &mut TrialResult) {
        let (Some(peaks), Some(summary)) = (&self.peaks, &self.summary) else {
            return;
        };
        let (tree, sampling) = (&self.sampler.tree, &self.sampler.sampling);
        // Nothing reaps an attached tree for us, so nothing says how large an unseen process was.
        let ceiling = match self.is_launched() {
            true => summary.max_rss,
            false => Bounds::UNKNOWN,
        };
        let mut bounds = peaks.true_use.bounds(peaks.reaped, ceiling);
        // Such a parent may have had other children before, between two samples.
        if tree.has_found_discarding {
            bounds.high = Bounds::UNKNOWN;
        }
        // A built-in workload knows where its peak is, and holds there.
        if let Some(held) = self.reported.held.filter(|_| sampling.is_peak_held) {
            bounds = held.larger(Bounds::exactly(bounds.low));
        }
        // A plain reading is good enough to narrow a range, but never makes it a figure.
        let read = Bounds {
            low: tree.largest_reading.max(bounds.low),
            ..bounds
        };
        bounds = if read.is_tight() { bounds } else { read };
        bounds = peaks.traced.unwrap_or(bounds);
        // A server's short-lived children are known only from its own wait status.
        let reaped = self.spec.server().map_or(peaks.reaped, |_| summary.max_rss);
        let max_rss = peaks.true_use.largest_process.max(reaped);
        let peak_rss = peaks.rss.unwrap_or_default().max(max_rss).max(bounds.low);
        result.metrics.set(PEAK_RSS.name, Bounds::exactly(peak_rss));
        result.metrics.set(MAX_RSS.name, Bounds::exactly(max_rss));
        if peaks.rss.is_some() && sampling.reads_pss() {
            result.metrics.set(PEAK_PSS.name, bounds);
            let is_hidden = tree.has_unreadable && !bounds.is_tight();
            (result.warnings).extend(is_hidden.then(|| UNREADABLE.to_owned().into()));
            self.write_outside_pss(bounds.low, result);
        }
    }

    /// Each is named only where it would move a figure of `peak` KiB.
    fn write_outside_pss(&self, peak: u64, result: &mut TrialResult) {
        let outside = self.sampler.tree.outside_pss;
        for (metric, size, warning) in [
            (PAGE_TABLES, outside.page_tables, None),
            (HUGETLB, outside.hugetlb, Some(HAS_HUGETLB)),
            (SWAPPED, outside.swapped, Some(HAS_SWAPPED)),
            (MEMFDS, outside.memfds, Some(HAS_MEMFDS)),
            (LAZY_FREE, outside.lazy_free, Some(HAS_LAZY_FREE)),
        ] {
            let (low, high) = (peak, peak + size);
            if !(Bounds { low, high }).is_tight() {
                result.metrics.set(metric.name, Bounds::exactly(size));
                result
                    .warnings
                    .extend(warning.map(|text| text.to_owned().into()));
            }
        }
    }
}
