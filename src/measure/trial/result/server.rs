//! The metrics of a server under load, and of marked phases.

use crate::catalogue::metrics::{IDLE_PSS, LOAD_CPU, LOADED_PSS, PhaseMetrics, READY_PSS, STARTUP};
use crate::event::{Outcome, TrialResult, Usage};
use crate::measure::trial::output::load_report::LoadReport;
use crate::measure::trial::role::RunningRole;
use crate::measure::trial::{Problem, RunningTrial};
use crate::scenario::RoleKind;
use crate::units::seconds;

/// A thread or a set of cores that is this busy has nothing more to give.
const SATURATED: f64 = 0.85;

const LOAD_WAS_LIMIT: &str = "the load generator, and not the server, was the limit, so the rate says little of the server; give the load more threads or `cores` of its own, or make each request heavier";
const SEVERAL_REPORTS: &str = "the load printed several reports, and its rate and latencies are those of the last; to take another, give the load `metrics` of its own";
const STILL_CHANGING: &str = "PSS is only a range at some moments, since the tree was changing or a process hides its memory; let it come to rest first, or measure as that process's user";

impl RunningTrial<'_, '_> {
    pub(super) fn write_server(&self, measured: usize, result: &mut TrialResult) {
        let definition = self.roles[measured].spec.definition;
        if definition.is_some_and(|role| role.ready().is_some()) {
            let startup = self.server.startup.map(|time| time.as_secs_f64());
            result.metrics.set(STARTUP.name, startup);
            (self.server.ready_pss.iter()).for_each(|pss| result.metrics.set(READY_PSS.name, *pss));
        }
        (self.server.loaded_pss.iter()).for_each(|pss| result.metrics.set(LOADED_PSS.name, *pss));
        (self.server.idle_pss.iter()).for_each(|pss| result.metrics.set(IDLE_PSS.name, *pss));
        let load = self
            .roles
            .last()
            .filter(|role| role.spec.kind() == RoleKind::Load);
        if let Some(load) = load.filter(|load| !load.window.is_empty()) {
            result.metrics.set(LOAD_CPU.name, load.window.cpu_seconds());
            if self.was_load_the_limit(&self.roles[measured], load) {
                result.warnings.push(LOAD_WAS_LIMIT.to_owned().into());
            }
        }
    }

    /// A scenario's own patterns are matched after this, and so replace its figures.
    pub(super) fn read_load_report(&mut self, result: &mut TrialResult) {
        let load = (self.roles.last())
            .and_then(|role| role.spec.definition.zip(role.output.spool.as_ref()));
        let Some((load, output)) = load.filter(|(role, _)| role.may_print_load_report()) else {
            return;
        };
        let report = LoadReport::read(&output.end());
        for (name, value) in &report.metrics {
            result.metrics.set(name, *value);
        }
        if report.reports > 1 && load.patterns.is_empty() {
            result.warnings.push(SEVERAL_REPORTS.to_owned().into());
        }
        if let Some(message) = report.failure(load.max_failed) {
            self.problem
                .get_or_insert(Problem::new(Outcome::Failed, message));
        }
    }

    fn was_load_the_limit(&self, server: &RunningRole<'_>, load: &RunningRole<'_>) -> bool {
        let (theirs, ours) = (load.window.cores_used(), self.server.window.cores_used());
        let cpus = |role: &RunningRole<'_>| {
            Some(role.spec.cpus.clone())
                .filter(|cpus| !cpus.is_empty())
                .unwrap_or_else(crate::sys::cpus::allowed)
        };
        let (their_cpus, our_cpus) = (cpus(load), cpus(server));
        let shares_cpus = our_cpus.iter().all(|cpu| their_cpus.contains(cpu));
        let on_their_cpus = theirs + if shares_cpus { ours } else { 0.0 };
        let life = load
            .summary
            .as_ref()
            .map_or(0.0, |summary| summary.wall.as_secs_f64());
        let has_saturated_thread = seconds(load.sampler.tree.busiest_thread) > SATURATED * life;
        let has_saturated_cpus =
            on_their_cpus > SATURATED * their_cpus.len() as f64 && (theirs > ours || !shares_cpus);
        // A loop that starts a process for each request has no one busy thread.
        let dwarfs_server = theirs > 0.5 && theirs > 4.0 * ours;
        has_saturated_thread || has_saturated_cpus || dwarfs_server
    }

    pub(super) fn write_marks(&self, result: &mut TrialResult) {
        for (name, figures) in &self.marks.phases {
            let names = PhaseMetrics::of(name);
            if let Some(taken) = names
                .all()
                .into_iter()
                .find(|name| result.metrics.contains_key(*name))
            {
                let text = format!(
                    "the phase {name} has no figures, since {taken} is already a metric; mark it with another name"
                );
                result.warnings.push(text.into());
                continue;
            }
            for name in names.all() {
                result.metrics.set(name, None);
            }
            result
                .metrics
                .set(&names.time, figures.elapsed.as_secs_f64());
            result
                .metrics
                .set(&names.cpu, seconds(Usage::cpu(&figures.usage)));
            for (metric, pss) in [
                (names.pss, figures.pss_at_start),
                (names.end_pss, figures.pss_at_end),
            ] {
                pss.iter().for_each(|pss| result.metrics.set(&metric, *pss));
            }
            result.phases.push(name.clone());
        }
        if (result.metrics.iter()).any(|(name, it)| it.is_range() && name.ends_with("_pss_bytes")) {
            result.warnings.push(STILL_CHANGING.to_owned().into());
        }
    }
}
