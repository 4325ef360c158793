//! A point's timeline, set beside its timed trials.

use std::cmp::Reverse;

use super::{Place, PointProfile, Taken};
use crate::analysis::Run;
use crate::analysis::lanes::{Parallelism, Shape};
use crate::analysis::run::Trial;
use crate::analysis::tables::Table;
use crate::catalogue::metrics::{SYSTEM, USER, WALL};
use crate::event::{FitChoice, Model, Outcome, PackedTimeline, Pid};
use crate::plot::{Axis, Figure, Ink, Mark, Scale, Trace};
use crate::units::Unit;

/// The mean elapsed and CPU time.
fn means<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<[f64; 2]> {
    let times = |trial: &Trial| {
        let cpu = trial.metric(USER.name)? + trial.metric(SYSTEM.name)?;
        Some([trial.metric(WALL.name)?, cpu])
    };
    let times = Vec::from_iter(trials.filter_map(times));
    let mean = |part: usize| times.iter().map(|it| it[part]).sum::<f64>() / times.len() as f64;
    (!times.is_empty()).then(|| [mean(0), mean(1)])
}

impl<'a> PointProfile<'a> {
    /// An Erlang node's processes say more than its schedulers' threads.
    fn with_timeline(&self) -> Option<(Taken<'a>, &'a PackedTimeline)> {
        let mut taken = [self.messages, self.times].into_iter().flatten();
        taken.find_map(|it| Some((it, it.profile?.timeline.as_ref()?)))
    }

    pub fn timeline(&self) -> Option<&'a PackedTimeline> {
        Some(self.with_timeline()?.1)
    }

    pub fn parallelism(&self, run: &Run) -> Option<Parallelism<'a>> {
        let (taken @ Taken { trial, .. }, packed) = self.with_timeline()?;
        let shape = (trial.shape).get_or_init(|| Shape::of(&packed.unpack()?).map(Box::new));
        let ok = run
            .listed_trials()
            .filter(|it| it.outcome() == Some(Outcome::Ok));
        let timed = Vec::from_iter(ok.filter(|it| run.pool_of(it.host) == self.host));
        let of_point = |point| means(timed.iter().copied().filter(|it| it.slot.point == point));
        let is_finite = taken.is_ok() && !run.header.is_attached() && trial.load_span().is_none();
        let own = of_point(self.point).or_else(|| means([trial].into_iter()));
        let mut parallelism = Parallelism::new(shape.as_ref()?, taken.calls(), own, is_finite);

        // The same work on other numbers of cores: the points that differ in just that param.
        let is_alike = |other: &&&Trial| {
            let (own, other) = (run.point(trial), run.point(other));
            let differing = own
                .params
                .iter()
                .filter(|(name, value)| other.params.get(*name) != Some(value));
            own.workload == other.workload && differing.count() <= 1
        };
        let others = timed.iter().filter(is_alike);
        let others = others.filter(|it| it.slot.point == self.point || it.cores() != trial.cores());
        let ends = [
            others.clone().min_by_key(|it| it.cores()),
            others.max_by_key(|it| it.cores()),
        ];
        let [few, many] = ends.map(|it| Some((it?.cores()?, of_point(it?.slot.point)?[1])));
        let mut fits = run.outline().curves.iter().map(|curve| curve.fit);
        let is_weak_scaling = fits.any(|fit| fit == FitChoice::Model(Model::Gustafson));
        parallelism.cpu_by_cores = few.zip(many).filter(|_| !is_weak_scaling).map(Into::into);
        Some(parallelism)
    }

    /// A process's command line, by its lane's id and program.
    pub fn command(&self, id: &str, program: &str) -> Option<&'a str> {
        let (pid, programs) = (id.parse::<Pid>().ok()?, &self.timed().programs);
        let processes = &programs.iter().find(|it| it.name == program)?.processes;
        Some(processes.iter().find(|it| it.pid == pid)?.command.as_str())
            .filter(|it| !it.is_empty())
    }

    pub fn path_table(&self, run: &Run) -> Option<Table> {
        Some((self.parallelism(run)?).path_table(|id, program| self.command(id, program)))
    }
}

/// The speed-up over `base` cores, by the number of cores.
fn speedups(parallelism: &Parallelism<'_>, base: f64) -> Vec<(f64, f64)> {
    let times = Vec::from_iter(
        parallelism
            .forecast()
            .map(|(cores, time)| (cores as f64, time)),
    );
    let from_base = &times[times
        .iter()
        .position(|it| it.0 == base)
        .unwrap_or(times.len())..];
    Vec::from_iter(
        from_base
            .iter()
            .map(|(cores, time)| (*cores, from_base[0].1 / time)),
    )
}

/// The forecast for some points that differ in their workers or cores: that of the one with the
/// most threads, and then with the fewest cores.
pub fn forecast_speedups(
    run: &Run,
    base: f64,
    has_point: impl Fn(Place) -> bool,
) -> Vec<(f64, f64)> {
    let profiles = super::all(run)
        .into_iter()
        .filter(|it| has_point((it.host, it.point)));
    let best = (profiles.filter_map(|it| it.parallelism(run)))
        .max_by_key(|it| (it.forecast().last().map(|it| it.0), Reverse(it.shape.cores)));
    best.map_or_else(Vec::new, |it| speedups(&it, base))
}

/// `None` without a forecast.
pub fn speedup_figure(parallelism: &Parallelism<'_>) -> Option<Figure> {
    let line = speedups(parallelism, 1.0);
    let (most, _) = *line.last()?;
    let cores = Axis {
        stops: line.iter().map(|it| it.0).collect(),
        ..Axis::new("cores", Unit::Plain, Scale::linear(1.0, most))
    };
    let forecast = Trace {
        marks: line.iter().map(|&(x, y)| Mark::new(x, y, None)).collect(),
        ..Trace::line("forecast", Ink::Series(0), line)
    };
    let ideal = Trace::line("ideal", Ink::Faint, vec![(1.0, 1.0), (most, most)]);
    let speedup = Axis::new("speed-up", Unit::Plain, Scale::linear(0.0, most));
    Some(Figure::new(
        "forecast speed-up".to_owned(),
        cores,
        speedup,
        vec![forecast, ideal],
    ))
}
