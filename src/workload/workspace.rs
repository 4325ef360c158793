//! Where a run finds the scenario's files, and keeps its own scratch.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::event::Source;
use crate::folders;
use crate::scenario::Project;
use crate::scenario::source::Layout;

pub struct Workspace {
    folder: PathBuf,
    /// The files that were unpacked and where they went, if that is how `folder` was made.
    unpacked: Option<(Vec<String>, Layout)>,
    scratch: Option<TempDir>,
}

impl Workspace {
    /// Works in the scenario's own folder.
    pub fn in_place(source: &Source) -> Self {
        Self {
            folder: source.folder.clone(),
            unpacked: None,
            scratch: None,
        }
    }

    /// Works in `folder`, with its scratch inside another workspace's, which the keeper removes.
    pub fn within(folder: PathBuf, scratch: &Path) -> io::Result<Self> {
        Ok(Self {
            folder,
            unpacked: None,
            scratch: Some(tempfile::tempdir_in(scratch)?),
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
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => none.insert(
                tempfile::Builder::new()
                    .prefix("spawnscope-")
                    .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
                    .tempdir()?,
            ),
        };
        Ok(TempDir::path(scratch))
    }
}
