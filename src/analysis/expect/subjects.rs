//! What a claim is about: points or fitted series, alone or in pairs.

use itertools::Itertools;

use super::Verdict;
use crate::analysis::curve::{CurveFit, CurveResult};
use crate::analysis::point::PointResult;
use crate::analysis::{Results, Run};
use crate::catalogue::metrics::Metric;
use crate::event::{Absence, Expectation, HOST, Measurement, Params};
use crate::stats::{Estimate, Ratio, Sample};
use crate::units::Unit;

pub struct Subject {
    pub params: Params,
    pub label: String,
    known: Result<Known, Gap>,
}

enum Known {
    Values(Sample, Unit),
    Coefficient(Estimate, Unit),
}

/// A claim at one subject, or at one over another.
pub struct Case {
    pub params: Params,
    pub label: String,
    pub evidence: Result<Evidence, Gap>,
}

pub struct Evidence {
    pub unit: Unit,
    pub value: f64,
    pub ci95: Option<[f64; 2]>,
    /// Each trial's value, unless the claim is about a ratio or a coefficient.
    pub values: Vec<f64>,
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
    pub fn case(&self, below: Option<&Self>) -> Case {
        Case {
            params: self.params.clone(),
            label: self.label.clone(),
            evidence: self.evidence(below),
        }
    }

    fn evidence(&self, below: Option<&Self>) -> Result<Evidence, Gap> {
        use Known::*;
        let evidence = |value, ci95, unit| Evidence {
            value,
            ci95,
            unit,
            values: Vec::new(),
        };
        let ratio = |it: Ratio| evidence(it.value(), it.ci95(), Unit::Plain);
        let is_one_point = below.is_some_and(|it| it.params == self.params);
        let above = self.known.as_ref().map_err(Gap::clone)?;
        let below = below.map(|it| it.known.as_ref().map_err(Gap::clone));
        let found = match (above, below.transpose()?) {
            (Values(it, unit), None) => it.stats().map(|stats| Evidence {
                values: it.values.clone(),
                ..evidence(stats.mean, stats.ci95, *unit)
            }),
            (Coefficient(it, unit), None) => Some(evidence(it.value, it.ci95(), *unit)),
            // Two metrics of one point come from the same trials, so no drift lies between them.
            (Values(a, _), Some(Values(b, _))) if is_one_point => a.over(b).map(ratio),
            (Values(a, unit), Some(Values(b, _))) => a.against(b, *unit).map(ratio),
            (Coefficient(a, _), Some(Coefficient(b, _))) => Ratio::of_estimates(*a, *b).map(ratio),
            _ => None,
        };
        found.ok_or_else(|| unknown("a ratio needs values above zero"))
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
        known: match point.has(run, metric) {
            true => Ok(Known::Values(
                point.sample(run, metric),
                Unit::of_metric(metric),
            )),
            false => Err(why_no_values(point, metric, run)),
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
    let fits = curves.flat_map(|it| it.fits.iter().map(move |fit| (it, fit)));
    let subject = |(curve, CurveFit { key, label, fit }): (&CurveResult, &CurveFit)| {
        let params = curve.conditions(key);
        // The conditions may name params outside the curve's `by`, so every point must meet them.
        let meets = |it: &PointResult| run.point_matches(it.place(), conditions);
        results.points_with(run, &params).all(meets).then_some(())?;
        let named = match fit {
            Ok(fit) if fit.knee.is_some() => Err(unknown(format!(
                "the curve has a knee, so no one {coefficient} describes it; fit one side with `from` or `to`"
            ))),
            Ok(fit) => (fit.coefficients.iter().find(|it| it.name == coefficient))
                .ok_or_else(|| unknown(format!("the {} fit has no {coefficient}", fit.name()))),
            Err(reason) => Err(unknown(format!("no fit: {reason}"))),
        };
        Some(Subject {
            params,
            label: label.clone(),
            known: named.map(|it| Known::Coefficient(it.estimate, it.unit)),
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
    let alike = below.iter().into_group_map_by(|it| key(it));
    let candidates = |one| (alike.get(&key(one)).into_iter().flatten()).map(move |it| (one, *it));
    let agree = |(one, other): &(&Subject, &Subject)| {
        one.params.iter().all(|(name, value)| {
            over.contains_key(name) || other.params.get(name).is_none_or(|theirs| theirs == value)
        })
    };
    above.iter().flat_map(candidates).filter(agree).collect()
}
