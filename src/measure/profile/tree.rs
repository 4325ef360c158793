//! The accounts of a profiled tree. A source tells it what happened, in the order of time.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use super::names::{FunctionId, Mapping, Snapshot, Space, Symbolizer};
use super::process::Process;
use super::sleep::{self, Seen};
use super::status::Status;
use super::sums::{CallSite, Sums};
use super::thread::{State, Thread};
use super::{Edge, Target};
use crate::event::{FunctionKind, Pid, Profile, SampleSource};
use crate::sys::{self, procfs::Buffer};

const DEEPEST_STACK: usize = 10_000;
/// How far out to look for the function that made a system call.
const DEEPEST_CALLER: usize = 32;
/// The files of further threads are opened for each look.
const MOST_OPEN_FILES: usize = 256;
/// Up to this much work between a fork and its exec counts towards the new program.
const WORK_BEFORE_EXEC: Duration = Duration::from_millis(10);

pub struct Tree {
    pub threads: HashMap<Pid, Thread>,
    pub processes: HashMap<Pid, Process>,
    pub symbolizer: Symbolizer,
    pub sums: Sums,
    is_attached: bool,
    /// Files from before this are not the tree's.
    born: SystemTime,
    /// When the window opened, while it is open.
    opened: Option<Duration>,
    /// How long it was open before.
    earlier_windows: Duration,
    buffer: Buffer,
}

/// The result of a look at a thread that was not known to be running.
pub struct Sighting {
    tid: Pid,
    state: State,
    began: Duration,
    pub ended: Duration,
}

impl Tree {
    /// Each sample stands for `period` of CPU time.
    pub fn new(target: Target, source: SampleSource, period: Duration) -> Self {
        let is_attached = matches!(target, Target::Attached(_));
        Self {
            threads: HashMap::new(),
            processes: HashMap::new(),
            symbolizer: Symbolizer::default(),
            sums: Sums::new(source, period),
            is_attached,
            // A file's time lags behind the clock by up to a tick.
            born: match is_attached {
                true => SystemTime::UNIX_EPOCH,
                false => SystemTime::now() - Duration::from_millis(10),
            },
            opened: None,
            earlier_windows: Duration::ZERO,
            buffer: Buffer::default(),
        }
    }

    pub fn is_counting(&self) -> bool {
        self.opened.is_some()
    }

    /// How long the window has been open in all.
    pub fn window(&self, now: Duration) -> Duration {
        self.earlier_windows + now.saturating_sub(self.opened.unwrap_or(now))
    }

    pub fn edge(&mut self, edge: Edge, now: Duration) {
        let was_counting = self.is_counting();
        for thread in self.threads.values_mut() {
            thread.enter(thread.state, now, was_counting);
        }
        self.earlier_windows = self.window(now);
        self.opened = (edge == Edge::Open).then_some(now);
        for process in self.processes.values_mut() {
            match edge {
                Edge::Close if was_counting => process.read_peak(true),
                Edge::Reset => process.cpu = None,
                _ => {}
            }
        }
        if edge == Edge::Reset {
            (self.threads.values_mut()).for_each(|thread| drop(thread.take_spent()));
            self.sums.reset();
            self.earlier_windows = Duration::ZERO;
        }
    }

    /// Adds a thread that was there before we came. Parents must come before their children.
    pub fn adopt(&mut self, tid: Pid, now: Duration) -> Option<()> {
        let status = Some(Status::of(tid)).filter(Status::is_alive)?;
        let pid = status.id("Tgid")?;
        if !self.processes.contains_key(&pid) {
            let name = Status::of(pid).name().to_owned();
            let space = match self.processes.get(&status.id("PPid")?) {
                Some(parent) if parent.name == name => parent.space.forked(pid, self.born),
                _ => Space::new(pid, self.born),
            };
            let mut process = Process::new(pid, &name, space, now);
            process.read_command();
            process.space.read_mappings(tid, &mut self.symbolizer);
            self.processes.insert(pid, process);
        }
        self.add_thread(pid, tid, State::Ready, now)
    }

    /// A new thread, or with `pid == tid` a new process.
    pub fn fork(&mut self, parent: Pid, pid: Pid, tid: Pid, now: Duration) {
        // The end of an earlier thread with this id was lost.
        self.exit(tid, now);
        if let Some(parent) = self.processes.get(&parent).filter(|_| pid == tid) {
            let child = parent.forked(pid, parent.space.forked(pid, self.born), now);
            self.processes.insert(pid, child);
        }
        self.add_thread(pid, tid, State::Ready, now);
    }

