//! Speed-ups along one series, and the crossings of two series.

use std::borrow::Cow;

use itertools::Itertools;

use super::dot::Measured;
use crate::stats::Ratio;
use crate::units::Unit;

/// Crossings are not looked for among more series than this, since the list would be too long.
const MOST_SERIES_TO_CROSS: usize = 6;

/// The dots of a series, in the order of x.
type Dots<'a> = [Cow<'a, Measured>];

#[derive(Debug, Clone, serde::Serialize)]
pub struct Speedup {
    pub x: f64,
    pub speedup: f64,
    pub ci95: Option<[f64; 2]>,
    /// How many times as many workers as at the smallest x.
    pub ideal: f64,
    pub efficiency_percent: f64,
    /// The share of the work that, if it were serial, would give this speed-up.
    pub serial_fraction: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct Crossing {
    pub x: f64,
    /// The measured values of x on either side, at which the two clearly differ.
    pub between: [f64; 2],
    /// Indices of the series that is lower, and higher, from there on.
    pub lower: usize,
    pub higher: usize,
}

/// Each dot's speed-up over the dot with the smallest x. `is_rate` says that a higher y is faster,
/// and `is_weak` that the work grows in step with x.
pub fn speedups(dots: &Dots<'_>, unit: Unit, is_rate: bool, is_weak: bool) -> Vec<Speedup> {
    let speedup = |own: &Cow<'_, Measured>| {
        let base = dots.first().filter(|base| base.dot.x > 0.0)?;
        let ideal = own.dot.x / base.dot.x;
        let (above, below) = if is_rate { (own, base) } else { (base, own) };
        let ratio = above.sample.against(&below.sample, unit)?;
        let work = if is_weak && !is_rate { ideal } else { 1.0 };
        let speedup = work * ratio.value();
        // Gustafson's law and Amdahl's, solved for the serial share. The second is Karp and Flatt's metric.
        let serial = match is_weak {
            true => (ideal - speedup) / (ideal - 1.0),
            false => (ideal / speedup - 1.0) / (ideal - 1.0),
        };
        Some(Speedup {
            x: own.dot.x,
            speedup,
            ci95: (ratio.ci95().filter(|_| ideal > 1.0)).map(|ends| ends.map(|end| work * end)),
            ideal,
            efficiency_percent: 100.0 * speedup / ideal,
            serial_fraction: (ideal > 1.0).then_some(serial),
        })
    };
    dots.iter().filter_map(speedup).collect()
}

/// Each dot's ratio to the first, or in a ranking to the lowest. That dot has none.
pub fn multiples(dots: &Dots<'_>, unit: Unit, is_ranking: bool) -> Vec<Option<Ratio>> {
    let levels = dots
        .iter()
        .map(|it| it.sample.geometric_mean().unwrap_or(f64::MAX));
    let lowest = levels.position_min_by(f64::total_cmp);
    let base = &dots[lowest.filter(|_| is_ranking).unwrap_or(0)];
    let ranked = if is_ranking { dots.len() } else { 2 };
    let multiple = |it: &Cow<'_, Measured>| match it.dot.x == base.dot.x {
        true => None,
        false => Some(it.sample.against(&base.sample, unit)?.in_ranking(ranked)),
    };
    dots.iter().map(multiple).collect()
}

/// How far one series is above another at one x.
struct Gap {
    x: f64,
    log_ratio: f64,
    /// Whether the ratio's interval leaves out 1.
    is_clear: bool,
}

/// Where two series change order. They must differ clearly on both sides, or else noise would make
/// equal series cross all the time.
pub fn crossings(series: &[Vec<Cow<'_, Measured>>], unit: Unit) -> Vec<Crossing> {
    let pairs = (0..series.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let flips = |a: &Gap, b: &Gap| (a.log_ratio > 0.0) != (b.log_ratio > 0.0);
    let mut found = Vec::new();
    for (one, other) in pairs.take_while(|_| series.len() <= MOST_SERIES_TO_CROSS) {
        let gaps = gaps(&series[one], &series[other], unit);
        let clear = Vec::from_iter((0..gaps.len()).filter(|&index| gaps[index].is_clear));
        let crossing = |&[first, last]: &[usize; 2]| {
            let mut steps = gaps[first..=last].array_windows();
            let [from, to] = steps.rfind(|[from, to]| flips(from, to))?;
            let share = from.log_ratio / (from.log_ratio - to.log_ratio);
            let is_lower = gaps[last].log_ratio < 0.0;
            let (lower, higher) = if is_lower { (one, other) } else { (other, one) };
            flips(&gaps[first], &gaps[last]).then(|| Crossing {
                x: match from.x > 0.0 {
                    true => from.x * (to.x / from.x).powf(share),
                    false => from.x + (to.x - from.x) * share,
                },
                between: [gaps[first].x, gaps[last].x],
                lower,
                higher,
            })
        };
        found.extend(clear.array_windows().filter_map(crossing));
    }
    found
}

fn gaps(ours: &Dots<'_>, theirs: &Dots<'_>, unit: Unit) -> Vec<Gap> {
    let gap = |own: &Cow<'_, Measured>| {
        let twin = theirs.binary_search_by(|twin| twin.dot.x.total_cmp(&own.dot.x));
        let ratio = own.sample.against(&theirs[twin.ok()?].sample, unit)?;
        Some(Gap {
            x: own.dot.x,
            log_ratio: ratio.value().ln(),
            is_clear: (ratio.ci95()).is_some_and(|[low, high]| low > 1.0 || high < 1.0),
        })
    };
    ours.iter().filter_map(gap).collect()
}
