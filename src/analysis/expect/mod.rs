//! Verdicts on `[[expect]]`: a claim holds or fails when its whole interval does.

pub mod marking;
mod subjects;

use itertools::Itertools;
use serde::Serialize;
use strum::IntoStaticStr;

use self::subjects::{Case, Evidence};
use super::results::Results;
use super::run::Run;
use crate::event::{Expectation, Params};
use crate::units::{Unit, significant};

/// Ordered from best to worst, so that the verdict on several points is their maximum.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Holds,
    #[default]
    Inconclusive,
    Fails,
}

/// A claim at the point, or pair of points, that meets it least well.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Judgement {
    pub claim: String,
    /// The params of that point or series; in a ratio, of the numerator.
    pub at: Option<Params>,
    pub value: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    pub verdict: Verdict,
    /// The value with its unit; empty if there is none.
    #[serde(skip)]
    pub figure: String,
    /// The figures against the bounds, or why there are none.
    pub detail: String,
}

/// `results` need only have their points and curves.
pub fn judge(claim: &Expectation, run: &Run, results: &Results) -> Judgement {
    let cases = cases(claim, run, results);
    worst(claim, &Vec::from_iter(&cases)).unwrap_or_else(|| Judgement {
        claim: claim.claim.clone(),
        detail: why_no_points(claim, run),
        ..Judgement::default()
    })
}

fn cases(claim: &Expectation, run: &Run, results: &Results) -> Vec<Case> {
    let above = subjects::find(claim, &claim.metric, &claim.of, run, results);
    if !is_ratio(claim) {
        return Vec::from_iter(above.iter().map(|subject| subject.case(None)));
    }
    let over = claim.over.as_ref().unwrap_or(&claim.of);
    let metric = claim.over_metric.as_ref().unwrap_or(&claim.metric);
    let below = subjects::find(claim, metric, over, run, results);
    (subjects::pairs(&above, &below, over).into_iter())
        .filter(|(one, other)| one.params != other.params || claim.over_metric.is_some())
        .map(|(one, other)| one.case(Some(other)))
        .collect()
}

fn is_ratio(claim: &Expectation) -> bool {
    claim.over.is_some() || claim.over_metric.is_some()
}

fn worst(claim: &Expectation, cases: &[&Case]) -> Option<Judgement> {
    let badness = |case: &Case| {
        let excess = (case.evidence.as_ref()).map_or(f64::MAX, |it| -room(claim, it.value));
        (case.verdict(claim), excess)
    };
    let judged = Vec::from_iter(cases.iter().map(|case| (badness(case), case)));
    let ((verdict, _), case) =
        (judged.iter()).max_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
    let alike = judged.iter().filter(|((it, _), _)| it == verdict).count();
    let mut detail = match &case.evidence {
        Ok(it) if cases.len() > 1 => format!("at {}: {}", case.label, describe(claim, it)),
        Ok(evidence) => describe(claim, evidence),
        Err(gap) => gap.reason.clone(),
    };
    if alike > 1 && *verdict == Verdict::Fails {
        detail += &format!("; it fails in {alike} of {} cases", cases.len());
    }
    let evidence = case.evidence.as_ref().ok();
    Some(Judgement {
        claim: claim.claim.clone(),
        verdict: *verdict,
        at: Some(case.params.clone()),
        value: evidence.map(|it| it.value),
        ci95: evidence.and_then(|it| it.ci95),
        figure: evidence.map_or_else(String::new, |it| show(claim, it.value, it.unit)),
        detail,
    })
}

impl Case {
    fn verdict(&self, claim: &Expectation) -> Verdict {
        let [low, high] = match &self.evidence {
            Ok(it) if !wrong_answers(claim, it).is_empty() => return Verdict::Fails,
            Ok(Evidence {
                ci95: Some(ends), ..
            }) => *ends,
            Ok(_) => return Verdict::Inconclusive,
            Err(gap) => return gap.verdict,
        };
        if room(claim, low).min(room(claim, high)) >= 0.0 {
            Verdict::Holds
        } else if claim.at_least.is_some_and(|least| high < least)
            || claim.at_most.is_some_and(|most| low > most)
        {
            Verdict::Fails
        } else {
            Verdict::Inconclusive
        }
    }
}

