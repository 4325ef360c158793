//! Speed-ups along one series, and the crossings of two series.

use super::{CurveSeries, Dot};
use crate::units::Unit;

/// Crossings are not looked for among more series than this, since the list would be too long.
const MOST_SERIES_TO_CROSS: usize = 6;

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
pub fn speedups(dots: &[Dot], is_rate: bool, is_weak: bool) -> Vec<Speedup> {
    let speedup = |dot: &Dot| {
        let base = dots.first().filter(|base| base.x > 0.0)?;
        let ideal = dot.x / base.x;
        let (above, below) = if is_rate { (dot, base) } else { (base, dot) };
        let ratio = above.sample.over(&below.sample)?;
        let work = if is_weak && !is_rate { ideal } else { 1.0 };
        let speedup = work * ratio.value();
        // Gustafson's law and Amdahl's, solved for the serial share. The second is Karp and Flatt's metric.
        let serial = match is_weak {
            true => (ideal - speedup) / (ideal - 1.0),
            false => (ideal / speedup - 1.0) / (ideal - 1.0),
        };
        Some(Speedup {
            x: dot.x,
            speedup,
            ci95: (ratio.ci95().filter(|_| ideal > 1.0)).map(|ends| ends.map(|end| work * end)),
            ideal,
            efficiency_percent: 100.0 * speedup / ideal,
            serial_fraction: (ideal > 1.0).then_some(serial),
        })
    };
    dots.iter().filter_map(speedup).collect()
}

/// Sets each dot against the first, or in a ranking against the lowest. That dot gets no ratio.
pub fn set_multiples(dots: &mut [Dot], unit: Unit, is_ranking: bool) {
    let level = |dot: &Dot| dot.sample.geometric_mean().unwrap_or(f64::INFINITY);
    let base = match is_ranking {
        true => dots.iter().min_by(|a, b| level(a).total_cmp(&level(b))),
        false => dots.first(),
    };
    let Some(base) = base.cloned() else { return };
    let count = dots.len();
    for dot in dots.iter_mut().filter(|dot| dot.x != base.x) {
        dot.multiple = match is_ranking {
            true => (dot.sample.against(&base.sample, unit)).map(|it| it.in_ranking(count)),
            false => dot.sample.over(&base.sample),
        };
    }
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
pub fn crossings(series: &[CurveSeries]) -> Vec<Crossing> {
    let pairs = (0..series.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let flips = |a: &Gap, b: &Gap| (a.log_ratio > 0.0) != (b.log_ratio > 0.0);
    let mut found = Vec::new();
    for (one, other) in pairs.take_while(|_| series.len() <= MOST_SERIES_TO_CROSS) {
        let gaps = gaps(&series[one].dots, &series[other].dots);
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

fn gaps(ours: &[Dot], theirs: &[Dot]) -> Vec<Gap> {
    let gap = |dot: &Dot| {
        let twin = theirs.binary_search_by(|twin| twin.x.total_cmp(&dot.x));
        let ratio = dot.sample.over(&theirs[twin.ok()?].sample)?;
        Some(Gap {
            x: dot.x,
            log_ratio: ratio.value().ln(),
            is_clear: (ratio.ci95()).is_some_and(|[low, high]| low > 1.0 || high < 1.0),
        })
    };
    ours.iter().filter_map(gap).collect()
}
