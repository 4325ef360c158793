//! Fits and predictions, as JSON. These fields are public, as the summary's are.

use serde_json::{Value, json};

use super::json::merged;
use crate::analysis::curve::{CurveFit, CurveResult};
use crate::analysis::fit::Fit;
use crate::analysis::predict::{Axis, Prediction};

/// An entry of the summary's `fits`, or of its `unfitted`.
pub fn entry(curve: &CurveResult, found: &CurveFit) -> Value {
    let x = per_param(curve.params().iter().map(|param| json!(param.name)));
    let head = json!({ "x": x, "y": curve.curve.y, "series": found.key });
    let rest = match &found.fit {
        Ok(fit) => self::fit(curve, fit),
        Err(reason) => json!({ "reason": reason }),
    };
    merged([head, rest])
}

/// The value for an only param, or else a list.
fn per_param(values: impl ExactSizeIterator<Item = Value>) -> Value {
    match values.len() {
        1 => values.last().unwrap_or_default(),
        _ => values.collect(),
    }
}

fn fit(curve: &CurveResult, fit: &Fit) -> Value {
    let coefficients = fit.coefficients.iter().map(|it| {
        let (value, error, ci95) = (it.estimate.value, it.estimate.error, it.estimate.ci95());
        (
            &it.name,
            json!({ "value": value, "std_error": error, "ci95": ci95 }),
        )
    });
    let residuals = fit.residuals.iter().map(|(at, residual)| {
        let at = at[..curve.params().len()].iter().map(|x| json!(x));
        (per_param(at), residual)
    });
    json!({
        "model": fit.name(),
        "coefficients": Value::from_iter(coefficients),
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
        let by_axis = |field: fn(&Axis) -> Option<Value>| {
            Value::from_iter((prediction.axes.iter()).filter_map(|it| Some((&it.name, field(it)?))))
        };
        json!({
            "y": prediction.metric,
            "series": prediction.series,
            "at": by_axis(|axis| Some(json!(axis.value))),
            "at_ci95": by_axis(|axis| Some(json!(axis.root?.ci95))),
            "value": prediction.value,
            "ci95": prediction.ci95,
            "formula": prediction.formula,
            "outside": by_axis(|axis| Some(json!(axis.outside()))),
            "poor": prediction.poor,
            "notes": prediction.notes,
        })
    });
    json!({ "format": 1, "predictions": each.collect::<Vec<_>>() })
}
