//! `recordings`: lists the recordings in the default folder, and prunes them by age or size.

use std::time::Duration;

use clap::{ArgGroup, Args};

use super::{Ending, print, say};
use crate::analysis::tables::Table;
use crate::export::plain;
use crate::failure::{Failure, Result};
use crate::session::{self, Stored};
use crate::text::{clip, count};
use crate::units::{bytes, parse_size};

#[derive(Args)]
#[command(group(ArgGroup::new("limit").multiple(true)))]
pub struct Arguments {
    /// Only those last written longer ago than this, such as 30d or 12h
    #[arg(long, value_name = "AGE", group = "limit", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Only those that do not fit in this size, counting from the newest
    #[arg(long, value_name = "SIZE", group = "limit", value_parser = parse_size)]
    beyond: Option<u64>,
    /// Delete those that would be listed, unless they are still being written
    #[arg(long, requires = "limit")]
    prune: bool,
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let (mut chosen, mut total) = (session::recordings(), 0);
    chosen.retain(|stored| {
        total += stored.bytes;
        let is_old = arguments.older_than.map(|age| stored.age > age);
        let is_beyond = arguments.beyond.map(|size| total > size);
        is_old.max(is_beyond).unwrap_or(true)
    });
    // A row is made first, since a title cannot be read from a file that is gone.
    let mut rows = Vec::from_iter(chosen.iter().map(|stored| (stored, row(stored))));
    if arguments.prune {
        let complain = |why: &Failure| say(&format!("kept: {why}"));
        rows.retain(|(it, _)| session::delete(&it.path).inspect_err(complain).is_ok());
    }
    let title = format!(
        "{}{}, {}",
        if arguments.prune { "deleted " } else { "" },
        count(rows.len(), "recording"),
        bytes(rows.iter().map(|(stored, _)| stored.bytes).sum())
    );
    let columns = [">age", ">size", "path", "title"];
    let table = Table::new(title, &columns, rows.into_iter().map(|(_, row)| row));
    print(&(plain::table(&table).trim_end().to_owned() + "\n"))
}

fn row(stored: &Stored) -> Vec<String> {
    let age = match stored.age.as_secs() / 60 {
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} h", minutes / 60),
        minutes => format!("{} d", minutes / 1440),
    };
    let title = clip(&session::title_of(&stored.path), 60);
    let path = stored.path.display().to_string();
    vec![age, bytes(stored.bytes), path, title]
}
