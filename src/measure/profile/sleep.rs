//! Finding out from `/proc` where a thread sleeps, without waking it.

use std::fs::File;
use std::time::Duration;

use syscalls::Sysno;

use super::names::Position;
use super::sums::CallSite;
use crate::event::{Activity, LaneState, Nanos, Pid};
use crate::measure::proc::{parse, thread_stat};
use crate::sys::procfs::{self, Buffer};

/// The first row that has a part of the call's name gives the cause. The names of the kernel's
/// functions, which stand in where the call may not be read, have the same parts.
const CAUSES: [(LaneState, &str); 6] = [
    (LaneState::Condition, "futex sigtimedwait"),
    (LaneState::Timer, "sleep"),
    (
        LaneState::Child,
        "wait4 waitid do_wait fork clone sigsuspend pause",
    ),
    (LaneState::Lock, "lock fcntl sem"),
    (LaneState::Disk, "fault sync folio getevents"),
    (LaneState::Pipe, ""),
];
/// Parts of the names of functions in which a futex is a lock.
const LOCKING: [&str; 8] = [
    "mutex_lock",
    "rwlock",
    "lock_wait",
    "lock_contended",
    "take_gil",
    "GOMP_critical",
    "ObjectMonitor::Enter",
    "runtime.lock",
];

pub struct Sleep {
    /// The system call, or else the kernel's function.
    pub call: String,
    /// Where it was called from, if that may be read.
    pub position: Option<Position>,
    cause: LaneState,
}

impl Sleep {
    /// `stack` has the names of the innermost functions.
    pub fn cause<'a>(&self, mut stack: impl Iterator<Item = &'a str>) -> LaneState {
        let is_lock = self.cause == LaneState::Condition
            && stack.any(|name| LOCKING.iter().any(|part| name.contains(part)));
        if is_lock { LaneState::Lock } else { self.cause }
    }
}

fn cause_of(call: &str, [first, second]: [u64; 2], is_uninterruptible: bool) -> LaneState {
    let fits = |parts: &str| parts.split(' ').any(|part| call.contains(part));
    let row = CAUSES.iter().find(|(_, parts)| fits(parts));
    match row.map(|row| row.0) {
        // With no descriptors, these only pass the time.
        _ if call.contains("select") && first == 0 => LaneState::Timer,
        _ if matches!(call, "poll" | "ppoll") && second == 0 => LaneState::Timer,
        Some(LaneState::Pipe) if is_uninterruptible => LaneState::Disk,
        cause => cause.unwrap_or(LaneState::Asleep),
    }
}

pub enum Seen {
    Runnable,
    /// Asleep in the same place as at the last look.
    StillAsleep(CallSite),
    Asleep(Sleep),
}

#[derive(Default)]
pub struct Watch {
    /// `/proc/TID/syscall`, which needs the right to trace the thread.
    file: Option<File>,
    /// The call and place of the last sleep, and what they were found to mean.
    last: Option<Call>,
    pub site: Option<CallSite>,
    /// On the monotonic clock.
    pub last_look: Duration,
}

#[derive(Clone, Copy, PartialEq)]
struct Call {
    number: i64,
    arguments: [u64; 2],
    position: Position,
}

pub fn call_name(number: i64) -> String {
    match usize::try_from(number).map(Sysno::new) {
        Ok(Some(call)) => call.name().to_owned(),
        Ok(None) => format!("syscall_{number}"),
        Err(_) => "(page fault)".to_owned(),
    }
}

impl Watch {
    /// `None` if the thread is gone. A thread that a tracer has stopped counts as runnable.
    pub fn look(&mut self, tid: Pid, keeps_file: bool, buffer: &mut Buffer) -> Option<Seen> {
        let file = (self.file.take()).or_else(|| File::open(format!("/proc/{tid}/syscall")).ok());
        let line = file.as_ref().and_then(|file| buffer.read(file).ok());
        let call = line.map(parse_call);
        self.file = file.filter(|_| keeps_file);
        let last = std::mem::replace(&mut self.last, call.flatten());
        match (call, self.site) {
            (Some(None), _) => return Some(Seen::Runnable),
            (Some(call), Some(site)) if call == last => return Some(Seen::StillAsleep(site)),
            _ => self.site = None,
        }
        let is_uninterruptible = match activity(tid, buffer)?.state {
            'D' => true,
            'S' | 'T' => false,
            _ => return Some(Seen::Runnable),
        };
        let call = call.flatten();
        let name = call.map_or_else(|| kernel_function(tid), |call| call_name(call.number));
        let arguments = call.map_or([u64::MAX; 2], |call| call.arguments);
        Some(Seen::Asleep(Sleep {
            cause: cause_of(&name, arguments, is_uninterruptible),
            call: name,
            position: call.map(|call| call.position),
        }))
    }
}

/// `None` for "running".
fn parse_call(line: &[u8]) -> Option<Call> {
    let mut fields = str::from_utf8(line).ok()?.split_whitespace();
    let number = fields.next()?.parse().ok()?;
    let hex = |field: &str| u64::from_str_radix(field.strip_prefix("0x")?, 16).ok();
    let values = Vec::from_iter(fields.filter_map(hex));
    let [sp, ip] = *values.last_chunk()?;
    Some(Call {
        number,
        arguments: *values.first_chunk()?,
        position: Position { ip, sp, bp: 0 },
    })
}

fn kernel_function(tid: Pid) -> String {
    let name = std::fs::read_to_string(format!("/proc/{tid}/wchan")).ok();
    let name = name.filter(|name| !["", "0"].contains(&name.as_str()));
    name.unwrap_or_else(|| "(hidden)".to_owned())
}

fn activity(tid: Pid, buffer: &mut Buffer) -> Option<Activity> {
    Some(thread_stat(tid, tid, buffer)?.1.activity)
}

/// How long a thread has waited for a core in all.
pub fn run_delay(tid: Pid, buffer: &mut Buffer) -> Option<Nanos> {
    let line = buffer.read_path(format!("/proc/{tid}/schedstat")).ok()?;
    procfs::numbers(line).nth(1)
}

pub fn is_zombie(pid: Pid, buffer: &mut Buffer) -> Option<bool> {
    Some(activity(pid, buffer)?.state == 'Z')
}

/// A thread's CPU time. It can be read until the thread is reaped.
pub fn cpu_clock(tid: Pid, buffer: &mut Buffer) -> Option<Duration> {
    let exact = buffer.read_path(format!("/proc/{tid}/schedstat"));
    if let Ok(nanoseconds @ 1..) = exact.map(procfs::number) {
        return Some(Duration::from_nanos(nanoseconds));
    }
    // A kernel without scheduler statistics still counts ticks.
    let ticks = activity(tid, buffer).map(|it| it.user_ticks + it.system_ticks)?;
    Some(Duration::from_micros(parse::tick_time(ticks)))
}
