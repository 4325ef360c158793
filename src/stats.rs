//! Means, intervals and ratios.

mod drift;

use std::sync::OnceLock;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, FisherSnedecor, StudentsT};

use crate::units::{Unit, significant};

pub const CONFIDENCE: f64 = 0.95;

/// The confidence that each of several tests needs for all together to have [`CONFIDENCE`], by
/// Bonferroni's correction.
pub fn confidence_for_each(tests: usize) -> f64 {
    1.0 - (1.0 - CONFIDENCE) / tests.max(1) as f64
}

/// What decided the number of trials.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stopping {
    Fixed,
    /// The run went on until its intervals were narrow, so it tends to end when the scatter is low
    /// by chance. With skewed noise, such as rare slow trials, the mean is then low as well.
    WhenPrecise,
}

/// One metric's values in the trials of one point. Every interval that comes from it allows for
/// the way in which the run stopped.
#[derive(Debug, Clone)]
pub struct Sample {
    values: Vec<f64>,
    /// The round of each value, or empty.
    rounds: Vec<u32>,
    stopping: Stopping,
}

impl Sample {
    pub fn new(values: Vec<f64>, stopping: Stopping) -> Self {
        let rounds = Vec::new();
        Self {
            values,
            rounds,
            stopping,
        }
    }

    pub fn in_rounds(self, rounds: Vec<u32>) -> Self {
        Self { rounds, ..self }
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn map(&self, with: impl Fn(f64) -> f64) -> Self {
        let mut mapped = self.clone();
        mapped.values.iter_mut().for_each(|it| *it = with(*it));
        mapped
    }

    pub fn mean(&self) -> Option<Estimate> {
        Some(self.plain_mean()?.after(self.stopping))
    }

    /// `None` unless every value is above zero.
    pub fn geometric_mean(&self) -> Option<f64> {
        Some(self.logarithms()?.plain_mean()?.value.exp())
    }

    /// The difference of the means, with Welch's interval.
    pub fn minus(&self, other: &Self) -> Option<Estimate> {
        let difference = self.plain_mean()?.minus(other.plain_mean()?);
        Some(difference.after(self.stopping.max(other.stopping)))
    }

    /// The ratio of the geometric means; `None` unless every value is above zero.
    pub fn over(&self, other: &Self) -> Option<Ratio> {
        self.logarithms()?
            .minus(&other.logarithms()?)
            .map(Ratio::new)
    }

    pub fn stats(&self) -> Option<Stats> {
        let (mean, values) = (self.plain_mean()?, &self.values);
        Some(Stats {
            n: values.len(),
            median: median(values)?,
            mean: mean.value,
            sd: Some(mean.error * (values.len() as f64).sqrt()).filter(|sd| sd.is_finite()),
            min: values.iter().copied().fold(f64::INFINITY, f64::min),
            max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            ci95: mean.after(self.stopping).interval_within(self.floor()),
        })
    }

    /// The least that its mean can be: 0, unless a trial shows that the metric can be negative.
    pub fn floor(&self) -> f64 {
        match self.values.iter().any(|value| *value < 0.0) {
            true => f64::NEG_INFINITY,
            false => 0.0,
        }
    }

    fn logarithms(&self) -> Option<Self> {
        (self.values.iter().all(|value| *value > 0.0)).then(|| self.map(f64::ln))
    }

    fn plain_mean(&self) -> Option<Estimate> {
        let (n, first) = (self.values.len() as f64, *self.values.first()?);
        // Summing differences from the first value gives equal values a variance of exactly 0.
        let mean = first + self.values.iter().map(|x| x - first).sum::<f64>() / n;
        let squares = self.values.iter().map(|x| (x - mean).powi(2)).sum();
        Some(Estimate::of_mean(mean, squares, n, Stopping::Fixed))
    }
}

/// An estimate with its standard error and degrees of freedom.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
    pub freedom: f64,
}

impl Estimate {
    /// The mean of `n` values, whose squared distances from it add up to `squares`.
    pub fn of_mean(value: f64, squares: f64, n: f64, stopping: Stopping) -> Self {
        let plain = Self {
            value,
            error: (squares / (n - 1.0) / n).sqrt(),
            freedom: n - 1.0,
        };
        plain.after(stopping)
    }

