//! Which moment of a run is on screen.

use std::time::Duration;

use super::keymap::{Stride, Way};
use crate::analysis::Run;
use crate::analysis::run::Trial;
use crate::units::{Micros, SECOND, micros};

const SLOWEST: f64 = 0.125;
const FASTEST: f64 = 1024.0;
/// Phases that begin closer together than this look the same, and share one stop.
const LEAST_STEP: Micros = SECOND / 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Position {
    /// Follows the run's latest moment.
    Live,
    Frozen(Micros),
    Playing(Micros),
}

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub position: Position,
    pub speed: f64,
    /// The user has picked this very moment, so that no earlier one may stand in for it.
    pub is_stepping: bool,
}

impl Clock {
    /// A clock that plays from the start, or else is live.
    pub fn new(plays: bool) -> Self {
        let start = plays.then_some(Position::Playing(0));
        Self {
            position: start.unwrap_or(Position::Live),
            speed: 1.0,
            is_stepping: false,
        }
    }

    pub fn time(&self, run: &Run) -> Micros {
        match self.position {
            Position::Live => run.end,
            Position::Frozen(time) | Position::Playing(time) => time,
        }
    }

    pub fn advance(&mut self, elapsed: Duration, run: &Run) {
        if let Position::Playing(time) = self.position {
            let time = time + micros(elapsed.mul_f64(self.speed));
            self.position = match time < run.end {
                true => Position::Playing(time),
                false => Position::Live,
            };
        }
    }

    /// Plays or pauses. At the end of a finished run, playing starts again from the beginning.
    pub fn toggle(&mut self, run: &Run, is_growing: bool) {
        self.is_stepping = false;
        self.position = match self.position {
            Position::Live if !is_growing => Position::Playing(0),
            Position::Live | Position::Playing(_) => Position::Frozen(self.time(run)),
            Position::Frozen(time) => Position::Playing(time),
        };
    }

    pub fn change_speed(&mut self, way: Way) {
        let factor = if way == Way::On { 2.0 } else { 0.5 };
        self.speed = (self.speed * factor).clamp(SLOWEST, FASTEST);
    }

    /// Moves through the run's time. A fine step pauses playback, and a longer jump leaves it playing.
    pub fn travel(&mut self, stride: Stride, way: Way, run: &Run, host: usize) {
        let now = self.time(run);
        let by = |distance: Micros| match way {
            Way::On => Some(now.saturating_add(distance)),
            Way::Back => Some(now.saturating_sub(distance)),
        };
        let landing = match stride {
            Stride::Second => by(SECOND),
            Stride::Tenth => by(run.end / 10),
            Stride::All => by(Micros::MAX),
            Stride::Sample => nearest(run, host, now, way, |trial| {
                let frames = trial.measured().frames.all().iter();
                frames.map(|(time, _)| *time).chain(trial.end).collect()
            }),
            Stride::Phase if way == Way::Back => {
                nearest(run, host, same_since(run, host, now), way, phase_starts)
            }
            Stride::Phase => nearest(run, host, now, way, phase_starts),
            Stride::Trial => nearest(run, host, now, way, |trial| vec![opening(trial)]),
        };
        let time = landing.unwrap_or(if way == Way::On { run.end } else { 0 });
        self.position = match (self.position, stride) {
            _ if way == Way::On && time >= run.end => Position::Live,
            (
                Position::Playing(_),
                Stride::Second | Stride::Tenth | Stride::All | Stride::Trial,
            ) => Position::Playing(time),
            _ => Position::Frozen(time),
        };
        self.is_stepping = matches!(self.position, Position::Frozen(_));
    }
}

/// The first moment of a trial at which the panels have something to show.
pub fn opening(trial: &Trial) -> Micros {
    sample_after(trial, 0).unwrap_or(trial.start)
}

/// The time of the next sample of any role.
fn sample_after(trial: &Trial, time: Micros) -> Option<Micros> {
    let frames = trial.roles.iter().map(|role| &role.frames);
    let next = frames.filter_map(|frames| frames.all().get(frames.until(time).len()));
    next.map(|(time, _)| *time).min()
}

/// The time of each phase's first sample. For a phase under half a second, it is the first sample after
/// its end. Where there are marks, every phase has a stop within itself, however short it is.
fn phase_starts(trial: &Trial) -> Vec<Micros> {
    if trial.marks.len() > 0 {
        let stops = trial.phase_spans(Micros::MAX).map(|phase| {
            let first = sample_after(trial, phase.from);
            first.filter(|time| *time < phase.to).unwrap_or(phase.from)
        });
        // Before the first sample there is nothing to see.
        return stops.filter(|time| *time >= opening(trial)).collect();
    }
    let phases = trial.phases.all();
    let stop = |(index, (start, _)): (usize, &(Micros, _))| {
        let end = phases.get(index + 1).map(|(end, _)| *end);
        let time = end.filter(|end| end - start < SECOND / 2).unwrap_or(*start);
        let frames = &trial.measured().frames;
        let next = frames.all().get(frames.until(time).len());
        next.map_or(time, |(sampled, _)| *sampled)
    };
    let named = phases.iter().enumerate().filter(|(_, it)| it.1.is_some());
    let mut stops = Vec::from_iter(named.map(stop));
    stops.dedup_by(|later, earlier| later.saturating_sub(*earlier) < LEAST_STEP);
    stops.push(opening(trial));
    stops
}

/// Since when the screen has looked as it does at `now`: the later of the last sample and the last
/// change of phase.
fn same_since(run: &Run, host: usize, now: Micros) -> Micros {
    let going = (run.trial_at(host, now)).filter(|trial| !trial.is_over_at(now));
    let since = going.and_then(|trial| {
        let samples =
            (trial.roles.iter()).filter_map(|role| Some(role.frames.until(now).last()?.0));
        let phases = trial.phase_spans(Micros::MAX).map(|phase| phase.from);
        samples.chain(phases.filter(|from| *from <= now)).max()
    });
    since.unwrap_or(now)
}

fn nearest(
    run: &Run,
    host: usize,
    now: Micros,
    way: Way,
    stops: impl Fn(&Trial) -> Vec<Micros>,
) -> Option<Micros> {
    let (trials, started) = (&run.hosts[host].trials, run.trials_until(host, now).len());
    let stops = |&index: &usize| stops(&run.trials[index]).into_iter();
    let (earlier, later) = (&trials[..started], &trials[started.saturating_sub(1)..]);
    match way {
        Way::Back => (earlier.iter().rev()).find_map(|it| stops(it).filter(|at| *at < now).max()),
        Way::On => (later.iter()).find_map(|it| stops(it).filter(|at| *at > now).min()),
    }
}
