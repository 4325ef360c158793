//! What the trials read on standard input, as the command line gives it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::event::Stdin;
use crate::failure::{Failure, Result, cause};

/// The limit on input that no trial could open by name, and so is kept in the recording.
const LARGEST_COPY: u64 = 64 << 20;

/// `--stdin FILE`, where `-` is our own standard input.
pub fn named(path: &Path, is_local: bool) -> Result<Stdin> {
    let file = match path == Path::new("-") {
        true => own_input(),
        false => File::open(path),
    };
    (file.and_then(|file| take(file, is_local))).map_err(|error| refusal(path, &error))
}

/// A file that the shell has redirected to us is meant for the command.
pub fn inherited(is_local: bool) -> Result<Option<Stdin>> {
    let Ok(kind) = own_input().and_then(|file| Ok(file.metadata()?.file_type())) else {
        return Ok(None);
    };
    if kind.is_file() {
        return named(Path::new("-"), is_local).map(Some);
    }
    Ok(kind.is_fifo().then_some(Stdin::IgnoredPipe))
}

fn own_input() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

/// A plain file on this machine is read in place. Anything else is copied.
fn take(mut file: File, is_local: bool) -> io::Result<Stdin> {
    let opened = file.metadata()?;
    let path = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    let is_at_path = (path.metadata())
        .is_ok_and(|found| (found.dev(), found.ino()) == (opened.dev(), opened.ino()));
    if is_local && opened.is_file() && is_at_path && path.to_str().is_some() {
        let offset = file.stream_position()?;
        return Ok(Stdin::File { path, offset });
    }
    let mut content = Vec::new();
    match file.take(LARGEST_COPY + 1).read_to_end(&mut content)? as u64 {
        ..=LARGEST_COPY => Ok(Stdin::Base64(BASE64_STANDARD.encode(content))),
        _ => Err(io::ErrorKind::FileTooLarge.into()),
    }
}

fn refusal(path: &Path, error: &io::Error) -> Failure {
    Failure::Input(match error.kind() {
        io::ErrorKind::FileTooLarge => "the input is over 64 MiB, the limit for one that comes from a pipe or goes to another host; save it as a file where the trials run, and name that with --stdin or the `stdin` key".to_owned(),
        _ => format!("cannot read {} as standard input: {}; correct --stdin", path.display(), cause(error)),
    })
}
