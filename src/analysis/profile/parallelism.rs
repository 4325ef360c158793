//! A point's timeline, set beside its timed trials.

use super::{PointProfile, Taken};
use crate::analysis::Run;
use crate::analysis::lanes::{Parallelism, Shape};
use crate::analysis::run::Trial;
use crate::analysis::tables::Table;
use crate::catalogue::metrics::{SYSTEM, USER, WALL};
use crate::event::{Outcome, PackedTimeline, Pid};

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
    pub fn timeline(&self) -> Option<&'a PackedTimeline> {
        self.times?.profile?.timeline.as_ref()
    }

    pub fn parallelism(&self, run: &Run) -> Option<Parallelism<'a>> {
        let (taken @ Taken { trial, .. }, packed) = (self.times?, self.timeline()?);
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
        parallelism.cpu_by_cores = few.zip(many).map(Into::into);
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
