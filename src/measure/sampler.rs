//! Samples one trial's tree on absolute deadlines, within the observer's allowances.

use std::time::{Duration, Instant};

use super::journal::Journal;
use super::limit::{Guard, Limit, Risk};
use super::observer::Observer;
use super::pss::Passes;
use super::tree::Tree;
use crate::event::{Event, Metrics, Pid, Usage};
use crate::units::{KIB, bytes, micros};

/// The memory limit is watched at least this often, however seldom samples are recorded.
const GUARD_INTERVAL: Duration = Duration::from_secs(1);
const THREADS_EVERY: Duration = Duration::from_secs(1);
const TALLY_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub struct Sampling {
    pub every: Option<Duration>,
    pub pss: bool,
    /// The workload waits at its peak, so that no pass need borrow to catch that.
    pub is_peak_held: bool,
    pub limit: Option<Limit>,
}

pub struct Sampler {
    pub tree: Tree,
    /// When `tick` should next be called.
    pub due: Instant,
    sample_due: Option<Instant>,
    sampling: Sampling,
    passes: Passes,
    guard: Option<Guard>,
    /// What an attached tree had used before we came.
    baseline: Usage,
    total: Usage,
    peak_rss: Option<u64>,
    threads_due: Instant,
    tally_due: Instant,
}

impl Sampler {
    pub fn new(keeper: Option<Pid>, sampling: Sampling, observer: &mut Observer) -> Self {
        let now = Instant::now();
        Self {
            tree: Tree::new(keeper),
            due: now + sampling.every.unwrap_or(GUARD_INTERVAL).min(GUARD_INTERVAL),
            sample_due: sampling.every.map(|interval| now + interval),
            sampling,
            passes: Passes::new(sampling.is_peak_held),
            guard: sampling
                .limit
                .map(|limit| Guard::new(limit, &mut observer.host.meminfo)),
            baseline: Usage::default(),
            total: Usage::default(),
            peak_rss: None,
            threads_due: now,
            tally_due: now + TALLY_EVERY,
        }
    }

    /// Counts only what is used from now on.
    pub fn start_from_now(&mut self) {
        self.tree.sweep();
        self.read_threads();
        self.threads_due = Instant::now();
        self.baseline = self.tree.usage_without(None);
    }

    /// Makes the next tick a sample, whatever the schedule.
    pub fn hasten(&mut self) {
        self.due = Instant::now();
        self.sample_due = Some(self.due);
    }

    /// The tree's use so far, as of the last sample.
    pub fn total(&self) -> Usage {
        self.total
    }

    /// Takes the sample that is due. The error says how the memory limit was passed.
    pub fn tick(
        &mut self,
        observer: &mut Observer,
        journal: &mut Journal<'_>,
    ) -> Result<(), String> {
        let schedule = self
            .sample_due
            .zip(self.sampling.every)
            .filter(|(due, _)| *due <= Instant::now());
        if let Some((due, interval)) = schedule {
            observer.counts.late_samples +=
                u64::from(due.elapsed() > interval / 2 + Duration::from_millis(5));
            self.sample(false, observer, journal);
        } else {
            self.tree.sweep();
        }
        let verdict = self.check_limit(observer, journal);
        let now = Instant::now();
        if now >= self.tally_due {
            self.tally_due = now + TALLY_EVERY;
            journal.note(Event::Tally(observer.tally(self.total.cpu())));
        }
        let debt = observer.sweeps.wait();
        if let Some((due, interval)) = schedule {
            if debt > interval {
                observer.counts.slowed_to = observer.counts.slowed_to.max(micros(debt));
            }
            self.sample_due = Some((due + interval).max(now + debt.max(interval / 4)));
        }
        let guard_due = now + GUARD_INTERVAL.max(debt);
        self.due = self.sample_due.map_or(guard_due, |due| due.min(guard_due));
        verdict
    }

    /// The workload is waiting, untimed, at its peak: everything may be read, whatever it costs.
    pub fn hold(
        &mut self,
        observer: &mut Observer,
        journal: &mut Journal<'_>,
    ) -> Result<(), String> {
        if self.sampling.every.is_none() {
            return Ok(());
        }
        self.sample(true, observer, journal);
        self.excuse_delay();
        self.check_limit(observer, journal)
    }

