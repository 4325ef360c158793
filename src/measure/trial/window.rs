//! A trial's timed window: the sum of its spans, each per call.

use std::time::Duration;

use indexmap::IndexMap;

use crate::catalogue::metrics::{
    CONTEXT_SWITCHES, CORE_WAIT, COUNTERS, CPU_PERCENT, MAJOR_FAULTS, MINOR_FAULTS,
    SCHEDULER_PERCENT, SYSTEM, USER, WALL,
};
use crate::event::{Absence, Counters, Measurement, Measurements, Pid, Usage};
use crate::sys::cpus;
use crate::units::{SECOND, seconds};
use crate::workload::protocol::Span;

const BRIEF_SECONDS: f64 = 0.001;
const COVERED: f64 = 0.95;

#[derive(Default)]
pub struct OpenSpan {
    pub phase: Option<String>,
    pub counts_itself: Option<Pid>,
    /// The rest of the tree's use so far.
    pub before: Usage,
    pub counters_before: Counters,
    /// When the span began, on the monotonic clock.
    pub began: Duration,
}

#[derive(Default)]
pub struct Window {
    pub open: Option<OpenSpan>,
    pub last_span: Span,
    /// A phase that comes again, in a later call, adds to its earlier spans. The counters
    /// cover the threads that were seen.
    phases: IndexMap<Option<String>, (Span, Counters)>,
    /// The disk bytes and the switches are the kernel's own sums for the tree.
    pub has_exact_counts: bool,
    /// The kernel has thrown away the use of some children, so all but the wall time is too low.
    pub lacks_children: bool,
}

impl Window {
    /// The window of a process that does not report one: all of its life.
    pub fn whole(wall: Duration, usage: Usage, counters: Counters) -> Self {
        let mut window = Self {
            open: Some(OpenSpan::default()),
            ..Self::default()
        };
        window.close(Span::lasting(wall), usage, counters);
        window
    }

    pub fn is_empty(&self) -> bool {
        self.phases.is_empty()
    }

    /// `others` is the use so far of all but the process that counts itself.
    pub fn close(&mut self, span: Span, others: Usage, counters: Counters) {
        let Some(open) = self.open.take() else { return };
        self.last_span = span.clone();
        let (sum, counted) = self.phases.entry(open.phase).or_default();
        *counted = *counted + counters.since(open.counters_before);
        sum.elapsed_s += span.elapsed_s;
        sum.calls = sum.calls.saturating_add(span.calls);
        // A child that was reaped within the span has moved from `others` into `own`, whole.
        sum.own = sum.own + (span.own + others).since(open.before);
        sum.active_s = (span.active_s).map(|it| it + sum.active_s.unwrap_or_default());
    }

    pub fn calls(&self) -> u64 {
        self.spans().fold(1, |most, span| most.max(span.calls))
    }

    fn spans(&self) -> impl Iterator<Item = &Span> {
        self.phases.values().map(|(span, _)| span)
    }

    pub fn cpu_seconds_per_call(&self) -> f64 {
        self.per_call(|span| seconds(span.own.cpu()))
    }

    pub fn cores_used(&self) -> f64 {
        self.cpu_percent().unwrap_or_default() / 100.0
    }

    fn cpu_percent(&self) -> Option<f64> {
        self.percent(|span| seconds(span.own.cpu()))
    }

    fn per_call(&self, figure: impl Fn(&Span) -> f64) -> f64 {
        (self
            .spans()
            .map(|span| figure(span) / span.calls.max(1) as f64))
        .sum()
    }

    /// Counters are read just outside the window. In one of microseconds that can give more than
    /// the cores could do, which is no measurement.
    fn percent(&self, busy: impl Fn(&Span) -> f64) -> Option<f64> {
        let cores_used = self.per_call(busy) / self.per_call(|span| span.elapsed_s);
        let is_brief = self.spans().any(|it| it.elapsed_s < BRIEF_SECONDS);
        let needed = cores_used / 1.25;
        let is_possible = !is_brief || needed <= 1.0 || needed <= cpus::allowed().len() as f64;
        (is_possible && cores_used.is_finite()).then_some(100.0 * cores_used)
    }

    /// A thread that ends takes its counters with it. Where the threads that were read do not
    /// account for the window's CPU time and switches, their sums are only lower bounds.
    pub fn write_counters(&self, metrics: &mut Measurements) {
        let per_call = |figure: fn(&Counters) -> u64| -> f64 {
            let of_phase = |(span, all): &(Span, _)| figure(all) as f64 / span.calls.max(1) as f64;
            self.phases.values().map(of_phase).sum()
        };
        let is_covered = per_call(|it| it.cpu) >= COVERED * self.per_call(|it| it.own.cpu() as f64)
            && per_call(|it| it.voluntary + it.forced)
                >= COVERED * self.per_call(|it| it.own.switches as f64);
        let values = [
            per_call(|it| it.core_wait) / SECOND as f64,
            per_call(|it| it.read),
            per_call(|it| it.written),
            per_call(|it| it.voluntary),
            per_call(|it| it.forced),
        ];
        for (metric, value) in COUNTERS.into_iter().zip(values) {
            let is_known = is_covered || self.has_exact_counts && metric != CORE_WAIT;
            match is_known {
                true => metrics.set(metric.name, value),
                false => metrics.set(metric.name, Measurement::at_least(value)),
            }
        }
    }

    pub fn write_metrics(&self, metrics: &mut Measurements) {
        let of_usage = |value: Option<f64>| match value {
            None => Measurement::Absent(Absence::TooBrief),
            Some(value) if self.lacks_children => Measurement::at_least(value),
            Some(value) => value.into(),
        };
        metrics.set(WALL.name, self.per_call(|span| span.elapsed_s));
        let cpu_percent = self.cpu_percent();
        let time = |of: fn(&Usage) -> u64| {
            cpu_percent.map(|_| self.per_call(|span| seconds(of(&span.own))))
        };
        let count = |of: fn(&Usage) -> u64| Some(self.per_call(|span| of(&span.own) as f64));
        let figures = [
            (USER, time(|usage| usage.user)),
            (SYSTEM, time(|usage| usage.system)),
            (CPU_PERCENT, cpu_percent),
            (MINOR_FAULTS, count(|usage| usage.minor_faults)),
            (MAJOR_FAULTS, count(|usage| usage.major_faults)),
            (CONTEXT_SWITCHES, count(|usage| usage.switches)),
        ];
        for (metric, value) in figures {
            metrics.set(metric.name, of_usage(value));
        }
        if self.spans().any(|span| span.active_s.is_some()) {
            let active = self.percent(|span| span.active_s.unwrap_or_default());
            let active = active.map_or(of_usage(None), Measurement::from);
            metrics.set(SCHEDULER_PERCENT.name, active);
        }
        let named = (self.phases.iter()).filter_map(|(name, it)| Some((name.as_ref()?, &it.0)));
        for (phase, span) in named {
            let calls = span.calls.max(1) as f64;
            let is_measured = span.elapsed_s >= BRIEF_SECONDS || cpu_percent.is_some();
            let cpu = is_measured.then(|| seconds(span.own.cpu()) / calls);
            metrics.set(&format!("{phase}_s"), span.elapsed_s / calls);
            metrics.set(&format!("{phase}_cpu_s"), of_usage(cpu));
        }
    }
}
