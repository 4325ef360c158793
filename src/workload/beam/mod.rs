//! Workloads in an Erlang node: finding an OTP, compiling for it, and starting the node.

mod cluster;
mod job;
mod toolchain;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use toolchain::{bare_node, source_of};

use self::cluster::Cluster;
use self::toolchain::Toolchain;
use super::{Launch, Port, Problem, StepRunner, Workspace};

use crate::failure::{Failure, cause};
use crate::scenario::{Beam, BuildTool, Project, Role};

pub const INSTALL_ERLANG: &str = "sudo apt install erlang-base";
pub const INSTALL_ELIXIR: &str = "sudo apt install elixir";

/// The default of OTP 25; later releases have more.
const DEFAULT_PROCESS_LIMIT: f64 = 262_144.0;
/// The node's own processes.
const SPARE_PROCESSES: f64 = 1024.0;

/// Finds what a BEAM workload needs, without starting anything. Returns its erl.
pub fn locate(beam: &Beam, workspace: &Workspace) -> Result<PathBuf, Failure> {
    if beam.needs_elixir() && workspace.find_program("elixir").is_none() {
        return Err(not_on_path("elixir", &format!("it ({INSTALL_ELIXIR})")));
    }
    if let Some(project) = &beam.project
        && project.tool == BuildTool::Rebar3
    {
        locate_rebar3(project, workspace)?;
    }
    let found = workspace.find_program(beam.erl.as_deref().unwrap_or("erl"));
    found.ok_or_else(|| match &beam.erl {
        Some(erl) => Failure::Missing(format!(
            "there is no erl program at {erl}; correct the path, or leave it out to use the erl on PATH"
        )),
        None => not_on_path("erl", &format!("Erlang ({INSTALL_ERLANG}), or name one with --erl")),
})
}

fn not_on_path(program: &str, package: &str) -> Failure {
    Failure::NotOnPath(format!("{program} is not on PATH; install {package}"))
}

/// A project may carry its own copy.
fn locate_rebar3(project: &Project, workspace: &Workspace) -> Result<PathBuf, Failure> {
    let own = workspace.folder_of(Some(project)).join("rebar3");
    (workspace.find_program("rebar3"))
        .or_else(|| workspace.find_program(own.to_str()?))
        .ok_or_else(|| not_on_path("rebar3", "it (sudo apt install rebar3)"))
}

/// The OTP releases that a run has used so far.
#[derive(Default)]
pub struct Toolchains {
    /// The key is the erl and the folder that it starts in, from which asdf and mise pick the release.
    known: HashMap<(PathBuf, PathBuf), Toolchain>,
    /// The cluster of the latest trial that has peers.
    cluster: Option<Cluster>,
}

impl Toolchains {
    pub(super) fn launch(
        &mut self,
        beam: &Beam,
        role: &Role,
        port: Port,
        workspace: &mut Workspace,
        steps: &mut dyn StepRunner,
    ) -> Result<Launch, Problem> {
        let erl = locate(beam, workspace).map_err(|failure| failure.to_string())?;
        let folder = workspace.folder_of(beam.project.as_ref());
        let toolchain = (self.known.entry((erl.clone(), folder.clone())))
            .or_insert_with(|| Toolchain::new(erl, folder));
        let patterns = beam.paths.iter().map(|path| workspace.path(path));
        let libraries = Vec::from_iter(patterns.flat_map(|it| matching_folders(&it)));
        let code = toolchain.compile(beam, &role.env, &libraries, workspace, steps)?;

        let mut launch = toolchain.node(&code.paths, &["-s", "scope_node", "main"]);
        let processes = role.needs().processes + SPARE_PROCESSES;
        if processes > DEFAULT_PROCESS_LIMIT
            && !beam.flags.iter().any(|flag| flag.starts_with("+P"))
        {
            launch.args.extend(["+P".to_owned(), processes.to_string()]);
        }
        if let Some(member) = beam.member {
            launch.args.extend(cluster::FLAGS.map(str::to_owned));
            if member.earlier == 0 {
                self.cluster = Some(Cluster::new(workspace).map_err(|error| {
                    let cure = "point TMPDIR at a folder with room";
                    format!("the nodes have nowhere to meet: {}; {cure}", cause(&error))
                })?);
            }
        }
        launch.args.extend(beam.flags.iter().cloned());
        launch.greeting = Some(job::encode(beam, role, port, &code, self.cluster.as_ref())?);
        Ok(launch)
    }
}

/// A `*` stands for any one folder, as in `_build/default/lib/*/ebin`.
fn matching_folders(pattern: &Path) -> Vec<PathBuf> {
    if !pattern.iter().any(|part| part == "*") {
        return vec![pattern.to_owned()];
    }
    // Only a whole `*` is a wildcard: the scenario's own folder may have brackets in its name.
    let escaped = PathBuf::from_iter(pattern.iter().map(|part| match &*part.to_string_lossy() {
        "*" => "*".to_owned(),
        name => glob::Pattern::escape(name),
    }));
    let found = glob::glob(&escaped.to_string_lossy()).into_iter();
    found.flatten().flatten().collect()
}

/// The cause of a node's death, from the last things it printed.
pub fn diagnose(output: &str, has_booted: bool) -> Option<String> {
    let lines = || output.lines().map(|line| line.trim().trim_end_matches('.'));
    let is_of_memory =
        |it: &&str| it.contains("Cannot allocate") || it.contains("Cannot reallocate");
    if let Some(line) = lines().find(is_of_memory) {
        return Some(format!(
            "the Erlang VM ran out of memory ({line}); use a smaller size"
        ));
    }
    let first = crate::text::clip(lines().find(|line| !line.is_empty())?, 120);
    (!has_booted).then(|| format!("erl did not start ({first}); check the workload's `flags`"))
}
