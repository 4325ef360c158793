//! A finished trial's result: its outcome, its metrics and its warnings.

mod memory;
mod problem;
mod server;

use std::time::{Duration, Instant};

use super::output::patterns;
use super::role::RunningRole;
use super::window::Window;
use super::{Finished, Problem, RunningTrial};
use crate::catalogue::metrics::{CALLS, Metric, OF_A_NODE, OF_EVERY_TRIAL, WALL};
use crate::event::{
    Absence, Counters, Event, Exit, Measurement, Outcome, Pass, Profile, Slot, TrialResult,
    TrialWarning, Usage,
};
use crate::measure::keeper::Summary;
use crate::measure::sampling::LOWER_BOUND;
use crate::scenario::{Recipe, RoleKind};
use crate::units::Micros;
use crate::workload::protocol::Span;

/// Sampled clocks and `wait4` may differ by this much without anything having been lost.
const CPU_TOLERANCE: Micros = 20_000;
/// Processes that outlive the first deserve a warning if they use this much CPU afterwards.
const LEFTOVER_CPU: Micros = 100_000;
/// Matching the output may take as long as the trial's `timeout`, within these limits.
const MATCHING: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// How often matching looks for a command to stop.
const LOOK_FOR_COMMANDS: Duration = Duration::from_millis(20);

const SUSPENDED: &str = "it was stopped from outside for a while, so its times are too long";
const HALTED: &str = "the workload halted the node, so its time includes the shutdown; let the function return instead";
const OUTLIVED: &str = "processes outlived the first one, and their work after its end is not counted; to count it, wait for them in the workload, or set wait = \"tree\" if they end by themselves";
const STOPPED: &str = "processes were stopped by a signal, and the times include that pause; unless the workload meant it, run again";
const KILLED: &str = "did not stop within its grace, and was killed; set a `stop_signal` that it handles, or a longer `stop_grace`";
const PROFILED: &str = "the profiler slowed the run that it watched; times are true without --profile, or with --repeats of 2 or more, where the statistics leave that run out";
const SURVIVED: &str =
    "processes that had become another user's could not be ended; end them by hand";

impl RunningTrial<'_, '_> {
    pub(super) fn finish(mut self, slot: Slot, recipe: Option<&Recipe>) -> Finished {
        let mut result: TrialResult = TrialResult {
            slot,
            ..TrialResult::default()
        };
        let names = recipe.map_or_else(
            || OF_EVERY_TRIAL.map(|metric| metric.name.to_owned()).into(),
            Recipe::metric_names,
        );
        names.iter().for_each(|name| result.metrics.set(name, None));
        let summaries = || self.roles.iter().filter_map(|role| role.summary.as_ref());
        let did_not_start = summaries().any(|summary| {
            summary.refusal.is_some()
                || matches!(summary.exit, Some(Exit::Code { code: 126 | 127 }))
        });
        let has_survivors = summaries().any(|summary| summary.survivors > 0);
        let was_stopped = |it: &Summary| it.was_suspended || it.was_stopped && !self.was_signalled;
        let is_cause = match self.problem.as_ref().map(|problem| problem.outcome) {
            None | Some(Outcome::Timeout) => self.was_suspended || summaries().any(was_stopped),
            // Slurm ends a job with CONT and then TERM, to the workload too.
            Some(Outcome::Failed) => self.was_suspended,
            _ => false,
        };
        let was_suspended = recipe.is_some() && is_cause;
        if was_suspended {
            self.problem = Some(Problem::new(Outcome::Interrupted, SUSPENDED));
        }
        self.write_figures(recipe, &mut result);
        if let Some(profile) = (self.roles.iter_mut()).find_map(|role| role.take_profile(&result)) {
            (self.context.events).note(Event::Profile(Box::new(profile)));
            (result.warnings).extend(slot.repeat.map(|_| PROFILED.to_owned().into()));
        }
        self.read_load_report(&mut result);
        for index in 0..self.roles.len() {
            if (self.problem.as_ref()).is_none_or(|problem| problem.outcome.is_failure())
                && let Err(interruption) = self.match_patterns(index, &mut result)
            {
                self.problem = Some(interruption);
            }
        }
        if slot.finds_peak {
            memory::keep_only_peak(&mut result.metrics);
        }
        for (alias, sum) in recipe.iter().flat_map(|recipe| &recipe.aliases) {
            let terms = sum.split(" + ").map(|metric| result.metrics.of(metric));
            let total = terms.reduce(|a, b| a.exact().zip(b.exact()).map(|(a, b)| a + b).into());
            result.metrics.set(alias, total.unwrap_or_default());
        }
        if !self.roles.iter().all(|role| role.spec.subject.has_tree()) {
            result.metrics.retain(|name, _| &**name == WALL.name);
            result.phases.clear();
        }
        if let Some(problem) = self.problem.take() {
            (result.outcome, result.message) = (problem.outcome, Some(problem.message));
            result.details = (self.roles.iter_mut()).find_map(|role| role.reported.details.take());
            result.warnings.clear();
        }
        (result.warnings).extend(has_survivors.then(|| SURVIVED.to_owned().into()));
        let used =
            |role: &RunningRole<'_>| role.spec.output_room.unwrap_or_default() - role.output.room;
        Finished {
            missed_peak: self.has_missed_peak(&result),
            result,
            was_suspended,
            did_not_start,
            output_used: self.roles.iter().map(used).sum(),
        }
    }