    /// The constant that makes up for an early stop comes from the simulation in `plan::precision`.
    fn after(mut self, stopping: Stopping) -> Self {
        if stopping == Stopping::WhenPrecise {
            self.error *= 1.0 + 2.0 / (self.freedom + 1.0).sqrt();
        }
        self
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            error: self.error * factor,
            ..self
        }
    }

    /// The two-sided confidence interval, by Student's t; `None` with no degree of freedom.
    pub fn interval(self, confidence: f64) -> Option<[f64; 2]> {
        let margin = critical_t(self.freedom, confidence)? * self.error;
        margin
            .is_finite()
            .then_some([self.value - margin, self.value + margin])
    }

    /// The 95% interval, cut off at the least that the value can be.
    pub fn interval_within(self, floor: f64) -> Option<[f64; 2]> {
        Some(self.interval(CONFIDENCE)?.map(|end| end.max(floor)))
    }

    /// How far the 95% interval reaches to either side.
    pub fn margin(self) -> Option<f64> {
        Some(critical_t(self.freedom, CONFIDENCE)? * self.error).filter(|it| it.is_finite())
    }

    /// The difference of two independent estimates, with Welch and Satterthwaite's degrees of freedom.
    fn minus(self, other: Self) -> Self {
        let (ours, theirs) = (self.error.powi(2), other.error.powi(2));
        let freedom = match ours + theirs {
            0.0 => self.freedom.min(other.freedom),
            both => both.powi(2) / (ours.powi(2) / self.freedom + theirs.powi(2) / other.freedom),
        };
        Self {
            value: self.value - other.value,
            error: (ours + theirs).sqrt(),
            freedom,
        }
    }

    /// The estimate's logarithm, with its error by the delta method; `None` unless it is above zero.
    fn logarithm(self) -> Option<Self> {
        (self.value > 0.0).then(|| Self {
            value: self.value.ln(),
            error: self.error / self.value,
            ..self
        })
    }
}

/// Student's two-sided critical value. Finding one takes microseconds, and a large sweep asks for the
/// same few again and again, so those for small samples at [`CONFIDENCE`] are remembered.
fn critical_t(freedom: f64, confidence: f64) -> Option<f64> {
    static KNOWN: [OnceLock<Option<f64>>; 256] = [const { OnceLock::new() }; _];
    let find = || {
        let t = StudentsT::new(0.0, 1.0, freedom).ok()?;
        ((0.99..1e12).contains(&freedom)).then(|| t.inverse_cdf(0.5 + confidence / 2.0))
    };
    let index = freedom as usize;
    match KNOWN.get(index) {
        Some(known) if confidence == CONFIDENCE && index as f64 == freedom => {
            *known.get_or_init(find)
        }
        _ => find(),
    }
}

/// A ratio of two estimates, stored as its logarithm so that its interval stays above zero.
#[derive(Debug, Clone, Copy)]
pub struct Ratio {
    logarithm: Estimate,
    /// How many ratios it is one of. Their intervals hold all together 95 times in 100.
    among: usize,
}

impl Ratio {
    fn new(logarithm: Estimate) -> Self {
        Self {
            logarithm,
            among: 1,
        }
    }

    pub fn of_estimates(above: Estimate, below: Estimate) -> Option<Self> {
        Some(Self::new(above.logarithm()?.minus(below.logarithm()?)))
    }

    /// The ratio of two out of this many points, which were picked for their order. Any pair could
    /// have ended up as the best and the worst.
    pub fn in_ranking(self, points: usize) -> Self {
        let among = points * points.saturating_sub(1) / 2;
        Self { among, ..self }
    }

    pub fn value(self) -> f64 {
        self.logarithm.value.exp()
    }

    pub fn interval(self, confidence: f64) -> Option<[f64; 2]> {
        let for_each = 1.0 - (1.0 - confidence) / self.among.max(1) as f64;
        let confidence = if self.among > 1 { for_each } else { confidence };
        Some(self.logarithm.interval(confidence)?.map(f64::exp))
    }

    pub fn ci95(self) -> Option<[f64; 2]> {
        self.interval(CONFIDENCE)
    }

    /// `None` if it has no interval.
    pub fn is_surely_above_one(self) -> Option<bool> {
        Some(self.ci95()?[0] > 1.0)
    }

    /// "5.80×".
    pub fn times(self) -> String {
        format!("{}×", factor(self.value()))
    }

    /// "5.52 to 6.10".
    pub fn interval_text(self) -> Option<String> {
        Some(self.ci95()?.map(factor).join(" to "))
    }

    /// "5.80× faster (5.52 to 6.10)", for the `word` " faster".
    pub fn describe(self, word: &str) -> String {
        let interval = self.interval_text().map(|text| format!(" ({text})"));
        format!("{}{word}{}", self.times(), interval.unwrap_or_default())
    }
}

