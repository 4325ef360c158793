//! A budget of CPU time for one kind of reading: a share of one core, saved up while unused.

use std::time::{Duration, Instant};

use crate::sys;

pub struct Budget {
    share: f64,
    /// Seconds of CPU; negative is debt.
    balance: f64,
    most_saved: f64,
    updated: Instant,
}

impl Budget {
    pub fn new(share: f64, most_saved: Duration) -> Self {
        Self {
            share,
            balance: most_saved.as_secs_f64(),
            most_saved: most_saved.as_secs_f64(),
            updated: Instant::now(),
        }
    }

    /// How long until the debt is paid.
    pub fn wait(&mut self) -> Duration {
        let now = Instant::now();
        self.balance =
            (self.balance + self.share * (now - self.updated).as_secs_f64()).min(self.most_saved);
        self.updated = now;
        Duration::from_secs_f64((-self.balance).max(0.0) / self.share)
    }

    pub fn is_available(&mut self) -> bool {
        self.wait().is_zero()
    }

    /// For work that had to be done anyway: it uses up what was saved, but leaves only a short debt.
    pub fn absorb<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let least = self.balance.min(-self.most_saved);
        let result = self.spend(work);
        self.balance = self.balance.max(least);
        result
    }

    /// Does the work, at this budget's cost.
    pub fn spend<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.wait();
        let before = sys::thread_cpu();
        let result = work();
        self.balance -= sys::thread_cpu().saturating_sub(before).as_secs_f64();
        result
    }
}
