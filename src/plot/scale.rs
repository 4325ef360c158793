//! Linear and logarithmic scales, and round values to mark on them.

/// Values that span this factor go on a log scale unless told otherwise.
const WIDE_SPAN: f64 = 16.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Scaling {
    #[default]
    Auto,
    Linear,
    Log,
}

/// Always has `low < high`, both finite, and above zero if it is logarithmic.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    low: f64,
    high: f64,
    pub is_log: bool,
}

impl Scale {
    pub fn linear(low: f64, high: f64) -> Self {
        Self::exactly([low, high].into_iter(), false)
    }

    /// A scale from the lowest value to the highest, ignoring values that it cannot show.
    pub fn exactly(values: impl Iterator<Item = f64>, is_log: bool) -> Self {
        let (low, high) = ends(values.filter(|value| match is_log {
            true => (1e-100..1e100).contains(value),
            false => value.abs() < 1e100,
        }));
        let (low, high) = match () {
            () if low > high => (0.5, 1.5),
            () if low.abs().max(high.abs()) < 1e-100 => (0.0, 1.0),
            () if high - low > 1e-9 * high.abs() => (low, high),
            () => (low - low.abs() / 2.0, high + high.abs() / 2.0),
        };
        Self { low, high, is_log }
    }

    /// A scale with a margin around the values, so that no mark sits on the frame. With
    /// `from_zero`, a linear scale includes 0.
    pub fn around(values: impl Iterator<Item = f64>, scaling: Scaling, from_zero: bool) -> Self {
        let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
        let (least, most) = ends(values.iter().copied());
        let is_log = match scaling {
            Scaling::Auto => least > 0.0 && most >= WIDE_SPAN * least,
            chosen => chosen == Scaling::Log && most > 0.0,
        };
        values.extend((from_zero && !is_log).then_some(0.0));
        let tight = Self::exactly(values.into_iter(), is_log);
        let margin = f64::from(tight.low != 0.0 || !from_zero) * 0.05;
        let (low, high) = (tight.value_at(-margin), tight.value_at(1.05));
        Self { low, high, is_log }
    }

    /// Where a value lies, from 0 at the low end to 1 at the high; `None` for 0 on a log scale.
    pub fn position(&self, value: f64) -> Option<f64> {
        let position = match self.is_log {
            true => (value / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / (self.high - self.low),
        };
        position.is_finite().then_some(position)
    }

    pub fn clamped(&self, value: f64) -> f64 {
        self.position(value).unwrap_or(0.0).clamp(0.0, 1.0)
    }

    pub fn value_at(&self, position: f64) -> f64 {
        match self.is_log {
            true => self.low * (self.high / self.low).powf(position),
            false => self.low + (self.high - self.low) * position,
        }
    }

    /// At most `most` round values; for sizes, round in powers of two.
    pub fn ticks(&self, most: usize, is_binary: bool) -> Vec<f64> {
        let most = most.max(2);
        let logarithmic = self.is_log.then(|| self.log_ticks(most, is_binary));
        let is_wide = self.high > 10.0 * self.low;
        let logarithmic =
            logarithmic.filter(|it| it.len() >= most.min(3) || it.len() == 2 && is_wide);
        logarithmic.unwrap_or_else(|| self.linear_ticks(most, is_binary))
    }

    fn linear_ticks(&self, most: usize, is_binary: bool) -> Vec<f64> {
        let least_step = (self.high - self.low) / most as f64;
        let (base, multiples): (f64, &[f64]) = match is_binary {
            true => (2.0, &[1.0, 2.0, 4.0]),
            false => (10.0, &[1.0, 2.0, 5.0, 10.0, 20.0]),
        };
        let with_step = |step: f64| {
            let (first, last) = ((self.low / step - 1e-9).ceil(), self.high / step + 1e-9);
            Vec::from_iter((first as i64..=last.floor() as i64).map(|it| it as f64 * step))
        };
        let unit = base.powf(least_step.log(base).floor());
        let mut choices = multiples.iter().map(|multiple| with_step(unit * multiple));
        choices.find(|it| it.len() <= most).unwrap_or_default()
    }

    fn log_ticks(&self, most: usize, is_binary: bool) -> Vec<f64> {
        let base: f64 = if is_binary { 2.0 } else { 10.0 };
        let powers = self.low.log(base).floor() as i32..=self.high.log(base).ceil() as i32;
        let with = |stride: i32, multiples: &[f64]| {
            let powers = powers.clone().filter(|power| power % stride == 0);
            let values = powers.flat_map(|it| multiples.iter().map(move |by| by * base.powi(it)));
            Vec::from_iter(values.filter(|value| (self.low..=self.high).contains(value)))
        };
        let fine = [with(1, &[1.0, 2.0, 5.0]), with(1, &[1.0, 3.0])];
        let coarse = (1..1000).map(|stride| with(stride, &[1.0]));
        let mut choices = fine.into_iter().filter(|_| !is_binary).chain(coarse);
        choices.find(|it| it.len() <= most).unwrap_or_default()
    }
}

/// The least and the most; with no values, the least is the larger.
fn ends(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(least, most), it| {
        (least.min(it), most.max(it))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ticks_are_round() {
        let linear = |high, is_binary| Scale::linear(0.0, high).ticks(4, is_binary);
        assert_eq!(linear(210.0, false), [0.0, 100.0, 200.0]);
        assert_eq!(linear(3000.0, true), [0.0, 1024.0, 2048.0]);
        let wide = Scale::around([1.0, 1000.0].into_iter(), Scaling::Auto, true);
        assert_eq!(wide.ticks(5, false), [1.0, 10.0, 100.0, 1000.0]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn any_values_give_a_usable_scale(values in prop::collection::vec(prop::num::f64::ANY, 0..4), log: bool, most in 0usize..12, binary: bool) {
            let scale = Scale::around(values.into_iter(), if log { Scaling::Log } else { Scaling::Auto }, true);
            prop_assert!(scale.low < scale.high && scale.high.is_finite(), "{scale:?}");
            prop_assert!(scale.ticks(most, binary).len() <= most.max(2));
        }
    }
}
