//! Keeping a trial's processes, and their sums, in step with samples, forks and exits.

use std::collections::HashSet;

use super::{Process, Reading, Trial};
use crate::event::{Bounds, Change, Identity, Life, Pid, PssPass, Sample};
use crate::text;
use crate::units::Micros;

impl Trial {
    pub(super) fn sample(
        &mut self,
        time: Micros,
        role: usize,
        sample: Sample,
        has_history: bool,
        cores: usize,
    ) {
        let mut gone: Vec<usize> = sample
            .gone
            .iter()
            .filter_map(|pid| self.by_pid.get(pid).copied())
            .collect();
        if sample.full {
            let listed: HashSet<Pid> = sample.seen.iter().map(|identity| identity.pid).collect();
            gone.extend(
                self.by_pid
                    .iter()
                    .filter(|(pid, index)| {
                        !listed.contains(pid) && self.processes[**index].role == role
                    })
                    .map(|(_, index)| *index),
            );
        }
        // One that no sample has seen was only just announced by its parent.
        gone.retain(|&index| self.processes[index].started.is_some());
        gone.into_iter().for_each(|index| self.retire(index, time));
        sample
            .seen
            .into_iter()
            .for_each(|identity| self.identify(time, role, identity));

        let mut changed = Vec::with_capacity(sample.cpu.len());
        for (pid, activity) in sample.cpu {
            changed.extend(self.update(pid, |reading| reading.activity = activity));
        }
        for (pid, memory) in sample.memory {
            changed.extend(self.update(pid, |reading| reading.memory = memory));
        }
        let role = &mut self.roles[role];
        role.samples += 1;
        role.crowded_samples += u64::from(role.ready > role.cores.unwrap_or(cores));
        role.sums.true_use = sample.true_use.or(role.sums.true_use);
        role.sums.total = sample.total;
        if has_history {
            changed.sort_unstable();
            changed.dedup();
            for index in changed {
                let process = &mut self.processes[index];
                process.readings.push(time, process.latest);
            }
            role.frames.push(time, role.sums);
        }
    }

    /// Changes a live process's reading, and keeps the sums in step.
    fn update(&mut self, pid: Pid, change: impl FnOnce(&mut Reading)) -> Option<usize> {
        let index = self
            .by_pid
            .get(&pid)
            .copied()
            .filter(|&index| self.processes[index].ended.is_none())?;
        let process = &mut self.processes[index];
        let before = process.latest;
        change(&mut process.latest);
        let after = process.latest;
        let usage = after.activity.usage();
        process.cpu = Some((usage.user, usage.system));
        process.peak = [process.peak, after.memory]
            .into_iter()
            .flatten()
            .reduce(|peak, now| peak.combine(now, u64::max));
        process.largest =
            (process.largest.into_iter().chain(after.memory)).max_by_key(|it| it.resident());
        if self.roles[process.role].samples == 0 {
            process.cpu_at_start = Some(after.activity.cpu);
        }
        self.roles[process.role].account(before, after);
        Some(index)
    }

    pub(super) fn retire(&mut self, index: usize, time: Micros) {
        let process = &mut self.processes[index];
        if process.ended.is_none() {
            process.ended = Some(time.max(process.born));
            self.roles[process.role].account(process.latest, Reading::default());
        }
    }

    fn add(&mut self, role: usize, pid: Pid, parent_pid: Pid, born: Micros) -> usize {
        let parent = self.by_pid.get(&parent_pid).copied();
        if let Some(earlier) = self.by_pid.insert(pid, self.processes.len()) {
            self.retire(earlier, born);
        }
        self.processes.push(Process {
            number: self.processes.len() + self.forgotten,
            role,
            pid,
            parent_pid,
            parent,
            born,
            name: "(unsampled)".to_owned(),
            ..Process::default()
        });
        self.processes.len() - 1
    }

    fn identify(
        &mut self,
        time: Micros,
        role: usize,
        Identity {
            pid,
            started,
            parent,
            name,
        }: Identity,
    ) {
        let is_same = |&index: &usize| {
            self.processes[index]
                .started
                .map_or(self.processes[index].ended.is_none(), |known| {
                    known == started
                })
        };
        let index = self
            .by_pid
            .get(&pid)
            .copied()
            .filter(is_same)
            .unwrap_or_else(|| self.add(role, pid, parent, time));
        let (process, name) = (&mut self.processes[index], text::printable(&name));
        if process.name != name && process.commands.len() > 0 {
            process.commands.push(time, None);
        }
        (process.started, process.name) = (Some(started), name);
    }

    /// These come by another way than samples, and so before or after the sample that they belong with.
    pub(super) fn life(&mut self, time: Micros, role: usize, Life { pid, change }: Life) {
        let known = self.by_pid.get(&pid).copied();
        match change {
            Change::Forked { parent, name } => {
                let is_same = |&index: &usize| {
                    self.processes[index]
                        .ended
                        .is_none_or(|ended| ended >= time)
                };
                let index = known
                    .filter(is_same)
                    .unwrap_or_else(|| self.add(role, pid, parent, time));
                let process = &mut self.processes[index];
                (process.born, process.parent_pid) = (process.born.min(time), parent);
                if process.started.is_none() {
                    process.name = text::printable(&name);
                }
            }
            Change::Ended { exit, user, system } => {
                let index = known
                    .filter(|&index| self.processes[index].exit.is_none())
                    .unwrap_or_else(|| self.add(role, pid, 0, time));
                self.retire(index, time);
                (self.processes[index].exit, self.processes[index].cpu) =
                    (Some(exit), Some((user, system)));
            }
            Change::Stopped(signal) => known
                .into_iter()
                .for_each(|index| self.processes[index].stops.push(time, Some(signal))),
            Change::Continued => known
                .into_iter()
                .for_each(|index| self.processes[index].stops.push(time, None)),
        }
    }

    pub(super) fn pass(&mut self, time: Micros, role: usize, pass: PssPass, has_history: bool) {
        let role = &mut self.roles[role];
        let time = role.last_sampled(time);
        if pass.pss.is_some() || !pass.changed.is_empty() {
            role.sums.last_pass = Some(time);
        }
        for (pid, share) in pass.changed {
            let Some(process) = self
                .by_pid
                .get(&pid)
                .map(|&index| &mut self.processes[index])
            else {
                continue;
            };
            process.peak_pss = process.peak_pss.max(share.map(|share| share.pss));
            if has_history {
                process.shares.push(time, share);
            }
        }
        role.sums.true_use = pass.pss.map(Bounds::exactly).or(role.sums.true_use);
        if let Some(frame) = role.frames.last_mut() {
            (frame.true_use, frame.last_pass) = (role.sums.true_use, role.sums.last_pass);
        }
    }
}
