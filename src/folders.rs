//! Where spawnscope keeps things, by the XDG rules.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use etcetera::{BaseStrategy, choose_base_strategy};

/// Recordings. `None` for a user without a home.
pub fn data() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.data_dir().join("spawnscope"))
}

/// Compiled Erlang.
pub fn cache() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.cache_dir().join("spawnscope"))
}

pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// The program that a shell would run by this name.
pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which(name).ok()
}

/// Removes a folder with all in it, even where a workload has made some read-only, as Go does.
pub fn remove_all(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() && folder.symlink_metadata().is_ok_and(|it| it.is_dir())
    {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.for_each(|entry| remove_all(&entry.path()));
        let _ = fs::remove_dir_all(folder);
    }
}
