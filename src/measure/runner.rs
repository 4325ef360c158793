//! A scenario's trials, one after another.

use std::collections::{HashMap, HashSet};

use super::bench::Bench;
use super::keeper::Keeper;
use super::limit::Limit;
use super::sampler::Sampling;
use super::trial::{self, Conditions};
use super::{Inbox, Journal, Observer, plan};
use crate::event::{Command, Event, Outcome, Slot, TrialResult};
use crate::failure::{Failure, Result, cause};
use crate::scenario::{Program, Recipe, Scenario, ShellLine};
use crate::sys::{cpus, descriptors};
use crate::text;
use crate::units::{self, SECOND, bytes};
use crate::workload::beam::{self, Toolchains};
use crate::workload::{self, Errands, Launch, Setback, Workspace};

/// Recorded output: for each trial, for the whole run, and for each trial once that is used up.
const TRIAL_OUTPUT: usize = 256 << 10;
const RUN_OUTPUT: usize = 16 << 20;
const LEAST_OUTPUT: usize = 1 << 10;
/// A run that must take longer than this says so first.
const LONG_RUN_SECONDS: f64 = 600.0;

pub struct Runner {
    scenario: Scenario,
    workspace: Workspace,
    toolchains: Toolchains,
    setups: HashMap<ShellLine, std::result::Result<(), Setback>>,
    limit: Limit,
    cpus: Vec<usize>,
    output_room: usize,
}

impl Runner {
    /// Checks that this host has what the scenario needs, and starts the keeper.
    pub fn new(scenario: Scenario, mut workspace: Workspace) -> Result<(Self, Keeper)> {
        let mut located = HashSet::new();
        for recipe in &scenario.recipes {
            if let Program::Beam(beam) = &recipe.program
                && located.insert((&beam.erl, std::mem::discriminant(&beam.entry)))
            {
                beam::locate(beam, &workspace)?;
            }
        }
        let allowed = cpus::allowed();
        if let Some(cpu) = scenario
            .settings
            .cpus
            .iter()
            .find(|cpu| !allowed.contains(cpu))
        {
            return Err(Failure::Missing(format!(
                "CPU {cpu} is not available here; choose `cpus` from {allowed:?}"
            )));
        }
        let keeper = Keeper::start(workspace.scratch().ok()).map_err(|error| {
            Failure::Missing(format!(
                "cannot start the keeper process: {}",
                cause(&error)
            ))
        })?;
        let cpus = if scenario.settings.cpus.is_empty() {
            allowed
        } else {
            scenario.settings.cpus.clone()
        };
        let limit = Limit::new(scenario.settings.memory_limit);
        Ok((
            Self {
                scenario,
                workspace,
                toolchains: Toolchains::default(),
                setups: HashMap::new(),
                limit,
                cpus,
                output_room: RUN_OUTPUT,
            },
            keeper,
        ))
    }

    /// How many cores the workloads have.
    pub fn cores(&self) -> usize {
        self.cpus.len()
    }

    /// Runs the trials that are not `done`. Returns whether it came to the end.
    pub fn run(
        mut self,
        keeper: Keeper,
        journal: Journal<'_>,
        inbox: Inbox,
        observer: Observer,
        seed: u64,
        done: &HashSet<Slot>,
    ) -> bool {
        let mut bench = Bench::new(keeper, journal, inbox, observer);
        let settings = &self.scenario.settings;
        let order = plan::order(
            &self.scenario.outline.points,
            settings.repeats,
            settings.warmup,
            seed,
            |slot| done.contains(slot),
        );
        self.forecast(&mut bench.journal);
        bench
            .journal
            .note(Event::Host(bench.observer.host.sample()));
        let is_complete = order.into_iter().all(|slot| {
            await_go_ahead(&mut bench) && self.run_trial(&mut bench, slot) != Outcome::Interrupted
        });
        bench.journal.note(Event::Tally(bench.observer.tally(0)));
        bench.journal.flush();
        is_complete
    }

