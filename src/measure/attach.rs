//! Watching a tree that is already running. Nothing here can signal it.

use std::time::{Duration, Instant};

use super::sampler::{Sampler, Sampling};
use super::tree::LOWER_BOUND;
use super::window::Window;
use super::{Inbox, Journal, Observer, probe};
use crate::event::{Event, Metrics, Outcome, Pid, Slot, TrialResult};
use crate::failure::{Failure, Result};
use crate::sys::descriptors;
use crate::sys::procfs::Buffer;

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Attachment {
    pub pid: Pid,
    pub timeout: Option<Duration>,
    pub sample_every: Duration,
}

/// The process's name.
pub fn describe_process(pid: Pid) -> Result<String> {
    let found = probe::read_stat(pid, &mut Buffer::default())
        .filter(|_| crate::sys::CpuClock::of(pid).is_some());
    found.map(|(identity, _)| identity.name).ok_or_else(|| {
        Failure::Input(format!(
            "there is no process {pid} to be seen; find its pid with `pgrep -o NAME`"
        ))
    })
}

impl Attachment {
    /// One trial, which lasts until the tree ends, the time is up, or we are told to stop.
    pub fn watch(self, mut journal: Journal<'_>, mut inbox: Inbox, mut observer: Observer) {
        let slot = Slot {
            point: 0,
            repeat: Some(0),
        };
        journal.note(Event::Host(observer.host.sample()));
        journal.start_trial(slot);
        let mut sampler = Sampler::new(
            None,
            Sampling {
                every: Some(self.sample_every),
                pss: true,
                is_peak_held: false,
                limit: None,
            },
            &mut observer,
        );
        sampler.tree.adopt_with_descendants(self.pid);
        sampler.start_from_now();
        let start = Instant::now();
        let deadline = self.timeout.map(|timeout| start + timeout);
        sampler.hasten();
        let wall =
            loop {
                let is_over = inbox.is_stopping
                    || deadline.is_some_and(|deadline| Instant::now() >= deadline);
                let wall = start.elapsed();
                if is_over {
                    sampler.hasten();
                }
                if Instant::now() >= sampler.due {
                    // Without a limit there is none to pass.
                    let _ = sampler.tick(&mut observer, &mut journal);
                    journal.flush();
                }
                if is_over
                    || sampler.tree.processes.values().all(|process| {
                        process.activity.state == 'Z' && process.activity.threads <= 1
                    })
                {
                    break wall;
                }
                let until = deadline.map_or(sampler.due, |deadline| deadline.min(sampler.due));
                descriptors::readable(
                    [Some(inbox.bell())],
                    Some(until.saturating_duration_since(Instant::now())),
                );
                inbox.take();
            };

        let (total, mut metrics) = (sampler.total(), Metrics::new());
        Window::whole(wall, total).write_metrics(&mut metrics);
        sampler.write_peaks(&mut metrics, &mut journal);
        if sampler.tree.dropped.cpu() > 0 {
            journal.warn(LOWER_BOUND.to_owned());
        }
        journal.end_trial(TrialResult {
            slot,
            outcome: Outcome::Ok,
            message: None,
            answer: None,
            metrics,
            total,
        });
        journal.note(Event::Tally(observer.tally(total.cpu())));
    }
}
