//! A curve in words, the same on screen and in every export.

use super::{Crossing, CurveFit, CurveResult};
use crate::analysis::Run;
use crate::analysis::fit::{Dependence, Fit, Knee};
use crate::catalogue::metrics::WALL;
use crate::units::{Unit, metric_label, significant};

/// How every note about a missing fit begins.
pub const NO_FIT: &str = "no fit";

impl CurveResult {
    pub fn title(&self, run: &Run) -> String {
        let y = metric_label(&self.curve.y);
        let is_bare_time =
            self.y_unit().in_seconds().is_some() && !y.ends_with("time") && y != "cost";
        let noun = if is_bare_time { " time" } else { "" };
        let names = Vec::from_iter(self.params().iter().map(|param| param.name.as_str()));
        let title = format!("{y}{noun} over {}", names.join(" and "));
        match run.outline().describe(&self.curve.of).as_str() {
            "" => title,
            points => format!("{title} ({points})"),
        }
    }

    pub fn speedup_name(&self) -> &'static str {
        if self.is_weak() {
            "scaled speed-up"
        } else {
            "speed-up"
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

    /// The left-hand side of a formula.
    fn symbol(&self) -> String {
        match self.curve.y == WALL.name {
            true => "t".to_owned(),
            false => metric_label(&self.curve.y),
        }
    }

    /// The fitted formula, such as `t = 1.50 µs + 880 ns × processes`.
    pub fn formula(&self, fit: &Fit) -> String {
        format!("{} = {}", self.symbol(), fit.formula)
    }

    /// As [`Self::formula`], but a flat fit is a constant.
    pub fn plain_formula(&self, fit: &Fit) -> String {
        match fit.dependence {
            Dependence::Flat { level, .. } => {
                format!("{} = {}", self.symbol(), self.y_unit().format(level))
            }
            _ => self.formula(fit),
        }
    }

    fn describe_knee(&self, knee: &Knee) -> String {
        let [from, to] = knee.between.map(|x| self.show_x(x));
        format!(
            "knee at {} ≈ {} (between {from} and {to}), below it {}, above it {}",
            self.curve.x,
            self.x_unit().format(knee.at),
            self.plain_formula(&knee.below),
            self.plain_formula(&knee.above)
        )
    }

    /// A formula and how good it is, or what can be said in place of one.
    pub fn fit_summary(&self, found: &CurveFit) -> String {
        let fit = match &found.fit {
            Ok(fit) => fit,
            Err(reason) => return format!("{NO_FIT}: {reason}"),
        };
        if let Some(knee) = &fit.knee {
            return self.describe_knee(knee);
        }
        let x = &self.curve.x;
        match fit.dependence {
            Dependence::Modelled => {
                let warning = if fit.poor.is_some() { "poor fit: " } else { "" };
                format!("{warning}{}, R² {:.3}", self.formula(fit), fit.r2)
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
        let [from, to] = crossing.between.map(|x| self.show_x(x));
        format!(
            "{lower} crosses below {higher} at {} ≈ {} (between {from} and {to})",
            self.curve.x,
            self.x_unit().format(crossing.x)
        )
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
