//! Samples one process tree on absolute deadlines, within the collectors' budgets.

mod budget;
mod collectors;
mod limit;
mod observer;
mod outside_pss;
mod peak_search;
mod peak_tracer;
mod tree;
mod true_use;

use std::io;
use std::time::{Duration, Instant};

pub use limit::Limit;
pub use observer::{Observer, PastLoads};
pub use tree::{LOWER_BOUND, Tree};

use self::collectors::{Collectors, Pause, Sources};
use self::limit::Guard;
use self::peak_search::PeakSearch;
use self::peak_tracer::PeakTracer;
use self::true_use::PeakUse;
use super::events::EventWriter;
use crate::event::{Bounds, Counters, Event, Pid, PssRate, SampleRate, Usage};
use crate::units::micros;

/// The memory limit is watched at least this often, however seldom samples are recorded.
const GUARD_INTERVAL: Duration = Duration::from_secs(1);
/// Where more processes ran between two samples, the default rate is halved: they need the cores.
const MANY_RUNNING: usize = 32;
const OVERHEAD_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Sampling {
    pub rate: SampleRate,
    pub pss: PssRate,
    pub command_lines: bool,
    /// No PSS pass need look for the peak: the workload waits there, or its peak is no result.
    pub is_peak_held: bool,
}

impl Sampling {
    /// A PSS pass follows a sample, so a faster rate of passes is that of samples too.
    fn interval(&self) -> Option<Duration> {
        match (self.rate, self.pss) {
            (SampleRate::Off, _) => None,
            (SampleRate::Every(rate), PssRate::Every(pss)) => Some(rate.min(pss)),
            (SampleRate::Every(rate), _) => Some(rate),
        }
        .map(Duration::from_micros)
    }

    pub fn reads_pss(&self) -> bool {
        self.pss != PssRate::Off && self.rate != SampleRate::Off
    }
}

/// A tree's peaks of memory up to some moment, in KiB.
pub struct Peaks {
    /// The largest sum of RES. `None` if no sample has seen a process.
    pub rss: Option<u64>,
    pub true_use: PeakUse,
    /// What the tracer of an untimed trial found.
    pub traced: Option<Bounds>,
    /// The kernel's high-water mark of the largest process that had been reaped.
    pub reaped: u64,
}

pub struct Sampler {
    pub tree: Tree,
    pub sampling: Sampling,
    /// When `tick` should next be called.
    pub due: Instant,
    /// The tree's use so far, as of the last sample.
    pub total: Usage,
    /// The largest sum of RES. `None` until a sample has seen a process. The unit is KiB.
    pub peak_rss: Option<u64>,
    /// The first sample after this has a PSS pass, whatever that costs.
    pub pass_due: Option<Instant>,
    sample_due: Option<Instant>,
    /// When a sample, or a sweep for the memory limit, is next due.
    tick_due: Instant,
    peak_search: Option<PeakSearch>,
    peak_tracer: Option<PeakTracer>,
    collectors: Collectors,
    guard: Option<Guard>,
    /// What an attached tree had used before we came.
    baseline: Usage,
    overhead_due: Instant,
}

impl Sampler {
    /// For the descendants of a keeper, or with `None` for a tree to [`attach`](Self::attach) to.
    pub fn new(
        keeper: Option<Pid>,
        sampling: Sampling,
        limit: Option<Limit>,
        observer: &mut Observer,
    ) -> Self {
        let (now, interval) = (Instant::now(), sampling.interval());
        let tick_due = now + interval.unwrap_or(GUARD_INTERVAL).min(GUARD_INTERVAL);
        let is_searched = sampling.reads_pss() && !sampling.is_peak_held;
        let baseline = observer.baseline();
        Self {
            tree: Tree::new(keeper, baseline.files.clone()),
            sampling,
            due: tick_due,
            tick_due,
            peak_search: interval.filter(|_| is_searched).map(PeakSearch::new),
            peak_tracer: None,
            pass_due: None,
            total: Usage::default(),
            peak_rss: None,
            sample_due: interval.map(|interval| now + interval),
            collectors: collectors::all(&sampling, limit.map(|limit| limit.bytes)),
            guard: limit.map(|limit| Guard::new(limit, baseline.available_kib)),
            baseline: Usage::default(),
            overhead_due: now + OVERHEAD_EVERY,
        }
    }

