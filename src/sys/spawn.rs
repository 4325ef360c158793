//! Starting a workload so that nothing of the parent shows in its figures.
//!
//! The kernel counts what a process held before its exec towards its `ru_maxrss`. With posix_spawn
//! that is the parent's whole size, and with the standard library's fork it is the megabytes of code
//! that the child runs through. So the child here runs one short function. The clock starts just
//! before the exec, so the fork is not timed.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::fs::File;
use std::io;
use std::os::fd::RawFd;
use std::path::Path;
use std::ptr::null;
use std::time::Duration;

use nix::errno::Errno;
use nix::sched::CpuSet;

use super::mapping::{Mapping, Pages, Plain};
use super::wait::{self, WaitFor};

pub struct Executable<'a> {
    /// Looked up on its own PATH, unless it has a slash.
    pub file: &'a str,
    pub name: &'a str,
    pub arguments: &'a [String],
    /// Changes to our own environment, in order. `None` removes a variable.
    pub variables: &'a [(String, Option<String>)],
    pub folder: &'a Path,
    /// What the child gets as its descriptors 0, 1, 2 and, unless that is -1, 3.
    pub descriptors: [RawFd; 4],
    /// Empty for all that we have.
    pub cpus: &'a [usize],
    /// A seccomp filter, with which the program can gain no privilege.
    pub filter: Option<Vec<libc::sock_filter>>,
}

/// What the child leaves for its parent, in a page that they share.
#[repr(C)]
struct Handover {
    exec_time: libc::timespec,
    errno: i32,
}

// SAFETY: it holds only numbers.
unsafe impl Plain for Handover {}

/// An [`Executable`] as the bare pointers that the child needs.
struct Prepared {
    file: *const c_char,
    arguments: *const *const c_char,
    environment: *const *const c_char,
    folder: *const c_char,
    descriptors: [RawFd; 4],
    cpus: *const CpuSet,
    filter: Option<libc::sock_fprog>,
    handover: *mut Handover,
}

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

pub struct Spawner {
    handover: Mapping<Handover>,
    /// Made once, since every page that we write after a fork costs a fault.
    environment: Vec<(OsString, CString)>,
    pub null: File,
}

impl Spawner {
    /// Must be called before the process opens anything, so that no descriptor which is to be
    /// handed on has a number that it would be moved to.
    pub fn new() -> io::Result<Self> {
        let entry =
            |(name, value): (OsString, OsString)| Ok((name.clone(), assignment(&name, &value)?));
        Ok(Self {
            null: File::open("/dev/null")?,
            environment: std::env::vars_os().map(entry).collect::<io::Result<_>>()?,
            handover: Mapping::new(1, Pages::Shared)?,
        })
    }

    /// Starts the program in a process group of its own. Returns its pid, and the monotonic
    /// clock's reading at its exec.
    pub fn spawn(&mut self, program: &Executable<'_>) -> io::Result<(i32, Duration)> {
        let file = CString::new(program.file)?;
        let folder = CString::new(program.folder.as_os_str().as_encoded_bytes())?;
        let words = [program.name]
            .into_iter()
            .chain(program.arguments.iter().map(String::as_str));
        let words: Vec<CString> = words.map(CString::new).collect::<Result<_, _>>()?;
        let mut changes = BTreeMap::new();
        for (name, value) in program.variables {
            let entry = value
                .as_ref()
                .map(|it| assignment(name.as_ref(), it.as_ref()));
            changes.insert(OsStr::new(name), entry.transpose()?);
        }
        let kept = (self.environment.iter()).filter(|(name, _)| !changes.contains_key(&**name));
        let environment = pointers(kept.map(|(_, it)| it).chain(changes.values().flatten()));
        let (arguments, cpus) = (pointers(words.iter()), super::cpus::set_of(program.cpus)?);
        self.handover[0].errno = 0;
        let prepared = Prepared {
            file: file.as_ptr(),
            arguments: arguments.as_ptr(),
            environment: environment.as_ptr(),
            folder: folder.as_ptr(),
            descriptors: program.descriptors,
            cpus: if program.cpus.is_empty() {
                null()
            } else {
                &cpus
            },
            filter: program.filter.as_ref().map(|steps| libc::sock_fprog {
                len: steps.len() as u16,
                filter: steps.as_ptr().cast_mut(),
            }),
            handover: self.handover.as_mut_ptr(),
        };
        let flags = libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: without CLONE_VM the child has a copy of our memory and stack, as after fork, and
        // `execute` takes no lock and never returns. Every pointer in `prepared` is to a live value.
        // CLONE_VFORK suspends us until the exec, so the handover is then ours alone.
        let pid = unsafe {
            let pid = libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0);
            if pid == 0 {
                execute(&prepared);
            }
            Errno::result(pid)? as i32
        };
        let Handover { exec_time, errno } = self.handover[0];
        if errno != 0 {
            wait::reap(pid, WaitFor::Ending)?;
            return Err(io::Error::from_raw_os_error(errno));
        }
        Ok((pid, nix::sys::time::TimeSpec::from(exec_time).into()))
    }
}

fn pointers<'a>(strings: impl Iterator<Item = &'a CString>) -> Vec<*const c_char> {
    strings.map(|text| text.as_ptr()).chain([null()]).collect()
}

fn assignment(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    Ok(CString::new(
        [name, value].join("=".as_ref()).into_encoded_bytes(),
    )?)
}

/// Calls nothing but libc, since each page of our code that it touched would be counted.
///
/// # Safety
/// Only for a new child, with valid pointers.
unsafe fn execute(it: &Prepared) -> ! {
    // SAFETY: the caller vouches for the pointers, and this process has no other thread.
    unsafe {
        let [stdin, stdout, stderr, channel] = it.descriptors;
        environ = it.environment;
        // Rust ignores this signal in every program, and the child would inherit that.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        let is_ready = libc::dup2(stdin, 0) >= 0
            && libc::dup2(stdout, 1) >= 0
            && libc::dup2(stderr, 2) >= 0
            && (channel < 0 || libc::dup2(channel, super::descriptors::CHANNEL) >= 0)
            && libc::setpgid(0, 0) == 0
            && libc::chdir(it.folder) == 0
            && (it.cpus as usize == 0
                || libc::sched_setaffinity(0, const { size_of::<CpuSet>() }, it.cpus as _) == 0)
            && match &it.filter {
                None => true,
                Some(filter) => {
                    let mode = libc::SECCOMP_MODE_FILTER as libc::c_ulong;
                    libc::prctl(
                        libc::PR_SET_NO_NEW_PRIVS,
                        1_usize,
                        0_usize,
                        0_usize,
                        0_usize,
                    ) == 0
                        && libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const *filter) == 0
                }
            };
        if is_ready {
            libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut (*it.handover).exec_time);
            libc::execvp(it.file, it.arguments);
        }
        (*it.handover).errno = *libc::__errno_location();
        libc::_exit(127)
    }
}
