//! Reasons to doubt a run's figures: small rules, each giving its cause and its cure.

use indexmap::IndexMap;
use itertools::Itertools;

use super::point::PointResult;
use super::run::{Run, Trial};
use super::{Results, fit, hosts};
use crate::catalogue::metrics::{CALLS, PEAK_PSS, PEAK_RSS, SYSTEM, USER, WALL};
use crate::event::RunKind;
use crate::stats::median;
use crate::text::{aside, count, printable};
use crate::units::{self, Unit, seconds};

/// A sweep could otherwise give a new warning for every trial.
const MOST_TRIAL_WARNINGS: usize = 20;
/// The kernel's tick: a shorter window has no user/system split to speak of.
const SHORTEST_WINDOW_S: f64 = 0.004;

/// What the rules need of one point's trials. A large sweep has too many to read again at each step.
#[derive(Debug, Clone, Default)]
pub struct Symptoms {
    has_warnings: bool,
    has_missed_peak: bool,
    has_outlier: bool,
    is_too_short: bool,
    is_crowded: bool,
    /// Each trial's start, and its wall time over the median of three or more.
    relative_times: Vec<(f64, f64)>,
}

impl Symptoms {
    pub fn of(run: &Run, point: &PointResult) -> Self {
        let wall = |it: &Trial| Some((seconds(it.start), it.metric(WALL.name)?));
        let (starts, walls): (Vec<_>, Vec<_>) = point.ok_trials(run).filter_map(wall).unzip();
        let centre = median(&walls).unwrap_or(f64::NAN);
        let relative = starts.into_iter().zip(walls.iter().map(|it| it / centre));
        let roles = || point.ok_trials(run).map(Trial::measured);
        let samples: u64 = roles().map(|role| role.samples).sum();
        let crowded: u64 = roles().map(|role| role.crowded_samples).sum();
        let mut results = point.trials(run).flat_map(|trial| &trial.result);
        Self {
            has_warnings: results.any(|result| !result.warnings.is_empty()),
            has_missed_peak: point.median(run, PEAK_PSS.name).is_range(),
            has_outlier: walls.len() >= 4 && has_outlier(&walls, centre),
            is_too_short: centre < SHORTEST_WINDOW_S && !point.has(run, CALLS.name),
            is_crowded: crowded >= 2 && 3 * crowded > samples,
            relative_times: Vec::from_iter(
                relative.filter(|it| walls.len() >= 3 && it.1.is_finite()),
            ),
        }
    }
}

/// An outlier is ten standard deviations out, by the median absolute deviation, and far enough to matter.
fn has_outlier(values: &[f64], centre: f64) -> bool {
    let deviations = Vec::from_iter(values.iter().map(|value| (value - centre).abs()));
    let far = (14.8 * median(&deviations).unwrap_or_default()).max(0.3 * centre);
    deviations.iter().any(|deviation| *deviation > far)
}

type Rule = fn(&Run, &Results) -> Option<String>;
/// Whether a rule's warning casts doubt on a metric.
type Concerns = fn(&str) -> bool;

/// The gravest come first.
const RULES: &[(Rule, Concerns)] = &[
    (empty_curve, |_| true),
    (imprecision, |_| true),
    (hosts::disagreement, |_| true),
    (|run, _| hosts::unlike_cpus(run), is_timing),
    (other_load, is_timing),
    (drift, is_timing),
    (outliers, is_timing),
    (schedulers, is_timing),
    (crowding, is_timing),
    (too_short, |it| [USER.name, SYSTEM.name].contains(&it)),
    (missed_peaks, |metric| metric == PEAK_PSS.name),
    (late_samples, |metric| metric == PEAK_RSS.name),
    (slowed_sampling, |metric| metric == PEAK_RSS.name),
    // The chart's legend says so already.
    (poor_fits, |_| false),
];

fn is_timing(metric: &str) -> bool {
    !matches!(Unit::of_metric(metric), Unit::Bytes | Unit::Plain)
}

/// The warnings that bear on the first curve or on a claim, and the others. The run's failures lead.
pub fn all(run: &Run, results: &Results) -> (Vec<String>, Vec<String>) {
    let outline = run.outline();
    let plotted = outline.curves.iter().take(1).map(|curve| &curve.y);
    let metrics = plotted.chain(outline.expectations.iter().map(|claim| &claim.metric));
    let (mut pressing, mut others) = (reported(run, results), Vec::new());
    for (rule, concerns) in RULES {
        match metrics.clone().any(|metric| concerns(metric)) {
            true => pressing.extend(rule(run, results)),
            false => others.extend(rule(run, results)),
        }
    }
    (pressing, others)
}

/// What the run and its trials said of themselves, and what is wrong with the recording.
fn reported(run: &Run, results: &Results) -> Vec<String> {
    let of_trials = of_trials(run, results);
    let mut all = Vec::from_iter(run.failures.iter().map(ToString::to_string));
    let is_own = |text: &&String| !of_trials.contains_key(text.as_str());
    all.extend(run.warnings.iter().filter(is_own).cloned());
    all.extend(of_trials.into_values().chain(damage(run)));
    all.extend(run.surplus.warnings());
    all
}