    fn write_figures(&mut self, recipe: Option<&Recipe>, result: &mut TrialResult) {
        for role in &mut self.roles {
            let total = role.close_accounts(&mut result.warnings);
            let reaped = role.summary.as_ref().map_or(0, |it| it.total.cpu());
            self.context.observer.workload_cpu += total.cpu().saturating_sub(reaped);
            match role.spec.name() {
                Some(name) => drop(result.roles.insert(name.to_owned(), total)),
                None if role.spec.kind() == RoleKind::Measured => result.total = total,
                None => {}
            }
        }
        let Some(measured) = self.measured() else {
            return;
        };
        let window = &self.roles[measured].window;
        if !window.is_empty() {
            window.write_metrics(&mut result.metrics);
            window.write_counters(&mut result.metrics);
            if recipe.is_some_and(|recipe| recipe.timed().budget.is_some()) {
                result.metrics.set(CALLS.name, window.calls() as f64);
            }
        }
        self.write_server(measured, result);
        self.write_marks(result);
        self.roles[measured].write_memory(result);
        (self.roles[measured..].iter_mut()).for_each(|role| role.write_reports(result));
    }

    /// The error is a command to stop or skip, which came meanwhile.
    fn match_patterns(&mut self, role: usize, result: &mut TrialResult) -> Result<(), Problem> {
        let role = &self.roles[role];
        let (Some(definition), Some(spool)) = (role.spec.definition, &role.output.spool) else {
            return Ok(());
        };
        let [least, most] = MATCHING;
        let allowed = role.spec.timeout.unwrap_or(most).clamp(least, most);
        let began = Instant::now();
        let (mut looked, mut interruption) = (began, None);
        let mut is_out_of_time = || {
            if looked.elapsed() > LOOK_FOR_COMMANDS {
                looked = Instant::now();
                let mut commands = self.context.take_commands().into_iter();
                interruption = (interruption.take()).or(commands.find_map(Problem::of_command));
            }
            interruption.is_some() || looked - began > allowed
        };
        for (name, pattern) in definition.patterns.iter() {
            let found = patterns::last_number(name, pattern, spool, &mut is_out_of_time);
            let not_printed = Measurement::Absent(Absence::NotPrinted);
            let value = found.as_ref().map_or(not_printed, |&value| value.into());
            result.metrics.set(name, value);
            result.warnings.extend(found.err().map(TrialWarning::from));
        }
        interruption.map_or(Ok(()), Err)
    }
}

