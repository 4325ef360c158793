//! What a run's fitted formulas give at params that were not measured.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::curve::{CurveFit, CurveResult};
use super::fit::{Dependence, Fit, Param, Root};
use super::results::Results;
use super::run::Run;
use super::tables::Table;
use crate::catalogue::metrics::PAGE_TABLES;
use crate::event::{HOST, Params, Value, WORKLOAD};
use crate::text;
use crate::units::{self, Unit, metric_label, significant};

const NO_CURVE: &str =
    "this recording has no fitted curve; sweep a numeric param over 3 or more values";

pub struct Prediction {
    pub metric: String,
    pub series: Params,
    pub label: String,
    pub axes: Vec<Axis>,
    /// `None` where the formula falls below zero and no trial did.
    pub value: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    pub formula: String,
    /// Why the formula should not be trusted.
    pub poor: Option<String>,
    pub notes: Vec<String>,
}

/// One param of a formula: the value asked for, and the range that was measured.
pub struct Axis {
    pub name: String,
    pub value: f64,
    unit: Unit,
    measured: [f64; 2],
    /// Present where the value was solved for, and not given.
    pub root: Option<Root>,
}

impl Axis {
    /// By what factor the value lies beyond the data: 1 within them, `None` where 0 is in the way.
    pub fn outside(&self) -> Option<f64> {
        let [low, high] = self.measured;
        let nearest = self.value.max(low).min(high);
        let factor = (self.value / nearest).max(nearest / self.value);
        Some(if nearest == self.value { 1.0 } else { factor })
            .filter(|factor| (1.0..f64::INFINITY).contains(factor))
    }

    fn describe_distance(&self) -> Option<String> {
        let [low, high] = self.measured;
        let is_above = self.value > high;
        let way = if is_above { "above" } else { "below" };
        let end = self.unit.format_round(if is_above { high } else { low });
        let factor = self.outside().map(|it| format!(" {}×", significant(it)));
        (self.outside() != Some(1.0))
            .then(|| format!("{}{} {way} {end}", self.name, factor.unwrap_or_default()))
    }
}

/// The values of `--set`, as typed, against one run.
struct Question<'a> {
    run: &'a Run,
    results: &'a Results,
    set: &'a IndexMap<String, String>,
    /// A metric, and the value of it to solve for.
    until: Option<(&'a str, f64)>,
}

/// A prediction from every formula that applies. The error gives cause and cure if none does.
pub fn all(
    run: &Run,
    results: &Results,
    set: &IndexMap<String, String>,
    until: Option<&(String, String)>,
) -> Result<Vec<Prediction>, String> {
    let mut names = run.param_names();
    names.extend(results.curves.iter().map(|curve| curve.curve.x.as_str()));
    names.extend([WORKLOAD, HOST]);
    if let Some(unknown) = set.keys().find(|name| !names.contains(name.as_str())) {
        return Err(text::unknown("param", unknown, names));
    }
    let until = (until.map(|(metric, typed)| goal(results, metric, typed))).transpose()?;
    let question = Question {
        run,
        results,
        set,
        until,
    };
    let attempts = (results.curves.iter())
        .filter(|curve| until.is_none_or(|(metric, _)| metric == curve.curve.y))
        .flat_map(|curve| curve.fits.iter().map(|found| question.answer(curve, found)));
    let (mut found, reasons): (Vec<_>, Vec<_>) = attempts.partition_result();
    // A law rests on more points than any fit of the same metric in one param.
    let by_law = found.iter().filter(|prediction| prediction.axes.len() > 1);
    let by_law: IndexSet<String> = by_law.map(|prediction| prediction.metric.clone()).collect();
    found.retain(|prediction| prediction.axes.len() > 1 || !by_law.contains(&prediction.metric));
    match (&found[..], &reasons[..]) {
        ([], [reason, ..]) => Err(format!("nothing can be predicted: {reason}")),
        ([], []) => Err(NO_CURVE.to_owned()),
        _ => Ok(found),
    }
}

