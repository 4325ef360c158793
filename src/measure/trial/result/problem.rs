//! Says why a role did not succeed, with its last output.

use crate::event::{Exit, Outcome};
use crate::measure::trial::Problem;
use crate::measure::trial::output::telling_line;
use crate::measure::trial::role::RunningRole;
use crate::scenario::{Role, RoleKind};
use crate::units::Unit;
use crate::workload::beam;

impl RunningRole<'_> {
    /// What went wrong with a role that was meant to end by itself, and has.
    pub fn problem(&self) -> Option<Problem> {
        let (definition, summary) = (self.spec.definition?, self.summary.as_ref()?);
        let is_accepted =
            (summary.exit).is_some_and(|exit| definition.exit_codes.contains(&exit.shell_code()));
        let was_not_called =
            definition.beam().is_some() && self.window.is_empty() && self.window.open.is_none();
        self.stated_problem().or_else(|| {
            let cure = match summary.exit {
                Some(Exit::Code { code })
                    if (1..126).contains(&code) && !definition.marks_spans() =>
                {
                    let accepted = [&definition.exit_codes[..], &[code]].concat();
                    format!(" (if that is no failure, set exit_codes = {accepted:?})")
                }
                _ => String::new(),
            };
            (!is_accepted || was_not_called).then(|| self.blame_exit(&cure))
        })
    }

    /// Why a server has ended before it was stopped. `when` reads like "before it was ready".
    pub fn early_end(&self, when: &str) -> Problem {
        self.stated_problem()
            .unwrap_or_else(|| self.blame_exit(&format!(" {when}")))
    }

    /// A timeout, or what the keeper or the workload itself has given as the cause.
    fn stated_problem(&self) -> Option<Problem> {
        let summary = self.summary.as_ref()?;
        if let (true, Some(timeout)) = (summary.timed_out, self.spec.timeout) {
            let timeout = Unit::Seconds.format_round(timeout.as_secs_f64());
            let what = format!("was still running at the timeout of {timeout}");
            return Some(self.blame(Outcome::Timeout, &what));
        }
        let message = summary.refusal.as_ref().or(self.reported.failure.as_ref());
        message.map(|message| self.named(message))
    }

    fn blame_exit(&self, rest: &str) -> Problem {
        if self.spec.definition.and_then(Role::beam).is_some()
            && let Some(cause) = beam::diagnose(&self.output.tail(), self.reported.has_booted)
        {
            return self.named(&cause);
        }
        let what = match self.summary.as_ref().and_then(|summary| summary.exit) {
            Some(exit @ Exit::Signal { .. }) => format!("was {exit}{rest}"),
            Some(exit) => format!("ended with {exit}{rest}"),
            None => "could not be waited for".to_owned(),
        };
        self.blame(Outcome::Failed, &what)
    }

    /// `what` reads like "ended with exit 1".
    pub fn blame(&self, outcome: Outcome, what: &str) -> Problem {
        let said = telling_line(&self.output.tail()).map(|line| format!("; it said: {line}"));
        let subject = self.subject().unwrap_or_else(|| "it".to_owned());
        let said = said.unwrap_or_default();
        Problem::new(outcome, format!("{subject} {what}{said}"))
    }

    fn named(&self, message: &str) -> Problem {
        let subject = self.subject().map(|subject| subject + ": ");
        Problem::new(Outcome::Failed, subject.unwrap_or_default() + message)
    }

    /// `None` for a workload that is neither a server nor beside one.
    pub fn subject(&self) -> Option<String> {
        match (self.spec.kind(), self.spec.name()) {
            (_, Some(name)) if self.spec.definition.is_some_and(Role::is_peer) => {
                Some(format!("the node {name}"))
            }
            (RoleKind::Service, Some(name)) if !name.starts_with("service") => {
                Some(format!("the service {name}"))
            }
            (_, Some(name)) => Some(format!("the {name}")),
            (_, None) => self.spec.server().map(|_| "the server".to_owned()),
        }
    }
}
