//! Recordings on this host: listing, finding, opening and deleting them.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::control_file;
use crate::event::Reader;
use crate::failure::{Failure, Result};
use crate::folders;
use crate::measure::host;
use crate::session::slurm::ShardFolder;

/// How often a recording that is being followed is read again.
pub const POLL: Duration = Duration::from_millis(50);
pub const LAST: &str = "last";

pub struct Stored {
    pub path: PathBuf,
    pub bytes: u64,
    /// The time since the last write.
    pub age: Duration,
}

/// The run's title, which for `exec` and `bench` is the command; empty if it cannot be read.
pub fn title_of(path: &Path) -> String {
    let header = |file| Reader::new(BufReader::new(file)).header().ok();
    let header = File::open(path).ok().and_then(header);
    header.map(|it| it.outline.title).unwrap_or_default()
}

/// The recordings in the default folder, newest first.
pub fn recordings() -> Vec<Stored> {
    let now = SystemTime::now();
    let stored = |path: PathBuf| {
        let file = path.metadata().ok().filter(fs::Metadata::is_file)?;
        let age = now
            .duration_since(file.modified().ok()?)
            .unwrap_or_default();
        let bytes = file.len();
        (path.extension()? == "jsonl").then_some(Stored { path, bytes, age })
    };
    let mut found = Vec::from_iter(default_folder().filter_map(stored));
    found.sort_by_key(|it| (it.age, Reverse(it.path.clone())));
    found
}

fn default_folder() -> impl Iterator<Item = PathBuf> {
    let entries = folders::data().into_iter().flat_map(fs::read_dir).flatten();
    entries.flatten().map(|entry| entry.path())
}

pub fn delete(path: &Path) -> Result<()> {
    if super::read::open(&path.to_string_lossy()).is_ok_and(|recording| recording.is_growing) {
        return Err(in_use(path));
    }
    control_file::remove(path);
    let _ = fs::remove_dir_all(ShardFolder::of(path).0);
    let (action, cure) = (format!("delete {}", path.display()), "check its folder");
    fs::remove_file(path).map_err(|error| Failure::bad_name(action, &error, cure))
}

/// The file that a name stands for on this host.
pub fn resolve(name: &str) -> Result<PathBuf> {
    if name != LAST {
        return Ok(PathBuf::from(name));
    }
    let marked = folders::data()
        .and_then(|folder| fs::read_link(folder.join(LAST)).ok())
        .filter(|path| path.is_file());
    let newest = marked.or_else(|| recordings().into_iter().next().map(|stored| stored.path));
    newest.ok_or_else(|| {
        Failure::Input("there is no recording yet; `spawnscope run` makes one".to_owned())
    })
}

/// Like [`resolve`], except that `last` is not the run of another host that shares this home folder.
pub fn resolve_for_this_host(name: &str) -> Result<PathBuf> {
    let Some(folder) = folders::data().filter(|_| name == LAST) else {
        return resolve(name);
    };
    let own = last_of_this_host();
    let is_another_hosts = |path: PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("last@") && name != own
    };
    match fs::read_link(folder.join(&own)) {
        Ok(path) if path.is_file() => Ok(path),
        _ if default_folder().any(is_another_hosts) => Err(Failure::Input(
            "there is no last run of this host, only of others that share its home folder; give the recording's path".to_owned(),
        )),
        _ => resolve(name),
    }
}

fn last_of_this_host() -> String {
    format!("{LAST}@{}", host::name().replace('/', "_"))
}

pub fn in_use(path: &Path) -> Failure {
    Failure::Input(format!(
        "{} is still being written by another run; `spawnscope replay` follows it",
        path.display()
    ))
}

pub fn open_file(path: &Path) -> Result<File> {
    let action = format!("read the recording {}", path.display());
    let cure = "give its path, or `last` for the newest";
    File::open(path).map_err(|error| Failure::bad_name(action, &error, cure))
}

/// Best effort: lets `last` find a recording outside the default folder too.
pub fn mark_as_last(path: &Path) {
    let Some(folder) = folders::data().filter(|it| folders::create_private(it).is_ok()) else {
        return;
    };
    let draft = folder.join(format!(".{LAST}-{}", std::process::id()));
    for name in [LAST, &last_of_this_host()] {
        let linked = std::os::unix::fs::symlink(path, &draft);
        let moved = linked.and_then(|()| fs::rename(&draft, folder.join(name)));
        let _ = moved.or_else(|_| fs::remove_file(&draft));
    }
}
