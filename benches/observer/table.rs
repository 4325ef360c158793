//! Rows, their verdicts, and the statistics behind them.

use std::fmt;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::Result;

pub const HEADER: &str = "| measure | figure | target | verdict |\n| --- | --- | --- | --- |";
pub const MIB: f64 = 1024.0 * 1024.0;

pub enum Verdict {
    Met,
    Missed,
    Inconclusive,
}

pub struct Row {
    pub measure: String,
    pub figure: String,
    pub target: String,
    pub verdict: Verdict,
}

impl Row {
    pub fn new(measure: impl Into<String>, figure: String, target: &str, is_met: bool) -> Self {
        Self {
            measure: measure.into(),
            figure,
            target: target.to_owned(),
            verdict: if is_met {
                Verdict::Met
            } else {
                Verdict::Missed
            },
        }
    }

    /// `small` and `large` are each a time and a memory size.
    pub fn growth(what: &str, small: (f64, f64), large: (f64, f64)) -> Self {
        let (time, memory) = (large.0 / small.0, large.1 / small.1);
        let figure = format!(
            "{time:.1}× the time, {memory:.1}× the memory ({:.1} MiB)",
            large.1 / MIB
        );
        Self::new(
            format!("ten times the {what}"),
            figure,
            "≤ 12× each",
            time.max(memory) <= 12.0,
        )
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Met => "met",
            Verdict::Missed => "missed",
            Verdict::Inconclusive => "inconclusive",
        };
        write!(
            f,
            "| {} | {} | {} | {verdict} |",
            self.measure, self.figure, self.target
        )
    }
}

pub fn ms(seconds: f64) -> String {
    format!("{:.2} ms", seconds * 1e3)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The median of each of a round's figures. Rivals take turns within a round, so drift falls on all alike.
pub fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut() -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    let all = (0..rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|figure| {
        median(all.iter().map(|round| round[figure]).collect())
    }))
}

/// A geometric mean of paired ratios with Student's 95% interval on the logs, in percent above 1.
pub struct Change {
    mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Change {
    pub fn of(ratios: &[f64]) -> Result<Self> {
        let count = ratios.len() as f64;
        let mean = ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / count;
        let variance = ratios
            .iter()
            .map(|ratio| (ratio.ln() - mean).powi(2))
            .sum::<f64>()
            / (count - 1.0);
        let reach = StudentsT::new(0.0, 1.0, count - 1.0)
            .map_err(|error| error.to_string())?
            .inverse_cdf(0.975)
            * (variance / count).sqrt();
        let percent = |log: f64| 100.0 * log.exp_m1();
        Ok(Self {
            mean: percent(mean),
            low: percent(mean - reach),
            high: percent(mean + reach),
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:+.1}% ({:+.1} to {:+.1})",
            self.mean, self.low, self.high
        )
    }
}
