//! The laws of a curve in two params. Each covers the series that differ only in the second param.

use indexmap::IndexMap;

use super::{CurveResult, CurveSeries};
use crate::analysis::fit::law::{self, Law, Observed};
use crate::analysis::run::Run;
use crate::event::{FitChoice, Params, Value};
use crate::units::Unit;

#[derive(Debug, Clone)]
pub struct CurveLaw {
    /// The curve's `by`, without the second param.
    pub key: Params,
    /// The params of `key` that differ between laws, as text.
    pub label: String,
    /// Of the two params.
    pub units: [Unit; 2],
    /// The error says why there is none.
    pub law: Result<Law, String>,
}

/// Where a series lies in a law.
#[derive(Debug, Clone, Copy)]
pub struct Slice {
    /// An index into the curve's laws.
    pub law: usize,
    pub second_x: f64,
}

impl CurveResult {
    /// The two params of a law.
    pub fn law_params(&self) -> Option<[&str; 2]> {
        Some([&self.curve.x, self.curve.second_x.as_ref()?])
    }

    /// The series' value at `x`, by its own fit or by its law.
    pub fn fitted(&self, series: &CurveSeries, x: f64) -> Option<f64> {
        match series.slice {
            Some(Slice { law, second_x }) => Some(
                self.laws[law]
                    .law
                    .as_ref()
                    .ok()?
                    .estimate([x, second_x])
                    .value,
            ),
            None => Some(series.fit.as_ref()?.as_ref().ok()?.predict(x)),
        }
    }

    /// `second_unit` is `None` if the second param is not a number.
    pub(super) fn fit_laws(&mut self, run: &Run, second_unit: Option<Unit>) {
        let Some(second) =
            (self.curve.second_x.as_ref()).filter(|_| self.curve.fit != FitChoice::None)
        else {
            return;
        };
        let mut groups: IndexMap<Vec<(String, Value)>, Vec<Observed>> = IndexMap::new();
        for series in &mut self.series {
            let mut key = series.key.clone();
            let value = key
                .shift_remove(second)
                .and_then(|value| value.quantity(second_unit?));
            let entry = groups.entry(Vec::from_iter(key));
            series.slice = value.map(|second_x| Slice {
                law: entry.index(),
                second_x,
            });
            let points = series
                .dots
                .iter()
                .filter_map(|dot| Some(([dot.x, value?], dot.sample.values().to_vec())));
            entry.or_default().extend(points);
        }
        let (keys, points): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
        let names = [self.curve.x.as_str(), second];
        let laws = match (&self.categories, second_unit) {
            (None, Some(_)) => law::fit_all(&points, self.curve.weights, names),
            (categories, _) => {
                let name = names[usize::from(categories.is_none())];
                vec![
                    Err(format!(
                        "{name} is not a number; name two numeric params as `x`"
                    ));
                    keys.len()
                ]
            }
        };
        let with_key = |(key, law): (&Vec<(String, Value)>, _)| {
            let telling = key
                .iter()
                .filter(|part| !keys.iter().all(|other| other.contains(part)));
            CurveLaw {
                key: key.iter().cloned().collect(),
                label: run.outline().describe(&telling.cloned().collect()),
                units: [self.x_unit, second_unit.unwrap_or_default()],
                law,
            }
        };
        self.laws = keys.iter().zip(laws).map(with_key).collect();
    }
}
