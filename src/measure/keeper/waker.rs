//! Continuing one of our own processes that has been stopped from outside.
//!
//! A stopped keeper enforces no timeout, and a stopped agent hears no Ctrl-C. So the front looks
//! after its agent, and an agent and its keepers look after each other. When all are stopped at
//! once, as when Slurm suspends a job, they stay so.

use std::time::{Duration, Instant};

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill};

use crate::event::Pid;
use crate::measure::proc::read_stat;
use crate::sys::procfs::Buffer;

pub struct Waker {
    pid: Pid,
    checked: Instant,
    was_stopped: bool,
}

impl Waker {
    /// How often [`Self::check`] should be called.
    pub const INTERVAL: Duration = Duration::from_secs(1);

    /// `pid` is our child or our parent, whose end we would hear of before its pid is reused.
    pub fn new(pid: Pid) -> Self {
        Self {
            pid,
            checked: Instant::now(),
            was_stopped: false,
        }
    }

    /// Wakes the process at the second sighting, since whoever stops a whole job may not have reached us yet.
    pub fn check(&mut self) {
        if self.checked.elapsed() < Self::INTERVAL {
            return;
        }
        let stat = read_stat(self.pid, &mut Buffer::default());
        let is_stopped = stat.is_some_and(|(_, stat)| stat.activity.state == 'T');
        if is_stopped && self.was_stopped {
            self.wake();
        }
        (self.checked, self.was_stopped) = (Instant::now(), is_stopped);
    }

    pub fn wake(&self) {
        let _ = kill(nix::unistd::Pid::from_raw(self.pid), Signal::SIGCONT);
    }

    /// Has the kernel continue this process when its parent dies, so that it can end its
    /// workloads. The setting belongs to the calling thread.
    pub fn wake_when_orphaned(is_wanted: bool) {
        let _ = set_pdeathsig(is_wanted.then_some(Signal::SIGCONT));
    }
}
