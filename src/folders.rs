//! Where spawnscope keeps things, by the XDG rules.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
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