/// "size=10", or "size=10 and 3 other points"; `None` if no point is so.
fn points_where(run: &Run, results: &Results, is_so: fn(&Symptoms) -> bool) -> Option<String> {
    let mut found = results.points.iter().filter(|it| is_so(&it.symptoms));
    let first = found.next()?.label(run);
    Some(match found.count() {
        0 => first,
        others => format!("{first} and {}", count(others, "other point")),
    })
}

/// What the trials themselves reported: one warning for each text, with its processes and points.
fn of_trials<'a>(run: &'a Run, results: &Results) -> IndexMap<&'a str, String> {
    let mut by_text: IndexMap<&str, Vec<_>> = IndexMap::new();
    for point in results.points.iter().filter(|it| it.symptoms.has_warnings) {
        let finished = point.trials(run).flat_map(|trial| &trial.result);
        for warning in finished.flat_map(|result| &result.warnings) {
            let cases = by_text.entry(&warning.text).or_default();
            cases.push((point.place(), &warning.processes));
        }
    }
    let first = by_text.into_iter().take(MOST_TRIAL_WARNINGS);
    IndexMap::from_iter(first.map(|(text, cases)| {
        let names = cases.iter().flat_map(|(_, processes)| *processes).unique();
        let names = Vec::from_iter(names.map(|name| printable(name)));
        let places = cases.iter().map(|(place, _)| *place).dedup();
        let points = Vec::from_iter(places.map(|(host, point)| run.label(host, point)));
        let (trials, all) = (cases.len(), results.trials);
        let whereabouts = [
            (!names.is_empty()).then(|| some_of(&names, "other")),
            (results.points.len() > 1).then(|| format!("at {}", some_of(&points, "other point"))),
            (trials < all).then(|| format!("in {trials} of {all} trials")),
        ];
        let whereabouts = Some(whereabouts.iter().flatten().join(", ")).filter(|it| !it.is_empty());
        let (cause, cure) = text.split_at(text.find("; ").unwrap_or(text.len()));
        (text, format!("{cause}{}{cure}", aside(whereabouts)))
    }))
}

/// "a, b", or "a, b, c and 2 other points".
fn some_of(names: &[String], other: &str) -> String {
    match names.split_at_checked(3) {
        Some((first, rest)) if rest.len() > 1 => {
            format!("{} and {}", first.join(", "), count(rest.len(), other))
        }
        _ => names.join(", "),
    }
}

pub fn damage(run: &Run) -> Option<String> {
    match run.damaged_lines {
        0 => run.is_cut_off.then(|| "the recording has no closing line, so it was cut or its writer was killed; all before that is read".to_owned()),
        lines => Some(format!("the recording has {}; the rest is read", count(lines, "cut or damaged line"))),
    }
}

fn missed_peaks(run: &Run, results: &Results) -> Option<String> {
    let places = points_where(run, results, |it| it.has_missed_peak)?;
    let cure = match results.points.iter().any(|it| !it.peak_trials.is_empty()) {
        true => "use max_rss_bytes, or a quieter machine",
        false => "a scenario's run finds it in extra, untimed trials",
    };
    Some(format!(
        "peak PSS is only a range at {places}, since memory changed faster than it could be read; {cure}"
    ))
}

fn empty_curve(run: &Run, results: &Results) -> Option<String> {
    let with_trials = (results.points.iter()).find(|it| it.ok_trials(run).next().is_some())?;
    let is_known = |y: &str| (results.points.iter()).any(|it| !it.median(run, y).is_absent());
    let mut ys = results.curves.iter().map(|it| it.curve.y.as_str());
    let y = ys.find(|y| results.is_complete && !is_known(y))?;
    let cure = with_trials.suggest_metric(run, y);
    Some(format!("no trial has `{y}`, so its curve is empty; {cure}"))
}

fn imprecision(run: &Run, results: &Results) -> Option<String> {
    let goal =
        (run.outline().precision.as_ref()).filter(|it| it.gate.is_none() && results.is_complete)?;
    let percent = |share: f64| Unit::Percent.format_round(100.0 * share);
    let shortfall = |point: &PointResult| {
        let stats = point.stats(run, &goal.metric)?;
        let margin = stats.margin().unwrap_or(f64::INFINITY);
        let share = percent(margin / stats.mean.abs());
        (margin > goal.margin * stats.mean.abs())
            .then(|| format!("{} (±{share})", point.label(run)))
    };
    // A run with a `short_time` is after the ranking, whose sentences carry their own intervals.
    if goal.short_time.is_some() && results.points.len() > 1 {
        return None;
    }
    let short = Vec::from_iter(results.points.iter().filter_map(shortfall));
    let most = (goal.max_repeats).map(|it| format!(" and max_repeats = {it}"));
    let time = Unit::Seconds.format_round(seconds(goal.max_time));
    let limit = match goal.short_time {
        Some(_) => "the default time".to_owned(),
        None => format!("max_time = {time}"),
    };
    (!short.is_empty()).then(|| format!(
        "{} fell short of the precision of {} within {limit}{}; allow more with --max-time, ask for less with --precision, or use a quieter machine",
        some_of(&short, "other point"),
        percent(goal.margin),
        most.unwrap_or_default()
    ))
}

