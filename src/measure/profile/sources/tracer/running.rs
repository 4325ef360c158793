//! Beginning to count the system calls of a tree that is already running. This is the one place
//! where a thread is asked to stop, and it happens only on the user's request.

use std::io;

use super::super::running_threads;
use crate::event::Pid;
use crate::measure::profile::sleep::{Seen, Sleep, Watch};
use crate::measure::profile::status::Status;
use crate::measure::profile::tree::Tree;
use crate::sys::procfs::Buffer;
use crate::sys::{self, ptrace};

const LEFT_OUT: &str = "The system calls of some threads are not counted: they may not be traced, have a seccomp filter, or were in the middle of a transfer.";
/// The beginnings of the names of the calls that a stop would make return short.
const TRANSFERS: [&str; 7] = [
    "write",
    "pwrite",
    "send",
    "recv",
    "splice",
    "vmsplice",
    "copy_file",
];

/// Only a refusal of the root is an error.
pub fn seize(root: Pid, tree: &mut Tree) -> io::Result<()> {
    let mut buffer = Buffer::default();
    for tid in running_threads(root) {
        let is_transferring = matches!(
            Watch::default().look(tid, false, &mut buffer),
            Some(Seen::Asleep(Sleep { call, .. })) if TRANSFERS.iter().any(|name| call.starts_with(name))
        );
        // A stop makes the kernel add calls to a thread's own, for which a filter may kill it.
        let is_safe = !is_transferring && !Status::of(tid).may_have_own_filter();
        match is_safe.then(|| ptrace::seize(tid)) {
            Some(Ok(())) => {
                tree.adopt(tid, sys::now());
                ptrace::interrupt(tid);
            }
            Some(Err(error)) if tid == root => return Err(error),
            _ if Status::of(tid).is_alive() => drop(tree.sums.missing.insert(LEFT_OUT.to_owned())),
            _ => {}
        }
    }
    Ok(())
}
