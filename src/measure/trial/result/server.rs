//! The metrics of a server under load, and of marked phases.

use crate::catalogue::metrics::{LOAD_CPU, PhaseMetrics};
use crate::event::{Bounds, Measurement, TrialResult};
use crate::measure::trial::RunningTrial;
use crate::measure::trial::output::load_report::LoadReport;
use crate::measure::trial::role::RunningRole;
use crate::scenario::RoleKind;
use crate::units::seconds;

/// A thread or a set of cores that is this busy has nothing more to give.
const SATURATED: f64 = 0.85;

const LOAD_WAS_LIMIT: &str = "the load generator, and not the server, was the limit, so the rate says little of the server; give the load more threads or `cores` of its own, or make each request heavier";
const SEVERAL_REPORTS: &str = "the load printed several reports, and its rate and latencies are those of the last; to take another, give the load `metrics` of its own";
const STILL_CHANGING: &str = "PSS is only a range at some moments, since the tree was changing or a process hides its memory; let it come to rest first, or measure as that process's user";

impl RunningTrial<'_, '_> {
    pub(super) fn write_server(&self, measured: usize, result: &mut TrialResult) {
        result.metrics.extend((*self.server_metrics).clone());
        let is_load =
            |role: &&RunningRole<'_>| role.spec.kind() == RoleKind::Load && !role.window.is_empty();
        if let Some(load) = self.roles.last().filter(is_load) {
            result
                .metrics
                .set(LOAD_CPU.name, load.window.cpu_seconds_per_call());
            if was_load_the_limit(&self.roles[measured], load) {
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
            self.problem.get_or_insert(message.into());
        }
    }

    pub(super) fn write_marks(&self, result: &mut TrialResult) {
        for (name, figures) in &self.marks.phases {
            let names = PhaseMetrics::of(name);
            let mut all = names.all().into_iter();
            if let Some(taken) = all.find(|name| result.metrics.contains_key(*name)) {
                let text = format!(
                    "the phase {name} has no figures, since {taken} is already a metric; mark it with another name"
                );
                result.warnings.push(text.into());
                continue;
            }
            let memory = |pss: Option<Bounds>| pss.map(Measurement::from).unwrap_or_default();
            let metrics = &mut result.metrics;
            names.all().iter().for_each(|name| metrics.set(name, None));
            metrics.set(&names.time, figures.elapsed.as_secs_f64());
            metrics.set(&names.cpu, seconds(figures.usage.cpu()));
            metrics.set(&names.pss, memory(figures.pss_at_start));
            metrics.set(&names.end_pss, memory(figures.pss_at_end));
            result.phases.push(name.clone());
        }
        if (result.metrics.iter()).any(|(name, it)| it.is_range() && name.ends_with("_pss_bytes")) {
            result.warnings.push(STILL_CHANGING.to_owned().into());
        }
    }
}

fn was_load_the_limit(server: &RunningRole<'_>, load: &RunningRole<'_>) -> bool {
    let (theirs, ours) = (load.window.cores_used(), server.window.cores_used());
    let (their_cpus, our_cpus) = (load.spec.usable_cpus(), server.spec.usable_cpus());
    let shares_cpus = our_cpus.iter().all(|cpu| their_cpus.contains(cpu));
    let on_their_cpus = theirs + if shares_cpus { ours } else { 0.0 };
    let life = (load.summary.as_ref()).map_or(0.0, |it| it.wall.as_secs_f64());
    let has_saturated_thread = seconds(load.sampler.tree.busiest_thread) > SATURATED * life;
    let has_saturated_cpus =
        on_their_cpus > SATURATED * their_cpus.len() as f64 && (theirs > ours || !shares_cpus);
    // A loop that starts a process for each request has no one busy thread.
    let dwarfs_server = theirs > 0.5 && theirs > 4.0 * ours;
    has_saturated_thread || has_saturated_cpus || dwarfs_server
}
