//! Which trial's processes are on screen, and which of its samples.

mod peak;

use self::peak::{peak_under_load, stopped, whole_peak};
use crate::analysis::Run;
use crate::analysis::run::{Frame, Mark, Process, Trial};
use crate::event::Bounds;
use crate::units::{Micros, Unit, seconds};

/// How many trials back to look for one that was sampled.
const LOOK_BACK: usize = 50;
/// A person needs about this long to read a table, so a shorter trial cannot be watched.
const READING_TIME: Micros = 1_200_000;

#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub index: usize,
    pub trial: &'a Trial,
    pub view: View,
    /// The time of the measured role's sample.
    pub time: Micros,
    /// The moment that the processes are shown at.
    pub now: Micros,
    pub is_attached: bool,
}

/// Which of a trial's samples is on screen.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Now,
    Peak,
    PeakUnderLoad,
    /// The last of an attached tree that went on without us.
    End,
}

/// A time shortly before `now` at which the process tables have whole figures that can be read.
pub fn steady_time(run: &Run, host: usize, now: Micros) -> Option<Micros> {
    last_whole_trial(run, host, now).or_else(|| last_whole_pass(run.trial_at(host, now)?, now))
}

/// The end of the trial that stays on screen while later ones are too young or too short to read.
fn last_whole_trial(run: &Run, host: usize, now: Micros) -> Option<Micros> {
    let started = run.trials_until(host, now).iter().rev();
    let recent = started.take(LOOK_BACK).map(|&index| &run.trials[index]);
    let whole = recent.filter(|it| it.is_over_at(now) && it.measured().frames.len() > 0);
    let mut lives = whole.filter_map(|trial| Some((trial.start, trial.end?)));
    let (start, end) = lives.clone().next()?;
    let (tick, patience) = match end - start < READING_TIME {
        true => (now - now % READING_TIME, READING_TIME),
        false => (now, READING_TIME / 3),
    };
    let latest = run.trial_at(host, now)?;
    let is_young = latest.is_over_at(now) || now - latest.start < patience;
    let held = lives.find(|(_, end)| *end <= tick);
    let held = held.filter(|(_, end)| end + 2 * READING_TIME > tick);
    is_young.then_some(held.map_or(end, |(_, end)| end))
}

/// The time of a recent sample with a PSS for every process, if the latest sample has none.
fn last_whole_pass(trial: &Trial, now: Micros) -> Option<Micros> {
    let frames = &trial.measured().frames;
    let (sampled, _) = frames.until(now).last()?;
    let pass = outdated_pass(trial, *sampled)?;
    frames.at(pass)?.pss()?;
    (!trial.is_over_at(now) && pass + READING_TIME > now).then_some(pass)
}

/// The time of the last PSS pass before a sample, if the tree has moved on since.
fn outdated_pass(trial: &Trial, time: Micros) -> Option<Micros> {
    let frame = trial.measured().frames.at(time)?;
    let alive = (trial.processes.iter()).filter(|it| it.role == 0 && it.is_alive_at(time));
    let shares = alive.filter_map(|process| *process.shares.at(time)?);
    let sum = shares.fold(0, |sum: u64, share| sum.saturating_add(share.pss));
    let adds_up = frame.pss().is_some_and(|pss| {
        let (low, high) = (pss.min(sum), pss.max(sum));
        Bounds { low, high }.is_tight()
    });
    frame.last_pass.filter(|pass| !adds_up && *pass != time)
}

impl<'a> Shown<'a> {
    /// Until a trial's first sample the one before stays on screen; one that is over shows its peak.
    pub fn at(run: &'a Run, host: usize, now: Micros) -> Option<Self> {
        let started = run.trials_until(host, now).iter();
        let mut started = started.map(|&index| (index, &run.trials[index])).rev();
        let is_sampled = |it: &Trial| it.roles.iter().any(|it| !it.frames.until(now).is_empty());
        let sampled = (started.clone().take(LOOK_BACK)).find(|(_, it)| is_sampled(it));
        let (index, trial) = sampled.or_else(|| started.find(|(_, it)| it.is_over_at(now)))?;
        let frames = trial.measured().frames.until(now);
        let is_attached = run.header.is_attached();
        let (view, sample) = match frames.last() {
            last if !trial.is_over_at(now) => (View::Now, last),
            last @ Some((_, frame)) if is_attached && frame.resident > 0 => (View::End, last),
            _ if let Some(peak) = peak_under_load(trial) => (View::PeakUnderLoad, Some(peak)),
            _ => (View::Peak, whole_peak(frames)),
        };
        Some(Self {
            index,
            trial,
            view,
            time: sample.map_or(now, |(time, _)| *time),
            now,
            is_attached,
        })
    }

    /// The latest time that is on screen. A finished trial shows nothing of its shutdown.
    pub fn until(&self) -> Micros {
        match self.view {
            View::Now => self.now,
            _ => self.time,
        }
    }

    /// How old the processes' PSS is, if the tree has moved on since it was read.
    pub fn pss_age(&self) -> Option<Micros> {
        outdated_pass(self.trial, self.time).map(|pass| self.time.saturating_sub(pass))
    }

    /// The mark that growth is counted from.
    pub fn mark(&self) -> Option<&'a (Micros, Mark)> {
        self.trial.marks.until(self.until()).last()
    }

    /// The time to show mappings at. They are read seldom during a load, and always just after it.
    pub fn details_time(&self, process: &Process) -> Micros {
        match (self.view, self.trial.load_span()) {
            (View::PeakUnderLoad, Some([_, end])) => stopped(self.trial, end),
            (View::Peak, _) if process.mappings.at(self.time).is_some() => self.time,
            _ => self.now,
        }
    }

    /// The measured role's totals.
    pub fn frame(&self) -> Option<&'a Frame> {
        self.trial.measured().frames.at(self.time)
    }

    /// How a process ended, once it has.
    pub fn fate(&self, process: &Process) -> Option<String> {
        let ended = process.ended.filter(|ended| *ended <= self.now)?;
        let is_zombie = (process.readings.all().last())
            .is_some_and(|(_, it)| it.activity.state == 'Z' && it.memory.is_none());
        Some(match (self.is_attached, process.cpu_at_start) {
            (true, _) if Some(ended) == self.trial.end => match is_zombie {
                true => process.ending(),
                false => "still running".to_owned(),
            },
            // The process began before the watch, so the length of its life is unknown.
            (true, Some(_)) => {
                let time = Unit::Seconds.format(seconds(ended));
                format!("{} at {time}", process.ending())
            }
            _ => process.fate()?,
        })
    }
}
