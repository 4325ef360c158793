//! The process that serves this host's recording to a front elsewhere, and passes commands to its run.
//!
//! The front sends a name, and gets a [`Found`] and the header. It then says whether to follow
//! the recording as it grows, and gets the rest of the file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::control_file;
use super::store::{self, POLL, open_file};
use crate::failure::Result;
use crate::session::threads::in_background;
use crate::session::transport::protocol::{self, Reply};
use crate::sys::{self, lock};

pub const ROLE: &str = "__feed";

#[derive(Serialize, Deserialize)]
pub struct Found {
    pub path: String,
    pub is_growing: bool,
    pub takes_commands: bool,
}

pub fn serve() -> io::Result<()> {
    sys::set_name("scope-feed");
    let name: String = protocol::read_line(&mut io::stdin().lock())?;
    let (path, file) = match find(&name) {
        Ok(found) => found,
        Err(refusal) => {
            return protocol::write_line(io::stdout(), &Reply::new(Err::<(), _>(refusal)));
        }
    };
    let mut stdout = io::stdout().lock();
    let found = Found {
        path: path.to_string_lossy().into_owned(),
        is_growing: lock::is_taken(&file),
        takes_commands: control_file::has_listener(&path),
    };
    protocol::write_line(&mut stdout, &Reply::new(Ok(found)))?;
    let (mut file, mut header) = (BufReader::new(file), Vec::new());
    file.read_until(b'\n', &mut header)?;
    header.pop_if(|last| *last == b'\n');
    header.push(b'\n');
    stdout.write_all(&header)?;
    stdout.flush()?;

    let follows: bool = protocol::read_line(&mut io::stdin().lock())?;
    if follows {
        let _ = in_background(move || {
            for command in protocol::incoming() {
                control_file::send(&path, command);
            }
            std::process::exit(0);
        });
    }
    loop {
        let goes_on = follows && lock::is_taken(file.get_ref());
        io::copy(&mut file, &mut stdout)?;
        stdout.flush()?;
        if !goes_on {
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

fn find(name: &str) -> Result<(PathBuf, File)> {
    // The name did not pass through a shell, so `~` has not been expanded.
    let at_home = name
        .strip_prefix("~/")
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = at_home.map_or_else(|| store::resolve_for_this_host(name), Ok)?;
    let file = open_file(&path)?;
    Ok((path.canonicalize().unwrap_or(path), file))
}
