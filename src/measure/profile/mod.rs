//! The profiler: threads of the agent that each follow one tree through one source.
//!
//! A source (`sources`) only says what happened. The accounts (`tree`), the names (`names`) and
//! the reduction to a [`Profile`] (`sums`) are the same for all of them.

pub mod access;
mod call_tree;
mod erlang;
mod idle;
mod lanes;
mod names;
mod process;
pub mod runtimes;
mod sleep;
mod sources;
mod status;
mod sums;
mod thread;
mod tree;
mod wakers;

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use self::erlang::ErlangSamples;
use self::sources::{Edges, Perf, Polling, Source, Tracer, Wanted};
use crate::catalogue::metrics::{MAX_RSS, Metric, SYSTEM, USER};
use crate::event::{
    CallNode, Function, FunctionKind, Measurements, Pass, Pid, Profile, Program, Timeline,
};
use crate::sys;
use crate::units::{KIB, Micros, SECOND};

#[derive(Clone, Copy)]
pub enum Target {
    /// The next child of this keeper, from its exec on.
    ChildOf(Pid),
    Attached(Pid),
}

#[derive(Clone, PartialEq)]
pub enum Edge {
    Open,
    Close,
    /// Closes the window, and forgets the earlier ones.
    Reset,
    Mark(String),
}

pub struct Profiler {
    pass: Pass,
    /// The first gives the profile. A second is there for the system calls.
    followers: Vec<Follower>,
    missing: Vec<String>,
    pub erlang: ErlangSamples,
}

/// A thread that runs a source, until its channel closes.
struct Follower {
    edges: Sender<(Duration, Edge)>,
    thread: JoinHandle<Option<(Profile, Timeline)>>,
}

impl Follower {
    /// Returns once the source has begun. A tracer must stay in the thread that it began in.
    fn start<S: Source>(target: Target, wanted: Wanted) -> io::Result<Self> {
        let ((edges, received), (refusals, refusal)) = (mpsc::channel(), mpsc::channel());
        let thread = std::thread::Builder::new()
            .name("scope-profiler".to_owned())
            .spawn(move || {
                let source = S::open(target, wanted).map_err(|error| refusals.send(error));
                drop(refusals);
                Some(source.ok()?.follow(Edges::new(received)).into_profile())
            })?;
        match refusal.recv() {
            Ok(error) => Err(error),
            Err(_) => Ok(Self { edges, thread }),
        }
    }

    fn finish(self) -> Option<(Profile, Timeline)> {
        drop(self.edges);
        self.thread.join().ok()?
    }
}

impl Profiler {
    /// A profiler that follows no tree, and has only what an Erlang node reports.
    pub fn new(pass: Pass) -> Self {
        Self {
            pass,
            followers: Vec::new(),
            missing: Vec::new(),
            erlang: ErlangSamples::default(),
        }
    }

    /// Returns once following has begun, with the window closed. A refusal ends up in `missing`.
    pub fn start(pass: Pass, target: Target) -> Self {
        let mut profiler = Self::new(pass);
        if let Err(sentence) = access::check_architecture() {
            profiler.missing.push(sentence);
            return profiler;
        }
        let is_attached = matches!(target, Target::Attached(_));
        let mut wanted = Wanted {
            times: pass.takes_times(),
            faults: pass.takes_faults(),
            calls: pass.takes_calls(),
        };
        match Follower::start::<Perf>(target, wanted) {
            Ok(perf) => profiler.followers.push(perf),
            Err(error) => (profiler.missing).extend(access::no_perf(&error, wanted, is_attached)),
        }
        // A running tree cannot be made to stop safely, so it is only looked at.
        if wanted.times && is_attached && profiler.followers.is_empty() {
            (profiler.followers).extend(Follower::start::<Polling>(target, wanted));
        }
        wanted.times &= profiler.followers.is_empty();
        if wanted.times || wanted.calls {
            match Follower::start::<Tracer>(target, wanted) {
                Ok(tracer) => profiler.followers.push(tracer),
                Err(error) => {
                    (profiler.missing).push(access::no_ptrace(&error, wanted, is_attached))
                }
            }
        }
        profiler
    }