    /// Work done while the workload waited for us does not make the next sample late.
    pub fn excuse_delay(&mut self) {
        self.sample_due = self.sample_due.map(|due| due.max(Instant::now()));
    }

    fn sample(&mut self, is_held: bool, observer: &mut Observer, journal: &mut Journal<'_>) {
        let mut sweep = || {
            self.tree.sweep();
            let mut sample = self.tree.take_sample();
            sample.total = sample.total.since(self.baseline);
            self.total = sample.total;
            journal.note(Event::Sample(sample));
        };
        if is_held {
            sweep()
        } else {
            observer.sweeps.spend(sweep)
        }
        observer.counts.samples += 1;
        let rss = self.tree.memory().map(|memory| memory.resident());
        self.peak_rss = self.peak_rss.max(rss);

        if is_held || observer.host.is_due() {
            journal.note(Event::Host(observer.host.sample()));
        }
        if is_held || (Instant::now() >= self.threads_due && observer.thread_passes.is_available())
        {
            self.threads_due = Instant::now() + THREADS_EVERY;
            let passes = if is_held {
                self.read_threads()
            } else {
                observer.thread_passes.spend(|| self.read_threads())
            };
            passes.into_iter().for_each(|threads| journal.note(threads));
        }
        if self.sampling.pss
            && rss.is_some_and(|rss| is_held || self.passes.is_due(rss, &mut observer.pss_passes))
        {
            self.pass(is_held, observer, journal);
        }
    }

    fn pass(&mut self, is_held: bool, observer: &mut Observer, journal: &mut Journal<'_>) {
        let pass = || self.passes.pass(&mut self.tree);
        let pass = if is_held {
            observer.pss_passes.absorb(pass)
        } else {
            observer.pss_passes.spend(pass)
        };
        if let Some(guard) = &mut self.guard {
            guard.learn(pass.pss, &self.tree, &mut observer.host.meminfo);
        }
        if self.sampling.pss && self.sampling.every.is_some() {
            journal.note(Event::Pss(pass));
        }
    }

    /// Also brings the context switches of processes with threads up to date.
    pub fn read_threads(&mut self) -> Vec<Event> {
        let stale = self
            .tree
            .processes
            .values_mut()
            .filter(|process| process.activity.threads > 1 && process.threads_are_stale);
        stale
            .map(|process| Event::Threads(process.pid(), process.threads(&mut self.tree.buffer)))
            .collect()
    }

    fn check_limit(
        &mut self,
        observer: &mut Observer,
        journal: &mut Journal<'_>,
    ) -> Result<(), String> {
        let rss = self.tree.memory().unwrap_or_default().resident();
        let risk = |sampler: &Self, observer: &mut Observer| {
            sampler.guard.as_ref().map(|guard| {
                (
                    guard.limit,
                    guard.risk(&sampler.tree, rss, &mut observer.host.meminfo),
                )
            })
        };
        let mut found = risk(self, observer);
        if matches!(found, Some((_, Risk::Unclear))) {
            self.pass(false, observer, journal);
            found = risk(self, observer);
        }
        match found {
            Some((limit, Risk::Passed(used))) => Err(format!(
                "the tree used {}, {}",
                bytes(used),
                limit.explain()
            )),
            _ => Ok(()),
        }
    }

    pub fn write_peaks(&self, metrics: &mut Metrics, journal: &mut Journal<'_>) {
        let pss = self
            .peak_rss
            .filter(|_| self.sampling.pss)
            .map(|rss| self.passes.peak(rss));
        if pss == Some(None) {
            journal.warn("some trials have no peak PSS, because no reading fell near their peak or a process's memory is unreadable; hold the peak for longer".to_owned());
        }
        for (name, kib) in [
            ("peak_rss_bytes", self.peak_rss),
            ("peak_pss_bytes", pss.flatten()),
        ] {
            metrics.insert(name.to_owned(), kib.map(|kib| (kib * KIB) as f64));
        }
    }
}