fn outliers(run: &Run, results: &Results) -> Option<String> {
    let places = points_where(run, results, |it| it.has_outlier)?;
    Some(format!(
        "there are outliers at {places}, probably from other activity or a cold cache; trust the median, or use a quieter machine or more warmup"
    ))
}

/// A line through every trial's time, relative to its point's median, over the course of the run.
fn drift(run: &Run, results: &Results) -> Option<String> {
    let rise = (results.points.chunk_by(|a, b| a.host == b.host))
        .map(|points| points.iter().flat_map(|it| &it.symptoms.relative_times))
        .filter_map(|times| fit::trend(times.copied()))
        .find(|rise| rise.freedom >= 6.0 && rise.value.abs() > (3.5 * rise.error).max(0.1))?;
    let direction = if rise.value > 0.0 { "slower" } else { "faster" };
    let cure = match run.outline().in_blocks {
        true => "the points ran one after another, so run again before comparing them",
        false => "points are interleaved and stay comparable, but run again for absolute times",
    };
    Some(format!(
        "trials drifted {:.0}% {direction} during the run, from heat, other load or state left between trials; {cure}",
        100.0 * rise.value.abs()
    ))
}

fn other_load(run: &Run, results: &Results) -> Option<String> {
    (results.points.iter()).find_map(|point| point.ok_trials(run).next())?;
    let mut hosts = (run.hosts.iter().enumerate()).filter(|_| !run.header.is_attached());
    let (name, load) = hosts.find_map(|(index, host)| {
        let load = run.other_load(index)?;
        (load > (host.info.as_ref()?.cores as f64 / 8.0).max(0.25)).then_some((&host.name, load))
    })?;
    Some(format!(
        "other load kept {load:.1} cores busy on {name}, which slows trials; run again when it is quiet, or give a scenario idle `cpus`"
    ))
}

fn too_short(run: &Run, results: &Results) -> Option<String> {
    let places = points_where(run, results, |it| it.is_too_short)?;
    let cure = match run.header.kind() == RunKind::Bench {
        true => "give them more work",
        false => "use a larger size, or a `budget`",
    };
    Some(format!(
        "trials at {places} are too short for the kernel's tick, so their user/system split is a guess; {cure}"
    ))
}

fn crowding(run: &Run, results: &Results) -> Option<String> {
    let places = points_where(run, results, |it| it.is_crowded)?;
    Some(format!(
        "more processes than cores were ready to run at {places}, so they took turns; expect no speed-up from the extra ones, or use fewer"
    ))
}

fn schedulers(run: &Run, _: &Results) -> Option<String> {
    run.trials.iter().take_while(|_| run.has_node).find_map(|trial| {
        let (node, cores) = (trial.node()?, run.hosts[trial.host].info.as_ref()?.cores);
        let was_asked = node.emulator_flags.iter().any(|flag| flag.starts_with("-S") && !flag.starts_with("-SD"));
        match (node.schedulers, node.schedulers_online) {
            (_, online) if online > cores => Some(format!("{online} schedulers outnumber the {}, so they wait for one another; use +S {cores}:{cores} or fewer", count(cores, "core"))),
            (all, online) if all > online && online == cores && was_asked => Some(format!("only {online} of {all} schedulers are online, as they outnumber the cores; +S {all}:{all} puts them all to work")),
            _ => None,
        }
    })
}

fn late_samples(run: &Run, _: &Results) -> Option<String> {
    let overhead = run.overhead();
    (overhead.late_samples >= 3 && overhead.late_samples > overhead.samples / 20).then(|| {
        format!("{} of {} samples were late, as the machine was too busy, so short peaks may be missed; times are unaffected, and a longer sample_every helps", overhead.late_samples, overhead.samples)
    })
}

fn slowed_sampling(run: &Run, _: &Results) -> Option<String> {
    let interval = Some(run.overhead().slowed_to).filter(|interval| *interval > 0)?;
    Some(format!(
        "sampling slowed down to as little as once in {}, to stay under 10% of a core; use a longer sample_every, or fewer processes",
        units::time(interval)
    ))
}

fn poor_fits(run: &Run, results: &Results) -> Option<String> {
    results.curves.iter().find_map(|curve| {
        let mut fits = curve.fits.iter().flat_map(|found| &found.fit);
        let (why, knee) = fits.find_map(|fit| Some((fit.poor.as_ref()?, &fit.knee)))?;
        let knee = knee.as_ref().map(|knee| curve.x_unit().format(knee.at));
        let cure = match knee {
            Some(at) => &format!("use the formulas for the two sides of its knee at {at}"),
            None if curve.has_laws() => "fit a range with `from` and `to`, or sweep a narrower one",
            None => "try another model, or fit a range with `from` and `to`",
        };
        let title = curve.title(run);
        Some(format!("a fit of {title} is poor ({why}); {cure}"))
    })
}
