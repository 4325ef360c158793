//! One metric's values at one point, and their statistics.

use serde::Serialize;

use super::{Estimate, Ratio, median};
use crate::units::Unit;

/// What decided the number of trials.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stopping {
    #[default]
    Fixed,
    /// The run went on until its intervals were narrow, so it tends to end when the scatter is low
    /// by chance. With skewed noise, such as rare slow trials, the mean is then low as well.
    WhenPrecise,
}

/// Every interval that comes from a sample allows for the way in which the run stopped.
#[derive(Debug, Clone, Default)]
pub struct Sample {
    pub values: Vec<f64>,
    /// The round of each value. Empty if the trials did not take turns with other points'.
    pub rounds: Vec<u32>,
    pub stopping: Stopping,
}

impl Sample {
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        Self {
            values: values.into_iter().collect(),
            ..Self::default()
        }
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

    /// The ratio of the geometric means; `None` unless every value is above zero. It allows for no
    /// drift, so two points are compared with [`Self::against`].
    pub fn over(&self, other: &Self) -> Option<Ratio> {
        let difference = self.logarithms()?.minus(&other.logarithms()?);
        difference.map(Ratio::new)
    }

    pub fn stats(&self) -> Option<Stats> {
        let (mean, values) = (self.plain_mean()?, &self.values);
        let mut stats = Stats {
            n: values.len(),
            median: median(values)?,
            mean: mean.value,
            sd: Some(mean.error * (values.len() as f64).sqrt()).filter(|sd| sd.is_finite()),
            min: values.iter().copied().fold(f64::INFINITY, f64::min),
            max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            ci95: None,
        };
        stats.ci95 = mean.after(self.stopping).ci95_above(stats.floor());
        Some(stats)
    }

    pub(super) fn logarithms(&self) -> Option<Self> {
        (self.values.iter().all(|value| *value > 0.0)).then(|| self.map(f64::ln))
    }

    fn plain_mean(&self) -> Option<Estimate> {
        let (n, first) = (self.values.len() as f64, *self.values.first()?);
        // Summing differences from the first value gives equal values a variance of exactly 0.
        let mean = first + self.values.iter().map(|x| x - first).sum::<f64>() / n;
        let squares = self.values.iter().map(|x| (x - mean).powi(2)).sum();
        Some(Estimate::of_mean(mean, squares, n))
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
    /// The least that the mean can be: 0, unless a trial shows that the metric can be negative.
    pub fn floor(&self) -> f64 {
        if self.min < 0.0 { f64::MIN } else { 0.0 }
    }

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::normal;

    fn fixed(values: &[f64]) -> Sample {
        Sample::new(values.to_vec())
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
        assert_eq!(one.over(&two).unwrap().ci95(), None);
    }

    #[test]
    fn an_early_stop_on_either_side_widens_a_difference() {
        let values = [1.0, 2.0, 3.0, 4.0, 5.0];
        let (plain, mut early) = (fixed(&values), fixed(&values));
        early.stopping = Stopping::WhenPrecise;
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
                Sample::new((0..n).map(|_| centre * (spread * normal(&mut random)).exp()))
            };
            let covers = |bounds: Option<[f64; 2]>, truth: f64| {
                usize::from(bounds.is_some_and(|[low, high]| (low..=high).contains(&truth)))
            };
            let (mut means, mut ratios) = (0, 0);
            for _ in 0..1000 {
                let stats = draw(1.0, 0.05).stats().unwrap();
                means += covers(stats.ci95, (0.05_f64.powi(2) / 2.0).exp());
                let ratio = draw(3.0, 0.1).over(&draw(2.0, 0.04)).unwrap();
                ratios += covers(ratio.ci95(), 1.5);
            }
            assert!(
                (920..=980).contains(&means) && (920..=980).contains(&ratios),
                "n={n}: {means} and {ratios} of 1000"
            );
        }
    }
}
