//! One trial: a process tree watched from its start to its result.

use std::time::{Duration, Instant};

use super::bench::{Bench, News, Running};
use super::keeper::Summary;
use super::output::{Output, telling_line};
use super::sampler::{Sampler, Sampling};
use super::tree::LOWER_BOUND;
use super::window::{OpenSpan, Window};
use crate::catalogue::{CALLS, TRIAL_METRICS};
use crate::event::{
    Change, Command, Event, Exit, Life, Metrics, Outcome, Slot, TrialResult, Usage, signal_name,
};
use crate::failure::cause;
use crate::scenario::{Program, Recipe};
use crate::units::{Micros, Unit};
use crate::workload::protocol::{Message, Span};
use crate::workload::{Launch, Setback, beam};
use crate::{sys, text};

/// Sampled clocks and `wait4` may differ by this much without anything having been lost.
const CPU_TOLERANCE: Micros = 20_000;

pub struct Conditions<'a> {
    pub recipe: &'a Recipe,
    pub cpus: &'a [usize],
    pub timeout: Option<Duration>,
    pub sampling: Sampling,
}

struct Trial<'a, 'b> {
    bench: &'a mut Bench<'b>,
    conditions: &'a Conditions<'a>,
    running: Running<'a>,
    sampler: Sampler,
    window: Window,
    reported: Metrics,
    answer: Option<String>,
    failure: Option<String>,
    has_booted: bool,
    /// On the monotonic clock; taken once the first process has been announced.
    started: Option<Duration>,
    /// Held back until the first process is known, so that its start comes before its end.
    reaped: Vec<Life>,
}

/// `output_room` is how much output may be recorded, and is reduced by what was.
pub fn run<'a>(
    bench: &'a mut Bench<'_>,
    slot: Slot,
    launch: &Launch,
    conditions: &'a Conditions<'a>,
    output_room: &mut usize,
) -> Result<TrialResult, Setback> {
    let sampler = Sampler::new(
        Some(bench.keeper.pid()),
        conditions.sampling,
        &mut bench.observer,
    );
    let started = Some(sys::now());
    let running = bench.start(
        launch,
        conditions.cpus,
        conditions.timeout,
        Output::new(*output_room, &conditions.recipe.patterns),
    )?;
    let mut trial = Trial {
        bench,
        conditions,
        running,
        sampler,
        window: Window::default(),
        reported: Metrics::new(),
        answer: None,
        failure: None,
        has_booted: false,
        started,
        reaped: Vec::new(),
    };
    let summary = trial.watch();
    trial.record_end(&summary, launch);
    *output_room = trial.running.output.room;
    Ok(trial.result(slot, &summary))
}

impl Trial<'_, '_> {
    fn watch(&mut self) -> Summary {
        loop {
            let deadline = self.running.cut_short.is_none().then_some(self.sampler.due);
            for news in self.bench.wait(&mut self.running, deadline) {
                match news {
                    News::Message(message) => self.hear(message),
                    News::Reaped(life, usage) => {
                        self.sampler.tree.reaped(usage);
                        self.reaped.extend(life);
                    }
                    News::Signal(command) => self.signal(command),
                    News::Done(summary) => return summary,
                }
            }
            self.reaped
                .drain(..)
                .for_each(|life| self.bench.journal.note(Event::Life(life)));
            if let Some(lines) = self.running.output.take_lines() {
                self.bench.journal.note(Event::Output(lines));
            }
            if deadline.is_some() && Instant::now() >= self.sampler.due {
                let verdict = self
                    .sampler
                    .tick(&mut self.bench.observer, &mut self.bench.journal);
                self.enforce(verdict);
            }
        }
    }

    fn enforce(&mut self, memory_verdict: Result<(), String>) {
        if let Err(message) = memory_verdict {
            self.bench
                .cut_short(&mut self.running, Outcome::MemoryLimit, message);
        }
    }

    fn signal(&mut self, command: Command) {
        let Command::Signal {
            pid,
            started,
            signal,
        } = command
        else {
            return;
        };
        let note = match self.sampler.tree.signal(pid, started, signal) {
            Ok(()) => format!("[the user sent {} to pid {pid}]\n", signal_name(signal)),
            Err(error) => format!(
                "[{} was not sent to pid {pid}: {}]\n",
                signal_name(signal),
                cause(&error)
            ),
        };
        self.bench.journal.note(Event::Output(note));
    }

