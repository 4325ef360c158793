//! The profile of each point, joined from its profiled trials, and all that follows from it.

pub mod conclusion;
pub mod difference;
pub mod flame;
pub mod parallelism;
pub mod tables;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;

pub use super::point::Place;
use super::point::PointResult;
use super::run::{Run, Trial};
use crate::catalogue::metrics::{CALLS, WALL};
use crate::event::{Function, FunctionKind, Pass, Profile, Program, Site};
use crate::stats::{Estimate, Sample};
use crate::units::Micros;

/// Programs whose own stacks hold none of the functions of the code that they run.
const INTERPRETERS: [&str; 5] = ["python", "ruby", "perl", "php", "lua"];

#[derive(Clone, Copy, Default)]
pub struct PointProfile<'a> {
    pub host: usize,
    pub point: usize,
    /// The latest trial that took functions, waits and programs.
    pub times: Option<&'a Trial>,
    /// The latest trial that took system calls and page faults.
    pub counts: Option<&'a Trial>,
    /// The latest trial in which the Erlang VM traced its processes.
    pub messages: Option<&'a Trial>,
    /// The mean elapsed and CPU time of the point's timed trials.
    pub typical: Option<[Estimate; 2]>,
}

impl Trial {
    /// How often the workload ran in the timed window.
    pub fn calls(&self) -> f64 {
        self.metric(CALLS.name).unwrap_or(1.0).max(1.0)
    }
}

pub struct FunctionTime<'a> {
    pub name: &'a str,
    pub kind: FunctionKind,
    pub own: Micros,
    /// Its own time and that of all that it called.
    pub total: Micros,
}

/// The sites that have one name or function.
#[derive(Default)]
pub struct Group<'a> {
    pub key: &'a str,
    pub amount: u64,
    pub sites: Vec<&'a Site>,
}

/// Every profile, by host and then in the scenario's order.
pub fn all(run: &Run) -> Vec<PointProfile<'_>> {
    let mut found = BTreeMap::<Place, PointProfile<'_>>::new();
    for trial in run.profiled.iter().map(|&index| &run.trials[index]) {
        let pass = (trial.profile.as_ref().map(|it| it.pass)).or(trial.slot.profile);
        let entry = found.entry(run.place_of(trial)).or_default();
        (entry.host, entry.point) = run.place_of(trial);
        for (is_taken, part) in [
            (pass.is_some_and(Pass::takes_times), &mut entry.times),
            (pass.is_some_and(Pass::takes_faults), &mut entry.counts),
            (pass == Some(Pass::Messages), &mut entry.messages),
        ] {
            // A later trial that was cut short does not replace a whole one.
            if is_taken && (trial.is_ok() || !part.is_some_and(Trial::is_ok)) {
                *part = Some(trial);
            }
        }
    }
    let trials = run.trials.iter().take_while(|_| !found.is_empty());
    let listed = trials.positions(Trial::is_listed);
    let mut by_place = listed.into_group_map_by(|&it| run.place_of(&run.trials[it]));
    for (place, profile) in &mut found {
        let trials = by_place.remove(place).into_iter().flatten();
        profile.typical = mean_times(PointResult::new(run, *place, trials).ok_trials(run));
    }
    found.into_values().collect()
}

/// The mean elapsed and CPU time.
fn mean_times<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<[Estimate; 2]> {
    let times = trials.filter_map(|it| Some((it.metric(WALL.name)?, it.cpu_seconds()?)));
    let (walls, cpus): (Vec<_>, Vec<_>) = times.unzip();
    Some([Sample::new(walls).mean()?, Sample::new(cpus).mean()?])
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

    /// Every function, the one with the most time of its own first.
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
        let whole_tree = (profile.tree.iter()).filter(|_| profile.function_sums.is_empty());
        for (index, node) in whole_tree.enumerate().filter(|(_, it)| it.own > 0) {
            // A function that recurs counts once in a stack.
            let frames = profile.stack(index).filter(|it| !it.kind.is_root());
            for (depth, function) in frames.enumerate().unique_by(|(_, it)| &it.name) {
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
        let (mut missing, timed) = (Vec::new(), self.timed());
        let parts = [
            (self.times, "functions, waits and programs"),
            (self.counts, "system calls and page faults"),
        ];
        let traced = (self.messages).map(|it| (Some(it), "the timeline of Erlang processes"));
        for (part, what) in parts.into_iter().chain(traced) {
            let Some(trial) = part else {
                missing.push(format!("The trial for {what} has not run."));
                continue;
            };
            missing.extend(or_empty(part).missing.clone());
            if let Some(result) = trial.result.as_ref().filter(|_| !trial.is_ok()) {
                let why = result.message.as_deref().unwrap_or(result.outcome.name());
                let what = trial.slot.profile.map_or("the profile", |_| what);
                missing.push(format!("The trial for {what} did not succeed: {why}."));
            }
        }
        if let lost @ 1.. = self.lost_records() {
            missing.push(format!("The profiler fell behind, and {lost} of the kernel's records were lost: samples and page faults may be too few, and processes missing."));
        }
        if timed.pass == Pass::Both {
            missing.push("Counting system calls stopped the program twice for each, which adds to its time in the kernel and to its waits, and leaves it without a timeline.".to_owned());
        }
        missing.extend(note_on_interpreter(timed));
        missing.into_iter().unique().collect()
    }

    pub fn lost_records(&self) -> u64 {
        let (timed, counted) = (self.timed(), self.counted());
        let of_counts = counted.lost_records * u64::from(!std::ptr::eq(timed, counted));
        timed.lost_records.saturating_add(of_counts)
    }
}

fn note_on_interpreter(profile: &Profile) -> Option<String> {
    let name = &profile.programs.first()?.name;
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let has = |kind| profile.functions.iter().any(|it| it.kind == kind);
    let cure = match stem {
        "python" => {
            " Python 3.12 and later name them with `-X perf`, which a scenario's profile turns on by itself."
        }
        _ => "",
    };
    let hides_script =
        INTERPRETERS.contains(&stem) && has(FunctionKind::Native) && !has(FunctionKind::Script);
    let note = format!("The functions are those of {name} itself, not of the script that it runs.");
    hides_script.then(|| note + cure)
}

fn or_empty(part: Option<&Trial>) -> &Profile {
    static EMPTY: std::sync::LazyLock<Profile> = std::sync::LazyLock::new(Profile::default);
    part.and_then(|it| it.profile.as_deref()).unwrap_or(&EMPTY)
}

pub fn by_name(sites: &[Site]) -> Vec<Group<'_>> {
    group(sites, |site| &site.name)
}

pub fn by_function(sites: &[Site]) -> Vec<Group<'_>> {
    group(sites, |site| &site.function)
}

/// The largest group comes first.
fn group(sites: &[Site], key_of: fn(&Site) -> &str) -> Vec<Group<'_>> {
    let mut groups = IndexMap::<&str, Group<'_>>::new();
    for site in sites {
        let group = groups.entry(key_of(site)).or_default();
        group.key = key_of(site);
        group.amount = group.amount.saturating_add(site.amount);
        group.sites.push(site);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.amount));
    groups
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_profiled_repeat_is_not_among_the_timed_trials() {
        let mut run = crate::testing::replay(crate::testing::FORK_RECORDING);
        let index = run.trials.iter().position(|it| it.is_listed()).unwrap();
        (run.trials[index].profile, run.profiled) = (Some(Box::default()), vec![index]);
        let [wall, _] = super::all(&run)[0].typical.unwrap();
        assert_eq!(wall.freedom + 1.0, f64::from(run.outline().repeats - 1));
    }
}