impl RunningRole<'_> {
    fn take_profile(&mut self, result: &TrialResult) -> Option<Profile> {
        let cores = self.spec.usable_cpus().len();
        if let Some(mut timeline) = self.reported.timeline.take() {
            // Each node is given cores of its own, while there are any.
            let given = cores.saturating_mul(timeline.erlang_nodes);
            timeline.cores = (timeline.cores.min(given)).min(crate::sys::cpus::allowed().len());
            return Some(Profile {
                pass: Pass::Messages,
                timeline: Some(timeline.pack()),
                ..Profile::default()
            });
        }
        let mut profile = self.profiler.take()?.finish(&result.metrics, cores);
        if !self.spec.sampling.command_lines {
            let processes = profile.programs.iter_mut().flat_map(|it| &mut it.processes);
            processes.for_each(|process| process.command.clear());
        }
        Some(profile)
    }

    /// The kernel's total, made up with sampled clocks where the kernel has thrown time away.
    fn total(&self, summary: &Summary) -> Usage {
        let tree = &self.sampler.tree;
        let made_up = summary.total + tree.dropped;
        let best = std::cmp::max_by_key(made_up, tree.sampled_usage(), Usage::cpu);
        let is_short = summary.root != 0 && best.cpu() > summary.total.cpu() + CPU_TOLERANCE;
        if is_short { best } else { summary.total }
    }

    /// Closes its window, and returns its total.
    fn close_accounts(&mut self, warnings: &mut Vec<TrialWarning>) -> Usage {
        let Some(summary) = &self.summary else {
            return Usage::default();
        };
        let total = self.total(summary);
        let lacks_children = total != summary.total || self.sampler.tree.may_have_discarded;
        warnings.extend(lacks_children.then(|| LOWER_BOUND.to_owned().into()));
        let in_window = self.at_window_end.map_or(total, |end| end.usage);
        // A server's window is the trial's to open and close.
        let is_server = self.spec.server().is_some();
        if let Some(open) = self.window.open.as_ref().filter(|_| !is_server) {
            let span = Span::lasting((summary.began + summary.wall).saturating_sub(open.began));
            (self.window).close(span, in_window, self.sampler.tree.counters.sum);
            warnings.push(HALTED.to_owned().into());
        }
        let marks_spans = self.spec.definition.is_some_and(|role| role.marks_spans());
        if !marks_spans && !is_server && (summary.root != 0 || !self.is_launched()) {
            let seen =
                (self.sampler.tree.counters).with_last_reading(summary.root, summary.counters);
            let of_whole_life = Counters {
                cpu: seen.cpu,
                core_wait: seen.core_wait,
                ..summary.counters
            };
            let counters = self.at_window_end.map_or(of_whole_life, |end| end.counters);
            self.window = Window::whole(summary.wall, in_window, counters);
            self.window.has_exact_counts = self.at_window_end.is_none() && total == summary.total;
        }
        self.window.lacks_children = lacks_children;
        let cpu_after = total.cpu().saturating_sub(in_window.cpu());
        if !summary.leftovers.is_empty() && (summary.had_to_end || cpu_after > LEFTOVER_CPU) {
            warnings.push(TrialWarning {
                text: OUTLIVED.to_owned(),
                processes: summary.leftovers.clone(),
            });
        }
        if is_server && summary.outlasted_grace {
            let server = self.subject().unwrap_or_default();
            warnings.push(format!("{server} {KILLED}").into());
        }
        // A built-in workload stops its own children to show job control.
        let is_users = (self.spec.definition).is_some_and(|role| role.builtin().is_none());
        if is_users && (summary.was_stopped || !self.stopped.is_empty()) {
            warnings.push(TrialWarning {
                text: STOPPED.to_owned(),
                processes: self.stopped.drain(..).collect(),
            });
        }
        total
    }

    /// The load's own VM is in none of the server's figures.
    fn write_reports(&mut self, result: &mut TrialResult) {
        let is_measured = self.spec.kind() == RoleKind::Measured;
        for (name, value) in self.reported.metrics.drain(..) {
            let metric = Metric::named(&name);
            if !metric.is_of_every_trial() && (is_measured || !OF_A_NODE.contains(&metric)) {
                result.metrics.set(&name, value);
            }
        }
        (result.warnings).extend(self.reported.warnings.drain(..).map(TrialWarning::from));
        result.answer = self.reported.answer.take().or(result.answer.take());
    }
}
