//! The lines under a process table: the measured role's totals, and what none of its rows has.

use ratatui::text::{Line, Span};

use crate::analysis::run::{Frame, Process};
use crate::catalogue::metrics::MAX_RSS;
use crate::event::Measurement;
use crate::tui::columns::duration;
use crate::tui::shown::{Shown, View};
use crate::tui::theme;
use crate::units::{KIB, Micros, Unit, bytes};

/// Clocks that are read at different moments differ by this much.
const LEAST_UNLISTED: Micros = 20_000;

pub fn memory_summary(shown: &Shown<'_>) -> Line<'static> {
    let unknown = || match (shown.view, shown.trial.metric(MAX_RSS.name)) {
        (View::Now, _) => " The measured workload has not been sampled yet.".to_owned(),
        (_, None) => " Never sampled: times are exact, and memory is unknown".to_owned(),
        (_, Some(largest)) => {
            let largest = Unit::Bytes.format(largest);
            format!(" Never sampled: times are exact, and the largest process reached {largest}")
        }
    };
    let sums = (shown.frame()).map_or_else(|| Span::styled(unknown(), theme::QUIET).into(), sums);
    let missed = unsampled(shown).map(|missed| Span::styled(missed + ".", theme::WARNING));
    missed.into_iter().chain(sums).collect()
}

/// The naive sum against the true total, both from the sample that the rows show.
fn sums(frame: &Frame) -> Line<'static> {
    let size = |kib: u64| bytes(kib.saturating_mul(KIB));
    let naive = Span::raw(" RES adds up to ") + Span::styled(size(frame.resident), theme::STRONG);
    match frame.true_use.filter(|bounds| bounds.low > 0) {
        Some(bounds) if bounds.is_tight() => {
            let pss = Span::styled(size(bounds.low), theme::ACCENT);
            naive + Span::raw(", but the true use is ") + pss + Span::raw(" (PSS)")
        }
        Some(bounds) => {
            let range = Measurement::from(bounds).format(Unit::Bytes);
            let last = (frame.last_reading).map(|it| format!(", last read as {}", size(it)));
            let last = Span::styled(last.unwrap_or_default(), theme::ACCENT);
            naive + Span::raw("; the true use is ") + Span::styled(range, theme::WARNING) + last
        }
        None => naive + Span::raw("; there is no PSS"),
    }
}

pub fn cpu_summary(shown: &Shown<'_>) -> Line<'static> {
    let total = shown.trial.usage_at(shown.now);
    let [user, system] = [total.user, total.system].map(duration);
    Span::raw(format!(" In all: {user} user, {system} system."))
        + Span::styled(unsampled(shown).unwrap_or_default(), theme::WARNING)
}

/// The row of the processes that came and went between samples.
pub fn unlisted_row(shown: &Shown<'_>) -> Option<String> {
    let frame = shown.frame()?;
    let total = frame.total.cpu();
    let unlisted = total.saturating_sub(frame.sampled_cpu);
    let (time, percent) = (duration(unlisted), 100.0 * unlisted as f64 / total as f64);
    (unlisted > LEAST_UNLISTED.max(total / 50)).then(|| {
        format!("(between samples)  {time} of CPU, {percent:.0}% of all; P lists every process")
    })
}

/// A note for when much of the CPU went to processes that came and went between samples.
fn unsampled(shown: &Shown<'_>) -> Option<String> {
    let frame = shown.trial.measured().frames.at(shown.now)?;
    // Each one that ended took up to a sample's worth of time with it, unseen.
    let has_ended = |it: &&Process| {
        let was_seen = it.exit.is_some() && it.started.is_some() && it.readings.len() > 1;
        it.role == 0 && was_seen && it.ended <= Some(shown.now)
    };
    let ended = shown.trial.processes.iter().filter(has_ended).count() as u64;
    let missed = frame.total.cpu().saturating_sub(frame.sampled_cpu);
    let time = duration(missed);
    (missed > LEAST_UNLISTED + ended * 100_000 && missed > frame.total.cpu() / 4)
        .then(|| format!(" Some processes were never sampled ({time} CPU)"))
}
