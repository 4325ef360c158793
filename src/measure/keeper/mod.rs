//! The keeper: a small, single-threaded helper that starts a tree and lets none of it outlive us.
//!
//! The keeper has its own session and is a subreaper, so orphans come back to it however they hide. When
//! a trial ends, or its link to us closes, it kills and reaps until it has no children. We are a
//! subreaper too, in case the keeper is the one that dies.

mod kept;
mod purge;
mod service;
mod start;
mod waker;
mod wire;

use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

pub use service::serve;
pub use waker::Waker;
pub use wire::{Report, Request, Stop, Summary};

use self::wire::{Order, Wire};
use crate::event::Pid;
use crate::failure::{Failure, Result};
use crate::sys::{self, descriptors};
use crate::workload::Launch;

pub const ROLE: &str = "__keeper";

pub struct Keeper {
    pub waker: Waker,
    process: Child,
    wire: Wire,
}

/// The keepers that have no tree at present. Each tree has its own, so that an orphan stays with
/// the role that it came from.
pub struct Keepers {
    idle: Vec<Keeper>,
    file_limit: u64,
    scratch: Option<PathBuf>,
}

impl Keepers {
    /// Workloads get the limit on open files that this process has now. The first keeper starts
    /// at once if there is a `scratch` folder, which each keeper removes as it leaves.
    pub fn new(scratch: Option<PathBuf>) -> Result<Self> {
        let mut keepers = Self {
            idle: Vec::new(),
            file_limit: descriptors::limits().0,
            scratch,
        };
        let first = keepers.scratch.is_some().then(|| keepers.take());
        let failure = |it| Failure::cannot("start the keeper process", &it, "check `ulimit -u`");
        keepers.idle.extend(first.transpose().map_err(failure)?);
        Ok(keepers)
    }

    pub fn take(&mut self) -> io::Result<Keeper> {
        self.idle.pop().map_or_else(|| Keeper::start(self), Ok)
    }

    pub fn give_back(&mut self, keeper: Keeper) {
        self.idle.push(keeper);
    }

    /// Lets new keepers take the place of any that were ended from outside.
    pub fn forget_dead(&mut self) {
        self.idle.retain_mut(Keeper::is_alive);
    }
}

impl Keeper {
    fn start(keepers: &Keepers) -> io::Result<Self> {
        nix::sys::prctl::set_child_subreaper(true)?;
        let (ours, theirs) = UnixStream::pair()?;
        // The keeper keeps our stderr, whose end tells the front that the workloads are gone.
        let process = sys::helper(ROLE)
            .arg(keepers.file_limit.to_string())
            .args(&keepers.scratch)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()?;
        Ok(Self {
            waker: Waker::new(process.id() as Pid),
            process,
            wire: Wire::new(ours),
        })
    }

    fn is_alive(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    pub fn pid(&self) -> Pid {
        self.process.id() as Pid
    }

    /// Returns our ends of the workload's output and of its channel.
    pub fn launch(
        &self,
        launch: &Launch,
        cpus: &[usize],
        timeout: Option<Duration>,
    ) -> io::Result<(PipeReader, Option<UnixStream>)> {
        let (output, their_output) = io::pipe()?;
        descriptors::set_nonblocking(&output)?;
        let pair = (launch.greeting.is_some().then(UnixStream::pair)).transpose()?;
        let mut fds = vec![their_output.as_raw_fd()];
        fds.extend(pair.as_ref().map(|(_, theirs)| theirs.as_raw_fd()));
        let order = Order {
            launch: launch.clone(),
            cpus: cpus.to_vec(),
            timeout,
        };
        self.wire.send(&[Request::Start(Box::new(order))], &fds)?;
        let channel = pair.map(|(ours, _)| ours);
        if let (Some(mut channel), Some(greeting)) = (channel.as_ref(), &launch.greeting) {
            // A workload that died at once is reported by the keeper.
            let _ = channel.write_all(greeting);
            channel.set_nonblocking(true)?;
        }
        Ok((output, channel))
    }

    /// A keeper that has died shows that by its reports.
    pub fn send(&self, request: Request) {
        let _ = self.wire.send(&[request], &[]);
    }

    pub fn link(&self) -> BorrowedFd<'_> {
        self.wire.socket.as_fd()
    }

    /// Call when the link is readable. `None` if the keeper has died; its workloads are ended then.
    pub fn reports(&mut self) -> Option<Vec<Report>> {
        let reports = self.wire.receive();
        if reports.is_none() {
            purge::purge(None, |_, _| {});
        }
        reports
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.wire.socket.shutdown(std::net::Shutdown::Both);
        if self.is_alive() {
            self.waker.wake();
            let _ = self.process.wait();
        }
    }
}
