//! Showing a run until it ends, in the UI or headless, and then printing its results.

use std::io::IsTerminal;
use std::time::Duration;

use clap::Args;

use super::compare::apply_gate;
use super::progress::Progress;
use super::signals::EndingSignal;
use super::{Ending, complain, fitted, print, say, write_out};
use crate::analysis::compare::revisions;
use crate::analysis::run::Status;
use crate::analysis::{Keep, Results, Run};
use crate::export::{Disclosure, Format, Redacted, Report, plain};
use crate::failure::{Failure, Result};
use crate::watch::WatchedRun;
use crate::{session, tui};

/// How often a headless run checks for a signal.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Args, Clone, Copy, Default)]
pub struct Display {
    /// Progress on stderr and tables on stdout; automatic without a terminal
    #[arg(long)]
    pub headless: bool,
    /// Headless, with the JSON summary and nothing else on stdout
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    disclosure: Disclosure,
    /// Whether every trial's output is passed on.
    #[arg(skip)]
    pub shows_output: bool,
}

/// What else to do with a run once it is over.
pub type Afterwards<'a> = &'a dyn Fn(&Run) -> Result<()>;

fn has_terminal() -> bool {
    std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn picker() -> Result<Ending> {
    if !has_terminal() {
        return Err(Failure::Input("the picker needs a terminal; use `spawnscope list` and `spawnscope run SCENARIO`, or see --help".to_owned()));
    }
    Display::default().in_terminal(None, &|_| Ok(()))
}

impl Display {
    fn is_headless(self) -> bool {
        self.headless || self.shows_output || self.json || !has_terminal()
    }

    pub fn keep(self) -> Keep {
        if self.is_headless() && !self.shows_output {
            Keep::Results
        } else {
            Keep::Bounded
        }
    }

    pub fn show(self, watch: WatchedRun) -> Result<Ending> {
        self.show_then(watch, &|_| Ok(()))
    }

    pub fn show_then(self, mut watch: WatchedRun, afterwards: Afterwards<'_>) -> Result<Ending> {
        if !self.is_headless() {
            return self.in_terminal(Some(watch), afterwards);
        }
        let signal = EndingSignal::catch();
        let mut progress = Progress::new(&watch.run);
        progress.outputs_to_stdout = self.shows_output && !self.json;
        while watch.is_open() && signal.caught().is_none() {
            if watch.absorb(PATIENCE) {
                progress.update(&watch.run);
            }
        }
        progress.clear();
        watch.leave();
        progress.pass_on_output(&watch.run);
        self.report(watch, signal.caught(), afterwards)
    }

    fn in_terminal(self, watch: Option<WatchedRun>, afterwards: Afterwards<'_>) -> Result<Ending> {
        match tui::run(watch)? {
            (Some(watch), signal) => self.report(watch, signal, afterwards),
            (None, signal) => Ok(signal.map_or(Ending::Well, Ending::Signal)),
        }
    }

    /// Returns whether a trial or a claim has failed.
    fn print_results(self, run: Run) -> Result<bool> {
        if self.json {
            let run = Redacted::new(run, self.disclosure);
            let report = Report::of(&run, &[]);
            write_out(|out| Format::Json.write(&report, out))?;
            return Ok(report.parts[0].results.has_failure());
        }
        let (results, is_terminal) = (Results::of(&run), std::io::stdout().is_terminal());
        let columns = crossterm::terminal::size().ok().filter(|_| is_terminal);
        let width = columns.map_or(80, |(columns, _)| columns.clamp(40, 100));
        let text = plain::report(&run, &results, |it| tui::chart_as_text(it, width));
        print(&fitted(text, is_terminal))?;
        Ok(results.has_failure())
    }

    fn report(
        self,
        watch: WatchedRun,
        signal: Option<i32>,
        afterwards: Afterwards<'_>,
    ) -> Result<Ending> {
        let run = watch.run;
        let (header, status, failures) = (run.header.clone(), run.status, run.failures.clone());
        let exported = afterwards(&run);
        let gate =
            (header.overrides.fail_above).and_then(|it| Some((revisions::comparison(&run)?, it)));
        let has_failure = self.print_results(run)?;
        let verdict = match gate {
            None => Ending::Well,
            Some((Ok(comparison), threshold)) => {
                apply_gate(&comparison, comparison.gate(threshold))
            }
            Some((Err(reason), _)) => {
                say(&format!("the gate fails: {reason}"));
                Ending::Failed
            }
        };
        failures.iter().for_each(complain);
        for recording in &watch.recordings {
            if !watch.is_replay && session::is_gone(recording, &header) {
                say(&format!(
                    "warning: {recording} no longer holds this run's recording"
                ));
                continue;
            }
            let next = match status {
                Status::Running => {
                    "\nthe run goes on; `spawnscope replay` with that path follows it"
                }
                Status::Interrupted if !header.is_attached() => {
                    "\n`spawnscope resume` with that path finishes the run"
                }
                _ => "",
            };
            say(&format!("recording: {recording}{next}"));
        }
        exported?;
        Ok(match signal {
            Some(signal) => Ending::Signal(signal),
            None if watch.is_replay && !watch.was_submitted => Ending::Well,
            None if !failures.is_empty() => Ending::Missing,
            None if has_failure => Ending::Failed,
            None => verdict,
        })
    }
}
