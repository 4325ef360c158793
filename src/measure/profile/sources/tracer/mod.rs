//! Following a tree with ptrace: to count its system calls, and for stacks where perf events are
//! refused.
//!
//! A stop that reaches a thread inside a system call acts on it like a signal, and can make it
//! fail or return short. So a thread that we started is never asked to stop. It stops by itself: at
//! a fork, an exec or a call's edge, or for its own timer of user time (`timer`).
//!
//! The agent is the workload's ancestor, which is all that Yama asks. It seizes the keeper just
//! before that forks, so the workload is traced from its first instruction. When the tracing
//! thread ends, for whatever reason, the kernel lets every tracee go.

mod ignored_signals;
mod running;
mod timer;

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use self::ignored_signals::Shield;
use self::timer::Timer;
use super::perf::NO_32_BIT;
use super::{Edges, Pace, Source, Wanted};
use crate::event::{Pid, SampleSource};
use crate::measure::profile::Target;
use crate::measure::profile::names::{Position, Snapshot};
use crate::measure::profile::sleep::call_name;
use crate::measure::profile::status::Status;
use crate::measure::profile::thread::State;
use crate::measure::profile::tree::Tree;
use crate::sys;
use crate::sys::ptrace::{self, Alarm, Registers, Stop};

const UNSAMPLED: &str = "Some threads have a seccomp filter or forbid access to their memory, and could not be sampled without perf events.";
/// A thread that makes no call for this long is most unlikely to make one just as the tracer ends.
const LAST_STOPS: Duration = Duration::from_millis(200);

pub struct Tracer {
    target: Target,
    wanted: Wanted,
    tree: Tree,
    tracees: HashMap<Pid, Tracee>,
    /// By process, the timers that its ended threads have left.
    spare_timers: HashMap<Pid, Vec<i32>>,
    alarm: Alarm,
}

#[derive(Default)]
struct Tracee {
    is_in_call: bool,
    /// It will stop as it enters its next call, to have that counted.
    is_due_at_entry: bool,
    /// Its next call is this one again, and is not to be counted.
    restarts: Option<i64>,
    timer: Timer,
    shield: Shield,
}

impl Source for Tracer {
    fn open(target: Target, wanted: Wanted) -> io::Result<Self> {
        let mut tracer = Self {
            target,
            wanted,
            tree: Tree::new(target, SampleSource::Ptrace, timer::period()),
            tracees: HashMap::new(),
            spare_timers: HashMap::new(),
            alarm: Alarm::new()?,
        };
        match target {
            Target::ChildOf(keeper) => ptrace::seize(keeper)?,
            Target::Attached(root) => running::seize(root, &mut tracer.tree)?,
        }
        Ok(tracer)
    }

    fn follow(mut self, mut edges: Edges) -> Tree {
        let (mut stops, mut pace, mut due) = (Vec::new(), Pace::default(), Duration::ZERO);
        let mut has_tracees = true;
        loop {
            edges.apply(&mut self.tree);
            for (tid, stop) in stops.drain(..) {
                self.handle(tid, stop);
            }
            if edges.is_over || !has_tracees {
                self.stop_counting_calls();
                return self.tree;
            }
            let now = sys::now();
            if now >= due {
                let pause = pace.look(self.tree.window(now), || self.look());
                due = sys::now() + pause;
                self.alarm.ring_every(pause);
            }
            has_tracees = ptrace::collect_stops(&mut stops);
        }
    }
}

impl Tracer {
    /// To a thread that is held at a call's entry, the tracer's end is like a signal, and the call
    /// can fail. So each thread that is between calls first gets to its next stop, and runs free.
    fn stop_counting_calls(&mut self) {
        self.wanted.calls = false;
        self.alarm.ring_every(LAST_STOPS / 20);
        let (mut stops, deadline) = (Vec::new(), sys::now() + LAST_STOPS);
        while self.tracees.values().any(|it| it.is_due_at_entry)
            && sys::now() < deadline
            && ptrace::collect_stops(&mut stops)
        {
            (stops.drain(..)).for_each(|(tid, stop)| self.handle(tid, stop));
        }
    }

    fn look(&mut self) {
        if self.wanted.times {
            self.tree.read_clocks();
            for sighting in self.tree.look_at_threads(false) {
                self.tree.note_sighting(sighting);
            }
        }
    }

    fn handle(&mut self, tid: Pid, stop: Stop) {
        let is_keeper = matches!(self.target, Target::ChildOf(keeper) if keeper == tid);
        let mut signal = match stop {
            Stop::Ended => return self.note_end(tid),
            Stop::Forked if is_keeper => return ptrace::detach(tid),
            Stop::Signal(signal) => signal,
            _ => 0,
        };
        if stop == Stop::Executed {
            self.note_exec(tid);
        } else if !is_keeper && !self.tracees.contains_key(&tid) {
            self.note_birth(tid);
        }
        if timer::has_rung(tid, stop) {
            signal = 0;
            self.sample(tid);
        } else {
            self.inspect(tid, stop);
        }
        let stops_at_calls = self.tracees.get_mut(&tid).is_some_and(|tracee| {
            tracee.is_due_at_entry = self.wanted.calls && !tracee.is_in_call;
            self.wanted.calls || tracee.timer.needs_stops() || tracee.shield.is_up()
        });
        match stop {
            Stop::JobControl => ptrace::listen(tid),
            _ => ptrace::resume(tid, signal, stops_at_calls),
        }
    }

