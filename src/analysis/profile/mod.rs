//! The profile of each point, joined from its profiled trials, and all that follows from it.

pub mod conclusion;
pub mod difference;
pub mod flame;
pub mod parallelism;
pub mod tables;

use std::collections::{BTreeMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::run::{Run, Trial};
use crate::catalogue::metrics::{CALLS, CORE_WAIT, SYSTEM, USER, WALL};
use crate::event::{Function, FunctionKind, Outcome, Pass, Profile, Program, Site};
use crate::stats::{Estimate, Sample};
use crate::units::Micros;

/// Programs whose own stacks hold none of the functions of the code that they run.
const INTERPRETERS: [&str; 5] = ["python", "ruby", "perl", "php", "lua"];

/// A host and a point.
pub type Place = (usize, usize);

#[derive(Clone, Copy)]
pub struct PointProfile<'a> {
    pub host: usize,
    pub point: usize,
    /// The latest trial that took functions, waits and programs.
    pub times: Option<Taken<'a>>,
    /// The latest that took system calls and page faults.
    pub counts: Option<Taken<'a>>,
    /// The latest in which the Erlang VM traced its processes.
    pub messages: Option<Taken<'a>>,
    /// The mean elapsed and CPU time of the point's timed trials.
    pub typical: Option<[Estimate; 2]>,
}

/// One profiled trial.
#[derive(Clone, Copy)]
pub struct Taken<'a> {
    trial: &'a Trial,
    /// `None` if the trial never got as far as its workload.
    profile: Option<&'a Profile>,
}

impl Taken<'_> {
    /// How often the workload ran in the timed window.
    pub fn calls(&self) -> f64 {
        self.trial.metric(CALLS.name).unwrap_or(1.0).max(1.0)
    }

    /// Per call.
    pub fn wall(&self) -> Option<f64> {
        self.trial.metric(WALL.name)
    }

    /// Per call, and at least.
    pub fn core_wait(&self) -> f64 {
        let ends = self.trial.measurement(CORE_WAIT.name).ends();
        ends.map_or(0.0, |(low, _)| low)
    }

    pub fn is_ok(&self) -> bool {
        self.trial.outcome() == Some(Outcome::Ok)
    }
}

pub struct FunctionTime<'a> {
    pub name: &'a str,
    pub kind: FunctionKind,
    pub own: Micros,
    /// With all that it called.
    pub total: Micros,
}

/// The sites that have one name or function, the largest first.
pub struct Group<'a> {
    pub key: &'a str,
    pub amount: u64,
    pub sites: Vec<&'a Site>,
}

/// By host, and then in the scenario's order.
pub fn all(run: &Run) -> Vec<PointProfile<'_>> {
    let mut found = BTreeMap::new();
    for trial in run.profiled.iter().map(|&index| &run.trials[index]) {
        let (host, point, profile) = (
            run.pool_of(trial.host),
            trial.slot.point,
            trial.profile.as_deref(),
        );
        let pass = profile.map(|profile| profile.pass).or(trial.slot.profile);
        let entry = found.entry((host, point)).or_insert(PointProfile {
            host,
            point,
            times: None,
            counts: None,
            messages: None,
            typical: None,
        });
        // A later trial that was cut short does not replace a whole one.
        let taken = Taken { trial, profile };
        for (is_taken, part) in [
            (pass.is_some_and(Pass::takes_times), &mut entry.times),
            (pass.is_some_and(Pass::takes_faults), &mut entry.counts),
            (pass == Some(Pass::Messages), &mut entry.messages),
        ] {
            if is_taken && (taken.is_ok() || !part.is_some_and(|old| old.is_ok())) {
                *part = Some(taken);
            }
        }
    }
    let mut timed: BTreeMap<Place, [Vec<f64>; 2]> = BTreeMap::new();
    for trial in run
        .listed_trials()
        .filter(|trial| !found.is_empty() && trial.outcome() == Some(Outcome::Ok))
    {
        let [walls, cpus] = timed
            .entry((run.pool_of(trial.host), trial.slot.point))
            .or_default();
        walls.extend(trial.metric(WALL.name));
        cpus.extend(
            (trial.metric(USER.name).zip(trial.metric(SYSTEM.name)))
                .map(|(user, system)| user + system),
        );
    }
    for (place, [walls, cpus]) in timed {
        let mean = |values| Sample::new(values).mean();
        let typical = mean(walls).zip(mean(cpus)).map(Into::into);
        found
            .entry(place)
            .and_modify(|profile| profile.typical = typical);
    }
    found.into_values().collect()
}

pub fn find<'a>(all: &[PointProfile<'a>], place: Place) -> Option<PointProfile<'a>> {
    all.iter().copied().find(|it| (it.host, it.point) == place)
}

impl<'a> PointProfile<'a> {
    pub fn label(&self, run: &Run) -> String {
        run.label(self.host, self.point)
    }

