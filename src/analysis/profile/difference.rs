//! Where the extra time of one profile over another goes. Every figure is per call.

use itertools::Itertools;
use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::PointProfile;
use crate::analysis::Run;
use crate::analysis::run::Trial;
use crate::analysis::tables::Table;
use crate::catalogue::metrics::{CORE_WAIT, WALL};
use crate::event::FunctionKind;
use crate::units::{Unit, seconds};

/// Two single trials that differ by less than this fraction say nothing.
const NOISE: f64 = 0.1;
/// How many standard errors the timed trials' means must be apart.
const SCATTER_ERRORS: f64 = 2.0;
/// System calls in which a thread waits for another thread; the time is that other's.
const JOINS: [&str; 4] = ["wait4", "waitid", "futex", "vfork"];

pub struct Difference {
    /// The labels of the faster side and the slower.
    pub labels: [String; 2],
    /// Whether the side that was given first is the slower.
    is_first_slower: bool,
    /// `None` if neither side is clearly the slower.
    cause: Option<String>,
    /// The changes, with the largest growth first.
    pub functions: Vec<Change>,
    pub waits: Vec<Change>,
}

pub struct Change {
    pub name: String,
    /// The time on the faster side, and on the slower.
    pub seconds: [f64; 2],
}

impl Change {
    pub fn growth(&self) -> f64 {
        self.seconds[1] - self.seconds[0]
    }
}

impl Difference {
    /// `None` unless both have a whole trial of times.
    pub fn between(mut sides: [(String, PointProfile<'_>); 2]) -> Option<Self> {
        let mut walls = [wall(&sides[0].1)?, wall(&sides[1].1)?];
        let mut cpus = (sides.each_ref()).map(|(_, it)| seconds(it.cpu()) / calls(it));
        // Two profiled trials can differ by chance, so the timed ones must show the difference too.
        let typical = sides[0].1.typical.zip(sides[1].1.typical);
        let orders =
            [walls, cpus].map(|[first, second]| order(first, second, NOISE * first.max(second)));
        let [wall_order, cpu_order] = [0, 1].map(|figure| {
            let of_timed = typical.map(|(first, second)| {
                let (first, second, wall) = (first[figure], second[figure], first[0].value);
                let scatter = SCATTER_ERRORS * first.error.hypot(second.error);
                order(first.value, second.value, scatter.max(NOISE / 2.0 * wall))
            });
            orders[figure].filter(|order| of_timed.is_none_or(|timed| timed == Some(*order)))
        });
        // Spinning adds CPU time and no elapsed time.
        let is_first_slower = wall_order.or(cpu_order).unwrap_or(walls[0] > walls[1]);
        let (walls_differ, cpus_differ) = (wall_order.is_some(), cpu_order.is_some());
        if is_first_slower {
            sides.reverse();
            walls.reverse();
            cpus.reverse();
        }
        let profiles = sides.each_ref().map(|(_, profile)| *profile);
        let functions = changes(profiles, owners);
        let waits = changes(profiles, |profile| {
            let waits = profile.timed().waits.iter();
            Vec::from_iter(waits.map(|it| (format!("{} from {}", it.name, it.function), it.amount)))
        });
        let (extra_wall, extra_cpu) = (walls[1] - walls[0], cpus[1] - cpus[0]);
        let percent = |part: f64, whole: f64| (100.0 * part / whole).min(100.0);
        // On a crowded machine more work also brings more waiting for a core, which is not sleep.
        let core_waits = profiles.map(|it| least_core_wait(&it).unwrap_or(0.0));
        let extra_sleep = extra_wall - extra_cpu - (core_waits[1] - core_waits[0]).max(0.0);
        // So does waiting for the profiler, of which the timed trials are free.
        let typical = profiles[0].typical.zip(profiles[1].typical);
        let timed_trials_wait = typical.is_none_or(|([wall, cpu], [slower_wall, slower_cpu])| {
            slower_wall.value - wall.value > 2.0 * (slower_cpu.value - cpu.value)
        });
        let is_waiting = timed_trials_wait && extra_sleep > extra_cpu.max(extra_wall / 4.0);
        let cause = if walls_differ && is_waiting {
            let large = || waits.iter().filter(|it| it.growth() >= extra_sleep / 2.0);
            let is_join = |wait: &Change| JOINS.iter().any(|call| wait.name.starts_with(call));
            let wait = large().find(|wait| !is_join(wait)).or(large().next());
            let place = wait.map_or_else(String::new, |it| format!(", most of all in {}", it.name));
            let share = percent(extra_sleep, extra_wall);
            Some(format!(
                "{share:.0}% of the extra time is spent waiting{place}"
            ))
        } else if walls_differ && extra_cpu < NOISE * extra_wall.min(cpus[1]) {
            Some("The extra time was spent waiting for a core".to_owned())
        } else {
            let what = if walls_differ { "time" } else { "CPU time" };
            let top = functions.first().filter(|_| walls_differ || cpus_differ);
            top.map(|top| {
                let share = percent(top.growth(), extra_cpu);
                format!("{share:.0}% of the extra {what} is in {}", top.name)
            })
        };
        Some(Self {
            labels: sides.map(|(label, _)| label),
            is_first_slower,
            cause,
            functions,
            waits,
        })
    }

    pub fn sentence(&self) -> String {
        let [faster, slower] = &self.labels;
        match &self.cause {
            Some(cause) => format!("{cause} ({slower} against {faster})."),
            None => format!(
                "Between {slower} and {faster} there is no clear difference for the profiles to explain."
            ),
        }
    }

    /// The changes from the faster side to the slower.
    pub fn table(&self, most: usize) -> Table {
        self.table_between([0, 1], most)
    }

    /// The changes from the side that was given first, even if that is the slower.
    pub fn table_in_order(&self, most: usize) -> Table {
        self.table_between(if self.is_first_slower { [1, 0] } else { [0, 1] }, most)
    }

    fn table_between(&self, sides: [usize; 2], most: usize) -> Table {
        let kinds = [(&self.functions, "CPU"), (&self.waits, "wait")];
        let rows = kinds.into_iter().flat_map(|(changes, kind)| {
            let by_size = |a: &&Change, b: &&Change| b.growth().abs().total_cmp(&a.growth().abs());
            changes
                .iter()
                .sorted_by(by_size)
                .take(most)
                .map(move |change| {
                    let [from, to] = sides.map(|side| change.seconds[side]);
                    let sign = if to < from { "-" } else { "+" };
                    let [size, from, to] =
                        [(to - from).abs(), from, to].map(|it| Unit::Seconds.format(it));
                    [
                        (">change", format!("{sign}{size}")),
                        (">from", from),
                        (">to", to),
                        ("kind", kind.to_owned()),
                        ("where", change.name.clone()),
                    ]
                })
        });
        let [from, to] = sides.map(|side| &self.labels[side]);
        Table::of(format!("from {from} to {to}, per call"), rows)
    }
}

/// What a point is best set against: the fastest other workload or host with the same params, or
/// else the fastest other point of its workload, or else of the run.
pub fn baseline<'a>(
    run: &Run,
    of: &PointProfile<'_>,
    all: &[PointProfile<'a>],
) -> Option<PointProfile<'a>> {
    let points = &run.outline().points;
    let rank = |other: &PointProfile<'_>| {
        let (ours, theirs) = (&points[of.point], &points[other.point]);
        let has_other_params = ours.params != theirs.params;
        let is_other_workload = ours.workload != theirs.workload;
        (has_other_params, is_other_workload, other.host != of.host)
    };
    let others = (all.iter()).filter(|it| (it.host, it.point) != (of.host, of.point));
    (others.filter_map(|other| Some((other, wall(other)?))))
        .min_by(|(a, one), (b, other)| rank(a).cmp(&rank(b)).then(one.total_cmp(other)))
        .map(|(other, _)| *other)
}

