//! Everything untimed around a trial: checks, `setup`, compiling, `prepare`, `conclude` and `cleanup`.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::cores::Cores;
use super::site::{Site, Undo};
use crate::event::{Event, Outcome, SampleRate, Slot, Stdin};
use crate::failure::{Failure, Result};
use crate::measure::context::Context;
use crate::measure::sampling::{Limit, Sampling};
use crate::measure::trial::{RoleSpec, Subject};
use crate::scenario::{Recipe, Role, RoleKind, Scenario, Settings};
use crate::units::bytes;
use crate::workload::{Launch, Port, Problem, Workspace, beam, checkout};

/// The number of a point's trial, from 0; "warmup-0" and so on for those that are not counted.
const ITERATION_VARIABLES: [&str; 2] = ["SPAWNSCOPE_ITERATION", "HYPERFINE_ITERATION"];

pub struct Launcher {
    /// The memory limit of the measured role.
    pub limit: Limit,
    /// The limit of the other roles, to which `memory_limit` does not apply.
    host_limit: Limit,
    pub cores: Cores,
    /// What the one trial of `attach` watches, in place of launching anything.
    pub attached: Option<(Subject, Option<Failure>)>,
    home: Site,
    /// Each revision's site, or its failure, so that not every trial waits for the same one.
    checkouts: HashMap<usize, Result<Site, Problem>>,
    /// How many trials each point has had that are not counted.
    uncounted: HashMap<usize, u32>,
    /// The input that the command line gave, and where in it reading starts.
    stdin: Option<(PathBuf, u64)>,
    /// The `conclude` line that the latest trial is owed.
    pub conclusion: Undo,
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
            home: Site::new(workspace, scenario),
            checkouts: HashMap::new(),
            uncounted: HashMap::new(),
            conclusion: Undo::default(),
        })
    }

    pub fn check_fits(&self, recipe: &Recipe) -> Result<(), Problem> {
        match recipe.needs().bytes as u64 {
            needed if needed > self.limit.bytes => Err(Problem::new(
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
    ) -> Result<Vec<RoleSpec<'a>>, Problem> {
        let settings = &scenario.settings;
        if let Some((subject, refusal)) = self.attached.take() {
            (refusal.iter())
                .for_each(|why| context.events.note(Event::NodeRefused(why.to_string())));
            let mut role = watched(subject, settings);
            if !role.subject.has_tree() {
                role.sampling.rate = SampleRate::Off;
            }
            return Ok(vec![role]);
        }
        let recipe = &scenario.recipes[slot.point];
        self.check_fits(recipe)?;
        let (most, allowed) = (
            recipe.roles.iter().filter_map(|it| it.cores).max(),
            self.cores(),
        );
        if let Some(cores) = most.filter(|cores| *cores > allowed) {
            let message = format!("it asks for {cores} cores, and this host allows {allowed}");
            return Err(Problem::new(Outcome::Skipped, message));
        }
        let iteration = self.iteration(slot);
        let variables = ITERATION_VARIABLES.map(|name| (name.to_owned(), iteration.clone()));
        let site = self.site(scenario, recipe.revision, context)?;
        site.set_up(scenario, slot.point, context)?;
        let port = recipe
            .has_port
            .then(Port::find_free)
            .transpose()?
            .unwrap_or_default();
        let launches = (recipe.roles.iter()).map(|it| site.workspace.launch(it, port, context));
        let launches: Vec<Launch> = launches.collect::<Result<_, _>>()?;
        let [prepare, conclude] = [&recipe.prepare, &recipe.conclude].map(|line| {
            Some(
                site.workspace
                    .shell(line.as_ref()?)
                    .with_port(port)
                    .with_env(&variables),
            )
        });
        self.conclusion.line = conclude;
        if let Some(prepare) = prepare {
            (self.conclusion).begin("prepare", prepare, settings.timeout, context)?;
        }
        let roles = recipe.roles.iter().zip(self.cores.of_roles(recipe));
        let spec = |((role, cpus), launch): ((&'a Role, _), Launch)| {
            let mut launch = launch.with_env(&variables);
            // A checkout is removed after the run, so the file is in the scenario's own folder.
            launch.stdout =
                (role.stdout.as_ref()).map(|it| self.home.workspace.path(&port.fill(it)));
            let is_measured = role.kind == RoleKind::Measured;
            if let Some((path, offset)) = self.stdin.as_ref().filter(|_| is_measured) {
                (launch.stdin, launch.stdin_offset) = (Some(path.clone()), *offset);
            }
            (context.marks.iter()).for_each(|marks| marks.offer(&mut launch));
            let mut spec = RoleSpec {
                definition: Some(role),
                port,
                cpus: role.cores.map_or_else(|| settings.cpus.clone(), |_| cpus),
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
            spec
        };
        Ok(roles.zip(launches).map(spec).collect())
    }

    /// How many cores the workloads have.
    pub fn cores(&self) -> usize {
        self.cores.allowed.len()
    }

    /// A revision is checked out when its first trial is due.
    fn site(
        &mut self,
        scenario: &Scenario,
        revision: Option<usize>,
        context: &mut Context<'_>,
    ) -> Result<&mut Site, Problem> {
        let Some(index) = revision else {
            return Ok(&mut self.home);
        };
        let site = self.checkouts.entry(index).or_insert_with(|| {
            let (revision, files) = (&scenario.settings.revisions[index], scenario.own_files());
            let workspace =
                checkout::check_out(revision, files, &mut self.home.workspace, context)?;
            Ok(Site::new(workspace, scenario))
        });
        site.as_mut().map_err(|failure| failure.clone())
    }

    fn iteration(&mut self, slot: Slot) -> String {
        if let Some(repeat) = slot.repeat {
            return repeat.to_string();
        }
        let count = self.uncounted.entry(slot.point).or_default();
        format!("warmup-{}", std::mem::replace(count, *count + 1))
    }

    pub fn clean_up(&mut self, scenario: &Scenario, context: &mut Context<'_>) {
        let checkouts = self.checkouts.values_mut().flatten();
        let sites = checkouts.chain([&mut self.home]);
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
                let content = BASE64_STANDARD.decode(text).map_err(io::Error::other)?;
                std::fs::write(&path, content).map(|()| Some((path, 0)))
            };
            let cure = "set TMPDIR to a folder with room";
            write().map_err(|error| Failure::cannot("keep the standard input", &error, cure))
        }
    }
}
