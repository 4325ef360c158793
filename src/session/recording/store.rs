//! Recordings on this host: listing, finding, opening and deleting them.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::control_file;
use crate::event::Reader;
use crate::failure::{Failure, Result, cause};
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
    let entries = folders::data()
        .and_then(|folder| fs::read_dir(folder).ok())
        .into_iter()
        .flatten()
        .flatten();
    let paths = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"));
    let mut found: Vec<_> = paths
        .filter_map(|path| Some((path.metadata().ok().filter(fs::Metadata::is_file)?, path)))
        .collect();
    found.sort_by_key(|(file, path)| std::cmp::Reverse((file.modified().ok(), path.clone())));
    found
        .into_iter()
        .map(|(file, path)| Stored {
            path,
            bytes: file.len(),
            age: (file.modified().ok().and_then(|it| it.elapsed().ok())).unwrap_or_default(),
        })
        .collect()
}

pub fn delete(path: &Path) -> Result<()> {
    if super::read::open(&path.to_string_lossy()).is_ok_and(|recording| recording.is_growing) {
        return Err(in_use(path));
    }
    control_file::remove(path);
    let _ = fs::remove_dir_all(ShardFolder::of(path).0);
    fs::remove_file(path).map_err(|error| {
        Failure::Input(format!(
            "cannot delete {}: {}",
            path.display(),
            cause(&error)
        ))
    })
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

/// As [`resolve`], but `last` is not the run of another host that shares this home folder.
pub fn resolve_for_this_host(name: &str) -> Result<PathBuf> {
    let Some(folder) = folders::data().filter(|_| name == LAST) else {
        return resolve(name);
    };
    let own = last_of_this_host();
    let is_another_hosts = |entry: fs::DirEntry| {
        entry
            .file_name()
            .to_str()
            .is_some_and(|name| name.starts_with("last@") && name != own)
    };
    match fs::read_link(folder.join(&own)) {
        Ok(path) if path.is_file() => Ok(path),
        _ if fs::read_dir(folder).into_iter().flatten().flatten().any(is_another_hosts) => Err(Failure::Input(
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
    File::open(path).map_err(|error| {
        Failure::Input(format!(
            "cannot read the recording {}: {}; give its path, or `last` for the newest",
            path.display(),
            cause(&error)
        ))
    })
}

/// Best effort: lets `last` find a recording outside the default folder too.
pub fn mark_as_last(path: &Path) {
    let Some(folder) = folders::data().filter(|folder| folders::create_private(folder).is_ok())
    else {
        return;
    };
    let draft = folder.join(format!(".{LAST}-{}", std::process::id()));
    for name in [LAST, &last_of_this_host()] {
        let linked = std::os::unix::fs::symlink(path, &draft);
        if linked
            .and_then(|()| fs::rename(&draft, folder.join(name)))
            .is_err()
        {
            let _ = fs::remove_file(&draft);
        }
    }
}