    fn hear(&mut self, message: Message) {
        if let Message::Begin {
            counts_itself: Some(pid),
            ..
        }
        | Message::Life(
            _,
            Life {
                change: Change::Forked { parent: pid, .. },
                ..
            },
        ) = message
        {
            self.announce(pid, "parent");
        }
        let journal = &mut self.bench.journal;
        match message {
            Message::Begin {
                phase,
                counts_itself,
            } => self.begin(phase, counts_itself),
            Message::End(span) => self.end(span),
            Message::Hold => {
                let verdict = self.sampler.hold(&mut self.bench.observer, journal);
                self.enforce(verdict);
                self.release();
            }
            Message::Metrics(metrics) => self.reported.extend(metrics),
            Message::Answer(answer) => self.answer = Some(answer),
            Message::Life(at, life) => {
                journal.note_at(Duration::from_micros(at), Event::Life(life))
            }
            Message::Node(node) => {
                self.has_booted = true;
                journal.note(Event::Node(Box::new(node)));
            }
            Message::Beam(sample) => {
                if let Some(&total) = sample.memory.get("total") {
                    let peak = self.reported.entry("peak_vm_bytes".to_owned()).or_default();
                    *peak = Some(peak.unwrap_or_default().max(total as f64));
                }
                journal.note(Event::Beam(Box::new(sample)));
            }
            Message::Warning(warning) => journal.warn(warning),
            Message::Fail(message) => drop(self.failure.get_or_insert(message)),
        }
    }

    /// The clocks are read last here and first in `end`, since an idle node spins while it waits.
    fn begin(&mut self, phase: Option<String>, counts_itself: Option<i32>) {
        self.sampler.tree.sweep();
        if !self.sampler.read_threads().is_empty() {
            self.sampler.tree.sweep();
        }
        self.bench.journal.note(Event::Phase(Some(
            phase.clone().unwrap_or_else(|| "timed".to_owned()),
        )));
        self.window.open = Some(OpenSpan {
            phase,
            counts_itself,
            before: self.sampler.tree.usage_without(counts_itself),
            began: sys::now(),
        });
        self.release();
    }

    fn end(&mut self, span: Span) {
        self.bench.journal.note(Event::Phase(None));
        self.sampler.tree.sweep();
        self.sampler.read_threads();
        let counts_itself = self
            .window
            .open
            .as_ref()
            .and_then(|open| open.counts_itself);
        self.window
            .close(span, self.sampler.tree.usage_without(counts_itself));
        self.release();
    }

    /// Our own writing is done first, so that it does not fall into the next span.
    fn release(&mut self) {
        self.bench.journal.flush();
        self.sampler.excuse_delay();
        if self.running.cut_short.is_none() {
            self.running.acknowledge();
        }
    }

    /// The keeper tells the first process's pid only at the end, so as not to disturb its start.
    fn announce(&mut self, pid: i32, name: &str) {
        if let Some(started) = self.started.take() {
            let change = Change::Forked {
                parent: self.bench.keeper.pid(),
                name: name.to_owned(),
            };
            self.bench
                .journal
                .note_at(started, Event::Life(Life { pid, change }));
        }
    }

    fn record_end(&mut self, summary: &Summary, launch: &Launch) {
        if summary.root != 0 {
            self.announce(
                summary.root,
                launch.program.rsplit('/').next().unwrap_or_default(),
            );
        }
        let journal = &mut self.bench.journal;
        self.reaped
            .drain(..)
            .for_each(|life| journal.note(Event::Life(life)));
        if let Some(lines) = self.running.output.finish() {
            journal.note(Event::Output(lines));
        }
    }

    /// The kernel's total, made up with sampled clocks where the kernel has thrown time away.
    fn total(&mut self, summary: &Summary) -> Usage {
        let tree = &self.sampler.tree;
        let best = [summary.total + tree.dropped, tree.sampled_usage()]
            .into_iter()
            .max_by_key(Usage::cpu)
            .unwrap_or_default();
        if best.cpu() <= summary.total.cpu() + CPU_TOLERANCE || summary.root == 0 {
            return summary.total;
        }
        self.bench.observer.workload_cpu += best.cpu() - summary.total.cpu();
        self.bench.journal.warn(LOWER_BOUND.to_owned());
        best
    }

