//! A node's CPU: its schedulers' work against their spinning, and its threads.

use super::node::{PROBE_OFF, ShownNode};
use crate::analysis::run::Trial;
use crate::event::BeamSample;
use crate::tui::moment::Moment;
use crate::tui::panels::{cpu_chart, threads, timeline};
use crate::tui::theme;
use crate::tui::widgets::area::AreaChart;
use crate::tui::widgets::table::TableState;
use crate::tui::widgets::{Pane, wrapped};
use crate::units::{Micros, Unit};

/// The schedulers' work and the rest of the node's CPU, in percent, between the probe's two samples around a time.
fn work_and_spin(
    trial: &Trial,
    node: &ShownNode<'_>,
    time: Micros,
    now: Micros,
) -> Option<[f64; 2]> {
    let role = (trial.roles.iter()).find(|role| role.name == node.role.name)?;
    let samples = role.beam.until(now);
    let (passed, later) = samples.split_at(samples.partition_point(|(at, _)| *at <= time));
    let active_at = |(at, sample): &(Micros, BeamSample)| Some((*at, sample.active?));
    let (from, before) = passed.iter().rev().find_map(active_at)?;
    let (to, after) = later.iter().find_map(active_at)?;
    let percent = |used: Micros| 100.0 * used as f64 / (to - from).max(1) as f64;
    let active = percent(after.saturating_sub(before));
    if !node.has_os_view() {
        return Some([active, 0.0]);
    }
    let used = trial.usage_of(role, to).since(trial.usage_of(role, from));
    let os = percent(used.cpu());
    // A scheduler that is blocked or waits for a core is active too, so its work can pass the OS's figure.
    Some([active, (os - active).max(0.0)])
}

pub fn draw_spin(pane: Pane<'_>, moment: &Moment<'_>, node: &ShownNode<'_>) {
    let title = match node.has_os_view() {
        true if pane.width < 70 => "OS CPU",
        true => "OS CPU, and the schedulers' work",
        false => "Schedulers",
    };
    if !node.info.probe {
        return pane.panel(title, []).notice(PROBE_OFF);
    }
    let chart = AreaChart {
        fills: theme::SPIN,
        unit: Unit::Percent,
        least_top: 20.0,
        span: moment.recent_span(pane.width),
    };
    timeline::draw(pane, moment, title, chart, |span| {
        timeline::across_trials(moment, span, |parts| {
            let split = parts.iter().find_map(|(trial, [from, to])| {
                work_and_spin(trial, node, from.midpoint(*to), moment.time)
            });
            // The probe has no samples on both sides of a boot, or of the latest moment.
            let whole = || {
                cpu_chart::rates(moment, parts).filter(|_| node.index == 0 && node.has_os_view())
            };
            match split {
                Some([work, spin]) => Some([work, spin, 0.0]),
                None => whole().map(|[user, system]| [0.0, 0.0, user + system]),
            }
        })
    });
}

pub fn draw_threads(
    pane: Pane<'_>,
    moment: &Moment<'_>,
    node: &ShownNode<'_>,
    state: &mut TableState,
) {
    let mut processes = node.trial.processes.iter();
    let process = processes.find(|it| it.role == node.index && it.threads.len() > 0);
    let time = moment.time.min(node.trial.end.unwrap_or(Micros::MAX));
    let states = node.samples.last().and_then(|(_, it)| scheduler_states(it));
    let mut below = wrapped(
        &states.unwrap_or_default(),
        pane.width.saturating_sub(2),
        theme::PLAIN,
    );
    below.truncate(pane.height.saturating_sub(super::THREAD_ROWS));
    threads::draw(pane, moment, (process, time), below, state);
}

fn scheduler_states(BeamSample { microstates, .. }: &BeamSample) -> Option<String> {
    let total: f64 = microstates.values().map(|time| *time as f64).sum();
    let shares = microstates
        .iter()
        .map(|(state, time)| (state, 100.0 * *time as f64 / total));
    let shares = shares.filter(|(_, share)| *share >= 0.5);
    let text = String::from_iter(shares.map(|(state, share)| format!(" {state} {share:.0}%")));
    (!text.is_empty()).then(|| format!("scheduler states:{text}"))
}
