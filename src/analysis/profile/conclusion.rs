//! One profile in a sentence.

use itertools::Itertools;

use super::{PointProfile, by_name};
use crate::event::{FunctionKind, Program, SampleSource};
use crate::units::{SECOND, time};

/// Fewer calls or starts than these are no cause of slowness.
const MANY_CALLS: u64 = 10_000;
const MANY_STARTS: u64 = 20;
/// A parent that waits for its children only repeats their time.
const WAITS_FOR_CHILDREN: [&str; 2] = ["wait4", "waitid"];

/// The largest entry of each table, where it is large enough to matter.
pub fn sentence(profile: &PointProfile<'_>) -> Option<String> {
    let (timed, functions) = (profile.timed(), profile.functions());
    let cpu = profile.cpu();
    let program = |it: &Program| match (&it.name, it.count, time(it.cpu)) {
        (name, 1, cpu) => format!("{name} took {cpu} of CPU time"),
        (name, count, cpu) => format!("{name} was started {count} times, for {cpu} of CPU time"),
    };
    let programs = || timed.programs.iter().filter(|it| it.count > 0);
    let heaviest = programs().next().filter(|_| programs().count() > 1);
    let most_started = (programs().max_by_key(|it| it.count))
        .filter(|it| it.count >= MANY_STARTS && Some(*it) != heaviest);
    let in_kernel = (functions.first())
        .filter(|it| it.kind == FunctionKind::Kernel && it.name.starts_with('('))
        .map(|it| format!("{} went to the kernel", time(it.own)));
    // Code without symbols is no function, and must not pass for the whole of its program.
    let function = (functions.iter())
        .find(|it| it.kind != FunctionKind::Unnamed && !it.name.starts_with('('))
        .filter(|it| it.own > cpu / 10)
        .map(|it| (it.own == functions[0].own, it.name, time(it.own)))
        .map(|(is_top, name, own)| match is_top {
            true => format!("{name} takes the most CPU time ({own})"),
            false => format!("the named function with the most CPU time is {name} ({own})"),
        });
    let process = (by_name(&timed.erlang_processes).iter())
        .find(|it| !it.key.starts_with('('))
        .map(|it| format!("the busiest process is {} ({})", it.key, time(it.amount)));
    let collection = (timed.collection).map(|it| format!("garbage collection took {}", time(it)));
    let call = (by_name(&profile.counted().syscalls).first())
        .filter(|it| it.amount >= MANY_CALLS)
        .map(|it| format!("{} was called {} times", it.key, it.amount));
    let waits = by_name(&timed.waits);
    let long_waits = (waits.iter())
        .filter(|it| {
            !WAITS_FOR_CHILDREN.contains(&it.key)
                && !it.key.starts_with("(unknown")
                && it.amount > (cpu / 10).max(SECOND / 100)
        })
        .map(|it| format!("{} in {}", time(it.amount), it.key));
    let sleepers = match timed.source {
        Some(SampleSource::Node) => "the busy processes",
        _ => "threads",
    };
    let wait = Some(long_waits.take(2).join(" and "))
        .filter(|waits| !waits.is_empty())
        .map(|waits| format!("{sleepers} slept {waits}"));
    let programs = [heaviest, most_started].map(|it| it.map(program));
    let others = [in_kernel, function, process, collection, call, wait];
    let findings = programs.iter().chain(&others).flatten().join("; ");
    (!findings.is_empty()).then(|| format!("In the profile, {findings}."))
}
