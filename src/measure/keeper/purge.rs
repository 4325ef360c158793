//! Ending every descendant of a subreaper.

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid};

use crate::measure::proc::children::ChildFinder;
use crate::sys::wait::{self, Peek, WaitFor};
use crate::workload::reap::{Reaped, reap};

/// How often a list of children may come back without one to kill, since it can miss some.
const MOST_EMPTY_ROUNDS: usize = 20;

/// Kills and reaps until there is no child; each death hands us that process's children. Only
/// our own children are signalled, and their pids cannot be reused before we reap them.
///
/// `group` is the process group that the tree started in. `reaped` hears of each process, with
/// its name. Returns how many we have no permission to end.
pub fn purge(group: Option<i32>, mut reaped: impl FnMut(&str, Reaped)) -> usize {
    let mut empty_rounds = 0;
    while wait::peek(WaitFor::EndedAlready) != Peek::NoChildren {
        let children = own_children();
        // A group ends at one stroke, so that it cannot outrun us by forking. While an unreaped
        // child of ours is in it, its number cannot have been reused.
        if let Some(group) = group.map(Pid::from_raw)
            && (children.iter()).any(|&pid| getpgid(Some(Pid::from_raw(pid))) == Ok(group))
        {
            let _ = killpg(group, Signal::SIGKILL);
        }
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
            wait::await_end(pid);
            if let Ok(end) = reap(pid, WaitFor::Ending) {
                reaped(&name, end);
            }
        }
    }
    0
}

pub fn own_children() -> Vec<i32> {
    ChildFinder::default().children(crate::sys::own_pid(), true)
}

/// A child has its name until it is reaped.
pub fn name_of(pid: i32) -> String {
    let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    name.trim_end().to_owned()
}
