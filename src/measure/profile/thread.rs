//! One thread of a profiled tree: its state, and where its time has gone.

use std::collections::HashMap;
use std::time::Duration;

use super::names::FunctionId;
use super::sleep::Watch;
use super::sums::{CallSite, StackId};
use crate::event::Pid;

/// A sleep this short may end between two looks, so one that is seen stands for those that are not.
const BRIEF_SLEEP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    Running,
    /// The thread could run, but has no core. Without switch records, this includes running.
    #[default]
    Ready,
    /// With the call that it sleeps in, once that has been seen.
    Asleep(Option<CallSite>),
}

/// What a thread did in the timed window.
#[derive(Default)]
pub struct Spent {
    pub life: Duration,
    pub cpu: Duration,
    pub samples: HashMap<StackId, u32>,
    /// `None` for sleeps that were never seen.
    pub waits: HashMap<Option<CallSite>, Duration>,
}

#[derive(Default)]
pub struct Thread {
    pub pid: Pid,
    pub state: State,
    /// On the monotonic clock: up to when its time is in `spent`.
    pub since: Duration,
    pub spent: Spent,
    pub watch: Watch,
    pub lane: Option<usize>,
    pub samples: u64,
    /// The function of Python or the like that it was last seen in.
    pub script: Option<FunctionId>,
    /// Its own CPU clock at the last reading, where no switch records give its CPU time.
    clock: Option<Duration>,
    /// Brief sleeps since the last one that was seen, and where that was.
    unseen: Duration,
    brief_site: Option<CallSite>,
}

impl Thread {
    pub fn new(pid: Pid, lane: Option<usize>, state: State, since: Duration) -> Self {
        Self {
            pid,
            state,
            since,
            lane,
            ..Self::default()
        }
    }

    /// Ends its present state, whose time counts if the window was open.
    pub fn enter(&mut self, state: State, now: Duration, was_counting: bool) {
        let elapsed = now.saturating_sub(self.since);
        self.since += elapsed;
        let ended = std::mem::replace(&mut self.state, state);
        if !was_counting {
            return;
        }
        self.spent.life += elapsed;
        match ended {
            State::Running => self.spent.cpu += elapsed,
            State::Ready => {}
            State::Asleep(None) if elapsed < BRIEF_SLEEP => self.unseen += elapsed,
            State::Asleep(site) if elapsed < BRIEF_SLEEP => {
                self.brief_site = site;
                self.add_wait(site, elapsed);
                self.settle_unseen();
            }
            State::Asleep(site) => self.add_wait(site, elapsed),
        }
    }

    /// Returns the CPU time that this adds.
    pub fn set_clock(&mut self, clock: Duration, was_counting: bool) -> Duration {
        let earlier = self.clock.replace(clock).filter(|_| was_counting);
        let added = clock.saturating_sub(earlier.unwrap_or(clock));
        self.spent.cpu += added;
        added
    }

    pub fn take_spent(&mut self) -> Spent {
        self.settle_unseen();
        std::mem::take(&mut self.spent)
    }

    fn settle_unseen(&mut self) {
        let unseen = std::mem::take(&mut self.unseen);
        self.add_wait(self.brief_site, unseen);
    }

    fn add_wait(&mut self, site: Option<CallSite>, time: Duration) {
        if !time.is_zero() {
            *self.spent.waits.entry(site).or_default() += time;
        }
    }
}
