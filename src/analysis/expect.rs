//! Verdicts on `[[expect]]`: a claim holds or fails when its whole interval does.

use std::collections::HashMap;

use super::curve::{CurveFit, CurveResult};
use super::point::PointResult;
use super::run::{Host, Run};
use crate::event::{Expectation, HOST, Params, WORKLOAD};
use crate::stats::{CONFIDENCE, Estimate, Ratio, Sample};
use crate::units::{Unit, significant};

/// Ordered from best to worst, so that the verdict on several points is their maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Holds,
    Inconclusive,
    Fails,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Inconclusive => "inconclusive",
            Self::Fails => "fails",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Judgement {
    pub claim: String,
    pub verdict: Verdict,
    /// The value at the point, or pair of points, that meets the claim least well.
    pub value: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    /// The figures against the bounds, or why there are none.
    pub detail: String,
}

/// A value with its interval, or why there is none.
type Evidence = Result<(f64, Option<[f64; 2]>), String>;

/// A point or a fitted series: its params, and what is known of the metric there.
struct Subject {
    params: Params,
    known: Result<Known, String>,
    unit: Unit,
}

enum Known {
    Values(Sample),
    Coefficient(Estimate),
}

pub fn judge(
    expectation: &Expectation,
    run: &Run,
    points: &[PointResult],
    curves: &[CurveResult],
) -> Judgement {
    let subjects = |metric: &str, conditions: &Params| {
        let mut found = match &expectation.coefficient {
            Some(coefficient) => {
                fitted_series(metric, coefficient, conditions, run, points, curves)
            }
            None => matching_points(metric, conditions, run, points),
        };
        let cores = expectation.min_cores.unwrap_or(0);
        for subject in &mut found {
            let is_its_host = |host: &&Host| {
                subject
                    .params
                    .get(HOST)
                    .is_none_or(|name| name.to_string() == host.name)
            };
            if run
                .hosts
                .iter()
                .filter(is_its_host)
                .filter_map(|host| host.info.as_ref())
                .any(|info| info.cores < cores)
            {
                subject.known = Err(format!("it needs {cores} cores"));
            }
        }
        found
    };
    let above = subjects(&expectation.metric, &expectation.of);
    let cases: Vec<(Evidence, Unit)> = if is_ratio(expectation) {
        let over = expectation.over.as_ref().unwrap_or(&expectation.of);
        let below = subjects(
            expectation
                .over_metric
                .as_ref()
                .unwrap_or(&expectation.metric),
            over,
        );
        let pairs = pairs(&above, &below, over)
            .filter(|(one, other)| one.params != other.params || expectation.over_metric.is_some());
        pairs
            .map(|(one, other)| (ratio(one, other), Unit::Plain))
            .collect()
    } else {
        above
            .iter()
            .map(|subject| (absolute(subject), subject.unit))
            .collect()
    };
    let judged = cases
        .into_iter()
        .map(|(evidence, unit)| weigh(expectation, evidence, unit));
    let room = |judgement: &Judgement| {
        judgement
            .value
            .map_or(f64::NEG_INFINITY, |value| room(expectation, value))
    };
    let worst = judged.max_by(|a, b| a.verdict.cmp(&b.verdict).then(room(b).total_cmp(&room(a))));
    worst.unwrap_or_else(|| {
        weigh(
            expectation,
            Err(why_no_points(expectation, run)),
            Unit::Plain,
        )
    })
}

/// Why a claim matches no point. It names a value in `of` or `over` that no point has, which may be
/// a typo; `check` cannot refuse one, since `--set` may have left it out.
fn why_no_points(expectation: &Expectation, run: &Run) -> String {
    let mut conditions = expectation
        .of
        .iter()
        .chain(expectation.over.iter().flatten());
    let absent = conditions.find(|&(name, value)| {
        let condition = Params::from([(name.clone(), value.clone())]);
        let is_on = |host| {
            (0..run.outline().points.len()).any(|point| run.point_matches(host, point, &condition))
        };
        !(0..run.pools()).any(is_on)
    });
    match absent {
        Some((name, value)) => format!(
            "no point of this run has {name}={}",
            run.outline().show(name, value)
        ),
        None => "the points that it is about have not been run".to_owned(),
    }
}

/// Pairs each numerator in `above` with the denominators in `below` that agree with it on every
/// param that both have, other than the params that `over` sets.
fn pairs<'a>(
    above: &'a [Subject],
    below: &'a [Subject],
    over: &'a Params,
) -> impl Iterator<Item = (&'a Subject, &'a Subject)> {
    let is_everywhere = |name: &&String| {
        !over.contains_key(*name)
            && above
                .iter()
                .chain(below)
                .all(|subject| subject.params.contains_key(*name))
    };
    let common: Vec<&String> = above
        .iter()
        .take(1)
        .flat_map(|subject| subject.params.keys())
        .filter(is_everywhere)
        .collect();
    let key = move |subject: &Subject| {
        common
            .iter()
            .map(|name| subject.params[*name].to_string())
            .collect::<Vec<_>>()
    };
    let mut alike: HashMap<_, Vec<&Subject>> = HashMap::new();
    below
        .iter()
        .for_each(|subject| alike.entry(key(subject)).or_default().push(subject));
    let candidates = above.iter().flat_map(move |one| {
        alike
            .get(&key(one))
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .map(move |other| (one, other))
    });
    candidates.filter(|(one, other)| {
        one.params.iter().all(|(name, value)| {
            over.contains_key(name) || other.params.get(name).is_none_or(|theirs| theirs == value)
        })
    })
}