fn goal<'a>(results: &Results, metric: &'a str, typed: &str) -> Result<(&'a str, f64), String> {
    let fitted = results.curves.iter().filter(|curve| !curve.fits.is_empty());
    let fitted = IndexSet::<&str>::from_iter(fitted.map(|curve| curve.curve.y.as_str()));
    if !fitted.is_empty() && !fitted.contains(metric) {
        return Err(text::unknown("fitted metric", metric, fitted));
    }
    let value = amount(typed, Unit::of_metric(metric));
    let cure = "give one number, such as 512MiB for a size or 2s for a time";
    let value = value.ok_or_else(|| format!("`{typed}` is not a value of {metric}; {cure}"))?;
    Ok((metric, value))
}

fn amount(typed: &str, unit: Unit) -> Option<f64> {
    let typed = typed.trim();
    let with_unit = || match unit {
        Unit::Bytes => units::parse_size(typed).ok().map(|size| size as f64),
        _ => Some(units::parse_duration(typed).ok()?.as_secs_f64() / unit.in_seconds()?),
    };
    (typed.replace('_', "").parse().ok().or_else(with_unit))
        .filter(|number: &f64| number.is_finite())
}

impl Question<'_> {
    fn is_typed_as(&self, name: &str, value: &Value) -> bool {
        let unit = self.run.outline().unit(name);
        let is_amount =
            |typed| (value.quantity(unit)).is_some_and(|it| Some(it) == amount(typed, unit));
        (self.set.get(name)).is_none_or(|typed| *typed == value.to_string() || is_amount(typed))
    }

    /// A series answers only for its own params. Returns a note for each other param that is set
    /// to a value at which the series was never measured.
    fn check(&self, curve: &CurveResult, key: &Params) -> Result<Vec<String>, String> {
        let own = curve.conditions(key);
        if let Some((name, _)) = own.iter().find(|(name, it)| !self.is_typed_as(name, it)) {
            return Err(format!(
                "no series of {} has {name}={}; choose a measured value, or fit a law with x = [\"{}\", \"{name}\"]",
                curve.title(self.run),
                self.set[name],
                curve.curve.x
            ));
        }
        let is_unseen = |name: &&String| {
            let points = self.results.points_with(self.run, &own);
            let values = points.filter_map(|it| self.run.param(it.host, it.point, name));
            let seen = values.map(|value| self.is_typed_as(name, &value));
            seen.max() == Some(false)
        };
        let is_in_formula = |name: &String| curve.params().iter().any(|it| it.name == *name);
        let others = self.set.keys().filter(|name| !is_in_formula(name));
        let note = |name: &String| {
            let typed = &self.set[name];
            format!("{name} is not in its formula, and was not measured at {typed}")
        };
        Ok(others.filter(is_unseen).map(note).collect())
    }

    /// The curve's params as they were set, with the one that was left out solved for.
    fn axes(&self, curve: &CurveResult, fit: &Fit) -> Result<Vec<Axis>, String> {
        let (mut axes, mut at, mut unset) = (Vec::new(), [0.0; 2], None);
        for (index, Param { name, unit }) in curve.params().iter().cloned().enumerate() {
            match self.set.get(&name) {
                Some(typed) => {
                    at[index] = amount(typed, unit).ok_or_else(|| {
                        format!("`{typed}` is not a value of {name}; give one number")
                    })?
                }
                None if self.until.is_some() && unset.is_none() => unset = Some(index),
                None => return Err(format!("the formula needs {name}; add --set {name}=VALUE")),
            }
            axes.push(Axis {
                name,
                unit,
                value: at[index],
                measured: fit.measured(index),
                root: None,
            });
        }
        if let Some((metric, target)) = self.until {
            let index =
                unset.ok_or("every param of the formula is set; leave out the one to solve for")?;
            let root = fit.solve(at, index, |_| target).ok_or_else(|| {
                let (formula, name) = (curve.plain_formula(fit), &axes[index].name);
                let target = Unit::of_metric(metric).format(target);
                format!("{formula} never reaches {target}; choose another value, or sweep {name} further")
            })?;
            (axes[index].value, axes[index].root) = (root.x, Some(root));
        }
        Ok(axes)
    }

    /// A note on what comes on top of a PSS that was solved for. It scales the largest point's tables.
    fn page_tables(&self, curve: &CurveResult, key: &Params, axes: &[Axis]) -> Option<String> {
        let is_pss = curve.curve.y.ends_with("_pss_bytes");
        let [axis] = axes else { return None };
        let own = curve.conditions(key);
        let most = axis.root.filter(|_| is_pss).map(|_| axis.measured[1])?;
        let largest = self.results.points_with(self.run, &own).find(|it| {
            let value = self.run.param(it.host, it.point, &axis.name);
            value.and_then(|it| it.quantity(axis.unit)) == Some(most)
        })?;
        let tables = largest.median(self.run, PAGE_TABLES.name).exact()?;
        let tables = Unit::Bytes.format(tables * axis.value / most);
        Some(format!(
            "page tables, which are in no PSS, add about {tables} there"
        ))
    }

    fn answer(&self, curve: &CurveResult, found: &CurveFit) -> Result<Prediction, String> {
        let (mut notes, fit) = (self.check(curve, &found.key)?, found.fit.as_ref()?);
        let axes = self.axes(curve, fit)?;
        notes.extend(self.page_tables(curve, &found.key, &axes));
        let at = [0, 1].map(|index| axes.get(index).map_or(0.0, |axis| axis.value));
        let fit = fit.side_at(at);
        let weakness = match fit.dependence {
            Dependence::Modelled | Dependence::Flat { .. } => None,
            Dependence::Unexplained => Some("the model does not follow the points"),
            Dependence::Unclear => {
                Some("the trials are too few or too scattered to show a dependence")
            }
        };
        let (estimate, formula) = (fit.estimate(at), curve.plain_formula(fit));
        if !estimate.value.is_finite() {
            return Err(format!(
                "{formula} has no value there; choose params above 0, and nearer to the data"
            ));
        }
        let floor = curve.floor();
        let is_possible = estimate.value >= floor;
        let weakness = weakness.or((!is_possible).then_some("it falls below zero there"));
        let ci95 = estimate.ci95_above(floor).filter(|_| is_possible);
        if ci95.is_some() && ci95 != estimate.ci95() {
            notes.push("the interval reaches down to zero, so the trials say little about this value; measure nearer to it, or with more repeats".to_owned());
        }
        Ok(Prediction {
            metric: curve.curve.y.clone(),
            series: found.key.clone(),
            label: found.label.clone(),
            axes,
            value: is_possible.then_some(estimate.value),
            ci95,
            formula,
            poor: fit.poor.clone().or(weakness.map(str::to_owned)),
            notes,
        })
    }
}