    pub fn timed(&self) -> &'a Profile {
        or_empty(self.times)
    }

    pub fn counted(&self) -> &'a Profile {
        or_empty(self.counts)
    }

    pub fn cpu(&self) -> Micros {
        (self.timed().tree.iter()).fold(0, |sum, node| sum.saturating_add(node.own))
    }

    /// By their own time.
    pub fn functions(&self) -> Vec<FunctionTime<'a>> {
        let profile = self.timed();
        let mut times = IndexMap::<&str, FunctionTime<'_>>::new();
        let mut add = |function: &'a Function, own: Micros, total: Micros| {
            let Function { name, kind } = function;
            let time = times.entry(name).or_insert(FunctionTime {
                name,
                kind: *kind,
                own: 0,
                total: 0,
            });
            time.own = time.own.saturating_add(own);
            time.total = time.total.saturating_add(total);
        };
        for sum in &profile.function_sums {
            add(&profile.functions[sum.function], sum.own, sum.total);
        }
        let whole_tree = profile
            .tree
            .iter()
            .filter(|_| profile.function_sums.is_empty());
        for (index, node) in whole_tree.enumerate().filter(|(_, it)| it.own > 0) {
            // A function that recurs counts once in a stack.
            let mut seen = HashSet::new();
            let frames = profile.stack(index).filter(|it| !it.kind.is_root());
            for (depth, function) in frames.enumerate().filter(|(_, it)| seen.insert(&it.name)) {
                add(function, if depth == 0 { node.own } else { 0 }, node.own);
            }
        }
        let mut times: Vec<_> = times.into_values().collect();
        times.sort_by(|a, b| (b.own, b.total, a.name).cmp(&(a.own, a.total, b.name)));
        times
    }

    /// A program's largest peak in KiB, and whether that is only a lower bound. The trial that
    /// counts system calls sees every process at its end, which the one for times may not.
    pub fn peak(&self, program: &Program) -> (Option<u64>, bool) {
        let mut counted = self.counted().programs.iter();
        let exact = counted.find(|it| it.name == program.name && !it.is_rss_bound);
        let best = exact.filter(|_| program.is_rss_bound).unwrap_or(program);
        (best.max_rss, best.is_rss_bound)
    }

    pub fn missing(&self) -> Vec<String> {
        let mut missing = IndexSet::new();
        let parts = [
            (self.times, "functions, waits and programs"),
            (self.counts, "system calls and page faults"),
        ];
        let traced = self
            .messages
            .map(|it| (Some(it), "the timeline of Erlang processes"));
        for (part, what) in parts.into_iter().chain(traced) {
            let Some(Taken { trial, profile }) = part else {
                missing.insert(format!("The trial for {what} has not run."));
                continue;
            };
            missing.extend(profile.iter().flat_map(|profile| profile.missing.clone()));
            if let Some(result) = trial.result.as_ref().filter(|it| it.outcome != Outcome::Ok) {
                let why = result.message.as_deref().unwrap_or(result.outcome.name());
                let what = if trial.slot.profile.is_some() {
                    what
                } else {
                    "the profile"
                };
                missing.insert(format!("The trial for {what} did not succeed: {why}."));
            }
        }
        missing.extend(
            [self.losses(), self.stops(), self.interpreter()]
                .into_iter()
                .flatten(),
        );
        missing.into_iter().collect()
    }

    pub fn lost_records(&self) -> u64 {
        let is_one_trial = std::ptr::eq(self.timed(), self.counted());
        let of_counts = if is_one_trial {
            0
        } else {
            self.counted().lost_records
        };
        self.timed().lost_records.saturating_add(of_counts)
    }

    fn losses(&self) -> Option<String> {
        let lost = Some(self.lost_records()).filter(|lost| *lost > 0)?;
        Some(format!(
            "The profiler fell behind, and {lost} of the kernel's records were lost: samples and page faults may be too few, and processes missing."
        ))
    }

    fn stops(&self) -> Option<String> {
        (self.timed().pass == Pass::Both).then(|| {
            "Counting system calls stopped the program twice for each, which adds to its time in the kernel and to its waits, and leaves it without a timeline.".to_owned()
        })
    }

    fn interpreter(&self) -> Option<String> {
        let Profile {
            programs,
            functions,
            ..
        } = self.timed();
        let name = &programs.first()?.name;
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let has = |kind| functions.iter().any(|function| function.kind == kind);
        let cure = match stem {
            "python" => {
                " Python 3.12 and later name them with `-X perf`, which a scenario's profile turns on by itself."
            }
            _ => "",
        };
        (INTERPRETERS.contains(&stem) && has(FunctionKind::Native) && !has(FunctionKind::Script)).then(|| {
            format!("The functions are those of {name} itself, not of the script that it runs.{cure}")
        })
    }
}

fn or_empty(part: Option<Taken<'_>>) -> &Profile {
    static EMPTY: std::sync::LazyLock<Profile> = std::sync::LazyLock::new(Profile::default);
    part.and_then(|taken| taken.profile).unwrap_or(&EMPTY)
}

pub fn by_name(sites: &[Site]) -> Vec<Group<'_>> {
    group(sites, |site| &site.name)
}

pub fn by_function(sites: &[Site]) -> Vec<Group<'_>> {
    group(sites, |site| &site.function)
}

fn group(sites: &[Site], key_of: fn(&Site) -> &str) -> Vec<Group<'_>> {
    let mut groups = IndexMap::<&str, Group<'_>>::new();
    for site in sites {
        let key = key_of(site);
        let group = groups.entry(key).or_insert(Group {
            key,
            amount: 0,
            sites: Vec::new(),
        });
        group.amount = group.amount.saturating_add(site.amount);
        group.sites.push(site);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.amount));
    groups
}