    fn add_thread(&mut self, pid: Pid, tid: Pid, state: State, now: Duration) -> Option<()> {
        self.processes.get_mut(&pid)?.threads.insert(tid);
        self.threads.insert(tid, Thread::new(pid, state, now));
        Some(())
    }

    /// The process's other threads are gone, and `pid` names the one that called exec.
    pub fn exec(&mut self, pid: Pid, name: &str, state: State, now: Duration) {
        self.enter(pid, state, now);
        let is_new_fork = self.processes.get(&pid).is_some_and(|old| {
            let work = self.threads.get(&pid).map(|thread| thread.spent.cpu);
            !old.has_executed && old.cpu.is_none() && work.is_some_and(|it| it < WORK_BEFORE_EXEC)
        });
        let carried = is_new_fork.then(|| self.threads.remove(&pid)).flatten();
        if let Some(old) = self.processes.get_mut(&pid) {
            old.forget_readings_after(now);
            (old.threads.clone().into_iter()).for_each(|tid| self.exit(tid, now));
        }
        let mut process = Process::new(pid, name, Space::new(pid, self.born), now);
        process.has_executed = true;
        self.processes.insert(pid, process);
        self.add_thread(pid, pid, state, now);
        self.threads.extend(carried.map(|thread| (pid, thread)));
    }

    pub fn exit(&mut self, tid: Pid, now: Duration) {
        self.enter(tid, State::Ready, now);
        let window = self.window(now);
        let Some(mut thread) = self.threads.remove(&tid) else {
            return;
        };
        let Some(process) = self.processes.get_mut(&thread.pid) else {
            return;
        };
        process.threads.remove(&tid);
        let (spent, functions) = (thread.take_spent(), &mut self.symbolizer.functions);
        if !spent.life.is_zero() {
            *process.cpu.get_or_insert_default() += spent.cpu;
            let program = functions.add(&process.name, FunctionKind::Program);
            (self.sums).add_thread(program, tid == thread.pid, spent, window, functions);
        }
        if process.threads.is_empty()
            && let Some(process) = self.processes.remove(&thread.pid)
        {
            let name = process.name.clone();
            (process.space).close(&name, !self.is_attached, &mut self.symbolizer);
            (process.into_run().into_iter()).for_each(|run| self.sums.add_process(&name, run));
        }
    }

    pub fn map(&mut self, pid: Pid, mapping: Mapping) {
        if let Some(process) = self.processes.get_mut(&pid) {
            if mapping.is_code {
                process.note_code(&mapping.path);
            }
            process.space.map(mapping, &mut self.symbolizer);
        }
    }

    pub fn enter(&mut self, tid: Pid, state: State, now: Duration) {
        let is_counting = self.is_counting();
        if let Some(thread) = self.threads.get_mut(&tid) {
            thread.enter(state, now, is_counting);
        }
    }

    /// The thread is on a core, although we may have come too late to see it get there.
    pub fn note_running(&mut self, tid: Pid, now: Duration) {
        match self.threads.get_mut(&tid) {
            Some(thread) if thread.state == State::Ready => thread.state = State::Running,
            Some(thread) if thread.state != State::Running => self.enter(tid, State::Running, now),
            _ => {}
        }
    }

    /// For a source without switch records: counts the thread's CPU time since the last reading.
    pub fn read_clock(&mut self, tid: Pid) -> Option<()> {
        let (is_counting, clock) = (self.is_counting(), sleep::cpu_clock(tid, &mut self.buffer)?);
        self.threads.get_mut(&tid)?.set_clock(clock, is_counting);
        Some(())
    }

    pub fn read_clocks(&mut self) {
        for tid in Vec::from_iter(self.threads.keys().copied()) {
            self.read_clock(tid);
        }
    }

    pub fn process_of(&mut self, tid: Pid) -> Option<(&mut Process, &mut Symbolizer)> {
        let process = self.processes.get_mut(&self.threads.get(&tid)?.pid)?;
        Some((process, &mut self.symbolizer))
    }

    /// Also notes which function of a script the thread is in.
    pub fn unwind(
        &mut self,
        tid: Pid,
        snapshot: &Snapshot,
        steps: usize,
    ) -> Option<Vec<FunctionId>> {
        self.is_counting().then_some(())?;
        let (process, symbolizer) = self.process_of(tid)?;
        let stack = process.space.stack(tid, snapshot, steps, symbolizer);
        self.threads.get_mut(&tid)?.script = self.symbolizer.functions.script(&stack);
        Some(stack)
    }

    pub fn sample(&mut self, tid: Pid, snapshot: &Snapshot) -> Option<()> {
        let stack = self.unwind(tid, snapshot, DEEPEST_STACK)?;
        let (stack, thread) = (self.sums.stack_id(stack), self.threads.get_mut(&tid)?);
        *thread.spent.samples.entry(stack).or_default() += 1;
        Some(())
    }

