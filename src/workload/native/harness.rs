//! A native workload's side of the protocol: timing, holds and reports.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::family::Family;

use crate::catalogue::Args;
use crate::failure::cause;
use crate::sys::{self, descriptors};
use crate::workload::protocol::{Message, Span, frame};
use crate::workload::reap::own_usage;

pub type Workload = fn(&mut Harness, &Args) -> io::Result<()>;

pub struct Harness {
    pub family: Family,
    channel: UnixStream,
    budget: Option<Duration>,
    spent: Duration,
    /// Holds and changes of children are for the first call; under a budget they would flood the run.
    is_first_call: bool,
}

impl Harness {
    pub fn open(budget: Option<Duration>) -> io::Result<Self> {
        Ok(Self {
            family: Family::new()?,
            channel: descriptors::inherited_channel()?,
            budget,
            spent: Duration::ZERO,
            is_first_call: true,
        })
    }

    /// Calls the workload until the budget is spent, and reports why if it fails.
    pub fn run(mut self, workload: Workload, args: &Args) -> io::Result<()> {
        while self.is_first_call || self.budget.is_some_and(|budget| self.spent < budget) {
            if let Err(error) = workload(&mut self, args) {
                let message = self.family.failed_child().unwrap_or_else(|| cause(&error));
                return self.tell(&Message::Fail(message));
            }
            self.send_changes()?;
            self.is_first_call = false;
            self.family.keep_quiet();
        }
        Ok(())
    }

    pub fn has_budget(&self) -> bool {
        self.budget.is_some()
    }

    /// Times `work` once.
    pub fn timed<T>(
        &mut self,
        phase: Option<&str>,
        work: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<(T, f64)> {
        self.span(phase, |harness| Ok((work(harness)?, 1)))
    }

    /// Times one part of a phase that holds interrupt.
    pub fn timed_part(
        &mut self,
        phase: &str,
        is_last: bool,
        work: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        self.span(Some(phase), |_| Ok((work()?, is_last.into())))
            .map(drop)
    }

    /// Times `work` until the budget is spent, or once without one. Returns the seconds per call.
    pub fn repeated(
        &mut self,
        phase: Option<&str>,
        mut work: impl FnMut(&mut Family) -> io::Result<()>,
    ) -> io::Result<f64> {
        let budget = self.budget.unwrap_or_default();
        let timing = self.span(phase, |harness| {
            let (start, mut calls, mut batch) = (Instant::now(), 0, 1);
            loop {
                (0..batch).try_for_each(|_| work(&mut harness.family))?;
                calls += batch;
                match start.elapsed() {
                    elapsed if elapsed >= budget => return Ok(((), calls)),
                    // Batches grow until reading the clock costs nothing beside them.
                    elapsed if elapsed < budget / 16 => batch *= 2,
                    _ => {}
                }
            }
        });
        Ok(timing?.1)
    }

    fn span<T>(
        &mut self,
        phase: Option<&str>,
        work: impl FnOnce(&mut Self) -> io::Result<(T, u64)>,
    ) -> io::Result<(T, f64)> {
        self.ask(&Message::Begin {
            phase: phase.map(str::to_owned),
            counts_itself: Some(sys::own_pid()),
        })?;
        let (before, start) = (own_usage(), Instant::now());
        let (result, calls) = work(self)?;
        let (elapsed, own) = (start.elapsed(), own_usage().since(before));
        self.spent += elapsed;
        self.ask(&Message::End(Span {
            elapsed_s: elapsed.as_secs_f64(),
            calls,
            own,
            active_s: None,
        }))?;
        Ok((result, elapsed.as_secs_f64() / calls as f64))
    }

    /// Lets the observer look while nothing moves.
    pub fn hold(&mut self) -> io::Result<()> {
        match self.is_first_call {
            true => self.ask(&Message::Hold),
            false => Ok(()),
        }
    }

    pub fn report(&mut self, metrics: &[(&str, f64)]) -> io::Result<()> {
        let metrics = (metrics.iter()).map(|&(name, value)| (name.into(), Some(value)));
        self.tell(&Message::Metrics(metrics.collect()))
    }

    pub fn answer(&mut self, answer: impl ToString) -> io::Result<()> {
        self.tell(&Message::Answer(answer.to_string()))
    }

    /// Passes on what has happened to the children; it also goes ahead of any other message.
    pub fn send_changes(&mut self) -> io::Result<()> {
        let changes = self.family.take_changes();
        self.send(&changes)
    }

    fn tell(&mut self, message: &Message) -> io::Result<()> {
        self.send_changes()?;
        self.send(std::slice::from_ref(message))
    }

    fn send(&mut self, messages: &[Message]) -> io::Result<()> {
        let mut frames = Vec::new();
        for message in messages {
            frames.extend(frame(&serde_json::to_vec(message)?));
        }
        self.channel.write_all(&frames)
    }

    fn ask(&mut self, message: &Message) -> io::Result<()> {
        self.tell(message)?;
        self.channel.read_exact(&mut [0; 4])
    }
}
