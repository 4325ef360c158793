//! A headless run's progress, on stderr.

use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use super::say;
use crate::analysis::{Run, hosts};
use crate::catalogue::metrics::WALL;
use crate::text::{clip, printable};
use crate::units::{SECOND, Unit, clock};

#[derive(Default)]
pub struct Progress {
    /// On a terminal one line of progress is rewritten; otherwise a new line is printed every second.
    is_terminal: bool,
    /// For each host, how many of its finished trials have been counted.
    seen: Vec<usize>,
    done: usize,
    latest: String,
    shown: Option<Instant>,
    warnings: usize,
    tasks: Option<String>,
    complaints: HashSet<String>,
    /// The number of trials at the last update, and how many lines of the last trial's output were
    /// printed.
    passed_on: (usize, usize),
    pub outputs_to_stdout: bool,
}

impl Progress {
    pub fn new(run: &Run) -> Self {
        Self {
            is_terminal: std::io::stderr().is_terminal()
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb"),
            seen: run.hosts.iter().map(|host| host.trials.len()).collect(),
            done: (run.listed_trials())
                .filter_map(|trial| trial.result.as_ref()?.filled_slot())
                .count(),
            warnings: run.warnings.len(),
            passed_on: (run.trials.len(), usize::MAX),
            ..Self::default()
        }
    }

    pub fn update(&mut self, run: &Run) {
        // Warnings that come before the first result, such as of a long run, are printed at once.
        let fresh = run.warnings.iter().skip(self.warnings);
        for warning in fresh.filter(|_| run.finished == 0) {
            self.interject(&format!("warning: {warning}"));
        }
        self.warnings = run.warnings.len();
        let tasks = hosts::task_summary(run);
        if let Some(summary) = tasks.as_ref().filter(|_| tasks != self.tasks) {
            self.interject(&format!("tasks: {summary}"));
        }
        self.tasks = tasks;
        self.pass_on_output(run);
        (0..run.hosts.len()).for_each(|host| self.count_finished(run, host));
        let interval = Duration::from_millis(if self.is_terminal { 250 } else { 1000 });
        if self.latest.is_empty() || self.shown.is_some_and(|shown| shown.elapsed() < interval) {
            return;
        }
        self.shown = Some(Instant::now());
        let left = run.time_left().filter(|left| *left >= SECOND);
        let left = left.map(|left| format!(", {} left", clock(left)));
        let line = format!(
            "trial {}/{}{}  {}",
            self.done,
            run.planned_trials(),
            left.unwrap_or_default(),
            std::mem::take(&mut self.latest)
        );
        if self.is_terminal {
            let width =
                crossterm::terminal::size().map_or(80, |(columns, _)| usize::from(columns).max(20));
            let line = super::for_people(&clip(&printable(&line), width - 4), true);
            let _ = write!(std::io::stderr(), "\r\x1b[K{line}");
        } else {
            say(&line);
        }
    }

    /// Prints the workloads' new output. Headless, a run of several trials keeps none unless asked to.
    pub fn pass_on_output(&mut self, run: &Run) {
        let last_lines = run.trials.last().map_or(0, |trial| trial.output.len());
        let (trials, lines) =
            std::mem::replace(&mut self.passed_on, (run.trials.len(), last_lines));
        for (index, trial) in run.trials.iter().enumerate().skip(trials.saturating_sub(1)) {
            let known = if index < trials { lines } else { 0 };
            let fresh = trial.output.all().iter().skip(known);
            for (_, line) in fresh.filter(|_| trial.slot.repeat.is_some()) {
                self.clear();
                match self.outputs_to_stdout {
                    true => drop(super::print(&format!("{line}\n"))),
                    false => say(&printable(line)),
                }
            }
        }
    }

    fn count_finished(&mut self, run: &Run, host: usize) {
        let fresh = run.hosts[host].trials.iter().skip(self.seen[host]);
        let fresh = fresh.map(|&index| &run.trials[index]);
        for (trial, result) in fresh.map_while(|trial| Some((trial, trial.result.as_ref()?))) {
            self.seen[host] += 1;
            self.done += usize::from(trial.is_listed());
            let label = run.label(host, trial.slot.point);
            if let (Some(message), true) = (&result.message, result.outcome.is_failure()) {
                if self.complaints.insert(message.clone()) {
                    self.interject(&format!("{label}: {}: {message}", result.outcome.name()));
                    // Output that is passed on has the report already.
                    let was_passed_on =
                        trial.slot.repeat.is_some() && !trial.output.all().is_empty();
                    let report = result.details.iter().filter(|_| !was_passed_on);
                    (report.flat_map(|report| report.lines()))
                        .for_each(|line| self.interject(&format!("  {line}")));
                }
            } else if let (Some(wall), true) = (trial.metric(WALL.name), trial.is_listed()) {
                self.latest = format!("{label}: {}", Unit::Seconds.format(wall));
            }
        }
    }

    fn interject(&self, line: &str) {
        self.clear();
        say(&printable(line));
    }

    pub fn clear(&self) {
        if self.is_terminal && self.shown.is_some() {
            let _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}
