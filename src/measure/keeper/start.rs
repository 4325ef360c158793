//! Starting a tree's first process, and saying why that failed.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use super::wire::Order;
use crate::event::Pid;
use crate::failure::cause;
use crate::sys::spawn::{Executable, Spawner};
use crate::sys::{self, cpus, descriptors, seccomp};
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
    let stdin = stdin(launch)?;
    let file = launch.stdout.as_deref().map(stdout).transpose()?;
    let stdout = file.as_ref().map_or(output.as_raw_fd(), AsRawFd::as_raw_fd);
    let standard = [stdin.as_raw_fd(), stdout, output.as_raw_fd()];
    let descriptors = standard
        .into_iter()
        .chain(channel.iter().map(AsRawFd::as_raw_fd));
    program(order, descriptors.collect())
        .and_then(|program| spawner.spawn(&program))
        .map_err(|error| match error.kind() {
            _ if !launch.cwd.is_dir() => {
                format!("there is no folder {}; correct `cwd`", launch.cwd.display())
            }
            io::ErrorKind::NotFound if !launch.program.contains('/') => format!(
                "{0} is not on PATH; install it, or write ./{0} for one beside the scenario",
                launch.program
            ),
            io::ErrorKind::WouldBlock => {
                "fork failed because the limit on processes is reached; raise `ulimit -u`"
                    .to_owned()
            }
            _ => cannot(&format!("start {}", launch.program), &error),
        })
}

fn program(order: &Order, descriptors: Vec<RawFd>) -> io::Result<Executable> {
    let (launch, text) = (&order.launch, |text: &OsStr| CString::new(text.as_bytes()));
    let name = match launch.program.as_str() {
        sys::OWN_BINARY => "spawnscope",
        name => name,
    };
    let arguments = [name]
        .into_iter()
        .chain(launch.args.iter().map(String::as_str));
    let variables = launch.env.iter().map(|(name, value)| match value {
        Some(value) => CString::new(format!("{name}={value}")),
        None => CString::new(name.as_str()),
    });
    Ok(Executable {
        file: text(launch.program.as_ref())?,
        arguments: arguments
            .map(|word| text(word.as_ref()))
            .collect::<Result<_, _>>()?,
        variables: variables.collect::<Result<_, _>>()?,
        folder: text(launch.cwd.as_ref())?,
        descriptors,
        filter: launch.stops_at_releases.then(seccomp::stops_at_releases),
        cpus: (!order.cpus.is_empty())
            .then(|| cpus::set_of(&order.cpus))
            .transpose()?,
        file_limit: libc::rlimit {
            rlim_cur: order.file_limit,
            rlim_max: descriptors::limits().1,
        },
    })
}

fn stdin(launch: &Launch) -> Result<File, String> {
    let path = launch.stdin.as_deref().unwrap_or("/dev/null".as_ref());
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
    descriptors::create_without_waiting(path)
        .map_err(|error| cannot(&format!("write {} as stdout", path.display()), &error))
}

fn cannot(what: &str, error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EMFILE) => format!("cannot {what}: {}; raise `ulimit -n`", cause(error)),
        _ => format!("cannot {what}: {}", cause(error)),
    }
}
