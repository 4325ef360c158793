//! The course of a trial: start each role in turn, run the load, and stop the servers.

use std::time::{Duration, Instant};

use super::loaded::LoadedMemory;
use super::ready::Readiness;
use super::spec::RoleSpec;
use super::window::Window;
use super::{Problem, RunningTrial};
use crate::catalogue::metrics::{IDLE_PSS, LOADED_PSS, READY_PSS, STARTUP};
use crate::event::{Bounds, Event};
use crate::measure::proc::Process;
use crate::measure::profile::Profiler;
use crate::scenario::{Role, RoleKind};
use crate::units::micros;
use crate::workload::protocol::Span;

/// A server often opens its port before its workers are up. It has settled once it has been quiet
/// for this long, which is above the pause that gunicorn makes between two workers.
const QUIET_AFTER_START: Duration = Duration::from_millis(250);
const QUIET_AFTER_LOAD: Duration = Duration::from_millis(50);
/// A server that spins is never quiet. It has settled once its memory has stood still this long.
const BUSY_BUT_STILL: Duration = Duration::from_secs(1);
const LONGEST_SETTLING: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// When a client fails, a server that has died is the likelier cause; its end is reported this soon.
const DEATH_NOTICE: Duration = Duration::from_millis(100);

impl<'a> RunningTrial<'a, '_> {
    /// Returns once nothing is left of any role.
    pub(super) fn run_roles(&mut self, roles: Vec<RoleSpec<'a>>) {
        if let Err(problem) = roles.into_iter().try_for_each(|role| self.run_role(role)) {
            self.problem.get_or_insert(problem);
        }
        self.close_marks();
        for index in (0..self.roles.len()).rev() {
            if self.roles[index].spec.server().is_some() && !self.roles[index].is_over() {
                self.note_phase("stopping", index);
            }
            self.roles[index].stop(self.context);
            while !self.roles[index].is_over() {
                self.wait(None);
            }
        }
    }

    fn run_role(&mut self, spec: RoleSpec<'a>) -> Result<(), Problem> {
        match spec.kind() {
            _ if spec.server().is_some() => self.start_server(spec),
            RoleKind::Load => self.run_load(spec),
            _ => {
                let has_services = !self.roles.is_empty();
                let index = self.start(spec)?;
                if has_services {
                    self.note_phase("timed", index);
                }
                self.await_end(index, |_| {})
            }
        }
    }

    fn start_server(&mut self, spec: RoleSpec<'a>) -> Result<(), Problem> {
        let readiness = Readiness::before_start(&spec)?;
        let index = self.start(spec)?;
        self.note_phase("starting", index);
        let startup = self.await_ready(index, readiness)?;
        let role = &mut self.roles[index];
        role.profiler.iter().for_each(Profiler::close_window);
        let (is_measured, definition) =
            (role.spec.kind() == RoleKind::Measured, role.spec.definition);
        if is_measured {
            // Its start-up is its window, unless a load follows.
            let usage = role.sampler.exact_usage_at_once(None);
            role.window = Window::whole(startup, usage, role.sampler.tree.read_counters());
        }
        let is_timed = is_measured && definition.and_then(Role::ready).is_some();
        if is_timed {
            self.server_metrics.set(STARTUP.name, startup.as_secs_f64());
        }
        // A peer says that it is ready only once it has nothing left to do.
        if definition.is_some_and(Role::is_peer) {
            return Ok(());
        }
        self.note_phase("settling", index);
        self.settle(index, QUIET_AFTER_START)?;
        if is_measured {
            let pss = self.read_everything(index)?.filter(|_| is_timed);
            (pss.into_iter()).for_each(|pss| self.server_metrics.set(READY_PSS.name, pss));
            self.context.events.note(Event::Mark("ready".to_owned()));
        }
        Ok(())
    }

    /// The server's window is the load's life, or the load's own spans if it marks them.
    fn run_load(&mut self, spec: RoleSpec<'a>) -> Result<(), Problem> {
        let Some(server) = self.measured() else {
            return Ok(());
        };
        let marks_spans = spec.definition.is_some_and(|role| role.marks_spans());
        self.roles[server].window = Window::default();
        (self.roles[server].profiler.iter_mut()).for_each(Profiler::reset);
        self.note_phase("load", server);
        if !marks_spans {
            self.roles[server].open_span(None, None);
        }
        let load = self.start(spec)?;
        let mut loaded =
            LoadedMemory::begin(&mut self.roles[server].sampler, &self.context.observer);
        let ended = self.await_end(load, |trial| {
            let Ok([server, load]) = trial.roles.get_disjoint_mut([server, load]) else {
                return;
            };
            loaded.follow(&mut server.sampler);
            let last = &load.window.last_span;
            match (&load.window.open, &server.window.open, load.ended_after()) {
                (.., Some(end)) if !marks_spans => server.close_span(Span::lasting(end)),
                (Some(_), None, _) => server.open_span(None, None),
                (None, Some(_), _) if marks_spans => server.close_span(Span {
                    elapsed_s: last.elapsed_s,
                    calls: last.calls,
                    ..Span::default()
                }),
                _ => {}
            }
        });
        self.context.events.note(Event::Phase(None));
        ended?;
        let under_load = loaded.end(&mut self.roles[server].sampler, &mut self.context.observer);
        let pss = self.read_true_use(server)?.map(under_load);
        (pss.into_iter()).for_each(|pss| self.server_metrics.set(LOADED_PSS.name, pss));
        self.settle(server, QUIET_AFTER_LOAD)?;
        let pss = self.read_everything(server)?;
        (pss.into_iter()).for_each(|pss| self.server_metrics.set(IDLE_PSS.name, pss));
        Ok(())
    }

    /// Waits for a role that ends by itself, calling `after_wait` each time that something happens.
    fn await_end(
        &mut self,
        index: usize,
        mut after_wait: impl FnMut(&mut Self),
    ) -> Result<(), Problem> {
        while !self.roles[index].is_over() {
            self.wait(None);
            after_wait(self);
            self.check_servers("while it was in use")?;
        }
        let Some(problem) = self.roles[index].problem() else {
            return Ok(());
        };
        if index > 0 {
            self.pause(DEATH_NOTICE, "while it was in use")?;
        }
        Err(problem)
    }

    /// Fails if the trial has been cut short, or a server has ended. `when` completes the message.
    pub(super) fn check_servers(&self, when: &str) -> Result<(), Problem> {
        let mut servers = self.roles.iter().filter(|it| it.spec.server().is_some());
        match (&self.problem, servers.find(|role| role.is_over())) {
            (Some(problem), _) => Err(problem.clone()),
            (_, Some(server)) => Err(server.early_end(when)),
            _ => Ok(()),
        }
    }

    pub(super) fn pause(&mut self, length: Duration, when: &str) -> Result<(), Problem> {
        let deadline = Instant::now() + length;
        while Instant::now() < deadline {
            self.wait(Some(deadline));
            self.check_servers(when)?;
        }
        Ok(())
    }

    /// Waits, untimed, until a server has stopped growing and working.
    fn settle(&mut self, index: usize, quiet: Duration) -> Result<(), Problem> {
        let began = Instant::now();
        let (mut last, mut still_since, mut quiet_since) = ((0, 0), began, began);
        loop {
            let (tree, now) = (&mut self.roles[index].sampler.tree, Instant::now());
            tree.sweep();
            let (growth, cpu) = (tree.true_use.growth, tree.sampled_usage().cpu());
            let (growth_before, cpu_before) = std::mem::replace(&mut last, (growth, cpu));
            if growth - growth_before > Bounds::SLACK / 4 {
                (still_since, quiet_since) = (now, now);
            }
            if cpu.saturating_sub(cpu_before) > micros(LOOK_EVERY) / 10
                || tree.processes.values().any(Process::is_running)
            {
                quiet_since = now;
            }
            if now - quiet_since >= quiet
                || now - still_since >= BUSY_BUT_STILL
                || now - began >= LONGEST_SETTLING
            {
                return Ok(());
            }
            self.pause(LOOK_EVERY, "just after it was ready or in use")?;
        }
    }

    /// Reads the true use, untimed, and again if the tree moved too much. `None` if PSS is off.
    fn read_true_use(&mut self, index: usize) -> Result<Option<Bounds>, Problem> {
        const ATTEMPTS: usize = 3;
        let role = &mut self.roles[index];
        for _ in 0..ATTEMPTS {
            role.read_everything(self.context)?;
            let pass = role.sampler.tree.last_pass.as_ref();
            match pass.filter(|_| role.sampler.sampling.reads_pss()) {
                None => return Ok(None),
                Some(pass) if pass.reading.is_some() => {
                    return Ok(pass.reading.map(Bounds::exactly));
                }
                Some(_) => {}
            }
        }
        Ok(Some(role.sampler.tree.true_use.now))
    }

    /// Reads the true use and the mappings, for a moment that later ones will be compared with.
    pub(super) fn read_everything(&mut self, index: usize) -> Result<Option<Bounds>, Problem> {
        let true_use = self.read_true_use(index)?;
        (self.roles[index].sampler)
            .read_details(&mut self.context.observer, &mut self.context.events);
        Ok(true_use)
    }

    fn note_phase(&mut self, doing: &str, index: usize) {
        let phase = match self.roles[index].spec.name() {
            Some(name) => format!("{doing} {name}"),
            None => doing.to_owned(),
        };
        self.context.events.note(Event::Phase(Some(phase)));
    }
}
