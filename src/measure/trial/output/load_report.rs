//! Reads the reports of known load generators, which `assets/load_reports.toml` describes.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::printed;
use crate::catalogue::metrics::{FAILED_PERCENT, FAILED_REQUESTS};
use crate::units::Unit;

static FORMATS: LazyLock<IndexMap<String, Format>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../assets/load_reports.toml")).unwrap_or_default()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Format {
    start: Pattern,
    figures: IndexMap<String, Pattern>,
    #[serde(default)]
    time_unit: String,
    answered: Option<Pattern>,
    #[serde(default)]
    refused: Vec<Pattern>,
    lost: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        RegexBuilder::new(&text).multi_line(true).build().map(Self)
    }
}

impl Pattern {
    fn sum(&self, report: &str) -> f64 {
        let of_match = |groups: regex::Captures<'_>| -> f64 {
            let counts = groups.iter().skip(1).flatten();
            counts.flat_map(|count| count.as_str().parse::<f64>()).sum()
        };
        self.0.captures_iter(report).map(of_match).sum()
    }
}

/// What all the reports in a load's output come to.
#[derive(Default)]
pub struct LoadReport {
    /// The rate and the latencies are the last report's, and the failures are those of all.
    pub metrics: Vec<(&'static str, f64)>,
    pub reports: usize,
    failed: f64,
    /// `None` if no report counts them.
    requests: Option<f64>,
}

impl LoadReport {
    pub fn read(output: &str) -> Self {
        let mut starts = Vec::from_iter(FORMATS.values().flat_map(|format| {
            let starts = format.start.0.find_iter(output);
            starts.map(move |start| (start.start(), format))
        }));
        starts.sort_by_key(|(start, _)| *start);
        let ends = starts.iter().skip(1).map(|(start, _)| *start);
        let mut all = Self::default();
        for ((start, format), end) in starts.iter().zip(ends.chain([output.len()])) {
            all.add(format, &output[*start..end]);
        }
        if let Some(requests) = all.requests.filter(|requests| *requests > 0.0) {
            all.metrics.extend([
                (FAILED_REQUESTS.name, all.failed),
                (FAILED_PERCENT.name, 100.0 * all.failed / requests),
            ]);
        }
        all
    }

    fn add(&mut self, format: &'static Format, report: &str) {
        let figure = |(name, pattern): (&'static String, &Pattern)| {
            let text = pattern.0.captures(report)?.get(1)?.as_str();
            let is_time = Unit::of_metric(name) == Unit::Seconds;
            let unit = if is_time { &*format.time_unit } else { "" };
            // A zero is a time below the tool's last digit.
            let value = printed::value(name, &format!("{text}{unit}"))?;
            (value > 0.0).then_some((name.as_str(), value))
        };
        self.metrics = format.figures.iter().filter_map(figure).collect();
        self.reports += 1;
        let sum = |pattern: &Pattern| pattern.sum(report);
        if let Some(answered) = format.answered.as_ref().map(sum) {
            let lost = format.lost.as_ref().map_or(0.0, sum);
            let refused = format.refused.iter().map(sum).fold(0.0, f64::max);
            self.failed += lost + refused.min(answered);
            *self.requests.get_or_insert(0.0) += answered + lost;
        }
    }

    /// Says so if a larger share of the requests failed than is `allowed`, or none was answered.
    pub fn failure(&self, allowed: f64) -> Option<String> {
        let (failed, requests) = (self.failed, self.requests.filter(|_| allowed < 1.0)?);
        if requests == 0.0 {
            return Some(
                "none of the load's requests was answered; check its address, or give it more time"
                    .to_owned(),
            );
        }
        (failed > allowed * requests).then(|| {
            format!(
                "{failed} of the load's {requests} requests failed ({}); if up to some share is expected, set it as the load's `max_failed`, which is {}",
                Unit::Percent.format(100.0 * failed / requests),
                Unit::Percent.format_round(100.0 * allowed),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::metrics::OF_A_LOAD_REPORT;

    #[test]
    fn every_figure_is_a_declared_metric() {
        assert!(!FORMATS.is_empty(), "the table cannot be read");
        for name in FORMATS.values().flat_map(|format| format.figures.keys()) {
            assert!(OF_A_LOAD_REPORT.iter().any(|metric| metric.name == name));
        }
    }
}
