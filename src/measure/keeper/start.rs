//! Starting a tree's first process, and saying why that failed.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use super::wire::Order;
use crate::event::Pid;
use crate::failure::cause;
use crate::sys::spawn::{Executable, Spawner};
use crate::sys::{self, descriptors, seccomp};
use crate::workload::Launch;

/// `fds` are the output pipe and, if there is one, the channel. Returns the pid, and the monotonic
/// clock's reading at the exec.
pub fn start(
    spawner: &mut Spawner,
    order: &Order,
    fds: &[OwnedFd],
) -> Result<(Pid, Duration), String> {
    let launch = &order.launch;
    let Some((output, channel)) = fds.split_first() else {
        return Err("the keeper has run out of descriptors; raise `ulimit -n`".to_owned());
    };
    let input = launch.stdin.as_deref().map(|path| stdin(path, launch));
    let (input, file) = (
        input.transpose()?,
        launch.stdout.as_deref().map(stdout).transpose()?,
    );
    let name = match launch.program.as_str() {
        sys::OWN_BINARY => "spawnscope",
        name => name,
    };
    let program = Executable {
        file: &launch.program,
        name,
        arguments: &launch.args,
        variables: &launch.env,
        folder: &launch.cwd,
        descriptors: [
            (input.as_ref().unwrap_or(&spawner.null)).as_raw_fd(),
            file.as_ref().map_or(output.as_raw_fd(), AsRawFd::as_raw_fd),
            output.as_raw_fd(),
            channel.first().map_or(-1, AsRawFd::as_raw_fd),
        ],
        cpus: &order.cpus,
        filter: launch.stops_at_releases.then(seccomp::stops_at_releases),
    };
    spawner.spawn(&program).map_err(|error| match error.kind() {
        _ if !launch.cwd.is_dir() => {
            format!("there is no folder {}; correct `cwd`", launch.cwd.display())
        }
        io::ErrorKind::NotFound if !launch.program.contains('/') => format!(
            "{name} is not on PATH; install it, or write ./{name} for one beside the scenario"
        ),
        io::ErrorKind::WouldBlock => {
            "fork failed because the limit on processes is reached; raise `ulimit -u`".to_owned()
        }
        _ => cannot(&format!("start {}", launch.program), &error),
    })
}

fn stdin(path: &Path, launch: &Launch) -> Result<File, String> {
    let open = || {
        let mut file = descriptors::open_without_waiting(path)?;
        if launch.stdin_offset > 0 {
            file.seek(SeekFrom::Start(launch.stdin_offset))?;
        }
        Ok(file)
    };
    open().map_err(|error| cannot(&format!("read {} as stdin", path.display()), &error))
}

fn stdout(path: &Path) -> Result<File, String> {
    descriptors::open_at_once(
        path,
        File::options().write(true).create(true).truncate(true),
    )
    .map_err(|error| cannot(&format!("write {} as stdout", path.display()), &error))
}

fn cannot(what: &str, error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EMFILE) => format!("cannot {what}: {}; raise `ulimit -n`", cause(error)),
        _ => format!("cannot {what}: {}", cause(error)),
    }
}
