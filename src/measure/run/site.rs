//! A folder in which trials run, with what has been built in it: the scenario's own, or a revision's.

use std::time::Duration;

use super::setup::Setups;
use crate::measure::context::Context;
use crate::measure::trial::Leftovers;
use crate::scenario::Scenario;
use crate::workload::{Launch, Problem, Workspace};

/// How long a line may take to tidy up after the run has been told to stop.
const TIDYING_AT_STOP: Duration = Duration::from_secs(8);

pub struct Site {
    pub workspace: Workspace,
    setups: Setups,
    /// The point whose `setup` is in force, and whose `cleanup` is owed.
    set_up_for: Option<usize>,
    cleanup: Undo,
}

impl Site {
    pub fn new(workspace: Workspace, scenario: &Scenario) -> Self {
        let first_setup = scenario.recipes.first().map(|recipe| &recipe.setup);
        let may_clash = !scenario.outline.in_blocks
            && (scenario.recipes.iter()).any(|recipe| Some(&recipe.setup) != first_setup);
        Self {
            setups: Setups::new(workspace.path(""), may_clash),
            workspace,
            set_up_for: None,
            cleanup: Undo::default(),
        }
    }

    pub fn set_up(
        &mut self,
        scenario: &Scenario,
        point: usize,
        context: &mut Context<'_>,
    ) -> Result<(), Problem> {
        let recipe = &scenario.recipes[point];
        let is_outdated = |earlier: usize| {
            let owed = &scenario.recipes[earlier];
            match scenario.outline.in_blocks {
                true => earlier != point,
                false => (&owed.setup, &owed.cleanup) != (&recipe.setup, &recipe.cleanup),
            }
        };
        if self.set_up_for.is_some_and(is_outdated) {
            self.clean_up(scenario, context);
        }
        self.set_up_for = Some(point);
        self.cleanup.line = recipe.cleanup.as_ref().map(|it| self.workspace.shell(it));
        let Some(line) = &recipe.setup else {
            return Ok(());
        };
        let (launch, timeout) = (self.workspace.shell(line), scenario.settings.setup_timeout);
        let run = || self.cleanup.begin("setup", launch, timeout, context);
        (self.setups).ensure(line, || recipe.trial_commands().join(" "), run)
    }

    pub fn clean_up(&mut self, scenario: &Scenario, context: &mut Context<'_>) {
        if self.cleanup.line.is_some() || scenario.outline.in_blocks {
            self.setups.forget_builds();
        }
        self.set_up_for = None;
        (self.cleanup).run("cleanup", scenario.settings.setup_timeout, context);
    }
}

/// What is owed after `setup` or `prepare`: the line that undoes it, and the end of what it left running.
#[derive(Default)]
pub struct Undo {
    pub line: Option<Launch>,
    leftovers: Option<Leftovers>,
}

impl Undo {
    /// Runs the step that is to be undone. Its leftovers live on only if a line will stop them.
    pub fn begin(
        &mut self,
        what: &str,
        mut launch: Launch,
        timeout: Option<Duration>,
        context: &mut Context<'_>,
    ) -> Result<(), Problem> {
        launch.spares_leftovers = self.line.is_some();
        self.leftovers = context.run_step(what, &launch, timeout)?.1;
        Ok(())
    }

    /// A failure spoils no measurement, so it is only a warning.
    pub fn run(&mut self, what: &str, timeout: Option<Duration>, context: &mut Context<'_>) {
        let at_stop = context.commands.is_stopping.then_some(TIDYING_AT_STOP);
        let ended = self.line.take().map(|line| {
            context.keepers.forget_dead();
            context.run_step(what, &line, at_stop.or(timeout))
        });
        if let Some(Err(problem)) = ended {
            let message = match problem.outcome.is_failure() {
                true => problem.message,
                false => format!("{what} was cut short, since {}", problem.message),
            };
            (context.events).warn(format!("{message}; see what it has left behind"));
        }
        (self.leftovers.take().into_iter()).for_each(|it| it.end(&mut context.keepers));
    }
}
