//! Fits and predictions, as JSON. These fields are public, as the summary's are.

use serde_json::{Map, Value, json};

use crate::analysis::curve::{CurveFit, CurveResult};
use crate::analysis::fit::{Coefficient, Fit};
use crate::analysis::predict::Prediction;

/// An entry of the summary's `fits`, or of its `unfitted`.
pub fn entry(curve: &CurveResult, found: &CurveFit) -> Value {
    let x = per_param(curve.params().iter().map(|param| json!(param.name)));
    let head = json!({ "x": x, "y": curve.curve.y, "series": found.key });
    let rest = match &found.fit {
        Ok(fit) => self::fit(curve, fit),
        Err(reason) => json!({ "reason": reason }),
    };
    let fields = [head, rest].into_iter().filter_map(|part| match part {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    Value::Object(fields.flatten().collect())
}

/// The value for an only param, or else a list.
fn per_param(values: impl ExactSizeIterator<Item = Value>) -> Value {
    match values.len() {
        1 => values.last().unwrap_or_default(),
        _ => values.collect(),
    }
}

fn fit(curve: &CurveResult, fit: &Fit) -> Value {
    let coefficients = fit
        .coefficients
        .iter()
        .map(|Coefficient { name, estimate, .. }| {
            let (value, ci95) = (estimate.value, estimate.ci95());
            let fields = json!({ "value": value, "std_error": estimate.error, "ci95": ci95 });
            (name.clone(), fields)
        });
    let residuals = fit.residuals.iter().map(|(at, residual)| {
        let at = at[..curve.params().len()].iter().map(|x| json!(x));
        (per_param(at), residual)
    });
    json!({
        "model": fit.name(),
        "coefficients": Map::from_iter(coefficients),
        "r2": fit.r2,
        "formula": curve.equation(&fit.formula),
        "poor": fit.poor,
        "dependence": <&str>::from(fit.dependence),
        "peak_x": fit.peak(),
        "residuals": Vec::from_iter(residuals),
        "knee": fit.knee.as_ref().map(|knee| json!({
            "at": knee.at,
            "between": knee.between,
            "below": self::fit(curve, &knee.below),
            "above": self::fit(curve, &knee.above),
        })),
    })
}

pub fn predictions(all: &[Prediction]) -> Value {
    let each = all.iter().map(|prediction| {
        let axes = || prediction.axes.iter();
        json!({
            "y": prediction.metric,
            "series": prediction.series,
            "at": axes().map(|axis| (axis.name.clone(), json!(axis.value))).collect::<Map<_, _>>(),
            "at_ci95": axes().filter_map(|axis| Some((axis.name.clone(), json!(axis.root?.ci95)))).collect::<Map<_, _>>(),
            "value": prediction.value,
            "ci95": prediction.ci95,
            "formula": prediction.formula,
            "outside": axes().map(|axis| (axis.name.clone(), json!(axis.outside()))).collect::<Map<_, _>>(),
            "poor": prediction.poor,
            "notes": prediction.notes,
        })
    });
    json!({ "format": 1, "predictions": each.collect::<Vec<_>>() })
}
