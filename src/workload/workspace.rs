//! The folder in which workloads start: the scenario's files, what has been compiled, and scratch.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::beam::Toolchains;
use super::{Launch, Port, Problem, StepRunner, checkout, native};
use crate::event::Source;
use crate::folders;
use crate::scenario::source::Layout;
use crate::scenario::{Program, Project, Role, ShellLine};

#[derive(Default)]
pub struct Workspace {
    folder: PathBuf,
    /// The files that were unpacked and where they went, if that is how `folder` was made.
    unpacked: Option<(Vec<String>, Layout)>,
    scratch: Option<TempDir>,
    is_checkout: bool,
    toolchains: Toolchains,
}

impl Workspace {
    /// Works in the scenario's own folder.
    pub fn in_place(source: &Source) -> Self {
        Self {
            folder: source.folder.clone(),
            ..Self::default()
        }
    }

    /// Works in a checkout, with its scratch inside another workspace's, which the keeper removes.
    pub(super) fn of_checkout(folder: PathBuf, scratch: &Path) -> io::Result<Self> {
        Ok(Self {
            folder,
            scratch: Some(tempfile::tempdir_in(scratch)?),
            is_checkout: true,
            ..Self::default()
        })
    }

    /// Works in a fresh folder with the files that travelled, which is removed after the run.
    pub fn unpack(source: &Source) -> io::Result<Self> {
        let mut workspace = Self::in_place(source);
        let layout = Layout::new(workspace.scratch_folder()?, &source.files);
        layout.unpack(&source.files)?;
        workspace.folder = layout.folder.clone();
        let paths = source.files.iter().map(|file| file.path.clone());
        workspace.unpacked = Some((paths.collect(), layout));
        Ok(workspace)
    }

    /// How to start a role, compiling first whatever that needs.
    pub fn launch(
        &mut self,
        role: &Role,
        port: Port,
        steps: &mut dyn StepRunner,
    ) -> Result<Launch, Problem> {
        let mut launch = match &role.program {
            Program::Native(builtin, args) => native::launch(builtin, args, role.budget),
            Program::Shell(line) => Launch::shell(line, PathBuf::new()),
            Program::Command(words) => Launch::of(&words[0], &words[1..], Path::new("")),
            Program::Beam(beam) => {
                let mut toolchains = std::mem::take(&mut self.toolchains);
                let node = toolchains.launch(beam, role, port, self, steps);
                self.toolchains = toolchains;
                node?
            }
        };
        let path = |written: &str| self.path(&port.fill(written));
        let project = role.beam().and_then(|beam| beam.project.as_ref());
        launch.cwd = (role.cwd.as_deref()).map_or_else(|| self.folder_of(project), path);
        launch.stdin = role.stdin.as_deref().map(path);
        launch.is_server = role.server.is_some();
        // A server may put itself in the background.
        launch.wait_for_tree = role.wait_for_tree || launch.is_server;
        Ok(self.adapt(launch.with_env(&role.env).with_port(port)))
    }

    pub fn shell(&self, line: &ShellLine) -> Launch {
        self.adapt(Launch::shell(line, self.path("")))
    }

    fn adapt(&self, mut launch: Launch) -> Launch {
        if self.is_checkout {
            checkout::isolate(&mut launch);
        }
        launch
    }

    /// A path as the scenario writes it.
    pub fn path(&self, written: &str) -> PathBuf {
        match &self.unpacked {
            Some((paths, layout)) if paths.iter().any(|path| path == written) => {
                layout.path(written)
            }
            _ => self.folder.join(written),
        }
    }

    /// The folder in which a project is built and run; without one, the scenario's.
    pub fn folder_of(&self, project: Option<&Project>) -> PathBuf {
        match project {
            Some(project) => self.path(&project.manifest()).with_file_name(""),
            None => self.folder.clone(),
        }
    }

    /// A name on PATH, or a path as the scenario writes it.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        match name.contains('/') {
            true => folders::find_program(self.path(name).to_str()?),
            false => folders::find_program(name),
        }
    }

    /// A new, empty, private folder.
    pub fn scratch_folder(&mut self) -> io::Result<PathBuf> {
        Ok(tempfile::tempdir_in(self.scratch()?)?.keep())
    }

    /// The folder that holds all of the run's scratch.
    pub fn scratch(&mut self) -> io::Result<&Path> {
        let mut private = tempfile::Builder::new();
        (private.prefix("spawnscope-")).permissions(PermissionsExt::from_mode(0o700));
        let scratch = self.scratch.take().map_or_else(|| private.tempdir(), Ok)?;
        Ok(TempDir::path(self.scratch.insert(scratch)))
    }
}
