//! A run on one host at one moment: what every panel draws from.

use super::figures::Figures;
use crate::analysis::figures::Backdrop;
use crate::analysis::run::{Frame, Mark, Process, Status, Trial};
use crate::analysis::{Results, Run};
use crate::event::{Bounds, Usage};
use crate::units::{Micros, SECOND, Unit, seconds};

/// Rates are taken over at least this long, since the user/system split moves in steps of 10 ms.
const RATE_SPAN: Micros = 450_000;
/// How many trials back to look for one that was sampled.
const LOOK_BACK: usize = 50;
/// A person needs about this long to read a table, so a shorter trial cannot be watched.
const READING_TIME: Micros = 1_200_000;

#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub run: &'a Run,
    /// The results as they stood at `time`.
    pub results: &'a Results,
    pub backdrops: &'a [Backdrop],
    pub host: usize,
    pub time: Micros,
    /// Whether the process tables may lag a little, to show whole figures that can be read.
    pub is_steadied: bool,
    pub can_rerun: bool,
}

/// The trial whose processes are on screen, and the sample that their figures are from.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub index: usize,
    pub trial: &'a Trial,
    pub view: View,
    /// The measured role's sample.
    pub time: Micros,
    /// The moment that the processes are shown at.
    pub now: Micros,
    /// The role that `stretch` and `shares` are about.
    role: usize,
    /// The times of the two samples that rates are taken between.
    stretch: [Micros; 2],
    is_attached: bool,
    shares: Shares,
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

/// Whether the last PSS pass still holds for each process.
#[derive(Clone, Copy, PartialEq)]
enum Shares {
    Current,
    /// The tree has moved on since the pass at this time.
    ReadAt(Micros),
    Unread,
}

impl<'a> Moment<'a> {
    pub fn trial(&self) -> Option<&'a Trial> {
        self.run.trial_at(self.host, self.time)
    }

    /// Whether this is the end of a run that is over.
    pub fn is_final(&self) -> bool {
        self.time >= self.run.end && self.run.status != Status::Running
    }

    pub fn shown(&self) -> Option<Shown<'a>> {
        let steady = || self.last_whole_trial().or_else(|| self.last_whole_pass());
        let time = (self.is_steadied && !self.is_final())
            .then(steady)
            .flatten();
        Self {
            time: time.unwrap_or(self.time),
            ..*self
        }
        .shown_exactly()
    }

    /// The end of the trial that stays on screen while later ones are too young or too short to read.
    fn last_whole_trial(&self) -> Option<Micros> {
        let started = self.run.trials_until(self.host, self.time).iter().rev();
        let recent = started
            .take(LOOK_BACK)
            .map(|&index| &self.run.trials[index]);
        let whole = recent.filter(|it| it.is_over_at(self.time) && it.measured().frames.len() > 0);
        let mut lives = whole.filter_map(|trial| Some((trial.start, trial.end?)));
        let (start, end) = lives.clone().next()?;
        let (tick, patience) = match end - start < READING_TIME {
            true => (self.time - self.time % READING_TIME, READING_TIME),
            false => (self.time, READING_TIME / 3),
        };
        let latest = self.trial()?;
        let is_young = latest.is_over_at(self.time) || self.time - latest.start < patience;
        let held = lives
            .find(|(_, end)| *end <= tick)
            .filter(|(_, end)| end + 2 * READING_TIME > tick);
        is_young.then_some(held.map_or(end, |(_, end)| end))
    }

    /// The time of a recent sample with a PSS for every process, if the latest sample has none.
    fn last_whole_pass(&self) -> Option<Micros> {
        let trial = self.trial().filter(|it| !it.is_over_at(self.time))?;
        let frames = &trial.measured().frames;
        let (sampled, frame) = frames.until(self.time).last()?;
        let pass = frame.last_pass.filter(|it| it + READING_TIME > self.time)?;
        frames.at(pass)?.pss()?;
        (Shares::at(trial, 0, *sampled) != Shares::Current).then_some(pass)
    }

    /// Until a trial's first sample the one before stays on screen; one that is over shows its peak.
    fn shown_exactly(&self) -> Option<Shown<'a>> {
        let started = self.run.trials_until(self.host, self.time);
        let is_sampled = |&&index: &&usize| {
            let mut roles = self.run.trials[index].roles.iter();
            roles.any(|role| !role.frames.until(self.time).is_empty())
        };
        let is_over = |&&index: &&usize| self.run.trials[index].is_over_at(self.time);
        let mut recent = started.iter().rev().take(LOOK_BACK);
        let &index = recent.find(is_sampled).or(started.iter().rfind(is_over))?;
        let trial = &self.run.trials[index];
        let frames = trial.measured().frames.until(self.time);
        let is_attached = self.run.header.is_attached();
        let outlived_watch = is_attached && frames.last().is_some_and(|(_, it)| it.resident > 0);
        let (view, at) = match trial.load_span() {
            _ if !is_over(&&index) => (View::Now, frames.last()),
            _ if outlived_watch => (View::End, frames.last()),
            load => match load.and_then(|load| peak_under_load(trial, load)) {
                Some(at) => (View::PeakUnderLoad, Some(at)),
                None => (View::Peak, whole_peak(frames)),
            },
        };
        let time = at.map_or(self.time, |(time, _)| *time);
        let shown = Shown {
            index,
            trial,
            view,
            time,
            now: self.time,
            role: 0,
            stretch: [time; 2],
            is_attached,
            shares: Shares::Unread,
        };
        Some(shown.of_role(0))
    }

    /// The stretch that a chart across trials shows: the recent past, or at the end all of the run.
    pub fn recent_span(&self, columns: u16) -> [Micros; 2] {
        if self.is_final() {
            return [0, self.time.max(SECOND / 10)];
        }
        let longest = (u64::from(columns) * SECOND / 2).max(10 * SECOND);
        let end = self
            .time
            .next_multiple_of(growth_step(self.time.min(longest)));
        let end = end.max(SECOND);
        [end.saturating_sub(longest), end]
    }

    /// Whether the run watches an Erlang node whose OS process cannot be seen from here.
    pub fn is_node_elsewhere(&self) -> bool {
        let is_unseen =
            |trial: &Trial| trial.processes.is_empty() && trial.measured().beam.len() > 1;
        self.run.header.node.is_some() && self.trial().is_some_and(is_unseen)
    }

    pub fn why_empty(&self) -> String {
        match (&self.run.hosts[self.host].busy, self.trial()) {
            (Some(what), _) if self.time >= self.run.end => format!("{what}…"),
            _ if self.is_node_elsewhere() => {
                "The node's process is not visible from here; the BEAM screen looks inside it."
                    .to_owned()
            }
            (_, Some(trial)) if trial.forgotten > 0 && trial.processes.is_empty() => {
                "To save memory these processes are no longer shown; a recording keeps them."
                    .to_owned()
            }
            (_, Some(trial)) if trial.is_over_at(self.time) => {
                "No sample: the trials are too short for one, or sampling is off.".to_owned()
            }
            (_, None) if self.time >= self.run.end && !self.run.failures.is_empty() => {
                self.run.failures[0].to_string()
            }
            (_, None) if let Some(task) = &self.run.hosts[self.host].task => {
                format!(
                    "Task {} is {task}. The Log screen lists every task.",
                    self.host
                )
            }
            _ => "Waiting for the first sample.".to_owned(),
        }
    }
}

