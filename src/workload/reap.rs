//! Collecting a child's wait status, for the keeper and for workloads that fork.

use std::io;
use std::os::unix::process::ExitStatusExt;

use nix::sys::resource::{UsageWho, getrusage};

use crate::event::{Change, Counters, Exit, Life, Pid, Usage};
use crate::sys::CpuClock;
use crate::sys::wait::{self, WaitFor};
use crate::units::{SECOND, micros};

const BLOCK_BYTES: u64 = 512;

fn usage(used: &libc::rusage) -> Usage {
    let time = |time: libc::timeval| time.tv_sec as u64 * SECOND + time.tv_usec as u64;
    Usage {
        user: time(used.ru_utime),
        system: time(used.ru_stime),
        minor_faults: used.ru_minflt as u64,
        major_faults: used.ru_majflt as u64,
        switches: (used.ru_nvcsw + used.ru_nivcsw) as u64,
    }
}

/// This process's use, with that of the children it has reaped.
pub fn own_usage() -> Usage {
    let of = |who| getrusage(who).map_or(Usage::default(), |used| usage(used.as_ref()));
    of(UsageWho::RUSAGE_SELF) + of(UsageWho::RUSAGE_CHILDREN)
}

/// A child's wait status. The figures include the descendants that it reaped.
pub struct Reaped {
    pub life: Life,
    pub usage: Usage,
    /// Without the times.
    pub counters: Counters,
    /// The high-water mark of the largest of the processes, in KiB.
    pub max_rss: u64,
}

/// Collects the status of a child that `wait::peek` has found.
pub fn reap(pid: Pid, watch: WaitFor) -> io::Result<Reaped> {
    let own_cpu = CpuClock::of(pid).and_then(CpuClock::read);
    let (status, used) = wait::reap(pid, watch)?;
    let all = usage(&used);
    let (user, system) = Usage::split(own_cpu.map_or(all.cpu(), micros), all.user, all.system);
    let change = match (Exit::of_status(status), status.stopped_signal()) {
        (Some(exit), _) => Change::Ended { exit, user, system },
        (_, Some(signal)) => Change::Stopped(signal),
        _ => Change::Continued,
    };
    Ok(Reaped {
        life: Life { pid, change },
        usage: all,
        counters: Counters {
            read: used.ru_inblock as u64 * BLOCK_BYTES,
            written: used.ru_oublock as u64 * BLOCK_BYTES,
            voluntary: used.ru_nvcsw as u64,
            forced: used.ru_nivcsw as u64,
            ..Counters::default()
        },
        max_rss: used.ru_maxrss as u64,
    })
}