    pub fn open_window(&self) {
        self.send(Edge::Open);
    }

    pub fn close_window(&self) {
        self.send(Edge::Close);
    }

    pub fn reset(&mut self) {
        self.erlang = ErlangSamples::default();
        self.send(Edge::Reset);
    }

    pub fn mark(&self, name: &str) {
        self.send(Edge::Mark(name.to_owned()));
    }

    fn send(&self, edge: Edge) {
        let now = sys::now();
        for follower in &self.followers {
            let _ = follower.edges.send((now, edge.clone()));
        }
    }

    /// `totals` are the trial's own figures, and `cores` is how many it was given.
    pub fn finish(mut self, totals: &Measurements, cores: usize) -> Profile {
        let mut parts = self.followers.drain(..).filter_map(Follower::finish);
        let (mut profile, timeline) = parts.next().unwrap_or_default();
        // Stops at system calls would pass for waits.
        if !self.pass.takes_calls() && !timeline.lanes.is_empty() {
            let cores = Some(timeline.cores)
                .filter(|seen| *seen > 0)
                .unwrap_or(cores);
            profile.timeline = Some(Timeline { cores, ..timeline }.pack());
        }
        for (traced, _) in parts {
            profile.syscalls = traced.syscalls;
            profile.missing.extend(traced.missing);
            // Only a tracer sees each process's peak at its end.
            if !self.pass.takes_times() {
                profile.programs = traced.programs;
            }
        }
        profile.pass = self.pass;
        profile.missing.splice(..0, self.missing.drain(..));
        if !self.pass.takes_times() {
            (profile.tree, profile.functions, profile.waits) = Default::default();
            (profile.programs.iter_mut()).for_each(|program| program.processes.clear());
        } else if !profile.programs.is_empty() {
            reconcile(&mut profile, totals);
        }
        std::mem::take(&mut self.erlang).write(&mut profile);
        profile
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        (self.followers.drain(..)).for_each(|follower| drop(follower.finish()));
    }
}

/// Perf events leave a process before the kernel frees its memory, and `/proc` does not show one
/// that lives between two looks. That time gets a row, so that the programs add up.
fn reconcile(profile: &mut Profile, totals: &Measurements) {
    const UNSEEN: &str = "(exits, and unseen)";
    let listed: Micros = profile.programs.iter().map(|program| program.cpu).sum();
    let total = |metric: Metric| totals.of(metric.name).exact();
    let cpu = total(USER)
        .zip(total(SYSTEM))
        .map_or(0.0, |(user, system)| user + system);
    let unseen = ((cpu * SECOND as f64) as Micros).saturating_sub(listed);
    if unseen > listed / 100 {
        profile.tree.push(CallNode {
            parent: None,
            function: profile.functions.len(),
            own: unseen,
        });
        profile.functions.push(Function {
            name: UNSEEN.to_owned(),
            kind: FunctionKind::Unnamed,
        });
        let place = profile.programs.partition_point(|it| it.cpu >= unseen);
        let row = Program {
            name: UNSEEN.to_owned(),
            cpu: unseen,
            ..Program::default()
        };
        profile.programs.insert(place, row);
    }
    // A lower bound within 3% of the largest process's peak leaves no doubt.
    let is_open = |bound: Option<u64>| {
        let bytes = bound.map(|kib| (kib * KIB) as f64);
        (bytes.zip(total(MAX_RSS))).is_none_or(|(bytes, largest)| bytes < 0.97 * largest)
    };
    for program in &mut profile.programs {
        program.is_rss_bound &= is_open(program.max_rss);
        (program.processes.iter_mut()).for_each(|run| run.is_rss_bound &= is_open(run.max_rss));
    }
}
