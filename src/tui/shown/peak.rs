//! Which sample stands for a trial that is over.

use crate::analysis::run::{Frame, Trial};
use crate::units::Micros;

/// The last frame of the highest rank among those within 2% of the largest.
fn peak<R: Ord>(
    frames: &[(Micros, Frame)],
    rank: impl Fn(&(Micros, Frame)) -> R,
) -> Option<&(Micros, Frame)> {
    let has_pss = frames.iter().any(|(_, frame)| frame.true_use.is_some());
    let frames = (frames.iter()).filter(|(_, frame)| frame.true_use.is_some() == has_pss);
    let largest = frames.clone().map(|(_, frame)| frame.size()).max()?;
    let near = frames.filter(|(_, frame)| frame.size() >= largest - largest / 50);
    near.max_by_key(|frame| rank(frame))
}

/// Children that share all of their pages can end without changing the true use, so of two frames
/// with the same, the one that still has their RES is taken.
pub fn whole_peak(frames: &[(Micros, Frame)]) -> Option<&(Micros, Frame)> {
    let (_, fullest) = peak(frames, |(_, it)| (it.pss().is_some(), it.resident))?;
    let least = fullest.resident - fullest.resident / 50;
    peak(frames, |(_, it)| (it.pss().is_some(), it.resident >= least))
}

/// The reading that follows the load stands in where none during it has an exact PSS.
pub fn peak_under_load(trial: &Trial) -> Option<&(Micros, Frame)> {
    let [from, to] = trial.load_span()?;
    let frames = &trial.measured().frames;
    let before_stop = frames.until(stopped(trial, to));
    let loaded = before_stop.get(frames.until(from).len()..)?;
    peak(loaded, |(time, frame)| {
        let is_pass = frame.last_pass == Some(*time);
        (frame.pss().is_some(), *time < to, is_pass)
    })
}

/// When a server was asked to stop, which is the first phase to begin after its load.
pub fn stopped(trial: &Trial, load_end: Micros) -> Micros {
    let mut starts = trial.phase_spans(Micros::MAX).map(|phase| phase.from);
    starts.find(|from| *from > load_end).unwrap_or(Micros::MAX)
}
