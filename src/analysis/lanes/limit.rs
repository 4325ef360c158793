//! What keeps cores idle. Each moment of a replay with a core to spare is put down to one limit,
//! by what the lanes that do the work are doing then.

use indexmap::IndexMap;
use serde::Serialize;

use super::locks;
use super::path::sums;
use super::replay::{Schedule, is_fixed_wait};
use crate::event::{Interval, Lane, LaneState, Nanos, Timeline};

/// The workers are the busiest lanes that together do this share of the work.
const WORKERS_SHARE: f64 = 0.97;
/// A lane that sleeps on a pipe this often is part of a pipeline, however little it works.
const MANY_SLEEPS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    #[default]
    None,
    Serial,
    Imbalance,
    Lock,
    Stage,
    Waiting,
}

/// The moments that are put down to one limit.
#[derive(Default)]
pub struct Loss {
    /// The time that the idle cores could have saved.
    pub saving: f64,
    pub duration: Nanos,
    /// How much of that is the very end of the run, without a break.
    pub at_end: Nanos,
    /// What ran meanwhile, by lane and function.
    pub ran: IndexMap<(usize, Option<u32>), Nanos>,
}

/// Each lane's part in the work.
pub struct Workers<'a> {
    lanes: &'a [Lane],
    members: Vec<Member>,
    /// Whether each function does much of the work, but in one lane only.
    is_exclusive: Vec<bool>,
}

#[derive(Default)]
struct Member {
    work: Nanos,
    is_worker: bool,
    /// Whether most of its work is in a function that no other lane runs.
    has_own_job: bool,
    is_piped: bool,
    /// The indices of its first and last intervals of work that is worth the name.
    active: Option<[usize; 2]>,
    usual_cause: Option<LaneState>,
}

/// What a sleeping lane is waiting for, as far as that limits the speed-up.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Lock,
    Outside,
    Stage,
    LightStage,
}

fn work_by_function(lane: &Lane) -> IndexMap<Option<u32>, Nanos> {
    let work = lane.since(0).filter(|(_, it)| is_work(it));
    sums(work.map(|(start, it)| (it.name, it.end - start)))
}

/// A sleep whose cause was not seen is taken to have the lane's `usual` one.
fn cause(interval: &Interval, usual: Option<LaneState>) -> Option<LaneState> {
    (Some(interval.state).filter(|it| *it != LaneState::Asleep)).or(usual)
}

fn is_work(interval: &Interval) -> bool {
    interval.state == LaneState::Running
}

impl<'a> Workers<'a> {
    pub fn of(timeline: &'a Timeline) -> Self {
        let functions = Vec::from_iter(timeline.lanes.iter().map(work_by_function));
        let works = sums((functions.iter().map(|it| it.values().sum())).enumerate());
        let all_work: Nanos = works.values().sum();

        let mut totals = vec![(0, 0); timeline.names.len()];
        for (name, time) in functions.iter().flatten() {
            if let Some((sum, most)) = name.and_then(|name| totals.get_mut(name as usize)) {
                (*sum, *most) = (*sum + time, Nanos::max(*most, *time));
            }
        }
        let is_exclusive =
            |(sum, most): (Nanos, Nanos)| sum > all_work / 50 && most > sum - sum / 20;
        let mut workers = Self {
            lanes: &timeline.lanes,
            members: Vec::from_iter(timeline.lanes.iter().map(Member::of)),
            is_exclusive: totals.into_iter().map(is_exclusive).collect(),
        };
        let mut done = 0;
        for (lane, work) in works {
            let own = (functions[lane].iter()).filter(|(name, _)| workers.is_exclusive(**name));
            // An Erlang caller that waits for its answer is no stage of a pipeline.
            let is_caller = lane == 0 && timeline.erlang_nodes > 0;
            workers.members[lane].has_own_job =
                !is_caller && own.map(|it| it.1).sum::<Nanos>() > work / 10 * 9;
            workers.members[lane].is_worker = (done as f64) < WORKERS_SHARE * all_work as f64;
            done += work;
        }
        workers
    }

