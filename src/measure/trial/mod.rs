//! The trial loop. A trial is a list of roles, each a process tree with its own keeper, sampler
//! and totals; launched trees, attached trees and untimed steps all go through this one loop.

mod loaded;
mod marks;
mod output;
mod ready;
mod result;
mod role;
mod spec;
mod stages;
mod step;
mod window;

use std::io::Write;
use std::time::{Duration, Instant};

pub use spec::{RoleSpec, Subject};
pub use step::Leftovers;

use self::marks::Marks;
use self::role::{DESCRIPTORS, RunningRole};
use super::context::Context;
use super::events::EventWriter;
use super::keeper::Waker;
use super::mark::MarkListener;
use super::node::Request;
use crate::event::{Command, Event, Measurements, Pid, Slot, TrialResult, signal_name};
use crate::failure::cause;
use crate::scenario::{Recipe, RoleKind};
use crate::sys::descriptors;
use crate::workload::Problem;

/// A wait that ends this late was frozen, as by a cgroup's freezer, which sends no SIGCONT.
const OVERSLEPT: Duration = Duration::from_millis(750);

pub struct RunningTrial<'a, 'e> {
    context: &'a mut Context<'e>,
    roles: Vec<RunningRole<'a>>,
    /// The first thing that went wrong.
    problem: Option<Problem>,
    /// A server's start-up time, and its memory at each stage.
    server_metrics: Measurements,
    marks: Marks,
    /// This step tidies up after a command to stop the run, and so ignores that command.
    outlasts_stop: bool,
    /// The agent was stopped for a while.
    was_suspended: bool,
    /// The user has sent one of its processes a signal, and so knows of any stop.
    was_signalled: bool,
}

/// What the runner needs to know of a trial that is over.
#[derive(Default)]
pub struct Finished {
    pub result: TrialResult,
    /// Whether it was stopped from outside for a while, so its times are too long.
    pub was_suspended: bool,
    /// A role's program could not be found or started.
    pub did_not_start: bool,
    /// The peak PSS is a range that an untimed trial could narrow.
    pub missed_peak: bool,
    /// How much of its output was recorded.
    pub output_used: usize,
}

impl Finished {
    pub fn unstarted(slot: Slot, problem: Problem, events: &mut EventWriter<'_>) -> Self {
        let mut result = TrialResult::unmeasured(slot, problem.outcome, problem.message);
        let report = problem.output.trim_matches('\n');
        if !report.is_empty() {
            result.details = problem.diagnosis.map(|_| report.to_owned());
            events.note(Event::Output(problem.output));
        }
        Self {
            result,
            did_not_start: true,
            ..Self::default()
        }
    }
}

/// Runs one trial to its end. `recipe` is what the roles were made from, unless they are attached.
pub fn run<'a>(
    context: &'a mut Context<'_>,
    slot: Slot,
    recipe: Option<&Recipe>,
    roles: Vec<RoleSpec<'a>>,
) -> Finished {
    let mut trial = RunningTrial::new(context);
    trial.run_roles(roles);
    trial.finish(slot, recipe)
}

impl<'a, 'e> RunningTrial<'a, 'e> {
    fn new(context: &'a mut Context<'e>) -> Self {
        context.was_suspended();
        Self {
            roles: Vec::new(),
            problem: None,
            server_metrics: Measurements::default(),
            marks: Marks::default(),
            outlasts_stop: context.commands.is_stopping,
            was_suspended: false,
            was_signalled: false,
            context,
        }
    }

    /// Returns the role's index.
    fn start(&mut self, spec: RoleSpec<'a>) -> Result<usize, Problem> {
        self.roles.push(RunningRole::start(spec, self.context)?);
        Ok(self.roles.len() - 1)
    }

    fn measured(&self) -> Option<usize> {
        (self.roles.iter()).position(|role| role.spec.kind() == RoleKind::Measured)
    }

    /// Their keepers go back in reverse, so that each role gets the same one in the next trial.
    fn release_roles_from(&mut self, index: usize) {
        let launched = self.roles.drain(index..).rev().filter_map(|it| it.launched);
        launched.for_each(|it| self.context.keepers.give_back(it.keeper));
    }

