//! The accounts of a profiled tree. A source tells it what happened, in the order of time.

mod looks;
mod samples;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

pub use self::looks::Sighting;
use super::lanes::{Draft, Lanes, nanos};
use super::names::{Mapping, Space, Symbolizer};
use super::process::Process;
use super::status::Status;
use super::sums::Sums;
use super::thread::{State, Thread};
use super::{Edge, Target};
use crate::event::{FunctionKind, Lane, Pid, Profile, SampleSource, Timeline};
use crate::sys::{self, procfs::Buffer};
use crate::text::printable;

/// How far out to look for the function that made a system call.
const DEEPEST_CALLER: usize = 32;
/// Up to this much work between a fork and its exec counts towards the new program.
const WORK_BEFORE_EXEC: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Tree {
    pub threads: HashMap<Pid, Thread>,
    pub processes: HashMap<Pid, Process>,
    pub symbolizer: Symbolizer,
    pub sums: Sums,
    pub lanes: Lanes,
    /// Processes that have ended, each with its lane, until they are seen to be reaped.
    ended: Vec<(Pid, usize)>,
    looks: u32,
    /// The CPUs that the busy threads may use.
    cpus: HashSet<usize>,
    is_attached: bool,
    /// Files from before this are not the tree's.
    born: Option<SystemTime>,
    /// When the window opened, while it is open.
    opened: Option<Duration>,
    /// How long it was open before.
    earlier_windows: Duration,
    buffer: Buffer,
}