    fn is_exclusive(&self, function: Option<u32>) -> bool {
        function.is_some_and(|name| self.is_exclusive.get(name as usize) == Some(&true))
    }

    pub fn work(&self) -> Nanos {
        self.members.iter().map(|member| member.work).sum()
    }

    /// The most workers that are alive at once.
    pub fn size(&self) -> usize {
        let workers = (self.lanes.iter().zip(&self.members)).filter(|it| it.1.is_worker);
        let mut changes =
            Vec::from_iter(workers.flat_map(|(it, _)| [(it.start, 1), (it.end(), -1)]));
        changes.sort_unstable();
        let alive = changes.into_iter().scan(0_isize, |alive, (_, change)| {
            *alive += change;
            Some(*alive)
        });
        alive.max().unwrap_or_default().max(1) as usize
    }

    fn wait(&self, lane: usize, index: usize) -> Option<Wait> {
        let (member, lane) = (&self.members[lane], &self.lanes[lane]);
        let (interval, [first, last]) = (&lane.intervals[index], member.active?);
        let cause = cause(interval, member.usual_cause)?;
        let (has_begun, has_more) = (first < index, index < last);
        match cause {
            _ if !member.is_worker => {
                (cause == LaneState::Pipe && member.is_piped).then_some(Wait::LightStage)
            }
            _ if !has_more => None,
            _ if is_fixed_wait(lane, interval) => Some(Wait::Outside),
            LaneState::Lock => Some(Wait::Lock),
            LaneState::Pipe if has_begun && member.is_piped => Some(Wait::Stage),
            LaneState::Condition | LaneState::Receive if has_begun && member.has_own_job => {
                Some(Wait::Stage)
            }
            _ => None,
        }
    }

    /// The function that a lock is held for, if that can be told. `loss` is the lock's.
    pub fn function_in_lock(&self, loss: &Loss) -> Option<u32> {
        let all = self.lanes.iter().enumerate();
        let all = all.flat_map(|(at, lane)| (0..lane.intervals.len()).map(move |it| (at, it)));
        let sleeps = Vec::from_iter(all.filter(|it| self.wait(it.0, it.1) == Some(Wait::Lock)));
        let inside = locks::functions_inside(self.lanes, &sleeps);
        // A lock that is contended for most of the work must hold the function that is nearly all of it.
        let (work, works) = (
            self.work(),
            sums(self.lanes.iter().flat_map(work_by_function)),
        );
        let is_all = |it| loss.duration > work / 2 && works[&Some(it)] > work - work / 7;
        let ran = sums(
            loss.ran
                .iter()
                .map(|((_, function), time)| (*function, *time)),
        );
        (ran.into_keys().flatten()).find(|it| inside.contains(it) || is_all(*it))
    }

    pub fn losses(&self, schedule: &Schedule, cores: usize) -> IndexMap<Limit, Loss> {
        let mut changes = Vec::new();
        for (lane, times) in schedule.0.iter().enumerate() {
            let lasting = (0..times.len() - 1).filter(|&index| times[index] < times[index + 1]);
            for index in lasting {
                changes.push((times[index], true, lane, index));
                changes.push((times[index + 1], false, lane, index));
            }
        }
        changes.sort_unstable();
        let (mut moment, mut losses) = (Moment::new(self), IndexMap::<Limit, Loss>::new());
        let (mut before, mut last_limit, end) = (0, Limit::None, schedule.end());
        let mut unbroken = 0;
        for (time, begins, lane, index) in changes {
            let length = time - std::mem::replace(&mut before, time);
            let limit = moment.pass(length, cores);
            if length > 0 && time - length < end - end / 50 {
                unbroken = length + if limit == last_limit { unbroken } else { 0 };
                last_limit = limit;
            }
            if limit != Limit::None && length > 0 {
                let loss = losses.entry(limit).or_default();
                loss.saving += length as f64 * (1.0 - moment.running.len() as f64 / cores as f64);
                loss.duration += length;
                for (lane, function) in &moment.running {
                    *loss.ran.entry((*lane, *function)).or_default() += length;
                }
            }
            let interval = &self.lanes[lane].intervals[index];
            match is_work(interval) {
                true => moment.note_work(lane, interval.name, begins),
                false => moment.note_sleep(self.wait(lane, index), begins),
            }
        }
        (losses.entry(last_limit)).and_modify(|loss| loss.at_end = unbroken);
        losses
    }
}

