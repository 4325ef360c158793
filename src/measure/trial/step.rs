//! Untimed steps between trials, such as `setup`, `prepare` and compiling.

use std::time::Duration;

use super::leftovers::Leftovers;
use super::output::telling_line;
use super::{RoleSpec, RunningTrial, Subject};
use crate::event::{Event, Exit, Outcome};
use crate::measure::context::Context;
use crate::units::Unit;
use crate::workload::{Launch, StartFailure, StepRunner};

impl StepRunner for Context<'_> {
    fn run(&mut self, what: &str, launch: &Launch) -> Result<String, StartFailure> {
        self.run_step(what, launch, None)
    }
}

impl Context<'_> {
    /// `what` reads like "setup" or "compiling ring.erl". Returns the step's output.
    pub fn run_step(
        &mut self,
        what: &str,
        launch: &Launch,
        timeout: Option<Duration>,
    ) -> Result<String, StartFailure> {
        Ok(self.start_step(what, launch, timeout)?.0)
    }

    /// There are leftovers only if the launch spares them.
    pub fn start_step(
        &mut self,
        what: &str,
        launch: &Launch,
        timeout: Option<Duration>,
    ) -> Result<(String, Option<Leftovers>), StartFailure> {
        self.events.note(Event::Busy(what.to_owned()));
        let mut trial = RunningTrial::new(self);
        let step = trial.start(RoleSpec::new(Subject::Launch(launch.clone()), timeout))?;
        while !trial.roles[step].is_over() {
            let is_spared = launch.spares_leftovers && trial.problem.is_none();
            if let Some(role) = trial
                .roles
                .pop_if(|it| is_spared && it.at_window_end.is_some())
            {
                return Ok((role.output.tail(), role.into_launched().map(Leftovers::new)));
            }
            trial.wait(None);
        }
        let role = &mut trial.roles[step];
        let (summary, output) = (role.summary.take().unwrap_or_default(), role.output.tail());
        if summary.had_to_end && !summary.leftovers.is_empty() {
            trial.context.events.warn(format!("{what} left processes running, which were ended; to keep them, stop them in `conclude` or `cleanup`, or start a server from the workload itself"));
        }
        let (outcome, message) = match (trial.problem.take(), summary.refusal, summary.exit) {
            (Some(problem), ..) => (problem.outcome, problem.message),
            _ if summary.timed_out => (
                Outcome::Timeout,
                format!(
                    "{what} was still running at its timeout of {}; raise that, or mend what it waits for",
                    Unit::Seconds.format_round(timeout.unwrap_or_default().as_secs_f64())
                ),
            ),
            (_, None, Some(Exit::SUCCESS)) => return Ok((output, None)),
            (_, refusal, exit) => {
                let why = refusal
                    .or_else(|| telling_line(&output))
                    .or(exit.map(|exit| exit.to_string()));
                (
                    Outcome::Failed,
                    format!("{what} failed: {}", why.unwrap_or_default()),
                )
            }
        };
        Err(StartFailure {
            outcome,
            message,
            output,
        })
    }
}
