//! Choosing the folder in which an agent runs its scenario.

use std::fs;

use crate::event::{Header, Source, SourceFile};
use crate::failure::{Failure, Result};
use crate::session::recording::signature::is_own;
use crate::session::transport::protocol::Task;
use crate::text::count;
use crate::workload::Workspace;

pub fn choose(header: &Header, source: &Source, task: &Task) -> Result<Workspace> {
    Ok(match task {
        Task::InPlace => Workspace::in_place(source),
        Task::InPlaceIfOwn if is_own(header) && source.folder.is_dir() => {
            check_unchanged(source)?;
            Workspace::in_place(source)
        }
        _ => Workspace::unpack(source).map_err(|error| {
            let cure = "set TMPDIR to a folder with room";
            Failure::cannot("unpack the scenario's files", &error, cure)
        })?,
    })
}

/// A run that is resumed in place must not pool the trials of two different programs.
fn check_unchanged(source: &Source) -> Result<()> {
    let has_changed = |file: &&SourceFile| {
        let path = source.folder.join(&file.path);
        let recorded = file.content().unwrap_or_default();
        let is_same_size = |now: fs::Metadata| now.is_file() && now.len() == recorded.len() as u64;
        !path.metadata().is_ok_and(is_same_size) || fs::read(path).ok() != Some(recorded)
    };
    let changed: Vec<_> = source.files.iter().filter(has_changed).collect();
    let which = match changed[..] {
        [] => return Ok(()),
        [only] => format!("{} has", only.path),
        [first, ref rest @ ..] => format!(
            "{} and {} have",
            first.path,
            count(rest.len(), "other file")
        ),
    };
    Err(Failure::Input(format!(
        "{which} changed since the run began; `spawnscope resume --recorded-files` finishes the run with the recorded copies, and `spawnscope rerun` starts afresh with today's"
    )))
}