    fn forecast(&self, journal: &mut Journal<'_>) {
        let seconds = self.scenario.least_seconds();
        if seconds > LONG_RUN_SECONDS {
            journal.warn(format!(
                "this run will take {} or more; --detach lets it go on without the terminal",
                units::clock((seconds * SECOND as f64) as u64)
            ));
        }
        let too_large = self
            .scenario
            .recipes
            .iter()
            .filter(|recipe| self.check_fits(recipe).is_err())
            .count();
        if too_large > 0 {
            journal.warn(format!(
                "{} will not be run, needing memory {}",
                text::count(too_large, "point"),
                self.limit.explain()
            ));
        }
    }

    fn check_fits(&self, recipe: &Recipe) -> std::result::Result<(), Setback> {
        match recipe.needs().bytes as u64 {
            needed if needed > self.limit.bytes => Err(Setback::new(
                Outcome::MemoryLimit,
                format!("it would need {}, {}", bytes(needed), self.limit.explain()),
            )),
            _ => Ok(()),
        }
    }

    fn run_trial(&mut self, bench: &mut Bench<'_>, slot: Slot) -> Outcome {
        let launch = self.get_ready(bench, slot.point);
        bench.journal.start_trial(slot);
        let (recipe, settings) = (&self.scenario.recipes[slot.point], &self.scenario.settings);
        let cpus = match recipe.cores {
            // The first CPU tends to serve the interrupts.
            Some(cores) => &self.cpus[self.cpus.len().saturating_sub(cores)..],
            None => &settings.cpus,
        };
        let sampling = Sampling {
            every: settings.sample_every,
            pss: settings.pss,
            is_peak_held: recipe.builtin().is_some() && recipe.budget.is_none(),
            limit: Some(self.limit),
        };
        let conditions = Conditions {
            recipe,
            cpus,
            timeout: settings.timeout,
            sampling,
        };
        let granted = self.output_room.clamp(LEAST_OUTPUT, TRIAL_OUTPUT);
        let mut room = granted;
        let result = launch
            .and_then(|launch| trial::run(bench, slot, &launch, &conditions, &mut room))
            .unwrap_or_else(|setback| {
                if !setback.output.is_empty() {
                    bench.journal.note(Event::Output(setback.output));
                }
                TrialResult::unmeasured(slot, setback.outcome, setback.message)
            });
        self.output_room = self.output_room.saturating_sub(granted - room);
        let outcome = result.outcome;
        bench.journal.end_trial(result);
        if bench.observer.host.is_due() {
            bench
                .journal
                .note(Event::Host(bench.observer.host.sample()));
            bench.journal.note(Event::Tally(bench.observer.tally(0)));
        }
        outcome
    }

    /// Everything untimed that comes before a trial.
    fn get_ready(
        &mut self,
        bench: &mut Bench<'_>,
        point: usize,
    ) -> std::result::Result<Launch, Setback> {
        let recipe = &self.scenario.recipes[point];
        self.check_fits(recipe)?;
        if let Some(cores) = recipe.cores.filter(|cores| *cores > self.cpus.len()) {
            return Err(Setback::new(
                Outcome::Skipped,
                format!(
                    "it asks for {cores} cores, and this host allows {}",
                    self.cpus.len()
                ),
            ));
        }
        let folder = self.workspace.path("");
        if let Some(line) = &recipe.setup {
            let result = self.setups.get(line).cloned().unwrap_or_else(|| {
                bench
                    .run("setup", &Launch::shell(line, folder.clone()))
                    .map(drop)
            });
            if !matches!(&result, Err(setback) if setback.outcome == Outcome::Skipped) {
                self.setups.insert(line.clone(), result.clone());
            }
            result?;
        }
        let launch = workload::launch(recipe, &mut self.workspace, &mut self.toolchains, bench)?;
        if let Some(line) = &recipe.prepare {
            bench.errand(
                "prepare",
                &Launch::shell(line, folder),
                self.scenario.settings.timeout,
            )?;
        }
        Ok(launch)
    }
}

/// Waits while the run is paused. False if it is to stop.
fn await_go_ahead(bench: &mut Bench<'_>) -> bool {
    loop {
        for command in bench.inbox.take() {
            if let Command::Pause(is_paused) = command {
                bench.journal.note(Event::Paused(is_paused));
            }
        }
        if bench.inbox.is_stopping || !bench.inbox.is_paused {
            return !bench.inbox.is_stopping;
        }
        bench.journal.flush();
        descriptors::readable([Some(bench.inbox.bell())], None);
    }
}
