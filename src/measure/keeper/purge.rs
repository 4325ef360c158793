//! Ending every descendant of a subreaper.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::event::{Life, Usage};
use crate::measure::probe::children::Census;
use crate::sys::wait::{self, Peek, Watch};
use crate::workload::reap::reap;

/// How often a list of children may come back without one to kill, since it can miss some.
const MOST_EMPTY_ROUNDS: usize = 20;

/// Kills and reaps until there is no child; each death hands us that process's children. Only
/// our own children are signalled, and their pids cannot be reused before we reap them.
///
/// `reaped` hears of each, with its name. Returns how many we have no permission to end.
pub fn purge(mut reaped: impl FnMut(&str, (Life, Usage))) -> usize {
    let mut empty_rounds = 0;
    while wait::peek(Watch::EndedAlready) != Peek::NoChildren {
        let children = Census::default().children(crate::sys::own_pid(), true);
        let (killed, refused): (Vec<_>, Vec<_>) = children
            .into_iter()
            .partition(|&pid| kill(Pid::from_raw(pid), Signal::SIGKILL).is_ok());
        empty_rounds = if killed.is_empty() {
            empty_rounds + 1
        } else {
            0
        };
        if empty_rounds > MOST_EMPTY_ROUNDS {
            return refused.len();
        }
        for pid in killed {
            let name = name_of(pid);
            if let Ok(end) = reap(pid, Watch::Ending) {
                reaped(&name, end);
            }
        }
    }
    0
}

/// Of a child that has not been reaped.
pub fn name_of(pid: i32) -> String {
    let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    name.trim_end().to_owned()
}
