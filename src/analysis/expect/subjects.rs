//! What a claim is about: points or fitted series, alone or in pairs.

use std::collections::HashMap;

use super::Verdict;
use crate::analysis::curve::CurveFit;
use crate::analysis::point::PointResult;
use crate::analysis::{Results, Run};
use crate::catalogue::metrics::Metric;
use crate::event::{Absence, Expectation, HOST, Measurement, Params};
use crate::stats::{CONFIDENCE, Estimate, Ratio, Sample};
use crate::units::Unit;

pub struct Subject {
    pub params: Params,
    pub label: String,
    pub unit: Unit,
    known: Result<Known, Gap>,
}

enum Known {
    Values(Sample),
    Coefficient(Estimate),
}

pub struct Evidence {
    pub value: f64,
    pub ci95: Option<[f64; 2]>,
}

/// Why there is no evidence, and what that means for the claim.
#[derive(Clone)]
pub struct Gap {
    pub verdict: Verdict,
    pub reason: String,
}

fn unknown(reason: impl Into<String>) -> Gap {
    let (verdict, reason) = (Verdict::Inconclusive, reason.into());
    Gap { verdict, reason }
}

impl Subject {
    pub fn evidence(&self) -> Result<Evidence, Gap> {
        let (estimate, floor) = match self.known.as_ref().map_err(Gap::clone)? {
            Known::Values(sample) => (sample.mean(), sample.floor()),
            Known::Coefficient(estimate) => (Some(*estimate), f64::NEG_INFINITY),
        };
        let estimate = estimate.ok_or_else(|| unknown("there are no values"))?;
        let (value, ci95) = (estimate.value, estimate.interval_within(floor));
        Ok(Evidence { value, ci95 })
    }

    pub fn over(&self, other: &Self) -> Result<Evidence, Gap> {
        let ratio = match (&self.known, &other.known) {
            (Err(gap), _) | (_, Err(gap)) => return Err(gap.clone()),
            (Ok(Known::Values(above)), Ok(Known::Values(below))) => above.over(below),
            (Ok(Known::Coefficient(above)), Ok(Known::Coefficient(below))) => {
                Ratio::of_estimates(*above, *below)
            }
            _ => None,
        };
        let ratio = ratio.ok_or_else(|| unknown("a ratio needs values above zero"))?;
        let (value, ci95) = (ratio.value(), ratio.interval(CONFIDENCE));
        Ok(Evidence { value, ci95 })
    }
}

/// One side of a claim: the points that meet the `conditions`, or their fitted series.
pub fn find(
    claim: &Expectation,
    metric: &str,
    conditions: &Params,
    run: &Run,
    results: &Results,
) -> Vec<Subject> {
    let points = results.points_with(run, conditions);
    let mut found = Vec::from_iter(points.map(|point| of_point(point, metric, run)));
    if let Some(coefficient) = &claim.coefficient {
        // A point that lacks the metric is in no series, and still counts against the claim.
        found.retain(|subject| subject.known.is_err());
        found.extend(series(metric, coefficient, conditions, run, results));
    }
    let cores = claim.min_cores.unwrap_or(0);
    let is_small =
        |host: &usize| (run.hosts[*host].info.as_ref()).is_some_and(|it| it.cores < cores);
    for host in (0..run.hosts.len()).filter(is_small) {
        let pool = run.pool_name(run.pool_of(host));
        let is_there =
            |it: &&mut Subject| (it.params.get(HOST)).is_none_or(|it| it.to_string() == pool);
        for subject in found.iter_mut().filter(is_there) {
            subject.known = Err(unknown(format!("it needs {cores} cores")));
        }
    }
    found
}

fn of_point(point: &PointResult, metric: &str, run: &Run) -> Subject {
    Subject {
        params: point.params(run),
        label: point.label(run),
        unit: Unit::of_metric(metric),
        known: match point.stats(metric) {
            Some(_) => Ok(Known::Values(point.sample(run, metric))),
            None => Err(why_no_values(point, metric, run)),
        },
    }
}

/// The claim fails where the workload is at fault, and not where the measuring fell short.
fn why_no_values(point: &PointResult, metric: &str, run: &Run) -> Gap {
    let label = point.label(run);
    let fails = |reason| Gap {
        verdict: Verdict::Fails,
        reason,
    };
    let results = point.ok_trials(run).filter_map(|it| it.result.as_ref());
    let mut is_withheld = results.map(|result| match result.metrics.get(metric) {
        Some(Measurement::Absent(Absence::NotPrinted | Absence::NotFinite)) => true,
        Some(_) => false,
        None => !Metric::named(metric).is_of_every_trial(),
    });
    match (is_withheld.next(), point.failure(run)) {
        (Some(true), _) if is_withheld.all(|it| it) => {
            fails(format!("no trial of {label} reported `{metric}`"))
        }
        (None, Some(why)) => fails(format!("no trial of {label} succeeded: {why}")),
        _ => unknown(format!("{label} has no {metric}")),
    }
}

fn series(
    metric: &str,
    coefficient: &str,
    conditions: &Params,
    run: &Run,
    results: &Results,
) -> Vec<Subject> {
    let curves = (results.curves.iter()).filter(|it| it.curve.y == metric && !it.has_laws());
    let fits = curves.flat_map(|it| it.fits.iter().map(|fit| (&it.curve.of, fit)));
    let subject = |(of, CurveFit { key, label, fit }): (&Params, &CurveFit)| {
        let params = Params::from_iter(of.clone().into_iter().chain(key.clone()));
        // The conditions may name params outside the curve's `by`, so every point must meet them.
        let meets = |it: &PointResult| run.point_matches(it.host, it.point, conditions);
        results.points_with(run, &params).all(meets).then_some(())?;
        let named = match fit {
            Ok(fit) => (fit.coefficients.iter().find(|it| it.name == coefficient))
                .ok_or_else(|| unknown(format!("the {} fit has no {coefficient}", fit.name()))),
            Err(reason) => Err(unknown(format!("no fit: {reason}"))),
        };
        Some(Subject {
            params,
            label: label.clone(),
            unit: named.as_ref().map_or(Unit::Plain, |it| it.unit),
            known: named.map(|it| Known::Coefficient(it.estimate)),
        })
    };
    fits.filter_map(subject).collect()
}

/// Pairs each numerator in `above` with the denominators in `below` that agree with it on every
/// param that both have, other than the params that `over` sets.
pub fn pairs<'a>(
    above: &'a [Subject],
    below: &'a [Subject],
    over: &Params,
) -> Vec<(&'a Subject, &'a Subject)> {
    // An index on the params that all subjects have spares trying every pair.
    let mut common = Vec::from_iter(above.iter().take(1).flat_map(|it| it.params.keys()));
    common.retain(|name| !over.contains_key(*name));
    common.retain(|name| (above.iter().chain(below)).all(|it| it.params.contains_key(*name)));
    let key = |it: &'a Subject| Vec::from_iter(common.iter().map(|name| &it.params[*name]));
    let mut alike: HashMap<_, Vec<&Subject>> = HashMap::new();
    for subject in below {
        alike.entry(key(subject)).or_default().push(subject);
    }
    let candidates = |one| (alike.get(&key(one)).into_iter().flatten()).map(move |it| (one, *it));
    let agree = |(one, other): &(&Subject, &Subject)| {
        one.params.iter().all(|(name, value)| {
            over.contains_key(name) || other.params.get(name).is_none_or(|theirs| theirs == value)
        })
    };
    above.iter().flat_map(candidates).filter(agree).collect()
}
