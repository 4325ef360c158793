//! A curve in words, the same on screen and in every export.

use itertools::Itertools;

use super::{Crossing, CurveFit, CurveResult};
use crate::analysis::Run;
use crate::analysis::fit::{Dependence, Fit};
use crate::catalogue::metrics::WALL;
use crate::text::aside;
use crate::units::{Unit, metric_label, significant};

/// How every note about a missing fit begins.
pub const NO_FIT: &str = "no fit";

impl CurveResult {
    pub fn title(&self, run: &Run) -> String {
        let y = metric_label(&self.curve.y);
        let is_bare_time =
            self.y_unit().in_seconds().is_some() && !y.ends_with("time") && y != "cost";
        let noun = if is_bare_time { " time" } else { "" };
        let xs = self.params().iter().map(|it| &it.name).join(" and ");
        let points = Some(run.outline().describe(&self.curve.of)).filter(|it| !it.is_empty());
        format!("{y}{noun} over {xs}{}", aside(points))
    }

    pub fn speedup_name(&self) -> &'static str {
        match self.is_weak() {
            true => "scaled speed-up",
            false => "speed-up",
        }
    }

    pub fn show_x(&self, x: f64) -> String {
        match &self.categories {
            Some(names) => names.get(x as usize).cloned().unwrap_or_default(),
            None if self.x_unit() == Unit::Plain && x.fract() == 0.0 && x.abs() < 1e6 => {
                x.to_string()
            }
            None => self.x_unit().format_round(x),
        }
    }

    /// An equation such as `t = 1.50 µs + 880 ns × processes`.
    pub fn equation(&self, right_side: &str) -> String {
        match self.curve.y == WALL.name {
            true => format!("t = {right_side}"),
            false => format!("{} = {right_side}", metric_label(&self.curve.y)),
        }
    }

    /// A fit's equation, in which a flat one is a constant.
    pub fn plain_formula(&self, fit: &Fit) -> String {
        match fit.dependence {
            Dependence::Flat { level, .. } => self.equation(&self.y_unit().format(level)),
            _ => self.equation(&fit.formula),
        }
    }

    /// "size ≈ 3.20k (between 1000 and 10000)"
    fn describe_x(&self, at: f64, between: [f64; 2]) -> String {
        let [from, to] = between.map(|x| self.show_x(x));
        let at = self.x_unit().format(at);
        format!("{} ≈ {at} (between {from} and {to})", self.curve.x)
    }

    /// A formula and how good it is, or what can be said in place of one.
    pub fn fit_summary(&self, found: &CurveFit) -> String {
        let fit = match &found.fit {
            Ok(fit) => fit,
            Err(reason) => return format!("{NO_FIT}: {reason}"),
        };
        if let Some(knee) = &fit.knee {
            let [below, above] = [&knee.below, &knee.above].map(|it| self.plain_formula(it));
            let place = self.describe_x(knee.at, knee.between);
            return format!("knee at {place}, below it {below}, above it {above}");
        }
        let x = &self.curve.x;
        match fit.dependence {
            Dependence::Modelled => {
                let warning = if fit.poor.is_some() { "poor fit: " } else { "" };
                format!("{warning}{}, R² {:.3}", self.plain_formula(fit), fit.r2)
            }
            Dependence::Flat { level, change } => format!(
                "no dependence on {x}: {}, to within {:.0}%",
                self.y_unit().format(level),
                (100.0 * change).ceil()
            ),
            Dependence::Unexplained => format!(
                "poor fit: it varies with {x}, but not as the {} model does",
                fit.name()
            ),
            Dependence::Unclear => {
                format!("cannot tell if it depends on {x}; use more repeats or a wider range")
            }
        }
    }

    pub fn describe_crossing(&self, crossing: &Crossing) -> String {
        let [lower, higher] = [crossing.lower, crossing.higher].map(|it| &self.series[it].label);
        let place = self.describe_x(crossing.x, crossing.between);
        format!("{lower} crosses below {higher} at {place}")
    }
}

impl Fit {
    /// Each coefficient with its interval: `linear: a = 1.50 µs ± 200 ns, b = …`.
    pub fn describe_coefficients(&self) -> String {
        if let Some(knee) = &self.knee {
            let [below, above] = [&knee.below, &knee.above].map(Self::describe_coefficients);
            return format!("below it {below}; above it {above}");
        }
        // A law's coefficients are named after their terms, which they do not equal.
        let sign = if self.model().is_some() { " =" } else { ":" };
        let mut parts = Vec::new();
        for coefficient in &self.coefficients {
            let (name, unit) = (&coefficient.name, coefficient.unit);
            let (value, margin) = (coefficient.estimate.value, coefficient.estimate.margin());
            let (value, margin) = (unit.format(value), unit.format_optional(margin));
            parts.push(format!("{name}{sign} {value} ± {margin}"));
        }
        parts.extend(self.peak().map(|x| format!("peak at {}", significant(x))));
        parts.extend(self.poor.clone());
        format!("{}: {}", self.name(), parts.join(", "))
    }
}