fn is_ratio(expectation: &Expectation) -> bool {
    expectation.over.is_some() || expectation.over_metric.is_some()
}

fn matching_points(
    metric: &str,
    conditions: &Params,
    run: &Run,
    points: &[PointResult],
) -> Vec<Subject> {
    let subject = |point: &PointResult| {
        let names = run.outline().points[point.point]
            .params
            .keys()
            .map(String::as_str)
            .chain([WORKLOAD, HOST]);
        let params = names
            .filter_map(|name| Some((name.to_owned(), run.param(point.host, point.point, name)?)))
            .collect();
        let values = Some(point.sample(run, metric)).filter(|it| !it.values().is_empty());
        Subject {
            params,
            known: values
                .map(Known::Values)
                .ok_or_else(|| format!("{} has no {metric}", point.label(run))),
            unit: Unit::of_metric(metric),
        }
    };
    points
        .iter()
        .filter(|point| run.point_matches(point.host, point.point, conditions))
        .map(subject)
        .collect()
}

fn fitted_series(
    metric: &str,
    coefficient: &str,
    conditions: &Params,
    run: &Run,
    points: &[PointResult],
    curves: &[CurveResult],
) -> Vec<Subject> {
    // A point that lacks the metric is in no series. It is kept, to make the claim inconclusive.
    let mut found = matching_points(metric, conditions, run, points);
    found.retain(|subject| subject.known.is_err());
    for result in (curves.iter()).filter(|result| result.curve.y == metric && !result.has_laws()) {
        for CurveFit { key, fit, .. } in &result.fits {
            let mut params = result.curve.of.clone();
            params.extend(key.clone());
            // The claim's conditions may name params outside the curve's `by`, so every point of
            // the series must meet them.
            let mut own = points
                .iter()
                .filter(|point| run.point_matches(point.host, point.point, &params));
            if !own.all(|point| run.point_matches(point.host, point.point, conditions)) {
                continue;
            }
            let named = match fit {
                Ok(fit) => (fit.coefficients.iter().find(|it| it.name == coefficient))
                    .ok_or_else(|| format!("the {} fit has no {coefficient}", fit.name())),
                Err(reason) => Err(format!("no fit: {reason}")),
            };
            found.push(Subject {
                params,
                unit: named.as_ref().map_or(Unit::Plain, |it| it.unit),
                known: named.map(|it| Known::Coefficient(it.estimate)),
            });
        }
    }
    found
}

fn absolute(subject: &Subject) -> Evidence {
    let estimate = match subject.known.as_ref()? {
        Known::Values(sample) => sample.mean().ok_or("there are no values")?,
        Known::Coefficient(estimate) => *estimate,
    };
    Ok((estimate.value, estimate.interval(CONFIDENCE)))
}

fn ratio(above: &Subject, below: &Subject) -> Evidence {
    let ratio = match (above.known.as_ref()?, below.known.as_ref()?) {
        (Known::Values(above), Known::Values(below)) => above.over(below),
        (Known::Coefficient(above), Known::Coefficient(below)) => {
            Ratio::of_estimates(*above, *below)
        }
        _ => None,
    };
    let ratio = ratio.ok_or("a ratio needs values above zero")?;
    Ok((ratio.value(), ratio.interval(CONFIDENCE)))
}

/// How far a value is inside the bounds; negative outside.
fn room(expectation: &Expectation, value: f64) -> f64 {
    (value - expectation.at_least.unwrap_or(f64::NEG_INFINITY))
        .min(expectation.at_most.unwrap_or(f64::INFINITY) - value)
}

fn weigh(expectation: &Expectation, evidence: Evidence, unit: Unit) -> Judgement {
    let claim = expectation.claim.clone();
    let (value, ci95) = match evidence {
        Ok(evidence) => evidence,
        Err(detail) => {
            return Judgement {
                claim,
                verdict: Verdict::Inconclusive,
                value: None,
                ci95: None,
                detail,
            };
        }
    };
    let verdict = match ci95 {
        Some([low, high]) if room(expectation, low) >= 0.0 && room(expectation, high) >= 0.0 => {
            Verdict::Holds
        }
        Some([low, high])
            if expectation.at_least.is_some_and(|least| high < least)
                || expectation.at_most.is_some_and(|most| low > most) =>
        {
            Verdict::Fails
        }
        _ => Verdict::Inconclusive,
    };
    let show = |value: f64| {
        if is_ratio(expectation) {
            format!("{}×", significant(value))
        } else {
            unit.format(value)
        }
    };
    let bounds = [
        ("at least", expectation.at_least),
        ("at most", expectation.at_most),
    ]
    .into_iter()
    .filter_map(|(word, bound)| Some(format!("{word} {}", unit.format_round(bound?))));
    let interval = ci95.map_or("one trial gives no interval".to_owned(), |[low, high]| {
        format!("{} to {}", show(low), show(high))
    });
    Judgement {
        claim,
        verdict,
        value: Some(value),
        ci95,
        detail: format!(
            "{} ({interval}), wanted {}",
            show(value),
            bounds.collect::<Vec<_>>().join(" and ")
        ),
    }
}
