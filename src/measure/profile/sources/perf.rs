//! Following a tree through perf events, which stop nothing.

use std::collections::HashSet;
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::rings::{self, Record, Rings, Stamped};
use super::{Edges, Pace, Source, Wanted, running_threads};
use crate::event::{Nanos, Pid, SampleSource};
use crate::failure::cause;
use crate::measure::profile::thread::State;
use crate::measure::profile::tree::{Sighting, Tree};
use crate::measure::profile::{Edge, Target};
use crate::sys;

/// Reading a program's symbols can take longer than the rings last, so a second thread empties
/// them this often.
const RESCUE_EVERY: Duration = Duration::from_millis(10);
/// Beyond this many waiting records the rings are left to overflow, and the kernel counts the loss.
const MOST_WAITING: usize = 200_000;
/// How far out the function of a script is looked for.
const FAULT_STACK_STEPS: usize = 48;
pub const NO_32_BIT: &str =
    "A 32-bit program ran, whose functions and system calls cannot be read.";

pub struct Perf {
    inbox: Mutex<Inbox>,
    accounts: Accounts,
}

struct Inbox {
    rings: Rings,
    records: Vec<Stamped>,
}

struct Accounts {
    tree: Tree,
    wanted: Wanted,
    /// What has happened but is not yet in the tree, with its time.
    pending: Vec<(Duration, Step)>,
    last_exec: Duration,
}

enum Step {
    Record(Pid, Record),
    Edge(Edge),
    Sighting(Sighting),
    RunDelay(Pid, Nanos),
}

impl Source for Perf {
    fn open(target: Target, wanted: Wanted) -> io::Result<Self> {
        let mut tree = Tree::new(target, SampleSource::PerfEvents, rings::sample_period());
        let inbox = match target {
            Target::ChildOf(keeper) => Inbox {
                rings: Rings::open(keeper, wanted, true)?,
                records: Vec::new(),
            },
            Target::Attached(root) => attach(root, wanted, &mut tree)?,
        };
        let accounts = Accounts {
            tree,
            wanted,
            pending: Vec::new(),
            last_exec: sys::now(),
        };
        Ok(Self {
            inbox: Mutex::new(inbox),
            accounts,
        })
    }

    fn follow(self, mut edges: Edges) -> Tree {
        let (inbox, mut accounts, mut pace) = (self.inbox, self.accounts, Pace::default());
        let drained = || {
            let mut guard = inbox.lock().unwrap_or_else(PoisonError::into_inner);
            let Inbox { rings, records } = &mut *guard;
            if records.len() < MOST_WAITING {
                rings.drain(records);
            }
            guard
        };
        std::thread::scope(|scope| {
            let (_keeps_rescuing, ended) = mpsc::channel::<()>();
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                while ended.recv_timeout(RESCUE_EVERY) == Err(RecvTimeoutError::Timeout) {
                    drop(drained());
                }
            });
            while !edges.is_over {
                while let Some((time, edge)) = edges.next() {
                    accounts.pending.push((time, Step::Edge(edge)));
                }
                // Whatever caused a record from before now is in the rings by now.
                let now = sys::now();
                let records = std::mem::take(&mut drained().records);
                accounts.advance(records, now);
                if !edges.is_over {
                    let age =
                        (accounts.tree.window(now)).min(now.saturating_sub(accounts.last_exec));
                    std::thread::sleep(pace.look(age, || accounts.look()));
                }
            }
        });
        accounts.tree
    }
}

/// Threads that start meanwhile either inherit the events, and are then announced by a record, or
/// are found by looking again.
fn attach(root: Pid, wanted: Wanted, tree: &mut Tree) -> io::Result<Inbox> {
    const MOST_LOOKS: usize = 3;
    let (mut threads, mut records) = (running_threads(root).into_iter(), Vec::new());
    // The first thread may have ended before the others.
    let (first, mut rings) = loop {
        let tid = threads.next().unwrap_or(root);
        match Rings::open(tid, wanted, false) {
            Err(error) if has_ended(&error) && threads.len() > 0 => {}
            rings => break (tid, rings?),
        }
    };
    tree.adopt(first, sys::now());
    let mut known = HashSet::from([first]);
    for _ in 0..MOST_LOOKS {
        let threads = running_threads(root);
        rings.drain(&mut records);
        known.extend(records.iter().map(|record| record.tid));
        for tid in threads.into_iter().filter(|tid| known.insert(*tid)) {
            match rings.add_thread(tid) {
                Ok(()) => drop(tree.adopt(tid, sys::now())),
                Err(error) if has_ended(&error) => {}
                Err(error) => drop(tree.sums.missing.insert(format!(
                    "Some threads may not be followed ({}), and are left out.",
                    cause(&error)
                ))),
            }
            rings.drain(&mut records);
        }
    }
    Ok(Inbox { rings, records })
}

fn has_ended(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ESRCH)
}

impl Accounts {
    /// Takes in all that happened up to `until`, in the order of time.
    fn advance(&mut self, records: Vec<Stamped>, until: Duration) {
        let steps = (records.into_iter()).map(|it| (it.time, Step::Record(it.tid, it.record)));
        self.pending.extend(steps);
        self.pending.sort_by_key(|(time, _)| *time);
        let later = (self.pending).split_off(self.pending.partition_point(|it| it.0 <= until));
        for (time, step) in std::mem::replace(&mut self.pending, later) {
            match step {
                Step::Record(tid, record) => self.take(tid, record, time),
                Step::Edge(edge) => self.tree.edge(edge, time),
                Step::Sighting(sighting) => drop(self.tree.note_sighting(sighting)),
                Step::RunDelay(tid, delay) => self.tree.note_run_delay(tid, Some(delay)),
            }
        }
    }

    fn take(&mut self, tid: Pid, record: Record, time: Duration) {
        let tree = &mut self.tree;
        match record {
            Record::Sample(snapshot) => {
                tree.note_running(tid, time);
                tree.sample(tid, &snapshot, time);
            }
            Record::Sample32Bit => tree.sums.note_unsampled(NO_32_BIT),
            Record::Fault { ip, address } => drop(tree.fault(tid, ip, address)),
            Record::FaultStack(snapshot) => drop(tree.unwind(tid, &snapshot, FAULT_STACK_STEPS)),
            Record::Switch(state) => {
                if state != State::Running {
                    tree.note_running(tid, time);
                }
                tree.enter(tid, state, time);
            }
            Record::Rename(name) => drop(tree.rename(tid, &name)),
            Record::Fork { creator, pid } => tree.fork(creator, pid, tid, time),
            Record::Exec(name) => {
                self.last_exec = time;
                tree.exec(tid, &name, State::Running, time);
            }
            Record::Map(pid, mapping) => tree.map(pid, mapping),
            Record::Exit => tree.exit(tid, time),
            Record::Lost(count) => tree.note_loss(count, time),
        }
    }

    fn look(&mut self) {
        if self.wanted.times {
            self.tree.look_at_processes();
            let sightings = self.tree.look_at_threads(true).into_iter();
            (self.pending).extend(sightings.map(|it| (it.ended, Step::Sighting(it))));
            let delays = self.tree.read_run_delays().into_iter();
            (self.pending).extend(delays.map(|(at, tid, delay)| (at, Step::RunDelay(tid, delay))));
        }
    }
}
