//! A run: a scenario's trials one after another, or the one trial of an attached tree.

mod attach;
mod cores;
mod launcher;
mod peak_trials;
mod profiling;
mod setup;
mod shared_failure;
mod site;

use std::time::Instant;

pub use attach::{AttachTo, Attachment, process_name};

use self::launcher::Launcher;
use self::peak_trials::PeakTrials;
use self::profiling::Profiling;
use self::shared_failure::SharedFailure;
use super::context::Context;
use super::keeper::Keepers;
use super::mark::MarkListener;
use super::trial::{self, Finished};
use super::{CommandQueue, EventWriter, Observer};
use crate::event::{Event, Outcome, Slot};
use crate::failure::{Failure, Result};
use crate::plan::{Done, Plan};
use crate::scenario::Scenario;
use crate::sys::descriptors;
use crate::text;
use crate::units::{self, SECOND};
use crate::workload::Workspace;

/// How many bytes of output are recorded: for each trial, for the whole run, and for each trial once that is used up.
const TRIAL_OUTPUT: usize = 256 << 10;
const RUN_OUTPUT: usize = 16 << 20;
const LEAST_OUTPUT: usize = 1 << 10;
/// A run that must take longer than this says so first.
const LONG_RUN_SECONDS: f64 = 600.0;
/// How often a trial that was stopped from outside is run again.
const MOST_RETRIES: u32 = 2;
/// With fewer descriptors, the agent or a keeper would run out in mid-trial.
const LEAST_FILES: u64 = 24;

pub struct Runner {
    scenario: Scenario,
    launcher: Launcher,
    keepers: Keepers,
    marks: Option<MarkListener>,
}

/// Which of the scenario's trials are this host's to run.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Assignment {
    pub done: Vec<Done>,
    /// The host's part of a spread run.
    pub share: Option<Vec<Slot>>,
    /// Whether to wait afterwards for the trials of hosts that are lost.
    pub stands_by: bool,
    /// The point to profile, instead of running the trials that are left.
    pub only_profile: Option<usize>,
}

/// A run that is under way.
struct Running<'a, 'e> {
    scenario: &'a Scenario,
    launcher: Launcher,
    context: Context<'e>,
    profiling: Profiling,
    peak_trials: PeakTrials,
    output_room: usize,
    /// False for a node on another machine, to which this host's load is nothing.
    is_on_this_host: bool,
}

impl Runner {
    /// Checks that this host has what the scenario needs, and starts the first keeper.
    pub fn new(scenario: Scenario, mut workspace: Workspace) -> Result<Self> {
        if let (files @ ..LEAST_FILES, _) = descriptors::limits() {
            return Err(Failure::Missing(format!(
                "only {files} files may be open at once, and spawnscope needs {LEAST_FILES}; raise `ulimit -n`"
            )));
        }
        let scratch = workspace.scratch().ok().map(ToOwned::to_owned);
        Ok(Self {
            keepers: Keepers::new(scratch.clone())?,
            launcher: Launcher::new(&scenario, workspace)?,
            marks: MarkListener::new(scratch.as_deref()).ok(),
            scenario,
        })
    }

    pub fn attach(scenario: Scenario, attachment: &Attachment) -> Result<Self> {
        let mut launcher = Launcher::new(&scenario, Workspace::default())?;
        launcher.attached = Some(attachment.connect()?);
        Ok(Self {
            scenario,
            launcher,
            keepers: Keepers::new(None)?,
            marks: None,
        })
    }

    /// How many cores the workloads have.
    pub fn cores(&self) -> usize {
        self.launcher.cores()
    }

    /// Runs the trials that are not `done`, or `only_profile` of one point. Returns whether the
    /// plan is complete.
    pub fn run(
        self,
        events: EventWriter<'_>,
        commands: CommandQueue,
        mut observer: Observer,
        seed: u64,
        assignment: &Assignment,
    ) -> bool {
        let (scenario, only_profile) = (&self.scenario, assignment.only_profile);
        let mut plan = Plan::new(&scenario.outline, &assignment.done);
        (assignment.share.iter()).for_each(|share| plan.limit_to(share));
        plan.begin(&scenario.outline, scenario.settings.warmup, seed);
        observer.host.usable = self.launcher.cores.in_use(scenario);
        let mut run = Running {
            scenario,
            is_on_this_host: (self.launcher.attached.as_ref()).is_none_or(|(it, _)| it.has_tree()),
            launcher: self.launcher,
            context: Context::new(self.keepers, self.marks, events, commands, observer),
            output_room: RUN_OUTPUT,
            profiling: Profiling::default(),
            peak_trials: PeakTrials::default(),
        };
        match only_profile {
            Some(point) => run.context.commands.profiles.push(point),
            None => run.forecast(),
        }
        run.note_host();
        run.follow(&mut plan, !assignment.done.is_empty(), only_profile);
        while assignment.stands_by && plan.is_complete() && run.await_more_trials(&mut plan) {
            run.follow(&mut plan, true, None);
        }
        run.launcher.clean_up(scenario, &mut run.context);
        run.note_overhead();
        run.context.events.flush();
        plan.is_complete()
    }
}

