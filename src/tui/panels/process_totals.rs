//! The line under a process table: the measured role's totals.

use ratatui::text::{Line, Span};

use crate::catalogue::metrics::MAX_RSS;
use crate::event::Measurement;
use crate::tui::shown::{Shown, View};
use crate::tui::theme;
use crate::units::{KIB, Unit, seconds};

/// The naive sum against the true total, both from the sample that the rows show.
pub fn memory_summary(shown: &Shown<'_>) -> Line<'static> {
    let size = |kib: u64| Unit::Bytes.format(kib as f64 * KIB as f64);
    let spans = match shown.frame() {
        Some(frame) => {
            let mut spans = vec![
                Span::raw(" RES adds up to "),
                Span::styled(size(frame.resident), theme::STRONG),
            ];
            spans.extend(match frame.true_use.filter(|bounds| bounds.low > 0) {
                Some(bounds) if bounds.is_tight() => vec![
                    Span::raw(", but the true use is "),
                    Span::styled(size(bounds.low), theme::ACCENT),
                    Span::raw(" (PSS)"),
                ],
                Some(bounds) => {
                    let range = Measurement::from(bounds).format(Unit::Bytes);
                    let last = frame
                        .last_reading
                        .map(|it| format!(", last read as {}", size(it)));
                    vec![
                        Span::raw("; the true use is "),
                        Span::styled(range, theme::DOUBT),
                        Span::styled(last.unwrap_or_default(), theme::ACCENT),
                    ]
                }
                None => vec![Span::raw("; there is no PSS")],
            });
            spans
        }
        None if shown.view == View::Now => vec![Span::styled(
            " The measured workload has not been sampled yet.",
            theme::QUIET,
        )],
        None => {
            let largest = (shown.trial.metric(MAX_RSS.name))
                .map_or("memory is unknown".to_owned(), |bytes| {
                    format!("the largest process reached {}", Unit::Bytes.format(bytes))
                });
            vec![Span::styled(
                format!(" Never sampled: times are exact, and {largest}"),
                theme::QUIET,
            )]
        }
    };
    let missed = unsampled(shown).map(|missed| Span::styled(missed + ".", theme::DOUBT));
    missed.into_iter().chain(spans).collect()
}

pub fn cpu_summary(shown: &Shown<'_>) -> Line<'static> {
    let total = shown.trial.usage_at(shown.now);
    let [user, system] = [total.user, total.system].map(|time| Unit::Seconds.format(seconds(time)));
    let totals = Span::raw(format!(" In all: {user} user, {system} system."));
    Line::from_iter(
        [totals]
            .into_iter()
            .chain(unsampled(shown).map(|missed| Span::styled(missed, theme::DOUBT))),
    )
}

/// A note for when much of the CPU went to processes that came and went between samples.
fn unsampled(shown: &Shown<'_>) -> Option<String> {
    let frame = shown.trial.measured().frames.at(shown.now)?;
    // Each one that ended took up to a sample's worth of time with it, unseen.
    let ended = shown
        .trial
        .processes
        .iter()
        .filter(|process| {
            process.role == 0
                && process.exit.is_some()
                && process.started.is_some()
                && process.readings.len() > 1
                && process.ended <= Some(shown.now)
        })
        .count() as u64;
    let missed = frame.total.cpu().saturating_sub(frame.sampled_cpu);
    (missed > 20_000 + ended * 100_000 && missed > frame.total.cpu() / 4).then(|| {
        format!(
            " Some processes were never sampled ({} CPU)",
            Unit::Seconds.format(seconds(missed))
        )
    })
}
