//! Children that each do a task, and then stay until dismissed so that their memory can be seen.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::time::{Duration, Instant};

use super::family::Family;

/// Both signals are the closing of a pipe, so a process that dies cannot leave another waiting.
pub struct Crew {
    done: PipeReader,
    dismissal: PipeWriter,
}

impl Crew {
    /// `task` gets each child's number, from 1.
    pub fn start(
        family: &mut Family,
        children: usize,
        mut task: impl FnMut(usize) -> io::Result<()>,
    ) -> io::Result<Self> {
        let ((done, working), (mut dismissed, dismissal)) = (io::pipe()?, io::pipe()?);
        let (mut working, mut dismissal) = (Some(working), Some(dismissal));
        for number in 1..=children {
            family.fork(number, || {
                dismissal.take();
                task(number)?;
                working.take();
                await_close(&mut dismissed)
            })?;
        }
        Ok(Self {
            done,
            dismissal: dismissal.ok_or(io::ErrorKind::BrokenPipe)?,
        })
    }

    pub fn await_done(&mut self) -> io::Result<()> {
        await_close(&mut self.done)
    }

    pub fn dismiss(self, family: &mut Family) -> io::Result<()> {
        drop(self.dismissal);
        family.reap_all()
    }
}

pub fn await_close(pipe: &mut PipeReader) -> io::Result<()> {
    pipe.read(&mut [0]).map(drop)
}

/// Calls `step` for each of `0..steps`, spread over `duration` so that a person can watch.
pub fn pace(steps: usize, duration: Duration, mut step: impl FnMut(usize)) {
    const SLICES: usize = 50;
    let start = Instant::now();
    for slice in 0..SLICES {
        (steps * slice / SLICES..steps * (slice + 1) / SLICES).for_each(&mut step);
        std::thread::sleep(
            (duration * (slice as u32 + 1) / SLICES as u32).saturating_sub(start.elapsed()),
        );
    }
}