    /// Counts only what the tree uses from now on, and takes the first sample at once.
    pub fn attach(&mut self, pid: Pid) {
        self.tree.attach(pid);
        self.baseline = self.exact_usage(None);
        self.tree.read_counters();
        self.tree.counters.sum = Default::default();
        (self.due, self.tick_due) = (Instant::now(), Instant::now());
        self.sample_due = self.sample_due.map(|_| self.due);
    }

    /// For an untimed trial, just before the keeper starts it.
    pub fn trace_peak(&mut self, keeper: Pid) -> io::Result<()> {
        (self.peak_search, self.peak_tracer) = (None, Some(PeakTracer::start(keeper)?));
        self.peak_rss = Some(0);
        Ok(())
    }

    pub fn is_traced(&self) -> bool {
        self.peak_tracer.is_some()
    }

    /// Ends the search for the peaks.
    pub fn peaks(&mut self, reaped: u64) -> Peaks {
        self.peak_search = None;
        Peaks {
            rss: self.peak_rss,
            true_use: self.tree.true_use.peak.clone(),
            traced: self.peak_tracer.as_ref().and_then(PeakTracer::peak),
            reaped,
        }
    }

    /// The tree's use at this moment, leaving out one process that counts itself. The clocks are
    /// read last, since an idle Erlang node spins while it waits for us.
    pub fn exact_usage(&mut self, left_out: Option<Pid>) -> Usage {
        self.tree.sweep();
        if collectors::read_threads(&mut self.tree) {
            self.tree.sweep();
        }
        self.tree.usage_without(left_out).since(self.baseline)
    }

    /// The same with the clocks read first, for the end of a span.
    pub fn exact_usage_at_once(&mut self, left_out: Option<Pid>) -> Usage {
        self.tree.sweep();
        collectors::read_threads(&mut self.tree);
        self.tree.usage_without(left_out).since(self.baseline)
    }

    /// For the start of a span, before its clocks are read.
    pub fn counters_now(&mut self) -> Counters {
        self.tree.sweep();
        self.tree.read_counters()
    }

    /// Takes the sample or the look that is due. The error says how the memory limit was passed.
    pub fn tick(
        &mut self,
        observer: &mut Observer,
        events: &mut EventWriter<'_>,
    ) -> Result<(), String> {
        let mut verdict = Ok(());
        if Instant::now() >= self.tick_due {
            verdict = self.sample_or_sweep(observer, events);
        } else if let Some(search) = &mut self.peak_search {
            search.look(&mut self.tree);
            self.peak_rss.get_or_insert_default();
        }
        let look_due = self.peak_search.as_ref().and_then(|search| search.due);
        self.due = look_due.map_or(self.tick_due, |due| due.min(self.tick_due));
        verdict
    }

