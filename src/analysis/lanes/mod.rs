//! What a [`Timeline`] says about more cores: its work and span, what limits its speed-up, and a
//! forecast. It is the same for threads and for Erlang processes.

mod limit;
mod locks;
mod parallelism;
pub mod path;
pub mod picture;
mod replay;
pub mod rows;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use itertools::Itertools;

pub use self::limit::Limit;
use self::limit::Workers;
pub use self::parallelism::{ASSUMPTIONS, Parallelism};
use self::path::{Stretch, critical_path, pieces, sums};
use self::replay::Replay;
use crate::event::{Lane, LaneState, Nanos, Timeline};
use crate::text::count;
use crate::units::Unit;

/// Idle cores that cost less than this share of the time are no limit.
const LEAST_LOSS: f64 = 0.1;
const MOST_STEPS: usize = 200;
const MOST_CORES: usize = 1024;

/// All that is kept of a timeline once it has been analysed. Times are as recorded.
#[derive(Debug, Clone)]
pub struct Shape {
    pub cores: usize,
    pub erlang_nodes: usize,
    pub length: Nanos,
    pub is_cut: bool,
    /// The most lanes with a real share of the work that are alive at once.
    pub workers: usize,
    pub work: Nanos,
    pub spin: Nanos,
    pub span: Elapsed,
    /// The time on each number of cores.
    pub forecast: IndexMap<usize, Elapsed>,
    /// The number of cores that `limit` is for.
    pub judged_on: usize,
    pub limit: Limit,
    pub cost: Cost,
    /// The longest parts of the critical path, in its order.
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Elapsed {
    pub time: Nanos,
    /// How much of that no lane runs.
    pub idle: Nanos,
}

/// Where a limit is, and what it costs.
#[derive(Debug, Clone, Default)]
pub struct Cost {
    pub place: Option<String>,
    pub cause: Option<LaneState>,
    pub duration: Nanos,
    pub is_at_end: bool,
    /// How many lanes run meanwhile, on average.
    pub running: f64,
    pub saving: Nanos,
}

/// One lane's time on the critical path, either at work or in one kind of wait.
#[derive(Debug, Clone)]
pub struct Step {
    pub id: String,
    pub program: String,
    pub state: LaneState,
    /// Where most of that time is.
    pub function: Option<String>,
    pub time: Nanos,
}

/// A timeline, with what its drawing needs.
pub struct Traced {
    pub timeline: Timeline,
    pub path: Vec<Stretch>,
    pub path_by_lane: Vec<Vec<Stretch>>,
}

impl Traced {
    pub fn new(timeline: Timeline) -> Self {
        let path = critical_path(&timeline, &Replay::of(&timeline).on(usize::MAX).0);
        Self::with_path(timeline, path)
    }

    fn with_path(timeline: Timeline, path: Vec<Stretch>) -> Self {
        let mut path_by_lane = vec![Vec::new(); timeline.lanes.len()];
        path.iter().for_each(|it| path_by_lane[it.lane].push(*it));
        Self {
            timeline,
            path,
            path_by_lane,
        }
    }

    pub fn caption(&self) -> String {
        let timeline = &self.timeline;
        let format = |time: Nanos| Unit::Seconds.format(time as f64 * 1e-9);
        let part = if timeline.is_cut { "the first " } else { "" };
        let length = format(timeline.end());
        let seen = match timeline.resolution {
            0 => String::new(),
            step => format!(", seen every {}", format(step)),
        };
        match timeline.cores {
            usize::MAX => "the profiled trial, replayed with enough cores".to_owned(),
            cores => format!("{part}{length} on {}{seen}", count(cores, "core")),
        }
    }

