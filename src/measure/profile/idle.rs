//! Telling the threads that took no part in the work, such as a pool's spare workers, a collector
//! or a spinning scheduler, from those whose waits explain the time.

use std::time::Duration;

use super::names::{FunctionId, Functions};
use super::thread::Spent;

/// The beginnings of the names of functions in which a runtime spins while it waits for work.
const SPINNING: [&str; 10] = [
    "sched_yield",
    "erts_schedule",
    "ethr_event_swait",
    "ethr_event_twait",
    "runtime.findRunnable",
    "runtime.sysmon",
    "SpinPause",
    "__kmp_wait",
    "gomp_barrier_wait",
    "gomp_team_barrier_wait",
];
/// These call the work too, and so spin only where they are the innermost frame.
const SPINNING_AS_LEAF: [&str; 2] = ["blas_thread_server", "(unnamed code in libgomp"];
/// A process that sleeps in these is waiting on purpose, not for work.
const DELIBERATE_WAITS: [&str; 4] = ["nanosleep", "clock_nanosleep", "wait4", "waitid"];

pub fn is_spinning(stack: &[FunctionId], functions: &Functions) -> bool {
    let begins = |id: &FunctionId, names: &[&str]| {
        (names.iter()).any(|name| functions[*id].name.starts_with(name))
    };
    (stack.first()).is_some_and(|leaf| begins(leaf, &SPINNING_AS_LEAF))
        || stack.iter().any(|frame| begins(frame, &SPINNING))
}

pub fn waits_on_purpose(spent: &Spent, functions: &Functions) -> bool {
    let longest = spent.waits.iter().max_by_key(|(_, time)| **time);
    let call = longest.and_then(|(site, _)| Some(&functions[site.as_ref()?.call].name));
    call.is_some_and(|call| DELIBERATE_WAITS.contains(&call.as_str()))
}

/// Whether a thread was there for nine tenths of the window, and worked for under a hundredth of that.
pub fn is_idle_throughout(spent: &Spent, work: Duration, window: Duration) -> bool {
    spent.life * 10 >= window * 9 && work * 100 < spent.life
}

/// Where no thread does much, the one that does the most is still the story.
pub fn is_outworked(work: Duration, most_work: Duration) -> bool {
    work * 20 < most_work
}