    fn sample_or_sweep(
        &mut self,
        observer: &mut Observer,
        events: &mut EventWriter<'_>,
    ) -> Result<(), String> {
        let schedule = (self.sample_due.zip(self.sampling.interval()))
            .filter(|(due, _)| *due <= Instant::now());
        if let Some((due, interval)) = schedule {
            observer.counts.late_samples +=
                u64::from(due.elapsed() > interval / 2 + Duration::from_millis(5));
            self.sample(None, observer, events);
            self.follow_sample(observer, events);
        } else {
            self.tree.sweep();
        }
        let verdict = self.check_limit(observer);
        let now = Instant::now();
        if now >= self.overhead_due {
            self.overhead_due = now + OVERHEAD_EVERY;
            events.note(Event::Overhead(observer.overhead(self.total.cpu())));
        }
        let debt = observer.budgets.of(collectors::SAMPLES).wait();
        if let Some((due, interval)) = schedule {
            if debt > interval {
                observer.counts.slowed_to = observer.counts.slowed_to.max(micros(debt));
            }
            let is_crowded =
                self.sampling.rate == SampleRate::DEFAULT && self.tree.ran > MANY_RUNNING;
            let next = due + interval * (1 + u32::from(is_crowded));
            self.sample_due = Some(next.max(now + debt.max(interval / 4)));
        }
        let guard_due = now + GUARD_INTERVAL.max(debt);
        self.tick_due = self.sample_due.map_or(guard_due, |due| due.min(guard_due));
        verdict
    }

    /// Makes the passes that are for a result, and records any that has not been.
    fn follow_sample(&mut self, observer: &mut Observer, events: &mut EventWriter<'_>) {
        let last = self.tree.last_pass.as_ref().map(|pass| pass.ended);
        let is_due = |due| Instant::now() >= due && last < Some(due);
        if self.sampling.reads_pss() && self.pass_due.is_some_and(is_due) {
            let budget = observer.budgets.of(collectors::PASSES);
            budget.spend(|| self.tree.read_pss());
        }
        if let Some(search) = &mut self.peak_search {
            search.is_under_load = self.pass_due.is_some();
            search.follow_sweep(&mut self.tree);
        }
        if let Some(pass) = self.tree.take_pass() {
            events.note(Event::Pss(pass));
        }
    }

    /// Nothing is being timed: the totals are read now, whatever it costs.
    pub fn read_everything(
        &mut self,
        observer: &mut Observer,
        events: &mut EventWriter<'_>,
    ) -> Result<(), String> {
        if self.sample_due.is_none() {
            return Ok(());
        }
        self.sample(Some(Pause::Hold), observer, events);
        self.excuse_delay();
        self.check_limit(observer)
    }

    /// Follows [`Self::read_everything`] at a moment that others will be compared with.
    pub fn read_details(&mut self, observer: &mut Observer, events: &mut EventWriter<'_>) {
        self.sample(Some(Pause::Mark), observer, events);
        self.excuse_delay();
    }

    /// Work done while the workload waited for us does not make the next sample late.
    pub fn excuse_delay(&mut self) {
        self.sample_due = self.sample_due.map(|due| due.max(Instant::now()));
    }

    fn sample(
        &mut self,
        pause: Option<Pause>,
        observer: &mut Observer,
        events: &mut EventWriter<'_>,
    ) {
        let mut sources = Sources {
            tree: &mut self.tree,
            host: &mut observer.host,
        };
        for (size, collector) in &mut self.collectors {
            let budget = observer.budgets.of(*size);
            let readings = match pause {
                Some(pause) if collector.is_due_in(pause) => {
                    budget.absorb(|| collector.collect(&mut sources))
                }
                None if collector.is_due(&sources, budget) => {
                    budget.spend(|| collector.collect(&mut sources))
                }
                _ => continue,
            };
            for mut event in readings {
                if let Event::Sample(sample) = &mut event {
                    sample.total = sample.total.since(self.baseline);
                    self.total = sample.total;
                    let rss = sources
                        .tree
                        .last_sample
                        .memory
                        .map(|memory| memory.resident());
                    self.peak_rss = self.peak_rss.max(rss);
                }
                events.note(event);
            }
        }
        observer.counts.samples += u64::from(pause != Some(Pause::Mark));
    }

    fn check_limit(&mut self, observer: &mut Observer) -> Result<(), String> {
        match &mut self.guard {
            Some(guard) => guard.check(&mut self.tree, &mut observer.host.meminfo),
            None => Ok(()),
        }
    }
}
