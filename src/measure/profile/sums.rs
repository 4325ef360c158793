//! What the threads and processes of one trial add up to, and its reduction to a [`Profile`] of
//! bounded size.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::call_tree::{self, FIELD_BYTES, WeightedStack};
use super::names::{FunctionId, Functions, Symbolizer};
use super::thread::Spent;
use super::{idle, runtimes};
use crate::event::{FunctionKind, LaneState, Profile, Program, ProgramRun, SampleSource, Site};
use crate::units::micros;

const MOST_PROCESS_BYTES: usize = 300_000;
const MOST_SITES: usize = 500;
/// Further stacks keep only their ends, so that a profile of hours fits in memory.
const MOST_STACKS: usize = 500_000;
/// The middle of a deeper stack is left out.
const MOST_FRAMES: usize = 512;
/// Much of a thread's user time falls between the samples if it runs for fewer than this.
const SAMPLES_TO_TELL_KERNEL_TIME: u32 = 20;

const OTHER: &str = "(other)";
const UNKNOWN: &str = "(unknown)";

/// A system call, and the function that made it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub call: FunctionId,
    pub caller: Option<FunctionId>,
    /// Why a thread sleeps in it.
    pub cause: LaneState,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StackId(usize);

#[derive(Default)]
pub struct Sums {
    pub syscalls: HashMap<CallSite, u64>,
    /// By mapping and function.
    pub faults: HashMap<(String, Option<FunctionId>), u64>,
    pub lost_records: u64,
    pub missing: IndexSet<String>,
    /// Some threads could not be sampled, so time without samples need not be the kernel's.
    pub has_unsampled: bool,
    pub source: Option<SampleSource>,
    period: Duration,
    /// Each has its innermost frame first.
    stacks: IndexSet<Vec<FunctionId>>,
    /// By program.
    working: IndexMap<FunctionId, Group>,
    /// Only the end shows which of these were idle throughout. Each has its program and its work.
    maybe_idle: Vec<(FunctionId, Duration, Spent)>,
    most_work: Duration,
    programs: IndexMap<String, Program>,
    process_bytes: usize,
}

/// Some threads of one program.
#[derive(Default)]
struct Group {
    threads: u32,
    spent: Spent,
}

impl Group {
    fn add(&mut self, spent: Spent) {
        self.threads += 1;
        self.spent.cpu += spent.cpu;
        for (stack, count) in spent.samples {
            *self.spent.samples.entry(stack).or_default() += count;
        }
        for (site, time) in spent.waits {
            *self.spent.waits.entry(site).or_default() += time;
        }
    }
}

impl Sums {
    pub fn new(source: SampleSource, period: Duration) -> Self {
        Self {
            source: Some(source),
            period,
            ..Self::default()
        }
    }

    /// Forgets all that has been counted.
    pub fn reset(&mut self) {
        *self = Self {
            source: self.source,
            period: self.period,
            has_unsampled: self.has_unsampled,
            missing: std::mem::take(&mut self.missing),
            ..Self::default()
        };
    }

    pub fn note_unsampled(&mut self, why: &str) {
        self.has_unsampled = true;
        self.missing.insert(why.to_owned());
    }

    pub fn stack_id(&mut self, mut stack: Vec<FunctionId>) -> StackId {
        let is_full = self.stacks.len() >= MOST_STACKS && !self.stacks.contains(&stack);
        let (inner, outer) = match is_full {
            true => (1, 8),
            false => (MOST_FRAMES / 2, MOST_FRAMES / 2),
        };
        if stack.len() > inner + outer {
            stack.drain(inner..stack.len() - outer);
        }
        StackId(self.stacks.insert_full(stack).0)
    }

    /// `window` is how long the timed window has been open so far.
    pub fn add_thread(
        &mut self,
        program: FunctionId,
        is_main: bool,
        spent: Spent,
        window: Duration,
        functions: &Functions,
    ) {
        let (mut all, mut spinning) = (0.0, 0.0);
        for (stack, count) in &spent.samples {
            all += f64::from(*count);
            if idle::is_spinning(&self.stacks[stack.0], functions) {
                spinning += f64::from(*count);
            }
        }
        let work = spent.cpu.mul_f64(1.0 - spinning / f64::max(all, 1.0));
        self.most_work = self.most_work.max(work);
        let is_deliberate = is_main && idle::waits_on_purpose(&spent, functions);
        match idle::is_idle_throughout(&spent, work, window) && !is_deliberate {
            true => self.maybe_idle.push((program, work, spent)),
            false => self.working.entry(program).or_default().add(spent),
        }
    }

    pub fn add_process(&mut self, name: &str, run: ProgramRun) {
        let program = self.programs.entry(name.to_owned()).or_default();
        program.count += 1;
        program.cpu += run.cpu;
        program.max_rss = program.max_rss.max(run.max_rss);
        program.is_rss_bound |= run.is_rss_bound;
        self.process_bytes += json_bytes(&run);
        program.processes.push(run);
        if self.process_bytes > MOST_PROCESS_BYTES {
            self.drop_lighter_processes();
        }
    }

    fn drop_lighter_processes(&mut self) {
        let runs = self.programs.values().flat_map(|it| &it.processes);
        let mut sizes = Vec::from_iter(runs.map(|it| (it.cpu, it.pid)));
        let middle = sizes.len() / 2;
        let median = *sizes.select_nth_unstable(middle).1;
        self.process_bytes = 0;
        for Program { processes, .. } in self.programs.values_mut() {
            processes.retain(|it| (it.cpu, it.pid) > median);
            self.process_bytes += processes.iter().map(json_bytes).sum::<usize>();
        }
        self.missing.insert("There were too many processes to keep every command line; the programs' counts and sums include them all.".to_owned());
    }

