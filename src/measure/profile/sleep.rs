//! Finding out from `/proc` where a thread sleeps, without waking it.

use std::fs::File;
use std::time::Duration;

use syscalls::Sysno;

use super::names::Position;
use super::sums::CallSite;
use crate::event::Pid;
use crate::sys::procfs::{self, Buffer};

pub enum Seen {
    Runnable,
    /// In the same place as at the last look.
    StillAsleep(CallSite),
    /// The system call or else the kernel's function, and where it was called from if that may be read.
    Asleep(String, Option<Position>),
}

#[derive(Default)]
pub struct Watch {
    /// `/proc/TID/syscall`, which needs the right to trace the thread.
    file: Option<File>,
    /// The call and place of the last sleep, and what they were found to mean.
    last: Option<(i64, Position)>,
    pub site: Option<CallSite>,
    /// On the monotonic clock.
    pub last_look: Duration,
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
        if !matches!(stat_fields(tid, buffer)?.next()?, b"S" | b"D" | b"T") {
            return Some(Seen::Runnable);
        }
        Some(match call.flatten() {
            Some((call, position)) => Seen::Asleep(call_name(call), Some(position)),
            None => Seen::Asleep(kernel_function(tid), None),
        })
    }
}

/// `None` for "running".
fn parse_call(line: &[u8]) -> Option<(i64, Position)> {
    let mut fields = str::from_utf8(line).ok()?.split_whitespace();
    let call = fields.next()?.parse().ok()?;
    let mut hex = || u64::from_str_radix(fields.next_back()?.strip_prefix("0x")?, 16).ok();
    let (ip, sp) = (hex()?, hex()?);
    Some((call, Position { ip, sp, bp: 0 }))
}

fn kernel_function(tid: Pid) -> String {
    let name = std::fs::read_to_string(format!("/proc/{tid}/wchan")).ok();
    let name = name.filter(|name| !["", "0"].contains(&name.as_str()));
    name.unwrap_or_else(|| "(hidden)".to_owned())
}

/// From the state on.
fn stat_fields(tid: Pid, buffer: &mut Buffer) -> Option<impl Iterator<Item = &[u8]>> {
    let stat = buffer
        .read_path(format!("/proc/{tid}/task/{tid}/stat"))
        .ok()?;
    let fields = stat.get(memchr::memrchr(b')', stat)? + 2..)?;
    Some(fields.split(|byte| *byte == b' '))
}

/// A thread's CPU time. It can be read until the thread is reaped.
pub fn cpu_clock(tid: Pid, buffer: &mut Buffer) -> Option<Duration> {
    let exact = buffer.read_path(format!("/proc/{tid}/schedstat"));
    if let Ok(nanoseconds @ 1..) = exact.map(procfs::number) {
        return Some(Duration::from_nanos(nanoseconds));
    }
    // A kernel without scheduler statistics still counts ticks of 10 ms.
    let user_and_system = stat_fields(tid, buffer)?.skip(11).take(2);
    Some(Duration::from_millis(
        10 * user_and_system.map(procfs::number).sum::<u64>(),
    ))
}
