//! Answers what a built-in, Erlang or Elixir workload says on its channel.

use std::time::Duration;

use indexmap::IndexSet;

use super::RunningRole;
use crate::catalogue::metrics::PEAK_VM;
use crate::event::{Bounds, Change, Event, Metrics, Pass, Pid, Timeline};
use crate::measure::context::Context;
use crate::measure::node::Request;
use crate::measure::profile::Profiler;
use crate::measure::trial::window::OpenSpan;
use crate::scenario::Role;
use crate::sys;
use crate::workload::Problem;
use crate::workload::protocol::{Message, Span};

/// A workload could otherwise give a new warning in every call.
const MOST_WARNINGS: usize = 20;

/// What a workload has said of itself.
#[derive(Default)]
pub struct Reported {
    pub metrics: Metrics,
    pub answer: Option<String>,
    pub failure: Option<String>,
    pub details: Option<String>,
    pub warnings: IndexSet<String>,
    pub timeline: Option<Box<Timeline>>,
    pub has_booted: bool,
    /// The largest true use at any hold.
    pub held: Option<Bounds>,
    /// Whether the first span has begun, and whether the latest has ended.
    pub has_begun: bool,
    pub has_returned: bool,
}

impl RunningRole<'_> {
    pub fn hear(&mut self, message: Message, context: &mut Context<'_>) -> Result<(), Problem> {
        if let Some(pid) = first_process(&message) {
            self.announce(pid, "parent".to_owned(), context);
        }
        let is_server = self.spec.server().is_some();
        match message {
            _ if !self.spec.profile.is_some_and(Pass::takes_times) => {}
            Message::Begin { .. } => self.ask_probe(Request::StartProfile),
            Message::End(_) if !is_server => self.ask_probe(Request::StopProfile),
            _ => {}
        }
        let (reported, events) = (&mut self.reported, &mut context.events);
        reported.has_begun |= matches!(message, Message::Begin { .. });
        match message {
            // The trial decides a server's window.
            Message::Begin { .. } | Message::End(_) if is_server => {
                reported.has_returned = matches!(message, Message::End(_));
                self.release(context);
            }
            // A function that has started a server and returned: the node waits here until it is stopped.
            Message::Hold
                if reported.has_returned
                    && self.spec.definition.is_some_and(Role::runs_users_function) => {}
            Message::Begin {
                phase,
                counts_itself,
            } => {
                let name = phase.clone().unwrap_or_else(|| "timed".to_owned());
                self.open_span(phase, counts_itself);
                context.events.note(Event::Phase(Some(name)));
                self.release(context);
            }
            Message::End(span) => {
                events.note(Event::Phase(None));
                self.close_span(span);
                self.release(context);
            }
            Message::Hold => {
                self.read_everything(context)?;
                let now = self.sampler.tree.true_use.now;
                self.reported.held = Some(now.larger(self.reported.held.unwrap_or_default()));
                self.release(context);
            }
            Message::Metrics(metrics) => reported.metrics.extend(metrics),
            Message::Timeline(timeline) => reported.timeline = Some(timeline),
            Message::Answer(answer) => reported.answer = Some(answer),
            Message::Life(at, life) => events.note_at(Duration::from_micros(at), Event::Life(life)),
            Message::Node(node) => {
                reported.has_booted = true;
                events.note(Event::Node(Box::new(node)));
            }
            Message::Beam(sample) => {
                if let Some(&total) = sample.memory.get("total") {
                    let peak = reported.metrics.entry(PEAK_VM.name.into()).or_default();
                    *peak = Some(peak.unwrap_or_default().max(total as f64));
                }
                events.note(Event::Beam(sample));
            }
            Message::Inspection(inspection) => events.note(Event::Inspection(inspection)),
            Message::Stacks(report) => {
                if let Some(profiler) = &mut self.profiler {
                    profiler.erlang.add(report);
                }
            }
            Message::Warning(warning) if reported.warnings.len() < MOST_WARNINGS => {
                // At once as well, since the trial may be waiting for what the warning is about.
                events.warn(warning.clone());
                reported.warnings.insert(warning);
            }
            Message::Warning(_) => {}
            Message::Details(report) => drop(reported.details.get_or_insert(report)),
            Message::Fail(message) => drop(reported.failure.get_or_insert(message)),
        }
        Ok(())
    }

    pub fn open_span(&mut self, phase: Option<String>, counts_itself: Option<Pid>) {
        self.window.open = Some(OpenSpan {
            phase,
            counts_itself,
            counters_before: self.sampler.counters_now(),
            before: self.sampler.exact_usage(counts_itself),
            began: sys::now(),
        });
        self.profiler.iter().for_each(Profiler::open_window);
    }

    pub fn close_span(&mut self, span: Span) {
        if let Some(open) = &self.window.open {
            self.profiler.iter().for_each(Profiler::close_window);
            let others = self.sampler.exact_usage_at_once(open.counts_itself);
            (self.window).close(span, others, self.sampler.tree.read_counters());
        }
    }
}

/// The workload's own pid, where a message gives that away.
fn first_process(message: &Message) -> Option<Pid> {
    match message {
        Message::Begin { counts_itself, .. } => *counts_itself,
        Message::Life(_, life) if let Change::Forked { parent, .. } = life.change => Some(parent),
        _ => None,
    }
}
