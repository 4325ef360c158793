//! Commands for a detached run, appended to a private file beside its recording.
//!
//! The channel is a file and not a socket, because a socket's path is limited to about 100 bytes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::event::Command;
use crate::failure::{Failure, Result};
use crate::measure::CommandSender;
use crate::session::threads::in_background;
use crate::session::transport::protocol;
use crate::sys::lock;

const POLL: Duration = Duration::from_millis(100);

fn path_for(recording: &Path) -> PathBuf {
    recording.with_added_extension("control")
}

fn create(recording: &Path) -> Result<File> {
    let (path, mut options) = (path_for(recording), File::options());
    options.read(true).write(true).create_new(true).mode(0o600);
    let action = format!("create {}", path.display());
    (options.open(path))
        .map_err(|error| Failure::cannot(action, &error, "record to another folder"))
}

/// Finds out why `listen` would fail, which an agent has no way to tell the front in mid-run.
pub fn check_can_listen(recording: &Path) -> Result<()> {
    create(recording).map(|_| remove(recording))
}

pub fn listen(recording: &Path, command_sender: CommandSender) -> Result<()> {
    let file = create(recording)?;
    in_background(move || {
        let (mut commands, mut line) = (BufReader::new(file), Vec::new());
        loop {
            if commands.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
                std::thread::sleep(POLL);
            } else if let Ok(command) = serde_json::from_slice(&std::mem::take(&mut line)) {
                command_sender.send(command);
            }
        }
    })
    .map(drop)
    .inspect_err(|_| remove(recording))
}

pub fn remove(recording: &Path) {
    let _ = fs::remove_file(path_for(recording));
}

fn open(recording: &Path) -> Option<File> {
    File::open(recording).ok().filter(lock::is_taken)?;
    let mut options = File::options();
    (options.append(true)).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options.open(path_for(recording)).ok()
}

pub fn has_listener(recording: &Path) -> bool {
    open(recording).is_some()
}

pub fn send(recording: &Path, command: Command) -> bool {
    open(recording).is_some_and(|file| protocol::write_line(file, &command).is_ok())
}

pub fn exists(recording: &Path) -> bool {
    path_for(recording).exists()
}
