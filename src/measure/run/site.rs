//! A folder in which trials run, with what has been built in it: the scenario's own, or a revision's.

use std::time::Duration;

use super::setup::Setups;
use crate::measure::context::Context;
use crate::measure::trial::Leftovers;
use crate::scenario::{Role, Scenario, ShellLine};
use crate::workload::beam::Toolchains;
use crate::workload::{self, Launch, Port, Problem, Workspace, checkout};

/// How long a line may take to tidy up after the run has been told to stop.
const TIDYING_AT_STOP: Duration = Duration::from_secs(8);

pub struct Site {
    pub workspace: Workspace,
    toolchains: Toolchains,
    is_checkout: bool,
    setups: Setups,
    /// The point whose `setup` is in force, and whose `cleanup` is owed.
    set_up_for: Option<usize>,
    left_by_setup: Option<Leftovers>,
}

impl Site {
    pub fn new(workspace: Workspace, is_checkout: bool, scenario: &Scenario) -> Self {
        let first_setup = scenario.recipes.first().map(|recipe| &recipe.setup);
        let may_clash = !scenario.outline.in_blocks
            && (scenario.recipes.iter()).any(|recipe| Some(&recipe.setup) != first_setup);
        Self {
            setups: Setups::new(workspace.path(""), may_clash),
            workspace,
            toolchains: Toolchains::default(),
            is_checkout,
            set_up_for: None,
            left_by_setup: None,
        }
    }

    /// How to start a role here, compiling first whatever that needs.
    pub fn launch(
        &mut self,
        role: &Role,
        port: Port,
        context: &mut Context<'_>,
    ) -> Result<Launch, Problem> {
        let launch = workload::launch(
            role,
            port,
            &mut self.workspace,
            &mut self.toolchains,
            context,
        )?;
        Ok(self.adapt(launch))
    }

    fn adapt(&self, mut launch: Launch) -> Launch {
        if self.is_checkout {
            checkout::isolate(&mut launch);
        }
        launch
    }

    pub fn shell(&self, line: &ShellLine) -> Launch {
        self.adapt(Launch::shell(line, self.workspace.path("")))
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
        let Some(line) = &recipe.setup else {
            return Ok(());
        };
        let launch = Launch {
            spares_leftovers: recipe.cleanup.is_some(),
            ..self.shell(line)
        };
        let run = || {
            let timeout = scenario.settings.setup_timeout;
            self.left_by_setup = context.run_step("setup", &launch, timeout)?.1;
            Ok(())
        };
        (self.setups).ensure(line, || recipe.trial_commands().join(" "), run)
    }

    pub fn clean_up(&mut self, scenario: &Scenario, context: &mut Context<'_>) {
        let line = (self.set_up_for.take()).and_then(|it| scenario.recipes[it].cleanup.as_ref());
        if let Some(launch) = line.map(|line| self.shell(line)) {
            tidy_up("cleanup", &launch, scenario.settings.setup_timeout, context);
        }
        (self.left_by_setup.take().into_iter()).for_each(|it| it.end(&mut context.keepers));
        if line.is_some() || scenario.outline.in_blocks {
            self.setups.forget_builds();
        }
    }
}

/// A failure spoils no measurement, so it is only a warning.
pub fn tidy_up(what: &str, launch: &Launch, timeout: Option<Duration>, context: &mut Context<'_>) {
    context.keepers.forget_dead();
    let at_stop = context.commands.is_stopping.then_some(TIDYING_AT_STOP);
    if let Err(failure) = context.run_step(what, launch, at_stop.or(timeout)) {
        let message = match failure.outcome.is_failure() {
            true => failure.message,
            false => format!("{what} was cut short, since {}", failure.message),
        };
        (context.events).warn(format!("{message}; see what it has left behind"));
    }
}