    fn result(mut self, slot: Slot, summary: &Summary) -> TrialResult {
        let total = self.total(summary);
        let problem = self.problem(summary);
        if let Some(open) = &self.window.open {
            let elapsed_s = (summary.began + summary.wall)
                .saturating_sub(open.began)
                .as_secs_f64();
            self.window.close(
                Span {
                    elapsed_s,
                    ..Span::default()
                },
                total,
            );
            if problem.is_none() {
                self.bench.journal.warn("the workload halted the node, so its time includes the shutdown; let the function return instead".to_owned());
            }
        }
        if matches!(
            self.conditions.recipe.program,
            Program::Command(_) | Program::Shell(_)
        ) && summary.root != 0
        {
            self.window = Window::whole(summary.wall, total);
        }
        let (metrics, metric_warnings) = self.metrics();
        let warnings = metric_warnings.into_iter().chain((summary.cut_off > 0).then(|| {
            format!("{} outlived the first and had to be ended, with the use so far counted; wait = \"tree\" waits for them", text::count(summary.cut_off, "process"))
        }));
        warnings
            .filter(|_| problem.is_none())
            .for_each(|warning| self.bench.journal.warn(warning));
        if summary.survivors > 0 {
            self.bench.journal.warn(format!(
                "{} of another user could not be ended; end them by hand",
                text::count(summary.survivors, "process")
            ));
        }
        let (outcome, message) = problem.map_or((Outcome::Ok, None), |(outcome, message)| {
            (outcome, Some(message))
        });
        TrialResult {
            slot,
            outcome,
            message,
            answer: self.answer,
            metrics,
            total,
        }
    }

    /// With a warning for each that should be there and is not.
    fn metrics(&mut self) -> (Metrics, Vec<String>) {
        let recipe = self.conditions.recipe;
        let mut metrics: Metrics = recipe
            .metric_names()
            .into_iter()
            .map(|name| (name, None))
            .collect();
        metrics.extend(
            self.reported
                .drain(..)
                .filter(|(name, _)| !TRIAL_METRICS.contains(&name.as_str())),
        );
        if !self.window.is_empty() {
            self.window.write_metrics(&mut metrics);
            metrics.extend(
                recipe
                    .budget
                    .map(|_| (CALLS.to_owned(), Some(self.window.calls() as f64))),
            );
        }
        self.sampler
            .write_peaks(&mut metrics, &mut self.bench.journal);
        let warnings = self.running.output.write_metrics(&mut metrics);
        for (alias, metric) in &recipe.aliases {
            metrics.insert(alias.clone(), metrics.get(metric).copied().flatten());
        }
        metrics
            .values_mut()
            .for_each(|value| *value = value.filter(|number| number.is_finite()));
        (metrics, warnings)
    }

    fn problem(&mut self, summary: &Summary) -> Option<(Outcome, String)> {
        let output = self.running.output.tail();
        let last_output = telling_line(&output)
            .map(|line| format!("; it said: {line}"))
            .unwrap_or_default();
        if let Some(reason) = self.running.cut_short.take() {
            return Some(reason);
        }
        if let (true, Some(timeout)) = (summary.timed_out, self.conditions.timeout) {
            return Some((
                Outcome::Timeout,
                format!(
                    "it was still running at the timeout of {}{last_output}",
                    Unit::Seconds.format_round(timeout.as_secs_f64())
                ),
            ));
        }
        let is_beam = matches!(self.conditions.recipe.program, Program::Beam(_));
        let has_failed = summary.exit != Some(Exit::SUCCESS)
            || (is_beam && self.window.is_empty() && self.window.open.is_none());
        let by_exit = || {
            let diagnosis = beam::diagnose(&output, self.has_booted).filter(|_| is_beam);
            diagnosis.unwrap_or_else(|| match summary.exit {
                Some(exit @ Exit::Signal { .. }) => format!("it was {exit}{last_output}"),
                Some(exit) => format!("it ended with {exit}{last_output}"),
                None => format!("it could not be waited for{last_output}"),
            })
        };
        let message = summary
            .refusal
            .clone()
            .or(self.failure.take())
            .or_else(|| has_failed.then(by_exit))?;
        Some((Outcome::Failed, message))
    }
}
