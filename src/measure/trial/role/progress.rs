//! Following a role while it runs: its keeper's reports, its samples and its output.

use std::time::{Duration, Instant};

use super::{RunningRole, WindowEnd};
use crate::event::{Change, Event, Life, Outcome, Pid, Usage};
use crate::measure::context::Context;
use crate::measure::keeper::{Report, Summary};
use crate::measure::profile::Profiler;
use crate::measure::sampling::Sampler;
use crate::measure::trial::Subject;
use crate::workload::Problem;

impl RunningRole<'_> {
    /// Takes in what has come, and the sample that is due. An error is to end the trial.
    pub fn advance(&mut self, ready: &[bool], context: &mut Context<'_>) -> Result<(), Problem> {
        if self.is_over() {
            return Ok(());
        }
        context.events.role = self.spec.name().map(Into::into);
        let mut verdict = self.receive(ready, context);
        if self.is_sampled() && Instant::now() >= self.sampler.due {
            let tick = (self.sampler).tick(&mut context.observer, &mut context.events);
            verdict = verdict.and(self.enforce(tick));
            let processes = self.sampler.tree.awake();
            let stopped = processes.filter(|process| process.activity.state == 'T');
            (self.stopped).extend(stopped.map(|process| process.identity.name.clone()));
        }
        if !self.is_launched() {
            self.let_go_if_done(context);
        }
        context.events.role = None;
        verdict
    }

    fn receive(&mut self, ready: &[bool], context: &mut Context<'_>) -> Result<(), Problem> {
        let Some(launched) = &mut self.launched else {
            return Ok(());
        };
        let (messages, reports) = launched.receive(ready, &mut self.output, &mut context.buffer);
        let (mut verdict, mut ends) = (Ok(()), Vec::new());
        for message in messages {
            verdict = verdict.and(self.hear(message, context));
        }
        if reports.is_none() {
            self.summary = Some(Summary::default());
            verdict = verdict.and(Err(Problem::new(
                Outcome::Interrupted,
                context.lose_keeper(),
            )));
        }
        for report in reports.into_iter().flatten() {
            match report {
                Report::Started { root, began } => self.announce_root(root, began, context),
                Report::Reaped(life, usage) => {
                    self.sampler.tree.reaped(usage);
                    ends.extend(life);
                }
                Report::Outlived { max_rss, wall } => self.close_window(wall, max_rss, context),
                Report::Done(summary) => self.end(summary, context),
            }
        }
        if self.spec.output_room.is_some() {
            let lines = match self.is_over() {
                true => self.output.finish(),
                false => self.output.take_lines(),
            };
            // The ends were held back, so that the first process's start comes before them.
            let events = (ends.into_iter().map(Event::Life)).chain(lines.map(Event::Output));
            events.for_each(|event| context.events.note(event));
        }
        verdict
    }

    /// Nothing that the tree does from now on is counted. Its memory is read one last time.
    /// `reaped` is the high-water mark of the largest process that has been reaped, in KiB.
    pub(super) fn close_window(&mut self, wall: Duration, reaped: u64, context: &mut Context<'_>) {
        if self.at_window_end.is_some() {
            return;
        }
        self.profiler.iter().for_each(Profiler::close_window);
        let usage = self.sampler.exact_usage_at_once(None);
        let counters = self.sampler.tree.read_counters();
        // A server has just been read, and the limit no longer matters.
        if self.spec.server().is_none() {
            let _ = (self.sampler).read_everything(&mut context.observer, &mut context.events);
        }
        // An attached tree's total can fall, when a process ends whose parent is outside it.
        let usage = std::cmp::max_by_key(self.sampler.total, usage, Usage::cpu);
        self.at_window_end = Some(WindowEnd {
            usage,
            counters,
            wall,
        });
        self.peaks = Some(self.sampler.peaks(reaped));
    }

    pub(super) fn end(&mut self, summary: Summary, context: &mut Context<'_>) {
        if let Some(launched) = &self.launched {
            (context.observer.keeper_cpu).insert(launched.keeper.pid(), summary.keeper_cpu);
        }
        context.observer.workload_cpu += summary.total.cpu();
        (self.sampler.tree.take_last_ends().into_iter()).for_each(|it| context.events.note(it));
        if self.peaks.is_none() {
            let Sampler { tree, peak_rss, .. } = &mut self.sampler;
            if peak_rss.is_some() {
                let alone = summary.root_was_alone.then_some(summary.root);
                tree.end(summary.total, summary.max_rss, alone);
            }
            self.peaks = Some(self.sampler.peaks(summary.max_rss));
        }
        if summary.root != 0 {
            self.announce_root(summary.root, summary.began, context);
        }
        self.summary = Some(summary);
    }

    fn announce_root(&mut self, root: Pid, began: Duration, context: &mut Context<'_>) {
        if let Subject::Launch(launch) = &self.spec.subject {
            let name = launch.program.rsplit('/').next().unwrap_or_default();
            self.started = began;
            self.announce(root, name.to_owned(), context);
        }
    }

    /// The keeper tells the first process's pid only at the end, so as not to disturb its start.
    pub(super) fn announce(&mut self, pid: Pid, name: String, context: &mut Context<'_>) {
        let is_new = !std::mem::replace(&mut self.is_announced, true);
        let is_recorded = is_new && self.spec.output_room.is_some();
        if let Some(launched) = self.launched.as_ref().filter(|_| is_recorded) {
            let parent = launched.keeper.pid();
            let change = Change::Forked { parent, name };
            (context.events).note_at(self.started, Event::Life(Life { pid, change }));
        }
    }
}
