//! One role of a trial: a process tree, from its start to its end.

mod attached;
mod channel;
mod launched;
mod progress;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use indexmap::IndexSet;

pub use launched::{DESCRIPTORS, Launched};

use self::channel::Reported;
use super::output::Output;
use super::spec::{RoleSpec, Subject};
use super::window::Window;
use crate::event::{Counters, Event, Outcome, Pass, Usage};
use crate::failure::cause;
use crate::measure::context::Context;
use crate::measure::keeper::{self, Stop, Summary};
use crate::measure::node::{AttachedNode, Request};
use crate::measure::profile::{Profiler, Target};
use crate::measure::sampling::{Peaks, Sampler};
use crate::sys;
use crate::workload::Problem;

pub struct RunningRole<'a> {
    pub spec: RoleSpec<'a>,
    pub sampler: Sampler,
    pub output: Output,
    pub window: Window,
    pub reported: Reported,
    pub profiler: Option<Profiler>,
    /// Set where the timed window closed before the tree was gone.
    pub at_window_end: Option<WindowEnd>,
    pub peaks: Option<Peaks>,
    /// Set once nothing is left of the tree.
    pub summary: Option<Summary>,
    /// The names of its processes that were seen stopped by a signal.
    pub stopped: IndexSet<String>,
    /// `None` for an attached tree.
    pub launched: Option<Launched>,
    /// When the role started, on the monotonic clock.
    pub started: Duration,
    is_announced: bool,
    is_killed: bool,
}

#[derive(Clone, Copy)]
pub struct WindowEnd {
    pub usage: Usage,
    pub counters: Counters,
    pub wall: Duration,
}

