//! Children that each do a task, and then stay until dismissed so that their memory can be seen.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::time::{Duration, Instant};

use super::family::Family;

/// Opens when every process that inherited it has let go. It is a pipe, so one that dies lets go too.
pub struct Gate {
    reader: PipeReader,
    writer: Option<PipeWriter>,
}

impl Gate {
    pub fn new() -> io::Result<Self> {
        io::pipe().map(|(reader, writer)| Self {
            reader,
            writer: Some(writer),
        })
    }

    pub fn let_go(&mut self) {
        self.writer = None;
    }

    pub fn pass(&mut self) -> io::Result<()> {
        self.let_go();
        self.reader.read(&mut [0]).map(drop)
    }
}

pub struct Crew {
    done: Gate,
    dismissal: Gate,
}

impl Crew {
    /// `task` gets each child's number, from 1.
    pub fn start(
        family: &mut Family,
        children: usize,
        mut task: impl FnMut(usize) -> io::Result<()>,
    ) -> io::Result<Self> {
        let (mut done, mut dismissal) = (Gate::new()?, Gate::new()?);
        for number in 1..=children {
            family.fork(number, || {
                dismissal.let_go();
                task(number)?;
                done.let_go();
                dismissal.pass()
            })?;
        }
        Ok(Self { done, dismissal })
    }

    pub fn await_done(&mut self) -> io::Result<()> {
        self.done.pass()
    }

    pub fn dismiss(mut self, family: &mut Family) -> io::Result<()> {
        self.dismissal.let_go();
        family.reap_all()
    }
}

/// Calls `step` for each of `0..steps`, spread over `duration` so that a person can watch.
pub fn pace(steps: usize, duration: Duration, mut step: impl FnMut(usize)) {
    let slices = (duration.as_millis() / 25).clamp(1, 10_000) as usize;
    let start = Instant::now();
    for slice in 0..slices {
        (steps * slice / slices..steps * (slice + 1) / slices).for_each(&mut step);
        std::thread::sleep(
            (duration * (slice as u32 + 1) / slices as u32).saturating_sub(start.elapsed()),
        );
    }
}
