//! Keeping a trial's processes, and their sums, in step with samples, forks and exits.

use std::collections::HashSet;

use super::{Process, Reading, Trial};
use crate::event::{Bounds, Change, Exit, Identity, Life, Memory, Pid, PssPass, Sample};
use crate::text;
use crate::units::Micros;

impl Trial {
    pub(super) fn sample(&mut self, time: Micros, role: usize, sample: Sample) {
        let mut gone = Vec::from_iter(sample.gone.iter().filter_map(|&pid| self.index_of(pid)));
        if sample.full {
            let listed: HashSet<Pid> = sample.seen.iter().map(|identity| identity.pid).collect();
            let unlisted = self.by_pid.iter().filter(|(pid, _)| !listed.contains(pid));
            let unlisted = unlisted.map(|(_, &index)| index);
            gone.extend(unlisted.filter(|&it| self.processes[it].role == role));
        }
        // A process that no sample has seen was only just announced by its parent.
        gone.retain(|&index| self.processes[index].started.is_some());
        gone.into_iter().for_each(|index| self.retire(index, time));
        for identity in sample.seen {
            self.identify(time, role, identity);
        }

        let mut changed = Vec::with_capacity(sample.cpu.len());
        for (pid, activity) in sample.cpu {
            changed.extend(self.update(pid, |reading| reading.activity = activity));
        }
        for (pid, memory) in sample.memory {
            changed.extend(self.update(pid, |reading| reading.memory = memory));
        }
        for &index in &changed {
            self.note_floor(time, index);
            let process = &mut self.processes[index];
            let is_zombie = process.latest.activity.state == 'Z' && process.latest.memory.is_none();
            process.zombie_from = process.zombie_from.or(is_zombie.then_some(time));
        }
        let role = &mut self.roles[role];
        (role.floor).note(time.saturating_sub(self.start), role.levels);
        role.samples += 1;
        let cores = role.cores.or(self.machine.as_ref().map(|it| it.cores));
        role.crowded_samples += u64::from(cores.is_some_and(|cores| role.ready > cores));
        role.sums.true_use = sample.true_use.or(role.sums.true_use);
        role.sums.total = sample.total;
        if self.has_history {
            changed.sort_unstable();
            changed.dedup();
            for index in changed {
                let process = &mut self.processes[index];
                process.readings.push(time, process.latest);
            }
            role.frames.push(time, role.sums);
        }
    }

    fn index_of(&self, pid: Pid) -> Option<usize> {
        self.by_pid.get(&pid).copied()
    }

    /// The latest process with this pid, if `is_same` holds for it.
    fn find(&self, pid: Pid, is_same: impl Fn(&Process) -> bool) -> Option<usize> {
        (self.index_of(pid)).filter(|&index| is_same(&self.processes[index]))
    }

    /// Changes a live process's reading, and keeps the sums in step.
    pub(super) fn update(&mut self, pid: Pid, change: impl FnOnce(&mut Reading)) -> Option<usize> {
        let index = self.find(pid, |process| process.ended.is_none())?;
        let process = &mut self.processes[index];
        let before = process.latest;
        change(&mut process.latest);
        let after = process.latest;
        let usage = after.activity.usage();
        process.cpu = Some((usage.user, usage.system));
        if let Some(now) = after.memory {
            process.peak = Some(process.peak.unwrap_or(now).combine(now, u64::max));
            let was_larger = |largest: &Memory| largest.resident() > now.resident();
            process.largest = process.largest.filter(was_larger).or(Some(now));
        }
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
        let parent = self.index_of(parent_pid);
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

    fn identify(&mut self, time: Micros, role: usize, seen: Identity) {
        let is_same =
            |it: &Process| (it.started).map_or(it.ended.is_none(), |at| at == seen.started);
        let known = self.find(seen.pid, is_same);
        let index = known.unwrap_or_else(|| self.add(role, seen.pid, seen.parent, time));
        let (process, name) = (&mut self.processes[index], text::printable(&seen.name));
        if process.name != name && process.commands.len() > 0 {
            process.commands.push(time, None);
        }
        (process.started, process.name) = (Some(seen.started), name);
    }

    /// Forks and exits come by another way than samples, and so before or after the sample that shows them.
    pub(super) fn life(&mut self, time: Micros, role: usize, Life { pid, change }: Life) {
        match change {
            Change::Forked { parent, name } => {
                let known = self.find(pid, |it| it.ended.is_none_or(|ended| ended >= time));
                let index = known.unwrap_or_else(|| self.add(role, pid, parent, time));
                let process = &mut self.processes[index];
                (process.born, process.parent_pid) = (process.born.min(time), parent);
                if process.started.is_none() {
                    process.name = text::printable(&name);
                }
            }
            Change::Ended { exit, user, system } => {
                let known = self.find(pid, |process| !process.is_reaped);
                let index = known.unwrap_or_else(|| self.add(role, pid, 0, time));
                self.retire(index, time);
                let process = &mut self.processes[index];
                process.is_reaped = true;
                (process.exit, process.cpu) = (Some(exit), Some((user, system)));
            }
            _ if !self.by_pid.contains_key(&pid) => {}
            Change::Stopped(it) => self.processes[self.by_pid[&pid]].stops.push(time, Some(it)),
            Change::Continued => self.processes[self.by_pid[&pid]].stops.push(time, None),
        }
    }

    pub(super) fn take_exits(&mut self, exits: Vec<(Pid, Exit)>) {
        for (pid, exit) in exits {
            if let Some(&index) = self.by_pid.get(&pid) {
                self.processes[index].exit.get_or_insert(exit);
            }
        }
    }

    pub(super) fn pass(&mut self, time: Micros, role: usize, pass: PssPass) {
        let role = &mut self.roles[role];
        let time = role.last_sampled(time);
        if pass.pss.is_some() || !pass.changed.is_empty() {
            role.sums.last_pass = Some(time);
        }
        for (pid, share) in pass.changed {
            let Some(&index) = self.by_pid.get(&pid) else {
                continue;
            };
            let process = &mut self.processes[index];
            process.peak_pss = process.peak_pss.max(share.map(|share| share.pss));
            if self.has_history {
                process.shares.push(time, share);
            }
        }
        role.sums.last_reading = pass.pss.or(role.sums.last_reading);
        role.sums.true_use = pass.pss.map(Bounds::exactly).or(role.sums.true_use);
        if let Some(frame) = role.frames.last_mut() {
            (frame.true_use, frame.last_pass) = (role.sums.true_use, role.sums.last_pass);
            frame.last_reading = role.sums.last_reading;
        }
    }
}
