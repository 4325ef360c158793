//! One role of a trial: a process tree, from its start to its end.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use indexmap::IndexSet;

use super::Problem;
use super::launched::{DESCRIPTORS, Launched, TreeEvent};
use super::output::Output;
use super::reported::Reported;
use super::spec::{RoleSpec, Subject};
use super::window::Window;
use crate::event::{Change, Counters, Event, Life, Outcome, Pass, Pid, Usage};
use crate::failure::cause;
use crate::measure::context::Context;
use crate::measure::keeper::{Report, Stop, Summary};
use crate::measure::node::{AttachedNode, Request};
use crate::measure::proc::Process;
use crate::measure::profile::{Profiler, Target};
use crate::measure::sampling::{Peaks, Sampler};
use crate::sys;
use crate::workload::StartFailure;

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
    launched: Option<Launched>,
    /// On the monotonic clock.
    pub started: Duration,
    is_announced: bool,
    is_killed: bool,
    /// Held back until the first process is known, so that its start comes before its end.
    reaped: Vec<Life>,
}

#[derive(Clone, Copy)]
pub struct WindowEnd {
    pub usage: Usage,
    pub counters: Counters,
    pub wall: Duration,
}

impl<'a> RunningRole<'a> {
    pub fn start(mut spec: RoleSpec<'a>, context: &mut Context<'_>) -> Result<Self, StartFailure> {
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
                let mut keeper =
                    (context.keepers.take()).map_err(|error| cannot_start(&error, context))?;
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
            reaped: Vec::new(),
        })
    }

    pub fn is_launched(&self) -> bool {
        self.launched.is_some()
    }

    pub fn is_over(&self) -> bool {
        self.summary.is_some()
    }

    pub fn into_launched(self) -> Option<Launched> {
        self.launched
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
            None => [
                self.spec.node().and_then(AttachedNode::descriptor),
                None,
                None,
            ],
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

    /// Takes in what has come, and the sample that is due. An error is to end the trial.
    pub fn advance(&mut self, ready: &[bool], context: &mut Context<'_>) -> Result<(), Problem> {
        if self.is_over() {
            return Ok(());
        }
        let events = (self.launched.as_mut())
            .map(|launched| launched.receive(ready, &mut self.output, &mut context.buffer));
        let mut verdict = Ok(());
        context.events.role = self.spec.name().map(Into::into);
        for event in events.unwrap_or_default() {
            verdict = verdict.and(self.take(event, context));
        }
        self.record_progress(context);
        if self.is_sampled() && Instant::now() >= self.sampler.due {
            let tick = self
                .sampler
                .tick(&mut context.observer, &mut context.events);
            verdict = verdict.and(self.enforce(tick));
            let processes = self.sampler.tree.awake();
            let stopped = processes.filter(|process| process.activity.state == 'T');
            (self.stopped).extend(stopped.map(|process| process.identity.name.clone()));
        }
        if !self.is_launched() {
            self.let_go_if_done(context);
        }
        context.events.role = None;
        verdict
    }

    fn take(&mut self, event: TreeEvent, context: &mut Context<'_>) -> Result<(), Problem> {
        match event {
            TreeEvent::Message(message) => return self.hear(message, context),
            TreeEvent::Report(Report::Started { root, began }) => {
                self.started = began;
                self.announce_root(root, context);
            }
            TreeEvent::Report(Report::Reaped(life, usage)) => {
                self.sampler.tree.reaped(usage);
                self.reaped.extend(life);
            }
            TreeEvent::Report(Report::Outlived { max_rss, wall }) => {
                self.close_window(wall, max_rss, context)
            }
            TreeEvent::Report(Report::Done(summary)) => self.end(summary, context),
            TreeEvent::KeeperLost => {
                self.summary = Some(Summary::default());
                return Err(Problem::new(Outcome::Interrupted, context.lose_keeper()));
            }
        }
        Ok(())
    }

    /// Nothing that the tree does from now on is counted. Its memory is read one last time.
    /// `reaped` is the high-water mark of the largest process that has been reaped, in KiB.
    fn close_window(&mut self, wall: Duration, reaped: u64, context: &mut Context<'_>) {
        if self.at_window_end.is_some() {
            return;
        }
        self.profiler.iter().for_each(Profiler::close_window);
        let usage = self.sampler.exact_usage_at_once(None);
        let counters = self.sampler.tree.read_counters();
        // A server has just been read, and the limit no longer matters.
        if self.spec.server().is_none() {
            let _ = (self.sampler).read_everything(&mut context.observer, &mut context.events);
        }
        // An attached tree's total can fall, when a process ends whose parent is outside it.
        let usage = std::cmp::max_by_key(self.sampler.total, usage, Usage::cpu);
        self.at_window_end = Some(WindowEnd {
            usage,
            counters,
            wall,
        });
        self.peaks = Some(self.sampler.peaks(reaped));
    }

    fn end(&mut self, summary: Summary, context: &mut Context<'_>) {
        if let Some(launched) = &self.launched {
            (context.observer.keeper_cpu).insert(launched.keeper.pid(), summary.keeper_cpu);
        }
        context.observer.workload_cpu += summary.total.cpu();
        (self.sampler.tree.take_last_ends().into_iter()).for_each(|it| context.events.note(it));
        if self.peaks.is_none() {
            let Sampler { tree, peak_rss, .. } = &mut self.sampler;
            if peak_rss.is_some() {
                tree.end(
                    summary.total,
                    summary.max_rss,
                    summary.root_was_alone.then_some(summary.root),
                );
            }
            self.peaks = Some(self.sampler.peaks(summary.max_rss));
        }
        if summary.root != 0 {
            self.announce_root(summary.root, context);
            self.started = summary.began;
        }
        self.summary = Some(summary);
    }

    /// An attached tree is watched until it ends, the time is up, or we are told to stop.
    fn let_go_if_done(&mut self, context: &mut Context<'_>) {
        let wall = self.age();
        if let Subject::Attach(_, Some(node)) = &mut self.spec.subject {
            let reports = node.advance(&mut context.events);
            if let Some(profiler) = &mut self.profiler {
                reports.into_iter().for_each(|it| profiler.erlang.add(it));
            }
        }
        let has_ended = match self.spec.has_tree() {
            true => self.sampler.tree.processes.values().all(Process::is_zombie),
            false => self
                .spec
                .node()
                .and_then(AttachedNode::descriptor)
                .is_none(),
        };
        if has_ended || self.is_killed || self.spec.timeout.is_some_and(|timeout| wall >= timeout) {
            self.close_window(wall, 0, context);
            let total = self.at_window_end.map(|end| end.usage).unwrap_or_default();
            self.end(
                Summary {
                    wall,
                    total,
                    ..Summary::default()
                },
                context,
            );
        }
    }

    fn record_progress(&mut self, context: &mut Context<'_>) {
        if self.spec.output_room.is_none() {
            return self.reaped.clear();
        }
        (self.reaped.drain(..)).for_each(|life| context.events.note(Event::Life(life)));
        let lines = match self.is_over() {
            true => self.output.finish(),
            false => self.output.take_lines(),
        };
        lines
            .into_iter()
            .for_each(|lines| context.events.note(Event::Output(lines)));
    }

    fn announce_root(&mut self, root: Pid, context: &mut Context<'_>) {
        if let Subject::Launch(launch) = &self.spec.subject {
            let name = launch
                .program
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned();
            self.announce(root, &name, context);
        }
    }

    /// The keeper tells the first process's pid only at the end, so as not to disturb its start.
    pub fn announce(&mut self, pid: Pid, name: &str, context: &mut Context<'_>) {
        let was_announced = std::mem::replace(&mut self.is_announced, true);
        if let (Some(launched), false, Some(_)) =
            (&self.launched, was_announced, self.spec.output_room)
        {
            let change = Change::Forked {
                parent: launched.keeper.pid(),
                name: name.to_owned(),
            };
            (context.events).note_at(self.started, Event::Life(Life { pid, change }));
        }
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
        let Some(server) = self
            .spec
            .server()
            .filter(|_| !self.is_over() && !self.is_killed)
        else {
            return self.kill();
        };
        self.close_window(self.age(), 0, context);
        if let Some(launched) = &mut self.launched {
            launched.keeper.terminate(Stop {
                signal: server.stop_signal,
                grace: server.stop_grace,
            });
        }
    }

    /// An attached tree is only let go.
    pub fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true)
            && self.summary.is_none()
            && let Some(launched) = &mut self.launched
        {
            launched.keeper.kill();
        }
    }
}

fn cannot_start(error: &io::Error, context: &mut Context<'_>) -> StartFailure {
    let cure = match error.raw_os_error() {
        Some(libc::EPIPE) => return StartFailure::new(Outcome::Interrupted, context.lose_keeper()),
        Some(libc::EMFILE) => "; raise `ulimit -n`",
        Some(libc::EAGAIN) => "; raise `ulimit -u`",
        _ => "",
    };
    StartFailure::new(
        Outcome::Failed,
        format!("cannot start the workload: {}{cure}", cause(error)),
    )
}
