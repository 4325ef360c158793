//! File descriptors: passing them on, waiting on them, and their limit.

use std::fs::{File, OpenOptions};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

/// Where a workload finds its private channel.
pub const CHANNEL: RawFd = 3;

pub fn send_with(mut socket: &UnixStream, bytes: &[u8], fds: &[RawFd]) -> io::Result<()> {
    let rights = [ControlMessage::ScmRights(fds)];
    let (fd, buffers) = (socket.as_raw_fd(), [IoSlice::new(bytes)]);
    let sent = sendmsg::<()>(fd, &buffers, &rights, MsgFlags::MSG_NOSIGNAL, None)?;
    socket.write_all(&bytes[sent..])
}

/// One read, keeping any descriptors that came with the bytes.
pub fn receive_with(
    socket: BorrowedFd<'_>,
    bytes: &mut [u8],
    fds: &mut Vec<OwnedFd>,
) -> io::Result<usize> {
    let mut space = nix::cmsg_space!([RawFd; 2]);
    let mut buffers = [IoSliceMut::new(bytes)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC;
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut space), flags)?;
    for control in message.cmsgs()? {
        if let ControlMessageOwned::ScmRights(received) = control {
            // SAFETY: the kernel has just installed these descriptors, so nothing else owns them.
            let own = |fd| unsafe { OwnedFd::from_raw_fd(fd) };
            fds.extend(received.into_iter().map(own));
        }
    }
    Ok(message.bytes)
}

/// A workload's own handle on the channel it was started with.
pub fn inherited_channel() -> io::Result<UnixStream> {
    // SAFETY: F_DUPFD_CLOEXEC touches no memory, and fails if CHANNEL is not open.
    let copy = Errno::result(unsafe { libc::fcntl(CHANNEL, libc::F_DUPFD_CLOEXEC, CHANNEL) })?;
    // SAFETY: the copy is new, so nothing else owns it.
    Ok(unsafe { UnixStream::from_raw_fd(copy) })
}

/// Which descriptors can be read or have ended, after waiting at most `timeout`.
pub fn readable(fds: &[Option<BorrowedFd<'_>>], timeout: Option<Duration>) -> Vec<bool> {
    let polled = (fds.iter().flatten()).map(|fd| PollFd::new(*fd, PollFlags::POLLIN));
    let mut polled = Vec::from_iter(polled);
    // An interruption reads as nothing ready; every caller loops.
    let _ = ppoll(&mut polled, timeout.map(Into::into), None);
    let mut ready = polled.iter().map(|fd| fd.any().unwrap_or(true));
    fds.iter()
        .map(|fd| fd.is_some() && ready.next() == Some(true))
        .collect()
}

/// Returns once the other end of a terminal has gone.
pub fn await_hang_up(terminal: impl AsFd) {
    let mut polled = [PollFd::new(terminal.as_fd(), PollFlags::empty())];
    while ppoll(&mut polled, None, None) == Err(Errno::EINTR) {}
}

/// Opens a file for reading. A plain open would wait for ever on a FIFO that has no writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    open_at_once(path, File::options().read(true))
}

pub fn open_at_once(path: &Path, access: &mut OpenOptions) -> io::Result<File> {
    let file = access.custom_flags(libc::O_NONBLOCK).open(path)?;
    fcntl(&file, FcntlArg::F_SETFL(OFlag::empty()))?;
    Ok(file)
}

pub fn set_nonblocking(fd: impl AsFd) -> io::Result<()> {
    Ok(fcntl(fd, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map(drop)?)
}

/// Gives a writer more room before it has to wait for us; best effort.
pub fn enlarge_pipe(pipe: impl AsFd) {
    let _ = fcntl(pipe, FcntlArg::F_SETPIPE_SZ(1 << 20));
}

/// The soft and the hard limit on open files.
pub fn limits() -> (u64, u64) {
    getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((1024, 1024))
}

pub fn set_soft_limit(soft: u64) {
    let _ = setrlimit(Resource::RLIMIT_NOFILE, soft, limits().1);
}
