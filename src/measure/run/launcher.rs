//! Everything untimed around a trial: checks, `setup`, compiling, `prepare`, `conclude` and `cleanup`.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::attach::Attached;
use super::cores::Cores;
use super::site::{Site, tidy_up};
use crate::event::{Outcome, SampleRate, Slot, Stdin};
use crate::failure::{Failure, Result, cause};
use crate::measure::context::Context;
use crate::measure::sampling::{Limit, Sampling};
use crate::measure::trial::{Leftovers, RoleSpec, Subject};
use crate::scenario::{Recipe, Role, RoleKind, Scenario, Settings};
use crate::units::bytes;
use crate::workload::{self, Launch, Port, StartFailure, Workspace, beam, checkout};

/// The number of a point's trial, from 0; "warmup-0" and so on for those that are not counted.
const ITERATION_VARIABLES: [&str; 2] = ["SPAWNSCOPE_ITERATION", "HYPERFINE_ITERATION"];

pub struct Launcher {
    /// For the measured role.
    pub limit: Limit,
    /// For the other roles, to which `memory_limit` does not apply.
    host_limit: Limit,
    pub cores: Cores,
    /// What the one trial of `attach` watches, in place of launching anything.
    pub attached: Option<Attached>,
    home: Site,
    /// By revision. A failure is kept too, so that each trial does not wait for the same one.
    checkouts: HashMap<usize, std::result::Result<Site, StartFailure>>,
    /// By point, how many trials it has had that are not counted.
    uncounted: HashMap<usize, u32>,
    /// The input that the command line gave, and where in it reading starts.
    stdin: Option<(PathBuf, u64)>,
    /// The `conclude` line that the latest trial is owed.
    conclusion: Option<Launch>,
    left_by_prepare: Option<Leftovers>,
}

impl Launcher {
    pub fn new(scenario: &Scenario, mut workspace: Workspace) -> Result<Self> {
        let (settings, mut located) = (&scenario.settings, HashSet::new());
        for beam in scenario.roles().filter_map(Role::beam) {
            if located.insert((&beam.erl, beam.needs_elixir(), &beam.project)) {
                beam::locate(beam, &workspace)?;
            }
        }
        Ok(Self {
            limit: Limit::new(settings.memory_limit),
            host_limit: Limit::new(None),
            cores: Cores::choose(scenario)?,
            attached: None,
            stdin: stdin_file(settings.stdin.as_ref(), &mut workspace)?,
            home: Site::new(workspace, false, scenario),
            checkouts: HashMap::new(),
            uncounted: HashMap::new(),
            conclusion: None,
            left_by_prepare: None,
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
        slot: Slot,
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
        let recipe = &scenario.recipes[slot.point];
        self.check_fits(recipe)?;
        let most_cores = recipe.roles.iter().filter_map(|role| role.cores).max();
        if let Some(cores) = most_cores.filter(|cores| *cores > self.cores.allowed.len()) {
            let message = format!(
                "it asks for {cores} cores, and this host allows {}",
                self.cores.allowed.len()
            );
            return Err(StartFailure::new(Outcome::Skipped, message));
        }
        (self.site(scenario, recipe.revision, context)?).set_up(scenario, slot.point, context)?;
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
        let iteration = self.iteration(slot);
        let variables = ITERATION_VARIABLES.map(|name| (name.to_owned(), iteration.clone()));
        let numbered = |launch: Launch| launch.with_env(&variables);
        let mut roles = Vec::new();
        for (role, cpus) in recipe.roles.iter().zip(self.cores.of_roles(recipe)) {
            let is_measured = role.kind == RoleKind::Measured;
            let site = self.site(scenario, recipe.revision, context)?;
            let launch = workload::launch(
                role,
                port,
                &mut site.workspace,
                &mut site.toolchains,
                context,
            )?;
            let mut launch = numbered(site.adapt(launch));
            // A checkout is removed after the run, so the file is in the scenario's own folder.
            launch.stdout =
                (role.stdout.as_ref()).map(|file| self.home.workspace.path(&port.fill(file)));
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
        let site = self.site(scenario, recipe.revision, context)?;
        let [prepare, conclude] = [&recipe.prepare, &recipe.conclude]
            .map(|line| Some(numbered(site.shell(line.as_ref()?).with_port(port))));
        self.conclusion = conclude;
        if let Some(mut prepare) = prepare {
            prepare.spares_leftovers = self.conclusion.is_some();
            self.left_by_prepare = context.start_step("prepare", &prepare, settings.timeout)?.1;
        }
        Ok(roles)
    }

    /// A revision is checked out when its first trial is due.
    fn site(
        &mut self,
        scenario: &Scenario,
        revision: Option<usize>,
        context: &mut Context<'_>,
    ) -> std::result::Result<&mut Site, StartFailure> {
        let Some(index) = revision else {
            return Ok(&mut self.home);
        };
        let site = self.checkouts.entry(index).or_insert_with(|| {
            let (revision, files) = (&scenario.settings.revisions[index], scenario.own_files());
            let workspace =
                checkout::check_out(revision, files, &mut self.home.workspace, context)?;
            Ok(Site::new(workspace, true, scenario))
        });
        site.as_mut().map_err(|failure| failure.clone())
    }

    fn iteration(&mut self, slot: Slot) -> String {
        slot.repeat.map_or_else(
            || {
                let count = self.uncounted.entry(slot.point).or_default();
                *count += 1;
                format!("warmup-{}", *count - 1)
            },
            |repeat| repeat.to_string(),
        )
    }

    pub fn conclude(&mut self, settings: &Settings, context: &mut Context<'_>) {
        if let Some(launch) = self.conclusion.take() {
            tidy_up("conclude", &launch, settings.timeout, context);
        }
        (self.left_by_prepare.take().into_iter()).for_each(|it| it.end(&mut context.keepers));
    }

    pub fn clean_up(&mut self, scenario: &Scenario, context: &mut Context<'_>) {
        let sites = self
            .checkouts
            .values_mut()
            .flatten()
            .chain([&mut self.home]);
        sites.for_each(|site| site.clean_up(scenario, context));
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