impl Tree {
    /// Each sample stands for `period` of CPU time.
    pub fn new(target: Target, source: SampleSource, period: Duration) -> Self {
        let is_attached = matches!(target, Target::Attached(_));
        Self {
            sums: Sums::new(source, period),
            is_attached,
            // A file's time lags behind the clock by up to a tick.
            born: (!is_attached).then(|| SystemTime::now() - Duration::from_millis(10)),
            ..Self::default()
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
        if let Edge::Mark(name) = edge {
            return self.lanes.marks.push((nanos(self.window(now)), name));
        }
        let was_counting = self.is_counting();
        for (tid, state) in Vec::from_iter(self.threads.iter().map(|(tid, it)| (*tid, it.state))) {
            self.enter(tid, state, now);
            // Waits for a core outside the window have no intervals.
            self.note_run_delay(tid, None);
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
            self.lanes.reset();
            self.ended.clear();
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
        let parent = if pid == tid { status.id("PPid")? } else { pid };
        let lane = self.add_lane(parent, pid, tid, now);
        self.add_thread(pid, tid, lane, State::Ready, now);
        self.rename(tid, status.name())
    }

    /// A new thread, or with `pid == tid` a new process. `creator` is the thread that made it.
    pub fn fork(&mut self, creator: Pid, pid: Pid, tid: Pid, now: Duration) {
        // The end of an earlier thread with this id was lost.
        self.exit(tid, now);
        let parent = self.threads.get(&creator).map_or(creator, |it| it.pid);
        if let Some(parent) = self.processes.get(&parent).filter(|_| pid == tid) {
            let child = parent.forked(pid, parent.space.forked(pid, self.born), now);
            self.processes.insert(pid, child);
        }
        let lane = self.add_lane(creator, pid, tid, now);
        self.add_thread(pid, tid, lane, State::Ready, now);
        self.draft(tid).map(|draft| draft.run_delay.insert(0));
    }

    fn add_thread(&mut self, pid: Pid, tid: Pid, lane: Option<usize>, state: State, now: Duration) {
        if let Some(process) = self.processes.get_mut(&pid) {
            process.threads.insert(tid);
            self.threads.insert(tid, Thread::new(pid, lane, state, now));
        }
    }

    fn add_lane(&mut self, creator: Pid, pid: Pid, tid: Pid, now: Duration) -> Option<usize> {
        self.lanes.add(Lane {
            parent: self.threads.get(&creator).and_then(|it| it.lane),
            id: tid.to_string(),
            is_thread: pid != tid,
            start: nanos(self.window(now)),
            ..Lane::default()
        })
    }

    fn draft(&mut self, tid: Pid) -> Option<&mut Draft> {
        self.lanes.draft(self.threads.get(&tid)?.lane)
    }

    pub fn rename(&mut self, tid: Pid, name: &str) -> Option<()> {
        let is_own = !self.process_of(tid)?.0.name.starts_with(name);
        self.draft(tid)?.lane.name = is_own.then(|| printable(name));
        Some(())
    }

    /// The process's other threads are gone, and `pid` names the one that called exec.
    pub fn exec(&mut self, pid: Pid, name: &str, state: State, now: Duration) {
        self.enter(pid, state, now);
        let is_new_fork = self.processes.get(&pid).is_some_and(|old| {
            let work = self.threads.get(&pid).map(|thread| thread.spent.cpu);
            !old.has_executed && old.cpu.is_none() && work.is_some_and(|it| it < WORK_BEFORE_EXEC)
        });
        let (lane, time) = (self.threads.get(&pid).map(|it| it.lane), self.window(now));
        if let Some(draft) = self.draft(pid).filter(|_| !time.is_zero()) {
            draft.lane.execs.push(nanos(time));
            draft.lane.name = None;
        }
        let carried = is_new_fork.then(|| self.threads.remove(&pid)).flatten();
        if let Some(old) = self.processes.get_mut(&pid) {
            old.forget_readings_after(now);
            (old.threads.clone().into_iter()).for_each(|tid| self.retire(tid, now));
        }
        let mut process = Process::new(pid, name, Space::new(pid, self.born), now);
        process.has_executed = true;
        self.processes.insert(pid, process);
        let lane = lane.unwrap_or_else(|| self.add_lane(pid, pid, pid, now));
        lane.inspect(|lane| self.lanes.note_sample(*lane, None, false));
        self.add_thread(pid, pid, lane, state, now);
        self.threads.extend(carried.map(|thread| (pid, thread)));
    }

    pub fn exit(&mut self, tid: Pid, now: Duration) {
        let lane = self.threads.get(&tid).and_then(|thread| thread.lane);
        self.note_run_delay(tid, None);
        self.retire(tid, now);
        if let Some(draft) = self.lanes.draft(lane) {
            draft.lane.has_exited = true;
            let is_process = !draft.lane.is_thread && self.opened.is_some();
            self.ended
                .extend(lane.filter(|_| is_process).map(|lane| (tid, lane)));
        }
    }

    /// Closes a thread's account with its present program.
    fn retire(&mut self, tid: Pid, now: Duration) {
        self.enter(tid, State::Ready, now);
        let window = self.window(now);
        let Some(mut thread) = self.threads.remove(&tid) else {
            return;
        };
        let Some(process) = self.processes.get_mut(&thread.pid) else {
            return;
        };
        process.threads.remove(&tid);
        if let Some(draft) = self.lanes.draft(thread.lane) {
            draft.lane.program.clone_from(&process.name);
        }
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
            let litter = process.litter.iter().filter(|_| !self.is_attached);
            for file in litter.flat_map(|it| glob::glob(it)).flatten().flatten() {
                let _ = std::fs::remove_file(file);
            }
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
            if let Some(lane) = thread.lane.filter(|_| is_counting) {
                let length = nanos(now.saturating_sub(thread.since));
                self.lanes.record(lane, [thread.state, state], length);
            }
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

    pub fn process_of(&mut self, tid: Pid) -> Option<(&mut Process, &mut Symbolizer)> {
        let process = self.processes.get_mut(&self.threads.get(&tid)?.pid)?;
        Some((process, &mut self.symbolizer))
    }

    pub fn note_loss(&mut self, records: u64, now: Duration) {
        if self.is_counting() {
            self.sums.lost_records += records;
            self.lanes.cut(nanos(self.window(now)));
        }
    }

    pub fn into_profile(mut self) -> (Profile, Timeline) {
        let now = sys::now();
        self.edge(Edge::Close, now);
        for tid in Vec::from_iter(self.threads.keys().copied()) {
            self.retire(tid, now);
        }
        let resolution = match self.sums.source {
            Some(SampleSource::PerfEvents) => 0,
            _ => nanos(self.earlier_windows / self.looks.max(1)),
        };
        let mut timeline = (self.lanes).into_timeline(&self.symbolizer.functions, resolution);
        timeline.cores = self.cpus.len();
        let profile = (self.sums).into_profile(self.earlier_windows, self.symbolizer);
        (profile, timeline)
    }
}
