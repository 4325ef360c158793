//! Everything untimed around a trial: checks, `setup`, compiling, `prepare`, `conclude` and `cleanup`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::attach::Attached;
use super::cores::Cores;
use super::setup::Setups;
use crate::event::{Outcome, SampleRate, Stdin};
use crate::failure::{Failure, Result, cause};
use crate::measure::context::Context;
use crate::measure::sampling::{Limit, Sampling};
use crate::measure::trial::{RoleSpec, Subject};
use crate::scenario::{Recipe, Role, RoleKind, Scenario, Settings, ShellLine};
use crate::units::bytes;
use crate::workload::beam::{self, Toolchains};
use crate::workload::{self, Launch, Port, StartFailure, Workspace};

/// How long a line may take to tidy up after the run has been told to stop.
const TIDYING_AT_STOP: Duration = Duration::from_secs(8);

pub struct Launcher {
    /// For the measured role.
    pub limit: Limit,
    /// For the other roles, to which `memory_limit` does not apply.
    host_limit: Limit,
    pub cores: Cores,
    /// What the one trial of `attach` watches, in place of launching anything.
    pub attached: Option<Attached>,
    workspace: Workspace,
    toolchains: Toolchains,
    setups: Setups,
    /// The input that the command line gave, and where in it reading starts.
    stdin: Option<(PathBuf, u64)>,
    /// The `conclude` line that the latest trial is owed.
    conclusion: Option<Launch>,
    /// The `cleanup` line that is owed, with the `setup` line that it undoes.
    cleanup: Option<(ShellLine, Option<ShellLine>)>,
}

impl Launcher {
    pub fn new(scenario: &Scenario, mut workspace: Workspace) -> Result<Self> {
        let (settings, mut located) = (&scenario.settings, HashSet::new());
        for beam in scenario.roles().filter_map(Role::beam) {
            if located.insert((&beam.erl, beam.needs_elixir(), &beam.project)) {
                beam::locate(beam, &workspace)?;
            }
        }
        let first_setup = scenario.recipes.first().map(|recipe| &recipe.setup);
        let has_several =
            (scenario.recipes.iter()).any(|recipe| Some(&recipe.setup) != first_setup);
        Ok(Self {
            limit: Limit::new(settings.memory_limit),
            host_limit: Limit::new(None),
            cores: Cores::choose(scenario)?,
            attached: None,
            setups: Setups::new(workspace.path(""), has_several),
            stdin: stdin_file(settings.stdin.as_ref(), &mut workspace)?,
            workspace,
            toolchains: Toolchains::default(),
            conclusion: None,
            cleanup: None,
        })
    }

    pub fn check_fits(&self, recipe: &Recipe) -> std::result::Result<(), StartFailure> {
        match recipe.needs().bytes as u64 {
            needed if needed > self.limit.bytes => Err(StartFailure::new(
                Outcome::MemoryLimit,
                format!("it would need {}, {}", bytes(needed), self.limit.explain()),
            )),
            _ => Ok(()),
        }
    }