/// Equal bounds ask for one answer, which every trial must give.
fn wrong_answers(claim: &Expectation, evidence: &Evidence) -> Vec<f64> {
    let answer = claim.at_least.filter(|_| claim.at_least == claim.at_most);
    let is_wrong = |value: &f64| answer.is_some_and(|it| it != *value);
    evidence.values.iter().copied().filter(is_wrong).collect()
}

/// How far a value is inside the bounds; negative outside.
fn room(claim: &Expectation, value: f64) -> f64 {
    (value - claim.at_least.unwrap_or(f64::NEG_INFINITY))
        .min(claim.at_most.unwrap_or(f64::INFINITY) - value)
}

/// Three digits would show a count that is off by one as equal to its bound.
fn is_count(value: f64, unit: Unit) -> bool {
    unit == Unit::Plain && value.fract() == 0.0 && value.abs() < 1e15
}

fn show(claim: &Expectation, value: f64, unit: Unit) -> String {
    match is_ratio(claim) {
        true => format!("{}×", significant(value)),
        false if is_count(value, unit) => value.to_string(),
        false => unit.format(value),
    }
}

fn describe(claim: &Expectation, evidence: &Evidence) -> String {
    let unit = evidence.unit;
    let show_bound = |value: f64| match is_count(value, unit) {
        true => value.to_string(),
        false => unit.format_round(value),
    };
    let show = |value: f64| show(claim, value, unit);
    let wrong = wrong_answers(claim, evidence);
    let is_mixed = !evidence.values.iter().all_equal();
    if let Some((first, answer)) = wrong.first().zip(claim.at_least).filter(|_| is_mixed) {
        let (count, all) = (wrong.len(), evidence.values.len());
        let [first, answer] = [show(*first), show_bound(answer)];
        return format!("{first}, wanted {answer}; wrong in {count} of {all} trials");
    }
    let bounds = [("at least", claim.at_least), ("at most", claim.at_most)].into_iter();
    let mut bounds = bounds.filter_map(|(word, it)| Some(format!("{word} {}", show_bound(it?))));
    let interval = evidence.ci95.map(|ends| ends.map(show).join(" to "));
    format!(
        "{} ({}), wanted {}",
        show(evidence.value),
        interval.as_deref().unwrap_or("one trial gives no interval"),
        bounds.join(" and ")
    )
}

/// Names a value in `of` or `over` that no point has, which may be a typo. `check` cannot refuse
/// one, since `--set` may have left it out.
fn why_no_points(claim: &Expectation, run: &Run) -> String {
    let mut conditions = claim.of.iter().chain(claim.over.iter().flatten());
    let absent = conditions.find(|&(name, value)| !run.values_of(name).contains(value));
    let Some((name, value)) = absent else {
        return "the points that it is about have not been run".to_owned();
    };
    let value = run.outline().show(name, value);
    format!("no point of this run has {name}={value}")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A claim of 10 to 20, at points whose intervals reach 1 to either side.
    fn judged(values: &[f64]) -> Judgement {
        let claim = Expectation {
            at_least: Some(10.0),
            at_most: Some(20.0),
            ..Expectation::default()
        };
        let case = |(index, &value): (usize, &f64)| Case {
            params: Params::new(),
            label: format!("n={index}"),
            evidence: Ok(Evidence {
                unit: Unit::Plain,
                value,
                ci95: Some([value - 1.0, value + 1.0]),
                values: Vec::new(),
            }),
        };
        let cases = Vec::from_iter(values.iter().enumerate().map(case));
        worst(&claim, &Vec::from_iter(&cases)).unwrap()
    }

    #[test]
    fn the_whole_interval_decides_and_a_bound_is_inside() {
        use Verdict::*;
        let verdicts = [8.0, 9.0, 10.5, 11.0, 19.0, 21.0, 22.0].map(|it| judged(&[it]).verdict);
        let open = Inconclusive;
        assert_eq!(verdicts, [Fails, open, open, Holds, Holds, open, Fails]);
    }

    #[test]
    fn among_several_points_the_worst_is_named() {
        assert_eq!(judged(&[15.0, 18.0, 14.0]).value, Some(18.0));
        assert_eq!(
            judged(&[15.0, 5.0, 30.0]).detail,
            "at n=2: 30 (29 to 31), wanted at least 10 and at most 20; it fails in 2 of 3 cases"
        );
        assert!(judged(&[30.0]).detail.starts_with("30 ("));
    }
}
