//! The profile of each point, joined from its profiled trials, and all that follows from it.

pub mod conclusion;
pub mod difference;
pub mod flame;
pub mod tables;

use std::collections::{BTreeMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::run::{Run, Trial};
use crate::catalogue::metrics::{CALLS, CORE_WAIT, SYSTEM, USER, WALL};
use crate::event::{FunctionKind, IN_KERNEL, Outcome, Pass, Profile, Site};
use crate::stats::median;
use crate::units::{Micros, Unit, seconds};

/// The most CPU time that the two stops for counting a system call are taken to add to it.
const STOP_COST: Micros = 100;
/// Programs whose stacks hold none of the functions of the code that they run.
const INTERPRETERS: [&str; 6] = ["python", "ruby", "perl", "php", "lua", "node"];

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
    /// The median elapsed and CPU time of the point's timed trials, if it has several.
    pub typical: Option<[f64; 2]>,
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
    pub own: Micros,
    /// With all that it called.
    pub total: Micros,
    /// A system call whose time may be largely the cost of counting it, and so is an upper bound.
    pub is_inflated: bool,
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
            typical: None,
        });
        // A later trial that was cut short does not replace a whole one.
        let taken = Taken { trial, profile };
        for (is_taken, part) in [
            (pass.is_some_and(Pass::takes_times), &mut entry.times),
            (pass.is_some_and(Pass::takes_counts), &mut entry.counts),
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
    for (place, [walls, cpus]) in timed.iter().filter(|(_, [walls, _])| walls.len() > 1) {
        let typical = median(walls).zip(median(cpus)).map(Into::into);
        found
            .entry(*place)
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

    /// By their own time. A function that recurs counts once in a stack.
    pub fn functions(&self) -> Vec<FunctionTime<'a>> {
        let profile = self.timed();
        let mut times = IndexMap::<&str, FunctionTime<'_>>::new();
        for (index, node) in profile.tree.iter().enumerate().filter(|(_, it)| it.own > 0) {
            let mut seen = HashSet::new();
            let frames = profile
                .stack(index)
                .filter(|it| it.kind != FunctionKind::Program);
            for (depth, function) in frames.enumerate().filter(|(_, it)| seen.insert(&it.name)) {
                let name = function.name.as_str();
                let time = times.entry(name).or_insert(FunctionTime {
                    name,
                    own: 0,
                    total: 0,
                    is_inflated: false,
                });
                time.total = time.total.saturating_add(node.own);
                time.own = time
                    .own
                    .saturating_add(if depth == 0 { node.own } else { 0 });
            }
        }
        let counted_meanwhile = (profile.pass == Pass::Both).then(|| by_name(&profile.syscalls));
        for call in counted_meanwhile.unwrap_or_default() {
            if let Some(time) = times.get_mut(format!("{}{IN_KERNEL}", call.key).as_str()) {
                time.is_inflated = call.amount.saturating_mul(STOP_COST) > time.own / 4;
            }
        }
        let mut times: Vec<_> = times.into_values().collect();
        times.sort_by(|a, b| (b.own, b.total, a.name).cmp(&(a.own, a.total, b.name)));
        times
    }

    pub fn missing(&self) -> Vec<String> {
        let mut missing = IndexSet::new();
        for (part, what) in [
            (self.times, "functions, waits and programs"),
            (self.counts, "system calls and page faults"),
        ] {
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
        missing.extend([self.inflation(), self.interpreter()].into_iter().flatten());
        missing.into_iter().collect()
    }

    fn inflation(&self) -> Option<String> {
        let inflated = self.functions().into_iter().filter(|it| it.is_inflated);
        let time = inflated.fold(0, |sum: Micros, it| sum.saturating_add(it.own));
        (time > self.cpu() / 20).then(|| {
            format!(
                "Up to {} in system calls is the cost of counting them in the same run, so their times are upper bounds. `bench --profile` times them in a run of their own.",
                Unit::Seconds.format(seconds(time))
            )
        })
    }

    fn interpreter(&self) -> Option<String> {
        let name = &self.timed().programs.first()?.name;
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        (INTERPRETERS.contains(&stem)).then(|| {
            format!("The functions are those of {name} itself, not of the script that it runs.")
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