impl Running<'_, '_> {
    fn forecast(&mut self) {
        let events = &mut self.context.events;
        let seconds = self.scenario.least_seconds();
        if seconds > LONG_RUN_SECONDS {
            events.warn(format!(
                "this run will take {} or more; --detach lets it go on without the terminal",
                units::clock((seconds * SECOND as f64) as u64)
            ));
        }
        let recipes = self.scenario.recipes.iter();
        let too_large = (recipes.filter(|it| self.launcher.check_fits(it).is_err())).count();
        if too_large > 0 {
            events.warn(format!(
                "{} will not be run, needing memory {}",
                text::count(too_large, "point"),
                self.launcher.limit.explain()
            ));
        }
        if self.scenario.settings.ignores_piped_input() {
            events.warn("the pipe on standard input is not passed on, since only a single trial on this machine can read it; add `--stdin -` to give its content to every trial".to_owned());
        }
    }

    fn follow(&mut self, plan: &mut Plan, is_resumed: bool, only_profile: Option<usize>) {
        let mut shared_failure = SharedFailure::new(is_resumed);
        let mut retries = 0;
        while let Some(slot) = self.next_slot(plan, only_profile) {
            let start = Instant::now();
            let mut finished = self.run_trial(slot);
            if finished.was_suspended && retries == MOST_RETRIES {
                finished.result.outcome = Outcome::Failed;
            }
            let is_interrupted = finished.result.outcome == Outcome::Interrupted;
            let is_hopeless = !is_interrupted
                && slot.profile.is_none()
                && shared_failure.is_shown_by(&finished, &self.scenario.outline);
            let was_suspended = finished.was_suspended;
            let metric = |name: &str| finished.result.metrics.of(name).exact();
            let value = Plan::value_of(&self.scenario.outline, finished.result.outcome, metric);
            let misses_peak =
                (self.peak_trials).is_due_after(&mut finished, start.elapsed(), self.scenario);
            self.record(finished);
            let timeout = self.scenario.settings.timeout;
            (self.launcher.conclusion).run("conclude", timeout, &mut self.context);
            if !is_interrupted {
                plan.finish(value, units::micros(start.elapsed()));
                if misses_peak {
                    plan.find_peak_next(slot.point);
                }
                retries = 0;
            } else if was_suspended && self.scenario.kind.may_add_trials() {
                self.context.events.warn("a trial was stopped from outside for a while, so it was left out and run again".to_owned());
                retries += 1;
            } else {
                return;
            }
            if is_hopeless && !plan.is_complete() {
                return self.context.events.warn("every trial failed in the same way, so the rest were not run; mend the cause and run again, or `spawnscope resume` to try them anyway".to_owned());
            }
        }
    }

    /// A profile that the user has asked for comes first, even while the run is paused.
    fn next_slot(&mut self, plan: &mut Plan, only_profile: Option<usize>) -> Option<Slot> {
        let next = |plan: &mut Plan, context: &mut Context<'_>| {
            let asked_for = context.commands.profiles.drain(..);
            (asked_for.filter(|_| self.scenario.kind.may_add_trials()))
                .for_each(|point| plan.profile_next(&self.scenario.outline, point));
            plan.next_slot()
        };
        let slot = next(plan, &mut self.context)?;
        if plan.is_asked_for(slot) {
            self.context.take_commands();
            return Some(slot).filter(|_| !self.context.commands.is_stopping);
        }
        (only_profile.is_none() && self.context.await_commands(|it| !it.is_paused)).then_some(())?;
        next(plan, &mut self.context)
    }

    /// Waits for trials that another host has left. False once no more will come.
    fn await_more_trials(&mut self, plan: &mut Plan) -> bool {
        let goes_on =
            (self.context).await_commands(|it| it.is_dismissed || !it.handed_on.is_empty());
        (self.context.commands.handed_on.drain(..)).for_each(|slot| plan.take_on(slot));
        goes_on && !self.context.commands.is_dismissed
    }

    fn run_trial(&mut self, slot: Slot) -> Finished {
        let output_room = self.output_room.clamp(LEAST_OUTPUT, TRIAL_OUTPUT);
        let roles = (self.launcher).prepare(self.scenario, slot, output_room, &mut self.context);
        let roles = roles.and_then(|mut roles| {
            self.peak_trials.equip(&mut roles, slot);
            (self.profiling).equip(roles, slot, self.scenario, &mut self.context)
        });
        self.context.events.start_trial(slot);
        let recipe = self.scenario.recipes.get(slot.point);
        match roles {
            Ok(roles) => trial::run(&mut self.context, slot, recipe, roles),
            Err(failure) => Finished::unstarted(slot, failure, &mut self.context.events),
        }
    }

    fn record(&mut self, finished: Finished) {
        self.output_room = self.output_room.saturating_sub(finished.output_used);
        self.context.events.end_trial(finished.result);
        if self.context.observer.host.is_due() {
            self.note_host();
            self.note_overhead();
        }
    }

    fn note_host(&mut self) {
        if self.is_on_this_host {
            (self.context.events).note(Event::Host(self.context.observer.host.sample()));
        }
    }

    fn note_overhead(&mut self) {
        (self.context.events).note(Event::Overhead(self.context.observer.overhead(0)));
    }
}