impl Member {
    fn of(lane: &Lane) -> Self {
        let work = lane.time_in(|state| state == LaneState::Running);
        let done = lane.since(0).scan(0, |done, (start, it)| {
            *done += Nanos::from(is_work(it)) * (it.end - start);
            Some(*done)
        });
        let done = Vec::from_iter(done);
        let reaching = |amount: Nanos| done.partition_point(|done| *done < amount);
        let is_seen = |it: &&Interval| it.is_sleep() && it.state != LaneState::Asleep;
        let seen = sums(
            lane.intervals
                .iter()
                .filter(is_seen)
                .map(|it| (it.state, 1)),
        );
        let usual_cause = seen.keys().next().copied();
        let causes = (lane.intervals.iter().filter(|it| it.waker.is_some()))
            .map(|it| cause(it, usual_cause));
        let on_pipes = causes.filter(|cause| *cause == Some(LaneState::Pipe));
        Self {
            work,
            is_piped: on_pipes.count() >= MANY_SLEEPS,
            active: (work > 0).then(|| [reaching(work / 200), reaching(work - work / 200)]),
            usual_cause,
            ..Self::default()
        }
    }
}

/// What the lanes are doing at one moment of a replay.
struct Moment<'a> {
    workers: &'a Workers<'a>,
    running: IndexMap<usize, Option<u32>>,
    running_workers: usize,
    /// How many lanes are in each kind of [`Wait`].
    waiting: [usize; 4],
    /// How long several workers have run at once, in all and while each lane ran.
    together: Nanos,
    overlap: Vec<i128>,
}

impl<'a> Moment<'a> {
    fn new(workers: &'a Workers<'a>) -> Self {
        Self {
            workers,
            running: IndexMap::new(),
            running_workers: 0,
            waiting: [0; 4],
            together: 0,
            overlap: vec![0; workers.members.len()],
        }
    }

    fn note_work(&mut self, lane: usize, function: Option<u32>, begins: bool) {
        let is_worker = usize::from(self.workers.members[lane].is_worker);
        if begins {
            self.running.insert(lane, function);
            self.running_workers += is_worker;
            self.overlap[lane] -= i128::from(self.together);
        } else {
            self.running.swap_remove(&lane);
            self.running_workers -= is_worker;
            self.overlap[lane] += i128::from(self.together);
        }
    }

    fn note_sleep(&mut self, wait: Option<Wait>, begins: bool) {
        if let Some(count) = wait.map(|wait| &mut self.waiting[wait as usize]) {
            *count = if begins { *count + 1 } else { *count - 1 };
        }
    }

    /// Lets `length` go by, and says what it is put down to.
    fn pass(&mut self, length: Nanos, cores: usize) -> Limit {
        self.together += Nanos::from(self.running_workers > 1) * length;
        let shows = |wait: Wait| self.waiting[wait as usize] > 0;
        let has_shared_job = |(lane, function): (&usize, &Option<u32>)| {
            let overlap = self.overlap[*lane] + i128::from(self.together);
            overlap > i128::from(self.workers.members[*lane].work / 50)
                && !self.workers.is_exclusive(*function)
        };
        match self.running.len() {
            running if running >= cores => Limit::None,
            0 => Limit::Waiting,
            _ if shows(Wait::Lock) => Limit::Lock,
            _ if shows(Wait::Outside) => Limit::Waiting,
            _ if shows(Wait::Stage) => Limit::Stage,
            _ if self.running.iter().any(has_shared_job) => Limit::Imbalance,
            _ if shows(Wait::LightStage) => Limit::Stage,
            _ => Limit::Serial,
        }
    }
}