impl Prediction {
    fn name(&self) -> String {
        text::spaced([&metric_label(&self.metric), &self.label])
    }

    /// "loaded PSS reaches 512 MiB at clients=365 (95% interval: 340 to 398)"
    pub fn solution(&self) -> Option<String> {
        let (axis, root) = self.axes.iter().find_map(|axis| Some((axis, axis.root?)))?;
        let interval = root.describe_interval(|end| axis.unit.format(end));
        Some(format!(
            "{} reaches {} at {}={}{}",
            self.name(),
            Unit::of_metric(&self.metric).format(self.value?),
            axis.name,
            axis.unit.format(root.x),
            text::aside(interval.map(|it| format!("95% interval: {it}")))
        ))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let poor = (self.poor.iter())
            .map(|why| format!("this comes from a poor fit ({why}); do not rely on it"));
        poor.chain(self.notes.clone())
            .map(|text| format!("{}: {text}", self.name()))
    }
}

pub fn tables(predictions: &[Prediction]) -> [Table; 2] {
    let row = |prediction: &Prediction| {
        let unit = Unit::of_metric(&prediction.metric);
        let distances = prediction.axes.iter().filter_map(Axis::describe_distance);
        let interval = (prediction.ci95).map(|ends| unit.format_interval(ends));
        vec![
            prediction.name(),
            unit.format_optional(prediction.value),
            interval.unwrap_or_default(),
            (distances.reduce(|all, next| format!("{all}, {next}"))).unwrap_or("no".to_owned()),
        ]
    };
    let formulas = (predictions.iter()).map(|it| vec![it.label.clone(), it.formula.clone()]);
    let columns = ["metric", ">value", ">95% interval", "outside the data"];
    [
        Table::new("predictions", &columns, predictions.iter().map(row)),
        Table::new("from", &["series", "formula"], formulas),
    ]
}