    /// Until its exec, the workload's first process is still a part of the keeper.
    fn note_birth(&mut self, tid: Pid) -> Option<()> {
        if !self.tree.threads.contains_key(&tid) {
            let status = Status::of(tid);
            let (parent, pid) = (status.id("PPid")?, status.id("Tgid")?);
            let creator = if pid == tid { parent } else { pid };
            self.tree.fork(creator, pid, tid, sys::now());
            let thread = self.tree.threads.get_mut(&tid)?;
            thread.set_clock(Duration::ZERO, false);
        }
        self.add_tracee(tid, false);
        Some(())
    }

    fn note_exec(&mut self, pid: Pid) {
        let former = ptrace::former_tid(pid).unwrap_or(pid);
        self.tracees.remove(&former);
        self.spare_timers.remove(&pid);
        let tree = &mut self.tree;
        if former == pid {
            tree.read_clock(pid);
        }
        tree.exec(pid, Status::of(pid).name(), State::Ready, sys::now());
        tree.read_clock(pid);
        if let Some((process, symbolizer)) = tree.process_of(pid) {
            process.read_command();
            // The program may yet forbid this.
            process.space.read_mappings(pid, symbolizer);
        }
        if ptrace::registers(pid).is_none() && Status::of(pid).is_alive() {
            tree.sums.note_unsampled(NO_32_BIT);
        }
        self.add_tracee(pid, true);
    }

    fn add_tracee(&mut self, tid: Pid, is_in_call: bool) {
        let tracee = Tracee {
            is_in_call,
            timer: Timer::new(self.wanted.times),
            ..Tracee::default()
        };
        self.tracees.insert(tid, tracee);
    }

    /// The thread's clock can be read only until its parent hears of its end.
    fn note_end(&mut self, tid: Pid) {
        self.tree.read_clock(tid);
        ptrace::release(tid);
        let pid = self.tree.threads.get(&tid).map(|thread| thread.pid);
        let timer = self.tracees.remove(&tid).and_then(|it| it.timer.id());
        if let Some((pid, timer)) = pid.zip(timer) {
            self.spare_timers.entry(pid).or_default().push(timer);
        }
        self.spare_timers.remove(&tid);
        self.tree.exit(tid, sys::now());
    }

    fn snapshot(&mut self, tid: Pid, registers: &Registers) -> Option<Snapshot> {
        self.tree.is_counting().then_some(())?;
        let Registers { ip, sp, bp, .. } = *registers;
        let (process, symbolizer) = self.tree.process_of(tid)?;
        process.space.refresh(tid, ip, symbolizer);
        Some(Position { ip, sp, bp }.into())
    }

    fn sample(&mut self, tid: Pid) -> Option<()> {
        let snapshot = self.snapshot(tid, &ptrace::registers(tid)?)?;
        self.tree.sample(tid, &snapshot, sys::now())
    }

    fn inspect(&mut self, tid: Pid, stop: Stop) -> Option<()> {
        let is_ours = matches!(self.target, Target::ChildOf(_));
        let tracee = self.tracees.get_mut(&tid)?;
        match stop {
            Stop::Syscall => return self.at_call(tid, &ptrace::registers(tid)?),
            Stop::Forked => {
                tracee.is_in_call = true;
                // An attached tree outlives us, and must never be left with a mask of ours.
                if is_ours {
                    tracee.shield.consider(tid);
                }
            }
            Stop::Exiting if self.tree.is_counting() => {
                self.tree.process_of(tid)?.0.read_peak(true)
            }
            Stop::Signal(signal) if !Status::of(tid).ignores(signal) => tracee.restarts = None,
            Stop::Signal(_) | Stop::Trapped => {
                if let Some(call) = ptrace::restart_if_failed(tid) {
                    tracee.restarts = Some(call);
                } else if stop == Stop::Trapped {
                    self.start_timer(tid, &ptrace::registers(tid)?);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn at_call(&mut self, tid: Pid, registers: &Registers) -> Option<()> {
        let tracee = self.tracees.get_mut(&tid)?;
        tracee.is_in_call = !tracee.is_in_call && registers.ax == -i64::from(libc::ENOSYS);
        if tracee.timer.is_being_made() {
            return (!tracee.is_in_call).then(|| tracee.timer.advance(tid, registers));
        }
        let call = call_name(registers.call);
        if tracee.is_in_call {
            tracee.shield.enter_call(tid, &call);
            let is_repeated = tracee.restarts.take() == Some(registers.call);
            if self.wanted.calls && !is_repeated && call != "restart_syscall" {
                let snapshot = self.snapshot(tid, registers)?;
                self.tree.count_call(tid, &call, &snapshot);
            }
            return None;
        }
        tracee.shield.leave_call(tid, &call);
        tracee.restarts = registers.will_restart().then_some(registers.call);
        if call == "mmap" && registers.dx & libc::PROT_EXEC as u64 != 0 {
            self.tree.process_of(tid)?.0.space.distrust_mappings();
        }
        self.start_timer(tid, registers)
    }

    fn start_timer(&mut self, tid: Pid, registers: &Registers) -> Option<()> {
        let (tracee, thread) = (self.tracees.get_mut(&tid)?, self.tree.threads.get(&tid)?);
        let spare = || self.spare_timers.get_mut(&thread.pid)?.pop();
        if tracee.timer.begin(tid, registers, spare).is_err() {
            self.tree.sums.note_unsampled(UNSAMPLED);
        }
        Some(())
    }
}
