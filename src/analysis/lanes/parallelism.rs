//! A timeline's [`Shape`] in seconds for each call, scaled to the point's timed trials, and in words.

use itertools::Itertools;

use super::{Elapsed, Limit, Shape, Step};
use crate::analysis::tables::Table;
use crate::event::{LaneState, Nanos};
use crate::text::count;
use crate::units::Unit;

pub const ASSUMPTIONS: &str = "The forecast replays the recorded work and waits. It assumes the same threads and the same work, and cores that do not slow each other down.";
/// More CPU time than this on more cores is worth saying.
const NOTABLE_GROWTH: f64 = 1.15;
/// Starting and ending processes overlaps a little even where one does all the work.
const MOST_SPEEDUP_OF_ONE_WORKER: f64 = 1.03;

pub struct Parallelism<'a> {
    pub shape: &'a Shape,
    /// Seconds for each call, per recorded nanosecond of work and of waiting.
    work_scale: f64,
    wait_scale: f64,
    /// Whether the trial lasts until its work is done, and not as long as it is watched or loaded.
    is_finite: bool,
    /// The CPU time of the timed trials on the fewest cores and on the most.
    pub cpu_by_cores: Option<[(usize, f64); 2]>,
}

fn seconds(value: f64) -> String {
    Unit::Seconds.format(value)
}

impl<'a> Parallelism<'a> {
    /// `timed` is the elapsed and the CPU time of a call that the profiler did not slow.
    pub fn new(shape: &'a Shape, calls: f64, timed: Option<[f64; 2]>, is_finite: bool) -> Self {
        let own = shape.forecast.iter().rfind(|it| *it.0 <= shape.cores);
        let (wait_scale, timed) = match timed.zip(own) {
            // The CPU time leaves out the peers, and tracing slows the way between nodes too.
            Some(([wall, _], (_, own))) if shape.erlang_nodes > 1 => {
                (wall / own.time.max(1) as f64, None)
            }
            _ => (1e-9 / calls, timed),
        };
        // Other load adds to the elapsed time, and a runtime's spinning to the CPU time.
        let scale = |([wall, cpu], own): ([f64; 2], &Elapsed)| {
            let (busy, idle) = ((own.time - own.idle) as f64, own.idle as f64);
            let by_wall = (wall - idle * wait_scale) / busy;
            let by_cpu = cpu / (shape.work + shape.spin) as f64;
            if busy > idle && by_wall > 0.0 {
                by_cpu.min(by_wall)
            } else if shape.erlang_nodes > 0 {
                by_cpu.min(wait_scale)
            } else {
                by_cpu
            }
        };
        let timed = timed.filter(|[_, cpu]| is_finite && *cpu > 0.0);
        Self {
            shape,
            work_scale: timed.zip(own.map(|it| it.1)).map_or(wait_scale, scale),
            wait_scale,
            is_finite,
            cpu_by_cores: None,
        }
    }

    fn busy(&self, time: Nanos) -> f64 {
        time as f64 * self.work_scale
    }

    fn time(&self, Elapsed { time, idle }: Elapsed) -> f64 {
        self.busy(time - idle) + idle as f64 * self.wait_scale
    }

    pub fn work(&self) -> Option<f64> {
        (!self.shape.is_cut).then(|| self.busy(self.shape.work))
    }

    pub fn span(&self) -> Option<f64> {
        (self.is_finite && !self.shape.is_cut && !self.has_lone_worker())
            .then(|| self.time(self.shape.span))
    }

    /// Whether one thread at a time worked on one core. A serial program looks like that, but so does
    /// a pool that counts the cores, so nothing follows for more of them.
    fn has_lone_worker(&self) -> bool {
        let shape = self.shape;
        let speedup = shape.work as f64 / (shape.span.time - shape.span.idle) as f64;
        (shape.cores, shape.erlang_nodes) == (1, 0)
            && matches!(shape.limit, Limit::Serial | Limit::Imbalance)
            && (shape.workers == 1 || speedup < MOST_SPEEDUP_OF_ONE_WORKER)
    }

    /// The elapsed time by the number of cores.
    pub fn forecast(&self) -> impl Iterator<Item = (usize, f64)> {
        let has_forecast = self.is_finite && !self.has_lone_worker();
        let times = self.shape.forecast.iter().filter(move |_| has_forecast);
        times.map(|(cores, it)| (*cores, self.time(*it)))
    }

    pub fn step_time(&self, step: &Step) -> f64 {
        match step.state {
            LaneState::Running => self.busy(step.time),
            _ => step.time as f64 * self.wait_scale,
        }
    }