    /// The same work as it would go with a core for every lane.
    pub fn with_enough_cores(&self) -> Self {
        let (schedule, _) = Replay::of(&self.timeline).on(usize::MAX);
        let place = |lane, time| schedule.place(&self.timeline, lane, time);
        let path = self.path.iter().map(|&Stretch { lane, from, to }| Stretch {
            lane,
            from: place(lane, from),
            to: place(lane, to),
        });
        Self::with_path(schedule.timeline(&self.timeline), path.collect())
    }
}

impl Shape {
    /// `None` if nothing ran.
    pub fn of(timeline: &Timeline) -> Option<Self> {
        let (workers, replay) = (Workers::of(timeline), Replay::of(timeline));
        let work = Some(workers.work()).filter(|work| *work > 0)?;
        let most_cores = workers.size().clamp(2, MOST_CORES);
        let judged_on = timeline.cores.clamp(2, most_cores);
        let doubling = (0..).map(|it| 1 << it).take_while(|it| *it < most_cores);
        let all = doubling.chain([most_cores, timeline.cores.min(most_cores)]);
        let counts = all.filter(|_| !timeline.is_cut).sorted().dedup();
        let replay_on = |cores| {
            let (schedule, idle) = replay.on(cores);
            let time = schedule.end();
            (schedule, Elapsed { time, idle })
        };
        let ((unlimited, span), (schedule, judged)) = (replay_on(usize::MAX), replay_on(judged_on));
        let path = critical_path(timeline, &unlimited);

        let losses = workers.losses(&schedule, judged_on);
        let is_limited =
            losses.values().map(|it| it.saving).sum::<f64>() > LEAST_LOSS * judged.time as f64;
        let worst = (losses.into_iter().filter(|_| is_limited))
            .max_by(|a, b| a.1.saving.total_cmp(&b.1.saving));
        let (limit, loss) = worst.unwrap_or_default();
        let waits = pieces(timeline, &path).filter(|(_, it, _)| it.is_sleep());
        let waits = Vec::from_iter(waits.filter(|_| limit == Limit::Waiting));
        let place_of =
            |times| main_place(timeline, times).map(|(program, it)| it.unwrap_or(program));
        let waited = sums(waits.iter().map(|(at, it, time)| ((*at, it.name), *time)));
        let place = match limit {
            Limit::Waiting => place_of(&waited),
            Limit::Lock => timeline
                .name(workers.function_in_lock(&loss))
                .filter(|it| is_named(it)),
            _ => place_of(&loss.ran),
        };
        let cost = Cost {
            place: place.map(str::to_owned),
            cause: (sums(waits.iter().map(|(_, it, time)| (it.state, *time))).into_keys()).next(),
            duration: loss.duration,
            is_at_end: loss.at_end > loss.duration - loss.duration / 5,
            running: loss.ran.values().sum::<Nanos>() as f64 / loss.duration.max(1) as f64,
            saving: loss.saving as Nanos,
        };
        let spin = |lane: &Lane| lane.time_in(|state| state == LaneState::Spinning);
        Some(Self {
            cores: timeline.cores,
            erlang_nodes: timeline.erlang_nodes,
            length: timeline.end(),
            is_cut: timeline.is_cut,
            workers: workers.size(),
            work,
            spin: timeline.lanes.iter().map(spin).sum(),
            span,
            forecast: counts.map(|it| (it, replay_on(it).1)).collect(),
            judged_on,
            limit,
            cost,
            steps: steps(timeline, &path),
        })
    }
}

fn is_named(function: &str) -> bool {
    !function.starts_with('(')
}

/// Times by lane and function.
type Times = IndexMap<(usize, Option<u32>), Nanos>;

/// The program with the most time, and its function if one has a name and a good share of all.
fn main_place<'a>(timeline: &'a Timeline, times: &Times) -> Option<(&'a str, Option<&'a str>)> {
    let program = |lane: usize| timeline.lanes[lane].program.as_str();
    let programs = sums(times.iter().map(|((at, _), it)| (program(*at), *it)));
    let (main, all) = (*programs.first()?.0, programs.values().sum::<Nanos>());
    let of_main = times.iter().filter(|((lane, _), _)| program(*lane) == main);
    let functions = sums(of_main.map(|((_, name), time)| (timeline.name(*name), *time)));
    let (function, time) = functions.first()?;
    let function = function.filter(|name| *time > all / 3 && is_named(name));
    Some((main, function))
}

fn steps(timeline: &Timeline, path: &[Stretch]) -> Vec<Step> {
    let mut by_lane = IndexMap::<(usize, LaneState), Times>::new();
    for (lane, interval, time) in pieces(timeline, path) {
        let times = by_lane.entry((lane, interval.state)).or_default();
        *times.entry((lane, interval.name)).or_default() += time;
    }
    let step = |((lane, state), times): ((usize, _), Times)| Step {
        id: timeline.lanes[lane].id.clone(),
        program: timeline.lanes[lane].program.clone(),
        state,
        function: main_place(timeline, &times).and_then(|it| Some(it.1?.to_owned())),
        time: times.values().sum(),
    };
    let mut steps = Vec::from_iter(by_lane.into_iter().map(step));
    let cut_off = steps.iter().map(|it| it.time).sorted().nth_back(MOST_STEPS);
    steps.retain(|step| step.time > cut_off.unwrap_or(0));
    steps
}