/// "21.9M" in place of "2.19e7".
fn factor(value: f64) -> String {
    match value < 1e6 {
        true => significant(value),
        false => Unit::Plain.format(value),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Stats {
    pub n: usize,
    pub median: f64,
    pub mean: f64,
    pub sd: Option<f64>,
    pub min: f64,
    pub max: f64,
    /// The 95% confidence interval of the mean.
    pub ci95: Option<[f64; 2]>,
}

impl Stats {
    /// How far the interval reaches above the mean.
    pub fn margin(&self) -> Option<f64> {
        self.ci95.map(|[_, high]| high - self.mean)
    }

    /// "0 to 4.20 ms", if the interval was cut off at zero and so has no one margin.
    pub fn cut_interval(&self, unit: Unit) -> Option<String> {
        let [_, high] = self.ci95.filter(|[low, high]| *low == 0.0 && *high > 0.0)?;
        Some(format!("0 to {}", unit.format(high)))
    }
}

/// A sum of squares with its degrees of freedom.
#[derive(Debug, Clone, Copy, Default)]
pub struct Squares {
    pub sum: f64,
    pub freedom: usize,
}

impl Squares {
    pub fn new(sum: f64, freedom: usize) -> Self {
        Self { sum, freedom }
    }

    pub fn variance(self) -> f64 {
        self.sum / self.freedom as f64
    }

    /// The F test: whether this variance is larger than the other by more than chance. `None` where
    /// there is no test: with no degree of freedom, or a statistic of 0/0.
    pub fn exceeds(self, other: Self, significance: f64) -> Option<bool> {
        let distribution = FisherSnedecor::new(self.freedom as f64, other.freedom as f64).ok()?;
        let statistic = self.variance() / other.variance();
        (!statistic.is_nan()).then(|| distribution.sf(statistic) < significance)
    }
}

impl std::ops::Add for Squares {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.sum + other.sum, self.freedom + other.freedom)
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some(f64::midpoint(
        sorted[sorted.len().checked_sub(1)? / 2],
        sorted[sorted.len() / 2],
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::normal;

    fn fixed(values: &[f64]) -> Sample {
        Sample::new(values.to_vec(), Stopping::Fixed)
    }

    #[test]
    fn a_small_sample_has_its_textbook_figures() {
        let stats = fixed(&[2.0, 4.0, 4.0, 5.0, 10.0]).stats().unwrap();
        let figures = [stats.median, stats.mean, stats.min, stats.max];
        assert_eq!(figures, [4.0, 5.0, 2.0, 10.0]);
        assert!((stats.sd.unwrap() - 3.0).abs() < 1e-9);
        assert!((stats.ci95.unwrap()[1] - 8.724_99).abs() < 1e-4);
    }

    #[test]
    fn an_interval_goes_below_zero_only_if_a_trial_did() {
        let low = |values| fixed(values).stats().unwrap().ci95.unwrap()[0];
        assert_eq!(low(&[1.0, 9.0]), 0.0);
        assert!(low(&[-1.0, 9.0]) < -50.0);
    }

    #[test]
    fn what_cannot_be_known_is_none() {
        assert_eq!(fixed(&[]).stats(), None);
        let (one, two) = (fixed(&[3.0]), fixed(&[1.0, 2.0]));
        assert_eq!(one.stats().map(|it| (it.sd, it.ci95)), Some((None, None)));
        assert!(fixed(&[1.0, 0.0]).over(&two).is_none());
        assert_eq!(one.over(&two).unwrap().interval(CONFIDENCE), None);
    }

    #[test]
    fn an_early_stop_on_either_side_widens_a_difference() {
        let values = [1.0, 2.0, 3.0, 4.0, 5.0];
        let early = Sample::new(values.to_vec(), Stopping::WhenPrecise);
        let plain = fixed(&values);
        // The plain error is 1, with 8 degrees of freedom.
        for difference in [early.minus(&plain), plain.minus(&early)] {
            assert!((difference.unwrap().error - (1.0 + 2.0 / 3.0)).abs() < 1e-9);
        }
    }

    #[test]
    fn intervals_cover_the_truth_95_times_in_100() {
        let mut random = fastrand::Rng::with_seed(7);
        for n in [3, 5, 20] {
            let mut draw = |centre: f64, spread: f64| {
                let values = (0..n).map(|_| centre * (spread * normal(&mut random)).exp());
                Sample::new(values.collect(), Stopping::Fixed)
            };
            let covers = |bounds: Option<[f64; 2]>, truth: f64| {
                usize::from(bounds.is_some_and(|[low, high]| (low..=high).contains(&truth)))
            };
            let (mut means, mut ratios) = (0, 0);
            for _ in 0..1000 {
                let stats = draw(1.0, 0.05).stats().unwrap();
                means += covers(stats.ci95, (0.05_f64.powi(2) / 2.0).exp());
                let ratio = draw(3.0, 0.1).over(&draw(2.0, 0.04)).unwrap();
                ratios += covers(ratio.interval(CONFIDENCE), 1.5);
            }
            assert!(
                (920..=980).contains(&means) && (920..=980).contains(&ratios),
                "n={n}: {means} and {ratios} of 1000"
            );
        }
    }
}