    pub fn into_profile(mut self, window: Duration, symbolizer: Symbolizer) -> Profile {
        let mut functions = symbolizer.functions;
        let mut idle = IndexMap::<FunctionId, Group>::new();
        for (program, work, spent) in std::mem::take(&mut self.maybe_idle) {
            let is_idle = idle::is_idle_throughout(&spent, work, window)
                && idle::is_outworked(work, self.most_work);
            let groups = if is_idle {
                &mut idle
            } else {
                &mut self.working
            };
            groups.entry(program).or_default().add(spent);
        }
        let idle_root = functions.add("(idle threads)", FunctionKind::Idle);
        let mut stacks = Vec::new();
        for (groups, root) in [(&self.working, None), (&idle, Some(idle_root))] {
            for (program, group) in groups {
                let roots = Vec::from_iter(root.into_iter().chain([*program]));
                stacks.extend(self.weighted_stacks(group, &roots, &mut functions));
            }
        }
        let mut profile = Profile {
            source: self.source,
            lost_records: self.lost_records,
            idle_threads: idle.values().map(|group| u64::from(group.threads)).sum(),
            ..Profile::default()
        };
        call_tree::write(stacks, &mut functions, &mut profile);
        self.write_sites(&functions, &mut profile);

        let unnamed = symbolizer.lacking_names.iter();
        (self.missing).extend(unnamed.map(|it| runtimes::no_names(it)));
        profile.missing = self.missing.into_iter().collect();
        profile.programs = (self.programs.into_iter())
            .map(|(name, program)| Program { name, ..program })
            .collect();
        profile.programs.sort_by_key(|program| Reverse(program.cpu));
        profile
    }

    /// Samples fall only on user time. A last stack has the rest, so that they add up to the CPU time.
    fn weighted_stacks(
        &self,
        Group { threads, spent }: &Group,
        roots: &[FunctionId],
        functions: &mut Functions,
    ) -> Vec<WeightedStack> {
        let count: u32 = spent.samples.values().sum();
        let each = self.period.min(spent.cpu / count.max(1));
        // The ticks that a tracer samples at can miss every short burst of work.
        let is_rest_in_kernel = self.source == Some(SampleSource::PerfEvents)
            && !self.has_unsampled
            && self.lost_records == 0
            && spent.cpu / *threads >= self.period * SAMPLES_TO_TELL_KERNEL_TIME;
        let rest = match is_rest_in_kernel {
            true => functions.add("(kernel)", FunctionKind::Kernel),
            false => functions.add("(kernel, or between samples)", FunctionKind::Unnamed),
        };
        let unreadable = functions.add("(unreadable code)", FunctionKind::Unnamed);
        let weighted = |inner_first: &[FunctionId], time| {
            let resolved = (inner_first.iter().rev()).filter_map(|id| functions.resolved(*id));
            let mut frames = Vec::from_iter(roots.iter().copied().chain(resolved));
            frames.dedup();
            WeightedStack {
                frames,
                time: micros(time),
            }
        };
        let frames = |stack: &StackId| match &self.stacks[stack.0][..] {
            [] => std::slice::from_ref(&unreadable),
            frames => frames,
        };
        (spent.samples.iter())
            .map(|(stack, count)| weighted(frames(stack), each * *count))
            .chain([weighted(&[rest], spent.cpu.saturating_sub(each * count))])
            .filter(|stack| stack.time > 0)
            .collect()
    }

    fn write_sites(&self, functions: &Functions, profile: &mut Profile) {
        let name = |id: Option<FunctionId>| {
            let id = id.and_then(|id| functions.resolved(id));
            id.map_or(UNKNOWN, |id| functions[id].name.as_str())
        };
        let of_call = |site: Option<CallSite>, amount| {
            let (call, caller) = (site.map(|it| it.call), site.and_then(|it| it.caller));
            ((name(call), name(caller)), amount)
        };
        let waits = self.working.values().flat_map(|group| &group.spent.waits);
        profile.waits = largest(waits.map(|(site, time)| of_call(*site, micros(*time))));
        let calls = self.syscalls.iter();
        profile.syscalls = largest(calls.map(|(site, count)| of_call(Some(*site), *count)));
        let faults = self.faults.iter();
        profile.faults =
            largest(faults.map(|((mapping, id), count)| ((mapping.as_str(), name(*id)), *count)));
    }
}

fn json_bytes(run: &ProgramRun) -> usize {
    run.command.len() + 2 * FIELD_BYTES
}

/// Adds up amounts by name and function. The smallest are merged by name, so that the sum for each
/// name stays exact.
pub fn largest<'a>(amounts: impl Iterator<Item = ((&'a str, &'a str), u64)>) -> Vec<Site> {
    let mut sums = IndexMap::<(&str, &str), u64>::new();
    amounts.for_each(|(key, amount)| *sums.entry(key).or_default() += amount);
    sums.sort_by(|key, amount, other_key, other| (other, key).cmp(&(amount, other_key)));
    for ((name, _), amount) in sums.split_off(sums.len().min(MOST_SITES)) {
        *sums.entry((name, OTHER)).or_default() += amount;
    }
    let sites = sums.into_iter().map(|((name, function), amount)| Site {
        name: name.to_owned(),
        function: function.to_owned(),
        amount,
    });
    sites.collect()
}