    /// Waits for anything to happen, at most until `deadline`, and deals with it.
    fn wait(&mut self, deadline: Option<Instant>) {
        self.context.events.flush();
        let now = Instant::now();
        let of_roles = self.roles.iter().filter_map(|role| role.next_due(now));
        let dues = of_roles.chain(deadline);
        let deadline = dues.fold(now + Waker::INTERVAL, Instant::min).max(now);
        let fds: Vec<_> = (self.roles.iter().flat_map(|role| role.descriptors(now)))
            .chain([
                self.context.marks.as_ref().map(MarkListener::descriptor),
                Some(self.context.commands.descriptor()),
            ])
            .collect();
        let ready = descriptors::readable(&fds, Some(deadline - now));
        self.was_suspended |= self.context.was_suspended() || deadline.elapsed() > OVERSLEPT;

        let (has_mark, has_commands) = (ready[ready.len() - 2], ready[ready.len() - 1]);
        if has_commands {
            (self.context.take_commands().into_iter()).for_each(|command| self.obey(command));
        }
        for (index, ready) in (ready.chunks_exact(DESCRIPTORS).take(self.roles.len())).enumerate() {
            if let Err(problem) = self.roles[index].advance(ready, self.context) {
                self.cut_short(problem);
            }
        }
        if has_mark {
            self.accept_mark();
        }
    }

    fn accept_mark(&mut self) {
        let is_in_trial = |pid| {
            self.roles.iter_mut().filter(|it| !it.is_over()).any(|it| {
                it.sampler.tree.sweep();
                it.sampler.tree.processes.contains_key(&pid)
            })
        };
        let listener = self.context.marks.as_ref();
        if let Some((name, mut caller)) = listener.and_then(|it| it.accept(is_in_trial)) {
            if !self.marks.has_room_for(&name) {
                let _ = caller.write_all(marks::TOO_MANY.as_bytes());
            }
            let marked = self.mark(name);
            marked.unwrap_or_else(|problem| self.cut_short(problem));
            self.context.events.flush();
        }
    }

    fn obey(&mut self, command: Command) {
        let outcome = match command {
            Command::Signal {
                pid,
                started,
                signal,
            } => return self.signal(pid, started, signal),
            Command::Mark => {
                self.marks.by_key += 1;
                self.mark(format!("mark{}", self.marks.by_key))
            }
            Command::Scan => return self.ask_probes(Request::Scan),
            Command::Inspect(inspect) => return self.ask_probes(Request::Inspect(inspect)),
            Command::Stop if self.outlasts_stop => Ok(()),
            _ => Problem::of_command(command).map_or(Ok(()), Err),
        };
        outcome.unwrap_or_else(|problem| self.cut_short(problem));
    }

    fn ask_probes(&mut self, request: Request) {
        (self.roles.iter_mut()).for_each(|role| role.ask_probe(request));
    }

    /// An attached tree is never signalled.
    fn signal(&mut self, pid: Pid, started: u64, signal: i32) {
        let launched = self.roles.iter_mut().filter(|role| role.is_launched());
        let Some(role) = launched.max_by_key(|role| role.sampler.tree.processes.contains_key(&pid))
        else {
            return;
        };
        let name = signal_name(signal);
        let note = match role.sampler.tree.signal(pid, started, signal) {
            Ok(()) => format!("[the user sent {name} to pid {pid}]\n"),
            Err(error) => format!("[{name} was not sent to pid {pid}: {}]\n", cause(&error)),
        };
        self.was_signalled = true;
        self.context.events.note(Event::Output(note));
    }

    /// Ends every role at once. To stop watching an attached tree is no problem.
    fn cut_short(&mut self, problem: Problem) {
        if self.roles.iter().any(RunningRole::is_launched) {
            self.problem.get_or_insert(problem);
        }
        self.roles.iter_mut().for_each(RunningRole::kill);
    }
}

impl Drop for RunningTrial<'_, '_> {
    fn drop(&mut self) {
        self.release_roles_from(0);
    }
}