    pub fn sentence(&self) -> String {
        let (shape, cores) = (self.shape, self.shape.judged_on);
        let is_real = cores == shape.cores;
        let finding = if let Some((_, time)) = self.forecast().find(|it| it.0 == cores) {
            let [time, ideal] = [time, self.busy(shape.work) / cores as f64].map(seconds);
            let takes = if is_real { "takes" } else { "would take" };
            let lead = format!("On {cores} cores this {takes} {time}");
            match shape.limit {
                Limit::None => format!("{lead}, and keeps them busy: nothing limits the speed-up"),
                _ => format!("{lead}, not {ideal}: {}", self.cause(true)),
            }
        } else if self.is_finite && self.has_lone_worker() {
            let cure = "give it more cores, or tell it how many workers to start";
            let cause = self.cause(false);
            format!(
                "On 1 core {cause}. There is no forecast, since a program that counts the cores does that too; {cure}"
            )
        } else {
            let when = match shape.is_cut {
                true => format!("In its first {}", seconds(shape.length as f64 * 1e-9)),
                false => "While watched".to_owned(),
            };
            let busy = shape.work as f64 / shape.length as f64;
            let all = count(shape.cores, "core");
            let lead = format!("{when} this keeps {busy:.2} of {all} busy");
            match shape.limit {
                Limit::None => format!("{lead}, and has work for {cores}"),
                _ => format!("{lead}: {}", self.cause(false)),
            }
        };
        let likely = match shape.erlang_nodes {
            0 => "with false sharing or scarce memory bandwidth",
            _ => "when schedulers spin for work or contend for locks",
        };
        let growth = (self.cpu_by_cores.filter(|[few, many]| many.1 > NOTABLE_GROWTH * few.1))
            .map(|[(few, least), (many, most)]| format!(
                "; but the timed trials show the CPU time itself growing, from {} on {} to {} on {many}, as {likely}",
                seconds(least), count(few, "core"), seconds(most)
            ));
        format!("{finding}{}.", growth.unwrap_or_default())
    }

    fn cause(&self, has_times: bool) -> String {
        let (limit, cost) = (self.shape.limit, &self.shape.cost);
        let place = (cost.place.as_ref()).map_or("its code".to_owned(), |it| format!("`{it}`"));
        let scale = match cost.running < 0.5 {
            true => self.wait_scale,
            false => self.work_scale,
        };
        let [duration, saving] = [cost.duration, cost.saving].map(|it| seconds(it as f64 * scale));
        let how_long = match (has_times, cost.is_at_end && limit == Limit::Imbalance) {
            (false, _) => String::new(),
            (true, true) => format!(" for the last {duration}"),
            (true, false) => format!(" for {duration}"),
        };
        let [thread, threads] = match self.shape.erlang_nodes {
            0 => ["thread", "threads"],
            _ => ["process", "processes"],
        };
        let few_run = match cost.running.round() as usize {
            ..=1 => format!("one {thread} runs {place} alone{how_long}"),
            few => format!("only {few} {threads} run {place}{how_long}"),
        };
        let outside = match cost.cause {
            Some(LaneState::Disk) => "the disk",
            Some(LaneState::Timer) => "a timer",
            Some(LaneState::Pipe) => "input or the network",
            Some(LaneState::Receive) if self.shape.erlang_nodes > 1 => "messages between nodes",
            _ => "a timeout or something outside",
        };
        let cause = match limit {
            Limit::None | Limit::Serial | Limit::Imbalance => few_run,
            Limit::Lock if cost.place.is_none() => format!("threads wait for a lock{how_long}"),
            Limit::Lock => format!("threads wait for a lock{how_long} while one runs {place}"),
            Limit::Stage => format!("the other stages wait{how_long} for the slowest, {place}"),
            Limit::Waiting => format!("{place} waits{how_long} for {outside}"),
        };
        let cure = match limit {
            Limit::None | Limit::Serial => "making that parallel",
            Limit::Imbalance => "sharing the work evenly",
            Limit::Lock if cost.place.is_none() => "doing less while it is held",
            Limit::Lock => "moving that out of the lock",
            Limit::Stage => "splitting that stage",
            Limit::Waiting => "overlapping that with work",
        };
        match has_times {
            true => format!("{cause}; {cure} would save up to {saving}"),
            false => cause,
        }
    }

    /// A line such as "work 2.00 s, span 1.50 s; forecast 2.00 s on 1 core, 1.50 s on 2".
    pub fn figures(&self) -> String {
        let named = [("work", self.work()), ("span", self.span())].into_iter();
        let mut named = named.filter_map(|(name, time)| Some(format!("{name} {}", seconds(time?))));
        let mut forecast = self.forecast().map(|(cores, time)| match cores {
            1 => format!("forecast {} on 1 core", seconds(time)),
            _ => format!("{} on {cores}", seconds(time)),
        });
        let parts = [named.join(", "), forecast.join(", ")];
        parts.iter().filter(|part| !part.is_empty()).join("; ")
    }

    /// `command` gives a lane's command line, by its id and program.
    pub fn path_table<'c>(&self, command: impl Fn(&str, &str) -> Option<&'c str>) -> Table {
        let all: f64 = self.shape.steps.iter().map(|it| self.step_time(it)).sum();
        let span = self.span().unwrap_or(all);
        let steps = self.shape.steps.iter().map(|it| (it, self.step_time(it)));
        let rows = steps
            .filter(|it| it.1 >= span / 1000.0)
            .map(|(step, time)| {
                let command = command(&step.id, &step.program).unwrap_or(&step.program);
                [
                    (">time", seconds(time)),
                    (">share", format!("{:.1}%", 100.0 * time / span)),
                    ("lane", step.id.clone()),
                    ("state", super::picture::words(step.state).to_owned()),
                    ("mostly in", step.function.clone().unwrap_or_default()),
                    ("command", command.to_owned()),
                ]
            });
        Table::of("the critical path, in order", rows)
    }
}
