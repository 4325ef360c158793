//! How `spawnscope mark NAME`, called inside a workload, reaches the agent.
//!
//! The agent listens on an abstract Unix socket, whose name workloads find in their environment.
//! A request is the phase's name, and the agent closes the connection once it has read the tree.
//! The agent writes only to refuse, and then says why.

use std::fs;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};

use crate::event::Pid;
use crate::failure::Failure;
use crate::sys;
use crate::workload::Launch;

/// The sampler leaves out the memory of a process with this name.
pub const PROCESS_NAME: &str = "scope-mark";
const VARIABLE: &str = "SPAWNSCOPE_MARK";
const LONGEST_NAME: usize = 40;
const READ_TIMEOUT: Duration = Duration::from_millis(500);

/// A phase's name becomes part of the names of metrics.
pub fn check_name(name: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    match (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain) {
        true => Ok(name.to_owned()),
        false => Err(format!(
            "a phase's name is 1 to {LONGEST_NAME} letters, digits, `_` or `-`"
        )),
    }
}

/// Returns once the phase has begun, and at once with `false` outside a trial.
pub fn request(name: &str) -> Result<bool, Failure> {
    let Some(address) = std::env::var_os(VARIABLE) else {
        return Ok(false);
    };
    sys::set_name(PROCESS_NAME);
    let ask = || {
        let address = SocketAddr::from_abstract_name(address.as_encoded_bytes())?;
        let mut stream = UnixStream::connect_addr(&address)?;
        stream.write_all(name.as_bytes())?;
        stream.shutdown(Shutdown::Write)?;
        io::read_to_string(stream)
    };
    let cure =
        "call it from a workload that is still being measured, in the same network namespace";
    match ask().map_err(|it| Failure::cannot(format!("reach the run to mark {name}"), &it, cure))? {
        refusal if refusal.is_empty() => Ok(true),
        refusal => Err(Failure::Input(format!("cannot mark {name}: {refusal}"))),
    }
}

pub struct MarkListener {
    socket: UnixListener,
    address: String,
    /// Holds a link to this binary, for a host where it is not installed.
    folder: Option<String>,
}

impl MarkListener {
    pub fn new(scratch: Option<&Path>) -> io::Result<Self> {
        let address = format!("spawnscope-{:032x}", fastrand::u128(..));
        let socket = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&address)?)?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            address,
            folder: scratch.and_then(|scratch| link_to_binary(&scratch.join("bin"))),
        })
    }

    /// Lets the workload find us, and find `spawnscope` at the end of its PATH.
    pub fn offer(&self, launch: &mut Launch) {
        if let Some((path, folder)) = launch.variable("PATH").zip(self.folder.as_ref()) {
            launch.set("PATH", format!("{path}:{folder}"));
        }
        launch.set(VARIABLE, self.address.clone());
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    /// Anyone on the host can connect, so only a process for which `is_in_trial` holds is heard.
    /// Returns the phase's name, and the connection on which the caller waits.
    pub fn accept(&self, is_in_trial: impl FnOnce(Pid) -> bool) -> Option<(String, UnixStream)> {
        let (stream, _) = self.socket.accept().ok()?;
        is_in_trial(getsockopt(&stream, PeerCredentials).ok()?.pid()).then_some(())?;
        stream.set_read_timeout(Some(READ_TIMEOUT)).ok()?;
        let name = io::read_to_string((&stream).take(LONGEST_NAME as u64)).ok()?;
        Some((check_name(&name).ok()?, stream))
    }
}

/// Makes a folder in which `spawnscope` is this binary, and returns its name.
fn link_to_binary(folder: &Path) -> Option<String> {
    fs::create_dir(folder).ok()?;
    let (link, loading) = (folder.join("spawnscope"), sys::loader_arguments());
    let binary = format!("/proc/{}/exe", sys::own_pid());
    if loading.is_empty() {
        symlink(binary, link).ok()?;
    } else {
        let loading = shlex::try_join(loading.iter().map(String::as_str)).ok()?;
        fs::write(
            &link,
            format!("#!/bin/sh\nexec {binary} {loading} \"$@\"\n"),
        )
        .ok()?;
        fs::set_permissions(link, PermissionsExt::from_mode(0o700)).ok()?;
    }
    folder.to_str().map(str::to_owned)
}