/// A growing chart moves on in steps of an eighth to a quarter of its length. That keeps its width
/// in use, and a slow link is not sent the whole chart in every frame.
fn growth_step(length: Micros) -> Micros {
    (length.div_ceil(SECOND / 8).next_power_of_two() * (SECOND / 64)).max(SECOND / 4)
}

/// The last frame of the highest rank among those within 2% of the largest.
fn peak<R: Ord>(
    frames: &[(Micros, Frame)],
    rank: impl Fn(&(Micros, Frame)) -> R,
) -> Option<&(Micros, Frame)> {
    let has_pss = frames.iter().any(|(_, frame)| frame.true_use.is_some());
    let frames = || {
        frames
            .iter()
            .filter(|(_, frame)| frame.true_use.is_some() == has_pss)
    };
    let largest = frames().map(|(_, frame)| frame.size()).max()?;
    let near = frames().filter(|(_, frame)| frame.size() >= largest - largest / 50);
    near.max_by_key(|frame| rank(frame))
}

/// Children that share all of their pages can end without changing the true use, so of two frames
/// with the same, the one that still has their RES is taken.
fn whole_peak(frames: &[(Micros, Frame)]) -> Option<&(Micros, Frame)> {
    let (_, fullest) = peak(frames, |(_, it)| (it.pss().is_some(), it.resident))?;
    let least = fullest.resident - fullest.resident / 50;
    peak(frames, |(_, it)| (it.pss().is_some(), it.resident >= least))
}

/// The reading that follows the load stands in where none during it has an exact PSS.
fn peak_under_load(trial: &Trial, [from, to]: [Micros; 2]) -> Option<&(Micros, Frame)> {
    let frames = &trial.measured().frames;
    let loaded = frames
        .until(stopped(trial, to))
        .get(frames.until(from).len()..)?;
    peak(loaded, |(time, frame)| {
        (
            frame.pss().is_some(),
            *time < to,
            frame.last_pass == Some(*time),
        )
    })
}

/// When a server was asked to stop, which is the first phase to begin after its load.
fn stopped(trial: &Trial, load_end: Micros) -> Micros {
    let mut starts = trial.phase_spans(Micros::MAX).map(|phase| phase.from);
    starts.find(|from| *from > load_end).unwrap_or(Micros::MAX)
}

