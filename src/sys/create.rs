//! The ways to create a process or a thread, with nothing added to their cost.

use std::ffi::{CStr, c_void};
use std::io;
use std::ptr::{null, null_mut};

use nix::errno::Errno;
use nix::unistd::ForkResult;

/// Proof that the process had one thread, which is what makes any code safe to run after a fork.
/// The only threads that its holder can start here are joined before the call returns.
#[derive(Clone, Copy)]
pub struct Forker(());

impl Forker {
    pub fn new() -> io::Result<Self> {
        let is_alone = std::fs::read_dir("/proc/self/task")?.count() == 1;
        (is_alone.then_some(Self(()))).ok_or(io::Error::other(
            "a process with threads cannot fork safely",
        ))
    }

    /// Runs `child` in a new process, whose exit code it gives.
    pub fn fork(self, child: impl FnOnce() -> i32) -> io::Result<i32> {
        // SAFETY: the process has one thread, so the child inherits no lock that is held.
        match unsafe { nix::unistd::fork() }? {
            ForkResult::Parent { child } => Ok(child.as_raw()),
            ForkResult::Child => {
                // A panic must not unwind into the parent's code.
                let code = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
                signal_hook::low_level::exit(code.unwrap_or(101))
            }
        }
    }
}

/// A child that exits at once. Rust cannot call vfork, which returns twice on one stack; this is
/// the same system call with the child on `stack`.
pub fn vfork(stack: &mut [u128; 1024]) -> io::Result<i32> {
    extern "C" fn exit_at_once(_: *mut c_void) -> i32 {
        0
    }
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    let top = stack.as_mut_ptr_range().end.cast();
    // SAFETY: the child touches only `stack`, which is aligned and borrowed until it has exited,
    // since CLONE_VFORK suspends the parent until then.
    let pid = unsafe { libc::clone(exit_at_once, top, flags, null_mut()) };
    Ok(Errno::result(pid)?)
}

pub fn posix_spawn(program: &CStr) -> io::Result<i32> {
    let mut pid = 0;
    let line = [program.as_ptr().cast_mut(), null_mut()];
    let (arguments, environment) = (line.as_ptr(), line[1..].as_ptr());
    // SAFETY: both lists end in null and outlive the call, which does not write to them.
    match unsafe { libc::posix_spawn(&mut pid, line[0], null(), null(), arguments, environment) } {
        0 => Ok(pid),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

/// Starts a thread that does nothing, calls `created`, and joins it.
pub fn thread(created: impl FnOnce()) -> io::Result<()> {
    extern "C" fn do_nothing(_: *mut c_void) -> *mut c_void {
        null_mut()
    }
    let mut thread = 0;
    // SAFETY: the thread runs a function that touches nothing.
    match unsafe { libc::pthread_create(&mut thread, null(), do_nothing, null_mut()) } {
        0 => created(),
        error => return Err(io::Error::from_raw_os_error(error)),
    }
    // SAFETY: the thread was created joinable above, and is joined once.
    unsafe { libc::pthread_join(thread, null_mut()) };
    Ok(())
}
