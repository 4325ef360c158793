//! The ways to learn what a tree does, from the best to the poorest.
//!
//! | source | stops | gives |
//! | --- | --- | --- |
//! | [`Perf`] | nothing | stacks, faults, and every switch, fork, exec and exit |
//! | [`Tracer`] | threads, but never inside a system call | stacks, system calls, forks, execs and exits |
//! | [`Polling`] | nothing | the programs and waits that `/proc` shows |

mod perf;
mod polling;
mod rings;
mod tracer;

use std::io;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::Duration;

pub use self::perf::Perf;
pub use self::polling::Polling;
pub use self::tracer::Tracer;
use super::tree::Tree;
use super::{Edge, Target};
use crate::event::Pid;
use crate::measure::proc::children::ChildFinder;
use crate::sys::{self, procfs};

#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// Functions, waits and programs.
    pub times: bool,
    pub faults: bool,
    pub calls: bool,
}

pub trait Source: Sized {
    fn open(target: Target, wanted: Wanted) -> io::Result<Self>;

    /// Keeps the tree's accounts until there will be no more edges.
    fn follow(self, edges: Edges) -> Tree;
}

/// The edges of the timed window, each with its time on the monotonic clock.
pub struct Edges {
    received: Receiver<(Duration, Edge)>,
    pub is_over: bool,
}

impl Edges {
    pub fn new(received: Receiver<(Duration, Edge)>) -> Self {
        Self {
            received,
            is_over: false,
        }
    }

    fn next(&mut self) -> Option<(Duration, Edge)> {
        let edge = self.received.try_recv();
        self.is_over = edge == Err(TryRecvError::Disconnected);
        edge.ok()
    }

    /// For a source whose CPU times come from the threads' clocks.
    fn apply(&mut self, tree: &mut Tree) {
        while let Some((time, edge)) = self.next() {
            tree.read_clocks();
            tree.edge(edge, time);
        }
    }
}

/// Spaces the looks at `/proc`.
#[derive(Default)]
struct Pace {
    last_cost: Duration,
}

impl Pace {
    /// Looks begin at the first interval, so that a short window has some, and slow to the second.
    const INTERVALS: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(5)];
    /// With many threads, looks take at most one part in this of a core.
    const SHARE: u32 = 10;

    /// Makes the look, and returns the pause before the next. `age` is that of what is looked for.
    fn look(&mut self, age: Duration, look: impl FnOnce()) -> Duration {
        let [shortest, longest] = Self::INTERVALS;
        let cpu_before = sys::thread_cpu();
        look();
        let cost = sys::thread_cpu().saturating_sub(cpu_before);
        // One dear look, which has read a program's symbols, says nothing of the next.
        let usual_cost = cost.min(std::mem::replace(&mut self.last_cost, cost));
        let pause = (age / 100).clamp(shortest, longest);
        // At random, so that looks cannot fall into step with the workload.
        (pause.max(usual_cost * Self::SHARE)).mul_f64(0.5 + fastrand::f64())
    }
}

/// Every thread of a running tree, parents first, but none of spawnscope's own.
fn running_threads(root: Pid) -> Vec<Pid> {
    let own = [sys::own_pid(), nix::unistd::getppid().as_raw()];
    let (mut pids, mut threads, mut finder) = (vec![root], Vec::new(), ChildFinder::default());
    while let Some(pid) = pids.pop() {
        if pid == root || !own.contains(&pid) {
            threads.extend(procfs::ids_in(format!("/proc/{pid}/task")));
            pids.extend(finder.children(pid, true));
        }
    }
    threads
}