impl<'a> RunningRole<'a> {
    pub fn start(mut spec: RoleSpec<'a>, context: &mut Context<'_>) -> Result<Self, Problem> {
        if let Some(cores) = spec.definition.and_then(|role| role.cores) {
            context.events.role = spec.name().map(Into::into);
            context.events.note(Event::Cores(cores));
            context.events.role = None;
        }
        context.events.flush();
        let new_sampler = |keeper, context: &mut Context<'_>| {
            Sampler::new(keeper, spec.sampling, spec.limit, &mut context.observer)
        };
        // A workload that marks its spans opens the profiler's window itself.
        let profile = |target| {
            let profiler = Profiler::start(spec.profile?, target);
            if spec.server().is_some() || !spec.definition.is_some_and(|role| role.marks_spans()) {
                profiler.open_window();
            }
            Some(profiler)
        };
        let (started, mut sampler, launched, profiler);
        match &spec.subject {
            Subject::Attach(pid, node) => {
                let mut attached = new_sampler(None, context);
                attached.due = Instant::now();
                pid.iter().for_each(|pid| attached.attach(*pid));
                // Without the names of its code, the kernel's samples of a node say little.
                let is_opaque = node.as_ref().is_some_and(|node| !node.has_perf_map())
                    && !spec.profile.is_some_and(Pass::takes_calls);
                profiler = match pid.filter(|_| !is_opaque) {
                    Some(pid) => profile(Target::Attached(pid)),
                    None => spec.profile.map(Profiler::new),
                };
                (started, sampler, launched) = (sys::now(), attached, None);
            }
            Subject::Launch(launch) => {
                let keeper = (context.keepers.take()).map_err(|it| cannot_start(&it, context))?;
                profiler = profile(Target::ChildOf(keeper.pid()));
                (sampler, started) = (new_sampler(Some(keeper.pid()), context), sys::now());
                sampler.tree.ends.helpers.clone_from(&launch.helpers);
                let traced = (launch.stops_at_releases).then(|| sampler.trace_peak(keeper.pid()));
                let started = traced.unwrap_or(Ok(()));
                match started.and_then(|()| keeper.launch(launch, &spec.cpus, spec.timeout)) {
                    Ok(ends) => launched = Some(Launched::new(keeper, ends)),
                    Err(error) => {
                        context.keepers.give_back(keeper);
                        return Err(cannot_start(&error, context));
                    }
                }
            }
        }
        if let (Subject::Attach(_, Some(node)), Some(_)) = (&mut spec.subject, spec.profile) {
            node.request(Request::StartProfile);
        }
        let has_figures = (spec.definition)
            .is_some_and(|role| !role.patterns.is_empty() || role.may_print_load_report());
        Ok(Self {
            output: Output::new(spec.output_room.unwrap_or_default(), has_figures),
            spec,
            sampler,
            window: Window::default(),
            reported: Reported::default(),
            profiler,
            at_window_end: None,
            peaks: None,
            summary: None,
            stopped: IndexSet::new(),
            launched,
            started,
            is_announced: false,
            is_killed: false,
        })
    }

    pub fn is_launched(&self) -> bool {
        self.launched.is_some()
    }

    pub fn is_over(&self) -> bool {
        self.summary.is_some()
    }

    fn is_sampled(&self) -> bool {
        !self.is_over() && !self.is_killed
    }

    /// When it next needs attention, even if none of its descriptors is ready.
    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        let own = match &self.launched {
            _ if self.is_over() => None,
            Some(launched) => launched.rest(now),
            None if self.is_killed => Some(now),
            None => (self.spec.timeout).map(|timeout| now + timeout.saturating_sub(self.age())),
        };
        own.into_iter()
            .chain(self.spec.node().and_then(AttachedNode::next_due))
            .chain(self.is_sampled().then_some(self.sampler.due))
            .min()
    }

    pub fn descriptors(&self, now: Instant) -> [Option<BorrowedFd<'_>>; DESCRIPTORS] {
        match &self.launched {
            _ if self.is_over() => [None; DESCRIPTORS],
            Some(launched) => launched.descriptors(now),
            None => [self.node_link(), None, None],
        }
    }

    /// The length of its timed life, once that is over.
    pub fn ended_after(&self) -> Option<Duration> {
        (self.at_window_end.map(|end| end.wall))
            .or(self.summary.as_ref().map(|summary| summary.wall))
    }

    pub fn age(&self) -> Duration {
        sys::now().saturating_sub(self.started)
    }

    /// Nothing is being timed: every collector reads now.
    pub fn read_everything(&mut self, context: &mut Context<'_>) -> Result<(), Problem> {
        let verdict = (self.sampler).read_everything(&mut context.observer, &mut context.events);
        self.enforce(verdict)
    }

    /// Kills the tree at once if it has passed the memory limit.
    fn enforce(&mut self, memory_verdict: Result<(), String>) -> Result<(), Problem> {
        memory_verdict.map_err(|message| {
            self.kill();
            let subject = self.spec.name().map(|name| format!("{name}: "));
            Problem::new(Outcome::MemoryLimit, subject.unwrap_or_default() + &message)
        })
    }

    /// Lets a workload that is waiting for us go on. Our own writing is done first, so that it
    /// does not fall into the next span.
    pub fn release(&mut self, context: &mut Context<'_>) {
        context.events.flush();
        self.sampler.excuse_delay();
        if let Some(launched) = self.launched.as_mut().filter(|_| !self.is_killed) {
            launched.send(&[]);
        }
    }

    /// Passes a request to the role's Erlang node, if it has one.
    pub fn ask_probe(&mut self, request: Request) {
        if let Subject::Attach(_, Some(node)) = &mut self.spec.subject {
            node.request(request);
        }
        if let Some(launched) = self.launched.as_mut().filter(|_| self.reported.has_booted) {
            launched.send(&request.payload());
        }
    }

    /// A server gets its stop signal and its grace, and anything else is killed.
    pub fn stop(&mut self, context: &mut Context<'_>) {
        let Some(server) = self.spec.server().filter(|_| self.is_sampled()) else {
            return self.kill();
        };
        self.close_window(self.age(), 0, context);
        if let Some(launched) = &mut self.launched {
            let (signal, grace) = (server.stop_signal, server.stop_grace);
            (launched.keeper).send(keeper::Request::Terminate(Stop { signal, grace }));
        }
    }

    /// An attached tree is only let go.
    pub fn kill(&mut self) {
        if let Some(launched) = self.launched.as_ref().filter(|_| self.is_sampled()) {
            launched.keeper.send(keeper::Request::Kill);
        }
        self.is_killed = true;
    }
}

fn cannot_start(error: &io::Error, context: &mut Context<'_>) -> Problem {
    let cure = match error.raw_os_error() {
        Some(libc::EPIPE) => return Problem::new(Outcome::Interrupted, context.lose_keeper()),
        Some(libc::EMFILE) => "; raise `ulimit -n`",
        Some(libc::EAGAIN) => "; raise `ulimit -u`",
        _ => "",
    };
    format!("cannot start the workload: {}{cure}", cause(error)).into()
}