/// Each point against its baseline, with no pair twice.
pub fn within(run: &Run) -> Vec<Difference> {
    let all = super::all(run);
    let pairs = (all.iter()).filter_map(|it| Some([baseline(run, it, &all)?, *it]));
    let pairs = pairs.unique_by(|pair| BTreeSet::from(pair.map(|it| (it.host, it.point))));
    let labelled = pairs.map(|pair| pair.map(|side| (side.label(run), side)));
    labelled.filter_map(Difference::between).collect()
}

/// Whether the first is the larger; `None` if they are within `margin` of each other.
fn order(first: f64, second: f64, margin: f64) -> Option<bool> {
    ((first - second).abs() > margin).then_some(first > second)
}

fn wall(profile: &PointProfile<'_>) -> Option<f64> {
    let is_whole = |it: &&Trial| it.is_ok() && !profile.timed().tree.is_empty();
    profile.times.filter(is_whole)?.metric(WALL.name)
}

fn least_core_wait(profile: &PointProfile<'_>) -> Option<f64> {
    Some(profile.times?.measurement(CORE_WAIT.name).ends()?.0)
}

fn calls(profile: &PointProfile<'_>) -> f64 {
    profile.times.map_or(1.0, Trial::calls)
}

/// Gives each stack's time to the function that its author would look at: the innermost one in
/// a runtime's language, or else the innermost that has a name and is not the C library's.
fn owners(profile: &PointProfile<'_>) -> Vec<(String, u64)> {
    use FunctionKind::{Erlang, Kernel, Library, Native, Program, Script};
    let profile = profile.timed();
    let nodes = profile.tree.iter().enumerate().filter(|it| it.1.own > 0);
    let owners = nodes.filter_map(|(index, node)| {
        let mut kinds = [Erlang, Script, Native, Kernel, Program, Library].into_iter();
        let owner = kinds.find_map(|kind| profile.stack(index).find(|it| it.kind == kind))?;
        Some((owner.name.clone(), node.own))
    });
    owners.collect()
}

fn changes(
    sides: [PointProfile<'_>; 2],
    times: impl Fn(&PointProfile<'_>) -> Vec<(String, u64)>,
) -> Vec<Change> {
    let mut sums = IndexMap::<String, [f64; 2]>::new();
    for (side, profile) in sides.iter().enumerate() {
        for (name, time) in times(profile) {
            sums.entry(name).or_default()[side] += seconds(time) / calls(profile);
        }
    }
    let changes = (sums.into_iter()).map(|(name, seconds)| Change { name, seconds });
    Vec::from_iter(changes.sorted_by(|a, b| b.growth().total_cmp(&a.growth())))
}
