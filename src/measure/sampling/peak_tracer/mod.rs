//! The peak of the true use in an untimed trial, read at the moments when it can occur.
//!
//! A process lets memory go only in a few system calls and at its exit, and ptrace holds it just
//! before each. Until it is resumed the true use can only rise, so a reading that is made then is
//! at least that of any moment since the last one.

mod held;
mod release;

use std::collections::HashSet;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use self::held::Held;
use super::tree::{HostFiles, Tree};
use crate::event::{Bounds, Pid};
use crate::measure::proc::Process;
use crate::sys::procfs;
use crate::sys::ptrace::{self, Alarm, Stop};

/// Releases go unread until they add up to this part of the peak, which then widens the range.
const UNREAD_PART: u64 = 200;
/// A range gets a pass if it exceeds the peak so far by over this part, and by so many KiB more.
const DOUBTFUL_PART: u64 = 100;
const DOUBTFUL_KIB: u64 = 32;
const MOST_PASSES: usize = 4;
const LONGEST_EXIT: Duration = Duration::from_secs(1);

pub struct PeakTracer {
    /// Each asks for the peak so far. The thread ends when this closes, or the tree has gone.
    requests: Option<Sender<()>>,
    answers: Receiver<Bounds>,
    thread: Option<JoinHandle<()>>,
}

struct Follower {
    keeper: Pid,
    tree: Tree,
    peak: Bounds,
    /// The most that can have been let go since the last reading.
    unread_kib: u64,
    held: Held,
    /// The threads that were resumed at their exit, and have not ended yet.
    exiting: HashSet<Pid>,
    /// Until its first exec, the workload is a copy of the keeper.
    has_begun: bool,
}

impl PeakTracer {
    /// Follows the keeper's next child, which must have the filter `seccomp::stops_at_releases`.
    pub fn start(keeper: Pid) -> io::Result<Self> {
        let ((requests, asked), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        let (refusals, refusal) = mpsc::channel();
        let thread = std::thread::Builder::new().spawn(move || {
            let follower = Follower::new(keeper);
            let alarm = Alarm::new().and_then(|alarm| ptrace::seize(keeper).map(|()| alarm));
            let alarm = alarm.map_err(|error| refusals.send(error));
            drop(refusals);
            drop(alarm.map(|alarm| follower.run(alarm, &asked, &answer)));
        })?;
        let tracer = Self {
            requests: Some(requests),
            answers,
            thread: Some(thread),
        };
        refusal.recv().map_or(Ok(tracer), Err)
    }

    pub fn peak(&self) -> Option<Bounds> {
        let _ = self.requests.as_ref()?.send(());
        self.answers.recv().ok()
    }
}

impl Drop for PeakTracer {
    fn drop(&mut self) {
        self.requests = None;
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Follower {
    fn new(keeper: Pid) -> Self {
        Self {
            keeper,
            tree: Tree::new(Some(keeper), HostFiles::open()),
            peak: Bounds::default(),
            unread_kib: 0,
            held: Held::new(),
            exiting: HashSet::new(),
            has_begun: false,
        }
    }

    fn run(mut self, mut alarm: Alarm, requests: &Receiver<()>, answers: &Sender<Bounds>) {
        alarm.ring_every(held::TURN);
        let mut stops = Vec::new();
        while ptrace::collect_stops(&mut stops) {
            (stops.drain(..)).for_each(|(tid, stop)| self.note(tid, stop));
            let turn = self.held.next_turn();
            let sizes = turn.iter().map(|&(tid, stop)| release::most_kib(tid, stop));
            match sizes.fold(self.unread_kib, u64::saturating_add) {
                _ if !self.has_begun => {}
                unread if unread <= self.peak.low / UNREAD_PART => self.unread_kib = unread,
                _ => self.read(),
            }
            for (tid, stop) in turn {
                self.exiting.extend((stop == Stop::Exiting).then_some(tid));
                self.held.resume(tid, stop);
            }
            match requests.try_recv() {
                Ok(()) => self.read(),
                Err(TryRecvError::Empty) => continue,
                Err(TryRecvError::Disconnected) => return,
            }
            let _ = answers.send(self.peak);
        }
        let _ = answers.send(self.peak);
    }

    fn note(&mut self, tid: Pid, stop: Stop) {
        self.has_begun |= stop == Stop::Executed;
        self.exiting.remove(&tid);
        match stop {
            Stop::Forked if tid == self.keeper => ptrace::detach(tid),
            _ => self.held.add(tid, stop),
        }
    }

    /// Makes passes until the tree's use is known, or is known to be no new peak.
    fn read(&mut self) {
        self.tree.sweep();
        for _ in 0..MOST_PASSES {
            let now = self.tree.true_use.now;
            let sure = self.peak.low.max(now.low);
            if now.high <= sure + sure / DOUBTFUL_PART + DOUBTFUL_KIB {
                break;
            }
            // If the others ran on during a pass, they would overlap more than they do when timed.
            let tasks = |pid| procfs::ids_in(format!("/proc/{pid}/task"));
            let threads = self.tree.processes.keys().flat_map(tasks);
            threads.for_each(|tid| self.held.interrupt(tid));
            self.await_exits();
            self.tree.read_pss();
        }
        let Bounds { low, high } = self.tree.true_use.now;
        let high = high + std::mem::take(&mut self.unread_kib);
        self.peak = self.peak.larger(Bounds { low, high });
    }

    /// An address space that is being taken down has its share of every page, and cannot be read.
    fn await_exits(&mut self) {
        let is_ending = |it: &Process| {
            let is_exiting = it.activity.threads == 1 && self.exiting.contains(&it.pid());
            it.is_in_transit() || is_exiting && !it.is_zombie()
        };
        let began = Instant::now();
        self.tree.sweep();
        while self.tree.processes.values().any(is_ending) && began.elapsed() < LONGEST_EXIT {
            std::thread::sleep(Duration::from_micros(100));
            self.tree.sweep();
        }
    }
}