    pub fn prepare<'a>(
        &mut self,
        scenario: &'a Scenario,
        point: usize,
        output_room: usize,
        context: &mut Context<'_>,
    ) -> std::result::Result<Vec<RoleSpec<'a>>, StartFailure> {
        let settings = &scenario.settings;
        if let Some(attached) = self.attached.take() {
            let mut role = watched(attached.into_subject(&mut context.events), settings);
            if !role.has_tree() {
                role.sampling.rate = SampleRate::Off;
            }
            return Ok(vec![role]);
        }
        let recipe = &scenario.recipes[point];
        self.check_fits(recipe)?;
        let most_cores = recipe.roles.iter().filter_map(|role| role.cores).max();
        if let Some(cores) = most_cores.filter(|cores| *cores > self.cores.allowed.len()) {
            let message = format!(
                "it asks for {cores} cores, and this host allows {}",
                self.cores.allowed.len()
            );
            return Err(StartFailure::new(Outcome::Skipped, message));
        }
        self.set_up(recipe, settings, context)?;
        let port = recipe
            .has_port
            .then(Port::find_free)
            .transpose()
            .map_err(|error| {
                let message = format!(
                    "there is no free port on 127.0.0.1: {}; bring the loopback interface up",
                    cause(&error)
                );
                StartFailure::new(Outcome::Failed, message)
            });
        let port = port?.unwrap_or_default();
        let mut roles = Vec::new();
        for (role, cpus) in recipe.roles.iter().zip(self.cores.of_roles(recipe)) {
            let is_measured = role.kind == RoleKind::Measured;
            let mut launch = workload::launch(
                role,
                port,
                &mut self.workspace,
                &mut self.toolchains,
                context,
            )?;
            if let Some((path, offset)) = self.stdin.as_ref().filter(|_| is_measured) {
                (launch.stdin, launch.stdin_offset) = (Some(path.clone()), *offset);
            }
            context
                .marks
                .iter()
                .for_each(|marks| marks.offer(&mut launch));
            let mut spec = RoleSpec {
                definition: Some(role),
                port,
                cpus: if cpus.is_empty() {
                    settings.cpus.clone()
                } else {
                    cpus
                },
                limit: Some(if is_measured {
                    self.limit
                } else {
                    self.host_limit
                }),
                output_room: Some(output_room),
                ..watched(Subject::Launch(launch), settings)
            };
            // A service's life is bounded by its `ready` and by the roles that use it.
            spec.timeout.take_if(|_| role.kind == RoleKind::Service);
            // A built-in workload names its processes, and their command lines say nothing.
            spec.sampling.command_lines &= role.builtin().is_none();
            spec.sampling.is_peak_held = !is_measured
                || role.builtin().is_some() && role.budget.is_none() && role.server.is_none();
            roles.push(spec);
        }
        let line = |line: &ShellLine| Launch::shell(line, self.workspace.path("")).with_port(port);
        self.conclusion = recipe.conclude.as_ref().map(line);
        if let Some(prepare) = recipe.prepare.as_ref().map(line) {
            context.run_step("prepare", &prepare, settings.timeout)?;
        }
        Ok(roles)
    }

    fn set_up(
        &mut self,
        recipe: &Recipe,
        settings: &Settings,
        context: &mut Context<'_>,
    ) -> std::result::Result<(), StartFailure> {
        let owed = (recipe.cleanup.clone()).map(|cleanup| (cleanup, recipe.setup.clone()));
        if self.cleanup != owed {
            self.clean_up(settings, context);
            self.cleanup = owed;
        }
        let Some(line) = &recipe.setup else {
            return Ok(());
        };
        let launch = Launch::shell(line, self.workspace.path(""));
        let run = || {
            context
                .run_step("setup", &launch, settings.setup_timeout)
                .map(drop)
        };
        self.setups
            .ensure(line, || recipe.trial_commands().join(" "), run)
    }

    pub fn conclude(&mut self, settings: &Settings, context: &mut Context<'_>) {
        if let Some(launch) = self.conclusion.take() {
            tidy_up("conclude", &launch, settings.timeout, context);
        }
    }

    pub fn clean_up(&mut self, settings: &Settings, context: &mut Context<'_>) {
        if let Some((line, _)) = self.cleanup.take() {
            let launch = Launch::shell(&line, self.workspace.path(""));
            tidy_up("cleanup", &launch, settings.setup_timeout, context);
            self.setups.forget_builds();
        }
    }
}

/// A role that is sampled and recorded as the settings say.
fn watched<'a>(subject: Subject, settings: &Settings) -> RoleSpec<'a> {
    RoleSpec {
        sampling: Sampling {
            rate: settings.sample_every,
            pss: settings.pss,
            command_lines: settings.command_lines,
            is_peak_held: false,
        },
        output_room: Some(0),
        ..RoleSpec::new(subject, settings.timeout)
    }
}

/// A failure spoils no measurement, so it is only a warning.
fn tidy_up(what: &str, launch: &Launch, timeout: Option<Duration>, context: &mut Context<'_>) {
    let timeout = context
        .commands
        .is_stopping
        .then_some(TIDYING_AT_STOP)
        .or(timeout);
    if let Err(failure) = context.run_step(what, launch, timeout) {
        let message = match failure.outcome.is_failure() {
            true => failure.message,
            false => format!("{what} was cut short, since {}", failure.message),
        };
        context
            .events
            .warn(format!("{message}; see what it has left behind"));
    }
}

/// Input that came with the run is written to a scratch file, so that each trial can read all of it.
fn stdin_file(stdin: Option<&Stdin>, workspace: &mut Workspace) -> Result<Option<(PathBuf, u64)>> {
    match stdin {
        None | Some(Stdin::IgnoredPipe) => Ok(None),
        Some(Stdin::File { path, offset }) => Ok(Some((path.clone(), *offset))),
        Some(Stdin::Base64(text)) => {
            let mut write = || {
                let path = workspace.scratch()?.join("stdin");
                let content = BASE64_STANDARD
                    .decode(text)
                    .map_err(std::io::Error::other)?;
                std::fs::write(&path, content).map(|()| Some((path, 0)))
            };
            write().map_err(|error| {
                Failure::Missing(format!(
                    "cannot keep the standard input: {}; set TMPDIR to a folder with room",
                    cause(&error)
                ))
            })
        }
    }
}
