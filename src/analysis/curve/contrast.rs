//! Speed-ups along one series, and the crossings of two series.

use super::{CurveSeries, Dot};
use crate::stats::CONFIDENCE;

/// Crossings are not looked for among more series than this, since the list would be too long.
const MOST_SERIES_TO_CROSS: usize = 6;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Speedup {
    pub x: f64,
    pub speedup: f64,
    pub ci95: Option<[f64; 2]>,
    pub efficiency_percent: f64,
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

/// Each dot's speed-up over the dot with the smallest x. `is_rate` says that a higher y is faster.
pub fn speedups(dots: &[Dot], is_rate: bool) -> Vec<Speedup> {
    let speedup = |dot: &Dot| {
        let base = dots.first().filter(|base| base.x > 0.0)?;
        let ratio = if is_rate {
            dot.sample.over(&base.sample)
        } else {
            base.sample.over(&dot.sample)
        }?;
        let ci95 = ratio.interval(CONFIDENCE).filter(|_| dot.x != base.x);
        Some(Speedup {
            x: dot.x,
            speedup: ratio.value(),
            ci95,
            efficiency_percent: 100.0 * ratio.value() * base.x / dot.x,
        })
    };
    dots.iter().filter_map(speedup).collect()
}

/// Sets each dot against the first, or against the lowest. That dot itself gets no ratio.
pub fn set_multiples(dots: &mut [Dot], is_against_lowest: bool) {
    let level = |dot: &Dot| dot.sample.geometric_mean().unwrap_or(f64::INFINITY);
    let lowest = dots.iter().min_by(|a, b| level(a).total_cmp(&level(b)));
    let Some(base) = lowest
        .filter(|_| is_against_lowest)
        .or(dots.first())
        .cloned()
    else {
        return;
    };
    for dot in dots.iter_mut().filter(|dot| dot.x != base.x) {
        dot.multiple = dot.sample.over(&base.sample);
    }
}

/// The ratio of two series at one x, and whether its interval leaves out 1.
#[derive(Clone, Copy)]
struct Gap {
    x: f64,
    log_ratio: f64,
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
        let clear: Vec<usize> = (0..gaps.len())
            .filter(|&index| gaps[index].is_clear)
            .collect();
        for pair in clear
            .windows(2)
            .filter(|pair| flips(&gaps[pair[0]], &gaps[pair[1]]))
        {
            let Some(&[from, to]) = gaps[pair[0]..=pair[1]]
                .windows(2)
                .rfind(|step| flips(&step[0], &step[1]))
            else {
                continue;
            };
            let share = from.log_ratio / (from.log_ratio - to.log_ratio);
            let x = if from.x > 0.0 {
                from.x * (to.x / from.x).powf(share)
            } else {
                from.x + (to.x - from.x) * share
            };
            let (lower, higher) = if gaps[pair[1]].log_ratio < 0.0 {
                (one, other)
            } else {
                (other, one)
            };
            found.push(Crossing {
                x,
                between: [gaps[pair[0]].x, gaps[pair[1]].x],
                lower,
                higher,
            });
        }
    }
    found
}

fn gaps(ours: &[Dot], theirs: &[Dot]) -> Vec<Gap> {
    let gap = |dot: &Dot| {
        let twin = &theirs[theirs
            .binary_search_by(|twin| twin.x.total_cmp(&dot.x))
            .ok()?];
        let ratio = dot.sample.over(&twin.sample)?;
        let is_clear = ratio.value() != 1.0
            && ratio
                .interval(CONFIDENCE)
                .is_some_and(|[low, high]| low > 1.0 || high < 1.0);
        Some(Gap {
            x: dot.x,
            log_ratio: ratio.value().ln(),
            is_clear,
        })
    };
    ours.iter().filter_map(gap).collect()
}
