//! A point's timeline, set beside its timed trials.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Place, PointProfile, mean_times};
use crate::analysis::Run;
use crate::analysis::lanes::{Parallelism, Shape};
use crate::analysis::run::Trial;
use crate::analysis::tables::Table;
use crate::event::{FitChoice, Model, PackedTimeline, Pid};
use crate::plot::{Axis, Figure, Ink, Mark, Scale, Trace};
use crate::units::Unit;

impl<'a> PointProfile<'a> {
    /// An Erlang node's processes say more than its schedulers' threads.
    fn with_timeline(&self) -> Option<(&'a Trial, &'a PackedTimeline)> {
        let mut taken = [self.messages, self.times].into_iter().flatten();
        taken.find_map(|it| Some((it, it.profile.as_ref()?.timeline.as_ref()?)))
    }

    pub fn timeline(&self) -> Option<&'a PackedTimeline> {
        Some(self.with_timeline()?.1)
    }

    pub fn parallelism(&self, run: &Run) -> Option<Parallelism<'a>> {
        let (trial, packed) = self.with_timeline()?;
        let shape = (trial.shape).get_or_init(|| Shape::of(&packed.unpack()?).map(Box::new));
        let is_finite = trial.is_ok() && !run.header.is_attached() && trial.load_span().is_none();
        let own = self.typical.or_else(|| mean_times([trial].into_iter()));
        let own = own.map(|times| times.map(|it| it.value));
        let mut parallelism = Parallelism::new(shape.as_ref()?, trial.calls(), own, is_finite);

        // The same work on other numbers of cores: the points that differ in just that param.
        let is_alike = |it: &&Trial| {
            let (own, other) = (run.point(trial), run.point(it));
            let differing = (own.params.iter()).filter(|it| other.params.get(it.0) != Some(it.1));
            (it.is_ok() && run.pool_of(it.host) == self.host && own.workload == other.workload)
                && (it.slot.point == self.point || it.cores() != trial.cores())
                && differing.count() <= 1
        };
        let alike = Vec::from_iter(run.listed_trials().filter(is_alike));
        let cpu_at = |end: &&Trial| {
            let of_point = alike.iter().filter(|it| it.slot.point == end.slot.point);
            Some((end.cores()?, mean_times(of_point.copied())?[1].value))
        };
        let ends = alike.iter().minmax_by_key(|it| it.cores()).into_option();
        let ends = ends.and_then(|(few, many)| Some([cpu_at(few)?, cpu_at(many)?]));
        let mut fits = run.outline().curves.iter().map(|curve| curve.fit);
        let is_weak_scaling = fits.any(|fit| fit == FitChoice::Model(Model::Gustafson));
        parallelism.cpu_by_cores = ends.filter(|_| !is_weak_scaling);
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
    let times = parallelism.forecast().map(|(cores, it)| (cores as f64, it));
    let times = Vec::from_iter(times.skip_while(|(cores, _)| *cores != base));
    Vec::from_iter(times.iter().map(|(cores, it)| (*cores, times[0].1 / it)))
}

/// The forecast for some points that differ in their workers or cores: that of the one with the
/// most threads, and then with the fewest cores.
pub fn forecast_speedups(
    run: &Run,
    base: f64,
    has_point: impl Fn(Place) -> bool,
) -> Vec<(f64, f64)> {
    let profiles = (super::all(run).into_iter()).filter(|it| has_point((it.host, it.point)));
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
    let marks = line.iter().map(|&(x, y)| Mark::new(x, y, None));
    let forecast = Trace::joined("forecast", Ink::Series(0), marks.collect());
    let ideal = Trace::line("ideal", Ink::Faint, vec![(1.0, 1.0), (most, most)]);
    let speedup = Axis::new("speed-up", Unit::Plain, Scale::linear(0.0, most));
    let traces = vec![forecast, ideal];
    Some(Figure::new("forecast speed-up", cores, speedup, traces))
}
