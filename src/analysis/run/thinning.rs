//! Keeping a long run's timeline within bounds. Results are never touched, and peaks are kept.

use super::{Run, Series, Trial};
use crate::units::Micros;

/// A weight of 1 is about 200 bytes, with the slack of the vector that holds it.
pub(super) const MOST_WEIGHT: usize = 350_000;
pub(super) const BEAM_SAMPLE_WEIGHT: usize = 60;
/// A forking server leaves one behind for every request, and each frame goes through them all.
pub(super) const MOST_ENDED_PROCESSES: usize = 20_000;

impl Run {
    /// `added` is about how much history the last event brought.
    pub(super) fn stay_bounded(&mut self, added: usize) {
        self.unweighed += added;
        if self.unweighed < MOST_WEIGHT / 8 {
            return;
        }
        self.unweighed = 0;
        self.forget_old_processes();
        // The older a stretch is, the more often it has been halved.
        for spared in [2, 4, 8, 16, 64] {
            if self.weight() <= MOST_WEIGHT {
                return;
            }
            let before = self.end - self.end / spared;
            for trial in self.trials.iter_mut().take_while(|it| it.start < before) {
                trial.thin(before);
            }
            for host in &mut self.hosts {
                (host.samples).thin_before(before, |sample| sample.memory.unavailable());
            }
        }
        // Very many short trials have nothing left to halve.
        let mut excess = self.weight().saturating_sub(MOST_WEIGHT);
        for trial in self.trials.iter_mut().filter(|trial| trial.end.is_some()) {
            if excess > 0 {
                excess = excess.saturating_sub(trial.weight());
                trial.forget_history();
            }
        }
    }

    /// The processes that ended longest ago go first.
    fn forget_old_processes(&mut self) {
        let processes = self.trials.iter().flat_map(|trial| &trial.processes);
        let mut endings: Vec<Micros> = processes.filter_map(|process| process.ended).collect();
        let Some(mut excess @ 1..) = endings.len().checked_sub(MOST_ENDED_PROCESSES) else {
            return;
        };
        let ended_by = *endings.select_nth_unstable(excess - 1).1;
        for trial in self.trials.iter_mut().filter(|it| it.start <= ended_by) {
            excess -= trial.forget_processes(ended_by, excess);
        }
    }

    pub(super) fn weight(&self) -> usize {
        let of_hosts = self.hosts.iter().map(|host| host.samples.len());
        self.trials.iter().map(Trial::weight).chain(of_hosts).sum()
    }
}

impl Trial {
    fn weight(&self) -> usize {
        fn rows<T>(series: &Series<Vec<T>>, per_weight: usize) -> usize {
            (series.all().iter().map(|it| it.1.len() / per_weight)).sum()
        }
        let of_processes = self.processes.iter().map(|process| {
            process.readings.len()
                + process.shares.len() / 4
                + process.commands.len() / 2
                + rows(&process.threads, 2)
                + rows(&process.mappings, 5)
        });
        let of_roles = (self.roles.iter()).map(|role| {
            role.frames.len() + role.counters.len() + BEAM_SAMPLE_WEIGHT * role.beam.len()
        });
        of_processes.chain(of_roles).sum::<usize>() + self.output.len() / 8
    }

    /// Every process keeps its reading at the frames that stay, so each of those is still exact.
    fn thin(&mut self, before: Micros) {
        fn times<T>(series: &Series<T>) -> Vec<Micros> {
            series.all().iter().map(|(time, _)| *time).collect()
        }
        for role in &mut self.roles {
            (role.frames).thin_before(before, |frame| frame.resident.saturating_add(frame.size()));
            role.counters.thin_before(before, |_| 0);
            (role.beam).thin_before(before, |it| *it.memory.get("total").unwrap_or(&0));
        }
        // Growth is counted from the marks, so the readings there stay too.
        let marks = times(&self.marks);
        let mut frames = Vec::from_iter(self.roles.iter().map(|role| times(&role.frames)));
        for moments in &mut frames {
            moments.extend(&marks);
            moments.sort_unstable();
        }
        for process in &mut self.processes {
            let moments = &frames[process.role];
            process.readings.keep_standing_at(moments, before);
            process.shares.keep_standing_at(moments, before);
            process.commands.keep_standing_at(moments, before);
            process.mappings.keep_standing_at(moments, before);
            process.threads.thin_before(before, |it| it.len() as u64);
        }
    }

    /// Drops at most `most` processes, and returns how many.
    fn forget_processes(&mut self, ended_by: Micros, most: usize) -> usize {
        let (mut dropped, mut new_index) = (0, Vec::with_capacity(self.processes.len()));
        self.processes.retain_mut(|process| {
            let stays = process.ended.is_none_or(|ended| ended > ended_by) || dropped == most;
            process.parent = process.parent.and_then(|parent| new_index[parent]);
            new_index.push(stays.then_some(new_index.len() - dropped));
            dropped += usize::from(!stays);
            stays
        });
        self.processes.shrink_to_fit();
        (self.by_pid).retain(|_, index| new_index[*index].map(|new| *index = new).is_some());
        self.forgotten += dropped;
        dropped
    }

    fn forget_history(&mut self) {
        self.output = Series::default();
        for role in &mut self.roles {
            (role.frames, role.counters, role.beam) = Default::default();
        }
        for process in &mut self.processes {
            (process.readings, process.shares, process.threads) = Default::default();
            process.mappings = Series::default();
            process.commands.keep_standing_at(&[], Micros::MAX);
        }
    }
}
