//! A profile in Erlang's own terms, from the stacks that a node's probe samples.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use super::call_tree::{self, WeightedStack};
use super::names::Functions;
use super::sums::largest;
use crate::event::{FunctionKind, Profile, SampleSource};
use crate::units::Micros;
use crate::workload::protocol::StackReport;

const MOST_STACKS: usize = 100_000;
/// A process answers only when it is preempted or comes to a `receive`. In the second case its stack
/// says nothing of what it has just done.
const BETWEEN_RECEIVES: &str = "(between two receives)";
const UNSAMPLED: &str = "(the VM, ports and brief processes)";
const NO_STACKS_OF_SHORT_TURNS: &str = "The node gives no stack for work that reaches the next receive within 4,000 reductions, so that is `(between two receives)`. Start the node with `+JPperf map` and profile it on its own machine to see inside.";
/// A process that waits in one of these does so for its caller.
const WAITING_MODULES: [&str; 5] = [
    "gen:",
    "gen_server:",
    "gen_statem:",
    "timer:",
    "Elixir.GenServer:",
];

/// A process's name, and its stack with the innermost call first.
type Place = (String, Vec<String>);

#[derive(Default)]
pub struct ErlangSamples {
    work: IndexMap<Place, f64>,
    waits: IndexMap<Place, f64>,
    active: f64,
    /// Collections are timed only now and then: their time, and the schedulers' work meanwhile.
    collecting: [f64; 2],
}

impl ErlangSamples {
    pub fn add(&mut self, report: StackReport) {
        self.active += report.active;
        if let Some(time) = report.collecting {
            self.collecting[0] += time;
            self.collecting[1] += report.active;
        }
        for (process, is_waiting, time, stack) in report.looks {
            let name = |(module, function, arity): (Value, Value, u8)| {
                let text = |atom: Value| atom.as_str().map_or(atom.to_string(), str::to_owned);
                format!("{}:{}/{arity}", text(module), text(function))
            };
            let place = (process, stack.into_iter().map(name).collect());
            let places = match is_waiting {
                true => &mut self.waits,
                false => &mut self.work,
            };
            if places.len() < MOST_STACKS || places.contains_key(&place) {
                *places.entry(place).or_default() += time;
            }
        }
    }

    /// Where the kernel has sampled the node, its stacks are the better ones, and stay.
    pub fn write(mut self, profile: &mut Profile) {
        // The schedulers' work includes their waits for a core, which the kernel's times leave out.
        let cpu = profile.tree.iter().map(|node| node.own as f64).sum1();
        self.active = self.active.min(cpu.unwrap_or(f64::MAX));
        if self.active == 0.0 {
            return;
        }
        let sampled: f64 = self.work.values().sum();
        // A process that is ready to run need not be running, so the samples can add up to too much.
        let scale = (self.active / sampled).min(1.0);
        let receives = HashSet::<_>::from_iter(self.waits.keys().filter_map(|it| it.1.first()));
        let work = self.work.iter().map(|((process, stack), time)| {
            let is_unseen = stack.first().is_none_or(|top| receives.contains(top));
            let inner = is_unseen.then_some(BETWEEN_RECEIVES).into_iter();
            let frames = Vec::from_iter(inner.chain(stack.iter().map(String::as_str)));
            (process.as_str(), frames, (time * scale) as Micros)
        });
        let unsampled = (self.active - sampled) as Micros;
        let rest = (UNSAMPLED, vec![UNSAMPLED], unsampled);
        let work = Vec::from_iter(work.chain([rest]).filter(|(.., time)| *time > 0));
        profile.erlang_processes = largest(work.iter().map(|it| ((it.0, it.1[0]), it.2)));
        let [collecting, meanwhile] = self.collecting;
        profile.collection =
            (meanwhile > 0.0).then(|| (self.active * (collecting / meanwhile).min(1.0)) as Micros);

        let waits = Vec::from_iter(self.waits.iter().filter_map(|((process, stack), time)| {
            let is_own = |name: &&String| !WAITING_MODULES.iter().any(|it| name.starts_with(it));
            let function = stack.iter().find(is_own).or(stack.first())?;
            Some((format!("receive in {function}"), process, *time as Micros))
        }));
        (profile.waits).extend(largest(waits.iter().map(|it| ((&*it.0, &**it.1), it.2))));
        if profile.tree.is_empty() {
            write_tree(&work, profile);
        }
    }
}

/// The processes take the place of programs, as the roots.
fn write_tree(work: &[(&str, Vec<&str>, Micros)], profile: &mut Profile) {
    let mut functions = Functions::default();
    let stacks = work.iter().map(|(process, inner_first, time)| {
        let root = functions.add(process, FunctionKind::Program);
        let kind = |name: &str| match name.starts_with('(') {
            true => FunctionKind::Unnamed,
            false => FunctionKind::Erlang,
        };
        let calls = (inner_first.iter().rev()).map(|name| functions.add(name, kind(name)));
        let (frames, time) = ([root].into_iter().chain(calls).dedup().collect(), *time);
        WeightedStack { frames, time }
    });
    call_tree::write(stacks.collect(), &mut functions, profile);
    profile.source = Some(SampleSource::Node);
    let has_unseen = work.iter().any(|it| it.1[0] == BETWEEN_RECEIVES);
    (profile.missing).extend(has_unseen.then(|| NO_STACKS_OF_SHORT_TURNS.to_owned()));
}