impl Shares {
    fn at(trial: &Trial, role: usize, time: Micros) -> Self {
        let Some((frame, pass)) =
            (trial.roles[role].frames.at(time)).and_then(|frame| Some((frame, frame.last_pass?)))
        else {
            return Self::Unread;
        };
        let alive = (trial.processes.iter()).filter(|it| it.role == role && it.is_alive_at(time));
        let shares = alive.filter_map(|process| *process.shares.at(time)?);
        let sum = shares.fold(0, |sum: u64, share| sum.saturating_add(share.pss));
        let adds_up = frame.pss().is_some_and(|pss| {
            let (low, high) = (pss.min(sum), pss.max(sum));
            Bounds { low, high }.is_tight()
        });
        match adds_up || pass == time {
            true => Self::Current,
            false => Self::ReadAt(pass),
        }
    }
}

impl<'a> Shown<'a> {
    /// The latest time that is on screen. A finished trial shows nothing of its shutdown.
    pub fn until(&self) -> Micros {
        match self.view {
            View::Now => self.now,
            _ => self.time,
        }
    }

    /// The same view, for the processes of one role. Each role is sampled at its own times.
    pub fn of_role(self, role: usize) -> Self {
        let frames = &self.trial.roles[role].frames;
        let until = self.until();
        let sample = |time| frames.until(time).last().map(|(time, _)| *time);
        let to = sample(until).unwrap_or(until);
        let first = self.trial.processes.iter().find(|it| it.role == role);
        let start = first.filter(|_| role > 0).map(|it| it.born);
        let from = sample(to.saturating_sub(RATE_SPAN))
            .or(start)
            .unwrap_or(self.trial.start);
        Self {
            role,
            stretch: [from, to],
            shares: Shares::at(self.trial, role, to),
            ..self
        }
    }

    /// How old the processes' PSS is, if the tree has moved on since it was read.
    pub fn pss_age(&self) -> Option<Micros> {
        match self.shares {
            Shares::ReadAt(pass) => Some(self.time.saturating_sub(pass)),
            _ => None,
        }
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

    /// The trial so far, and a little more while it runs.
    pub fn span(&self, now: Micros) -> [Micros; 2] {
        let (start, age) = (self.trial.start, now.saturating_sub(self.trial.start));
        let end = self.trial.end.filter(|end| *end <= now);
        let end = end.unwrap_or(start + age.next_multiple_of(growth_step(age)));
        [start, end.max(start + 1000)]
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
            (true, Some(_)) => format!(
                "{} at {}",
                process.ending(),
                Unit::Seconds.format(seconds(ended))
            ),
            _ => process.fate()?,
        })
    }

    /// A live process that no sample has seen yet has no figures.
    pub fn figures(&self, process: &Process) -> Figures {
        if process.role != self.role {
            return self.of_role(process.role).figures(process);
        }
        let [from, to] = self.stretch;
        // A role's samples end with it, while the trial goes on.
        let has_left = self.view == View::Now && self.role != 0 && !process.is_alive_at(self.now);
        let Some(reading) = process
            .readings
            .at(to)
            .filter(|_| process.is_alive_at(to) && !has_left)
        else {
            return match process.has_ended_at(self.now) {
                true => Figures::of_exited(process),
                false => Figures::default(),
            };
        };
        let (before, since) = match (process.readings.at(from), process.readings.all().first()) {
            (Some(earlier), _) => (earlier.activity.usage(), from),
            // What an attached process used before we came is no part of a rate.
            (None, Some((seen, first))) if self.is_attached => (first.activity.usage(), *seen),
            (None, _) => (Usage::default(), from),
        };
        let resident = |time| Some(process.readings.at(time)?.memory?.resident());
        let share_at = |time| *process.shares.at(time)?;
        let share = share_at(to);
        // All that a process has is growth if it was born since the mark.
        let growth = |now: Option<u64>, at_mark: &dyn Fn(Micros, &Mark) -> Option<u64>| {
            let (time, mark) = self.mark()?;
            let before = match process.born > *time {
                true => 0,
                false => at_mark(*time, mark)?,
            };
            Some(now? as f64 - before as f64)
        };
        Figures {
            activity: Some(reading.activity),
            memory: reading.memory,
            share,
            pss_growth: growth(share.map(|share| share.pss), &|time, mark| {
                let share = share_at(time).filter(|_| mark.has_pss && self.role == 0);
                share.map(|share| share.pss)
            }),
            resident_growth: growth(resident(to), &|time, _| resident(time)),
            recent: reading.activity.usage().since(before),
            seconds: seconds(to.saturating_sub(since)),
            ..Figures::default()
        }
    }
}