    /// An interpreter's faults go to the function of the script that it was last seen in.
    pub fn fault(&mut self, tid: Pid, ip: u64, address: u64) -> Option<()> {
        self.is_counting().then_some(())?;
        let script = self.threads.get(&tid)?.script;
        let (process, symbolizer) = self.process_of(tid)?;
        let own = process.space.function_at(ip, symbolizer);
        let function = symbolizer
            .functions
            .script(own.as_slice())
            .or(script)
            .or(own);
        let mapping = process.space.mapping_name(address).to_owned();
        *self.sums.faults.entry((mapping, function)).or_default() += 1;
        Some(())
    }

    pub fn count_call(&mut self, tid: Pid, call: &str, snapshot: &Snapshot) {
        if self.is_counting() {
            let site = self.site(tid, call, Some(snapshot));
            *self.sums.syscalls.entry(site).or_default() += 1;
        }
    }

    fn site(&mut self, tid: Pid, call: &str, snapshot: Option<&Snapshot>) -> CallSite {
        let stack = snapshot.and_then(|snapshot| self.unwind(tid, snapshot, DEEPEST_CALLER));
        let functions = &mut self.symbolizer.functions;
        CallSite {
            caller: functions.caller(call, &stack.unwrap_or_default()),
            call: functions.add(call, FunctionKind::Kernel),
        }
    }

    /// Looks where the threads sleep. Switch records tell when a sleep ends, so with them a long
    /// one is looked at ever more seldom; only its wait for a core is then still to be found.
    pub fn look_at_threads(&mut self, has_switches: bool) -> Vec<Sighting> {
        const LOOKS_PER_DOUBLING: u32 = 32;
        let now = sys::now();
        let is_due = |thread: &Thread| match thread.state {
            _ if !has_switches => true,
            State::Asleep(None) => true,
            State::Asleep(Some(_)) => {
                let slept = now.saturating_sub(thread.since);
                now >= thread.watch.last_look + slept / LOOKS_PER_DOUBLING
            }
            State::Ready => thread.watch.last_look.is_zero(),
            State::Running => false,
        };
        let due = (self.threads.iter()).filter(|(_, thread)| self.is_counting() && is_due(thread));
        let due = Vec::from_iter(due.map(|(tid, _)| *tid));
        (due.into_iter())
            .filter_map(|tid| self.look_at(tid, has_switches))
            .collect()
    }

    fn look_at(&mut self, tid: Pid, is_told_of_mappings: bool) -> Option<Sighting> {
        let (began, keeps_file) = (sys::now(), self.threads.len() <= MOST_OPEN_FILES);
        let watch = &mut self.threads.get_mut(&tid)?.watch;
        watch.last_look = began;
        let seen = watch.look(tid, keeps_file, &mut self.buffer)?;
        let ended = sys::now();
        let state = match seen {
            Seen::Runnable => State::Ready,
            Seen::StillAsleep(site) => State::Asleep(Some(site)),
            Seen::Asleep(call, position) => {
                if let Some(at) = position.filter(|_| !is_told_of_mappings) {
                    let (process, symbolizer) = self.process_of(tid)?;
                    process.space.refresh(tid, at.ip, symbolizer);
                }
                let site = self.site(tid, &call, position.map(Snapshot::from).as_ref());
                self.threads.get_mut(&tid)?.watch.site = Some(site);
                State::Asleep(Some(site))
            }
        };
        Some(Sighting {
            tid,
            state,
            began,
            ended,
        })
    }

    /// Takes a sighting in, unless a switch record has overtaken it.
    pub fn note_sighting(&mut self, seen: Sighting) -> Option<()> {
        let thread = (self.threads.get_mut(&seen.tid)).filter(|it| it.since <= seen.began)?;
        match (thread.state, seen.state) {
            (State::Asleep(None), State::Asleep(_)) => thread.state = seen.state,
            (State::Running, _) => {}
            (old, new) if old != new => self.enter(seen.tid, new, seen.ended),
            _ => {}
        }
        Some(())
    }

    pub fn look_at_processes(&mut self) {
        let now = sys::now();
        (self.processes.values_mut()).for_each(|process| process.look(now));
    }

    pub fn into_profile(mut self) -> Profile {
        let now = sys::now();
        self.edge(Edge::Close, now);
        for tid in Vec::from_iter(self.threads.keys().copied()) {
            self.exit(tid, now);
        }
        (self.sums).into_profile(self.earlier_windows, self.symbolizer)
    }
}
