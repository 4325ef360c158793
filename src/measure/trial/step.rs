//! Untimed steps between trials, such as `setup`, `prepare` and compiling.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::time::Duration;

use super::output::telling_line;
use super::role::Launched;
use super::{RoleSpec, RunningTrial, Subject};
use crate::event::{Event, Exit, Outcome};
use crate::measure::context::Context;
use crate::measure::keeper::{Keeper, Keepers, Report, Request};
use crate::sys::descriptors;
use crate::units::Unit;
use crate::workload::{Launch, Problem, StepRunner};

impl StepRunner for Context<'_> {
    fn run(&mut self, what: &str, launch: &Launch) -> Result<String, Problem> {
        Ok(self.run_step(what, launch, None)?.0)
    }
}

impl Context<'_> {
    /// `what` reads like "setup" or "compiling ring.erl". Returns the step's output, and its
    /// leftovers if the launch spares them.
    pub fn run_step(
        &mut self,
        what: &str,
        launch: &Launch,
        timeout: Option<Duration>,
    ) -> Result<(String, Option<Leftovers>), Problem> {
        self.events.note(Event::Busy(what.to_owned()));
        let mut trial = RunningTrial::new(self);
        let step = trial.start(RoleSpec::new(Subject::Launch(launch.clone()), timeout))?;
        while !trial.roles[step].is_over() {
            let is_spared = launch.spares_leftovers && trial.problem.is_none();
            if let Some(role) = (trial.roles).pop_if(|it| is_spared && it.at_window_end.is_some()) {
                return Ok((role.output.tail(), role.launched.map(Leftovers::new)));
            }
            trial.wait(None);
        }
        let role = &mut trial.roles[step];
        let (summary, output) = (role.summary.take().unwrap_or_default(), role.output.tail());
        if summary.had_to_end && !summary.leftovers.is_empty() {
            trial.context.events.warn(format!("{what} left processes running, which were ended; to keep them, stop them in `conclude` or `cleanup`, or start a server from the workload itself"));
        }
        let mut problem = match (trial.problem.take(), summary.refusal, summary.exit) {
            (Some(problem), ..) => problem,
            _ if summary.timed_out => {
                let time = Unit::Seconds.format_round(timeout.unwrap_or_default().as_secs_f64());
                let cure = "raise that, or mend what it waits for";
                let message = format!("{what} was still running at its timeout of {time}; {cure}");
                Problem::new(Outcome::Timeout, message)
            }
            (_, None, Some(Exit::SUCCESS)) => return Ok((output, None)),
            (_, refusal, exit) => {
                let said = (role.reported.failure.clone()).or_else(|| telling_line(&output));
                let why = refusal.or(said).or(exit.map(|exit| exit.to_string()));
                format!("{what} failed: {}", why.unwrap_or_default()).into()
            }
        };
        (problem.output, problem.exit) = (output, summary.exit);
        problem.diagnosis = role.reported.failure.take();
        Err(problem)
    }
}

/// What a step has left running, such as a server that `prepare` starts and `conclude` stops.
pub struct Leftovers(Keeper);

impl Leftovers {
    fn new(Launched { keeper, pipe, .. }: Launched) -> Self {
        let _ = std::thread::Builder::new().spawn(|| discard(pipe));
        Self(keeper)
    }

    /// Whatever is still there gets the grace that any leftover process does.
    pub fn end(mut self, keepers: &mut Keepers) {
        self.0.send(Request::Kill);
        while let Some(reports) = self.0.reports() {
            if matches!(reports.last(), Some(Report::Done(_))) {
                return keepers.give_back(self.0);
            }
        }
    }
}

/// Reads until the last writer has gone, so that none waits for room.
fn discard(mut output: PipeReader) {
    while io::copy(&mut output, &mut io::sink())
        .is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock)
    {
        descriptors::readable(&[Some(output.as_fd())], None);
    }
}
