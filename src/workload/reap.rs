//! Collecting a child's wait status, for the keeper and for workloads that fork.

use std::io;
use std::os::unix::process::ExitStatusExt;

use crate::event::{Change, Exit, Life, Pid, Usage};
use crate::sys::CpuClock;
use crate::sys::wait::{self, Resources, Watch};
use crate::units::micros;

pub fn usage(resources: Resources) -> Usage {
    let Resources {
        user,
        system,
        minor_faults,
        major_faults,
        switches,
    } = resources;
    Usage {
        user: micros(user),
        system: micros(system),
        minor_faults,
        major_faults,
        switches,
    }
}

/// For a child that `wait::peek` has found. The usage includes the descendants that it reaped.
pub fn reap(pid: Pid, watch: Watch) -> io::Result<(Life, Usage)> {
    let own_cpu = CpuClock::of(pid).and_then(CpuClock::read);
    let (status, resources) = wait::reap(pid, watch)?;
    let all = usage(resources);
    let (user, system) = Usage::split(own_cpu.map_or(all.cpu(), micros), all.user, all.system);
    let change = match (status.code(), status.signal(), status.stopped_signal()) {
        (Some(code), ..) => Change::Ended {
            exit: Exit::Code { code },
            user,
            system,
        },
        (_, Some(signal), _) => Change::Ended {
            exit: Exit::Signal {
                signal,
                core_dumped: status.core_dumped(),
            },
            user,
            system,
        },
        (.., Some(signal)) => Change::Stopped(signal),
        _ => Change::Continued,
    };
    Ok((Life { pid, change }, all))
}
