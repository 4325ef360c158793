//! A trial's timed window: the sum of its spans, each per call.

use std::time::Duration;

use indexmap::IndexMap;

use crate::event::{Metrics, Pid, Usage};
use crate::sys::cpus;
use crate::units::seconds;
use crate::workload::protocol::Span;

const BRIEF_SECONDS: f64 = 0.001;

pub struct OpenSpan {
    pub phase: Option<String>,
    pub counts_itself: Option<Pid>,
    /// The rest of the tree's use so far.
    pub before: Usage,
    /// On the monotonic clock.
    pub began: Duration,
}

#[derive(Default)]
pub struct Window {
    pub open: Option<OpenSpan>,
    /// A phase that comes again, in a later call, adds to its earlier spans.
    phases: IndexMap<Option<String>, Span>,
}

impl Window {
    /// The window of a process that does not report one: all of its life.
    pub fn whole(wall: Duration, usage: Usage) -> Self {
        Self {
            open: None,
            phases: IndexMap::from([(
                None,
                Span {
                    elapsed_s: wall.as_secs_f64(),
                    calls: 1,
                    own: usage,
                    active_s: None,
                },
            )]),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.phases.is_empty()
    }

    /// `others` is the use so far of all but the process that counts itself.
    pub fn close(&mut self, span: Span, others: Usage) {
        let Some(open) = self.open.take() else { return };
        let sum = self.phases.entry(open.phase).or_default();
        sum.elapsed_s += span.elapsed_s;
        sum.calls = sum.calls.saturating_add(span.calls);
        // A child that was reaped within the span has moved from `others` into `own`, whole.
        sum.own = sum.own + (span.own + others).since(open.before);
        sum.active_s = span
            .active_s
            .map(|active| active + sum.active_s.unwrap_or_default());
    }

    pub fn calls(&self) -> u64 {
        self.phases
            .values()
            .map(|span| span.calls.max(1))
            .max()
            .unwrap_or(1)
    }

    fn per_call(&self, figure: impl Fn(&Span) -> f64) -> f64 {
        self.phases
            .values()
            .map(|span| figure(span) / span.calls.max(1) as f64)
            .sum()
    }

    /// Counters are read just outside the window. In one of microseconds that can give more than
    /// the cores could do, which is no measurement: NaN, recorded as null.
    fn percent(&self, busy: impl Fn(&Span) -> f64) -> f64 {
        let cores_used = self.per_call(busy) / self.per_call(|span| span.elapsed_s);
        let is_brief = self
            .phases
            .values()
            .any(|span| span.elapsed_s < BRIEF_SECONDS);
        if is_brief && cores_used > cpus::allowed().len() as f64 * 1.25 {
            f64::NAN
        } else {
            100.0 * cores_used
        }
    }

    pub fn write_metrics(&self, metrics: &mut Metrics) {
        let mut set = |name: &str, value: f64| metrics.insert(name.to_owned(), Some(value));
        let wall = self.per_call(|span| span.elapsed_s);
        set("wall_s", wall);
        let cpu_percent = self.percent(|span| seconds(span.own.cpu()));
        let cpu_time = |time: f64| if cpu_percent.is_nan() { f64::NAN } else { time };
        set(
            "user_s",
            cpu_time(self.per_call(|span| seconds(span.own.user))),
        );
        set(
            "system_s",
            cpu_time(self.per_call(|span| seconds(span.own.system))),
        );
        set("cpu_percent", cpu_percent);
        set(
            "minor_faults",
            self.per_call(|span| span.own.minor_faults as f64),
        );
        set(
            "major_faults",
            self.per_call(|span| span.own.major_faults as f64),
        );
        set(
            "context_switches",
            self.per_call(|span| span.own.switches as f64),
        );
        if self.phases.values().any(|span| span.active_s.is_some()) {
            set(
                "scheduler_percent",
                self.percent(|span| span.active_s.unwrap_or_default()),
            );
        }
        for (phase, span) in self
            .phases
            .iter()
            .filter_map(|(phase, span)| Some((phase.as_ref()?, span)))
        {
            set(
                &format!("{phase}_s"),
                span.elapsed_s / span.calls.max(1) as f64,
            );
            let cpu = seconds(span.own.cpu()) / span.calls.max(1) as f64;
            set(
                &format!("{phase}_cpu_s"),
                if span.elapsed_s < BRIEF_SECONDS {
                    cpu_time(cpu)
                } else {
                    cpu
                },
            );
        }
    }
}
