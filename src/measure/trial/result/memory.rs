//! A trial's memory figures: each is right, or a bound with a warning.

use crate::catalogue::metrics::{MAX_RSS, PEAK_PSS, PEAK_RSS};
use crate::event::{Bounds, TrialResult};
use crate::measure::trial::role::RunningRole;

const TOO_FAST: &str = "peak PSS is only a lower bound, since memory changed faster than it could be read; let the workload rest at its peak for three samples (300 ms by default), or use max_rss_bytes";
const UNREADABLE: &str = "peak PSS is only a lower bound, since a process hides its memory, as a setuid or another user's one does; measure as that user or as root, or use max_rss_bytes";
const SHUTDOWN: &str = "peak PSS leaves out the server's shutdown, in which its workers may have copied more pages; give it `ready` and a `load` to measure it apart from its start and its end";

impl RunningRole<'_> {
    pub(super) fn write_memory(&self, result: &mut TrialResult) {
        let (Some((sampled_rss, peak)), Some(summary)) = (&self.peaks, &self.summary) else {
            return;
        };
        // Nothing reaps an attached tree for us, so nothing says how large an unseen process was.
        let ceiling = if self.is_launched() {
            summary.max_rss
        } else {
            Bounds::UNKNOWN
        };
        let is_read = sampled_rss.is_some() && self.sampler.sampling.reads_pss();
        // A built-in workload knows where its peak is, and holds there.
        let is_peak_known = self.sampler.sampling.is_peak_held && self.reported.was_read_at_hold;
        let bounds = is_read.then(|| match peak.bounds(ceiling) {
            bounds if is_peak_known => Bounds::exactly(bounds.low),
            bounds => bounds,
        });
        // A server's short-lived children are known only from its own wait status.
        let max_rss = peak
            .max_rss
            .max(self.spec.server().map_or(0, |_| summary.max_rss));
        let peak_rss = (sampled_rss.unwrap_or_default().max(max_rss))
            .max(bounds.map_or(0, |bounds| bounds.low));
        for (metric, size) in [(PEAK_RSS, peak_rss), (MAX_RSS, max_rss)] {
            result.metrics.set(metric.name, Bounds::exactly(size));
        }
        let Some(bounds) = bounds else { return };
        result.metrics.set(PEAK_PSS.name, bounds);
        let warning = match bounds.is_tight() {
            true => peak.omits_shutdown.then_some(SHUTDOWN),
            false if peak.has_unreadable => Some(UNREADABLE),
            false => Some(TOO_FAST),
        };
        result
            .warnings
            .extend(warning.map(|text| text.to_owned().into()));
    }
}
