//! ptrace(2). Only the thread that seized a tracee may make these calls.

use std::io;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{
    SaFlags, SigAction, SigEvent, SigHandler, SigSet, SigevNotify, Signal, sigaction,
};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use nix::unistd::Pid;

use super::wait::{Change, wait_raw};

const OPTIONS: i32 = libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_TRACEEXIT;
const GET_CALL: i64 = 0x420e;
const GET_SIGNAL_MASK: i64 = 0x420a;
const SET_SIGNAL_MASK: i64 = 0x420b;
const EVENT_STOP: i32 = 128;
const SYSCALL_STOP: i32 = libc::SIGTRAP | 0x80;

/// The kernel's `user_regs_struct`, on x86-64.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default)]
pub struct Registers {
    r15_to_r12: [u64; 4],
    pub bp: u64,
    bx_and_r11: [u64; 2],
    pub r10: u64,
    r9_and_r8: [u64; 2],
    pub ax: i64,
    cx: u64,
    pub dx: u64,
    pub si: u64,
    pub di: u64,
    /// The system call that the thread is in, or -1.
    pub call: i64,
    pub ip: u64,
    cs_and_flags: [u64; 2],
    pub sp: u64,
    segments: [u64; 7],
}

/// Why a tracee is waiting for us.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stop {
    /// At the entry to a system call, or at its exit.
    Syscall,
    /// The tracee is new, was continued after job control, or was asked to stop.
    Trapped,
    /// A signal has stopped its process.
    JobControl,
    /// This signal is about to be delivered.
    Signal(i32),
    /// A seccomp filter has handed us the call that it is about to make.
    Filtered,
    Forked,
    Executed,
    Exiting,
    /// The tracee is a zombie, which its parent hears of only after [`release`].
    Ended,
}

impl Registers {
    /// At the exit from a call: whether the kernel will make it again.
    pub fn will_restart(&self) -> bool {
        (-516..=-512).contains(&self.ax)
    }
}

/// For the requests whose `data` is a number.
fn request(request: i64, tid: i32, data: i32) -> io::Result<()> {
    let (tid, data) = (i64::from(tid), i64::from(data));
    // SAFETY: every caller names a request that takes no pointer.
    let result = unsafe { libc::syscall(libc::SYS_ptrace, request, tid, 0_i64, data) };
    Ok(Errno::result(result).map(drop)?)
}

/// Traces a thread, and all that it starts from now on, without stopping it.
pub fn seize(tid: i32) -> io::Result<()> {
    request(libc::PTRACE_SEIZE.into(), tid, OPTIONS)
}

/// To a thread that is in a system call, this is like a signal.
pub fn interrupt(tid: i32) {
    let _ = request(libc::PTRACE_INTERRUPT.into(), tid, 0);
}

/// Delivers `signal` unless it is 0. A tracee that was killed meanwhile needs no resuming.
pub fn resume(tid: i32, signal: i32, until_syscall: bool) {
    let how = match until_syscall {
        true => libc::PTRACE_SYSCALL,
        false => libc::PTRACE_CONT,
    };
    let _ = request(how.into(), tid, signal);
}

/// Leaves a tracee stopped until SIGCONT, as it would be untraced.
pub fn listen(tid: i32) {
    let _ = request(libc::PTRACE_LISTEN.into(), tid, 0);
}

pub fn detach(tid: i32) {
    let _ = request(libc::PTRACE_DETACH.into(), tid, 0);
}

/// `None` except for a 64-bit x86 program, and for a tracee that was killed meanwhile.
pub fn registers(tid: i32) -> Option<Registers> {
    let mut registers = Registers::default();
    let is_x86 = cfg!(target_arch = "x86_64");
    (is_x86 && transfer(libc::PTRACE_GETREGSET.into(), tid, &mut registers)).then_some(registers)
}

pub fn set_registers(tid: i32, mut registers: Registers) -> bool {
    transfer(libc::PTRACE_SETREGSET.into(), tid, &mut registers)
}

fn transfer(request: i64, tid: i32, registers: &mut Registers) -> bool {
    const NT_PRSTATUS: i64 = 1;
    let mut vector = libc::iovec {
        iov_base: std::ptr::from_mut(registers).cast(),
        iov_len: size_of::<Registers>(),
    };
    let (tid, data) = (i64::from(tid), &raw mut vector);
    // SAFETY: the kernel touches at most `iov_len` bytes of `registers`, which are plain numbers.
    let result = unsafe { libc::syscall(libc::SYS_ptrace, request, tid, NT_PRSTATUS, data) };
    result == 0 && vector.iov_len == size_of::<Registers>()
}

/// At a [`Stop::Filtered`]: the call and its first arguments. `None` before Linux 5.3, and for a
/// program of another architecture.
pub fn filtered_call(tid: i32) -> Option<(libc::c_long, [u64; 3])> {
    let mut info = [0; 7];
    let is_known = exchange(GET_CALL, tid, &mut info);
    let [kind_and_architecture, _, _, call, arguments @ ..] = info;
    let is_native = kind_and_architecture >> 32 == u64::from(super::seccomp::ARCHITECTURE);
    (is_known && is_native).then_some((call as libc::c_long, arguments))
}

/// For a thread that we or an ignored signal have woken, and that is stopped on its way out of the
/// kernel. The kernel restarts most calls by itself, but lets a few fail, such as `epoll_wait`.
/// Returns the call, if that will now be made again.
pub fn restart_if_failed(tid: i32) -> Option<i64> {
    /// The kernel's own result for "restart this call, unless a signal handler runs".
    const RESTART_WITHOUT_HANDLER: i64 = -514;
    let mut registers = registers(tid).filter(|it| it.ax == -i64::from(libc::EINTR))?;
    // close has released its descriptor even then.
    let may_restart = registers.call >= 0 && registers.call != libc::SYS_close;
    registers.ax = RESTART_WITHOUT_HANDLER;
    (may_restart && set_registers(tid, registers)).then_some(registers.call)
}

/// At the stop after an exec: the id that the thread had before it took its process's.
pub fn former_tid(tid: i32) -> Option<i32> {
    let message = nix::sys::ptrace::getevent(Pid::from_raw(tid));
    message.ok()?.try_into().ok()
}

/// At the stop for a signal: how it was sent.
pub fn signal_code(tid: i32) -> Option<i32> {
    let info = nix::sys::ptrace::getsiginfo(Pid::from_raw(tid));
    info.ok().map(|info| info.si_code)
}

pub fn signal_mask(tid: i32) -> Option<u64> {
    let mut mask = [0];
    exchange(GET_SIGNAL_MASK, tid, &mut mask).then_some(mask[0])
}

pub fn set_signal_mask(tid: i32, mask: u64) {
    exchange(SET_SIGNAL_MASK, tid, &mut [mask]);
}

/// For the requests that take a length and a buffer.
fn exchange(request: i64, tid: i32, words: &mut [u64]) -> bool {
    let (tid, length) = (i64::from(tid), size_of_val(words));
    // SAFETY: for every caller's request the kernel touches only `length` bytes of the buffer.
    unsafe { libc::syscall(libc::SYS_ptrace, request, tid, length, words.as_mut_ptr()) >= 0 }
}

/// Hands a tracee that has ended to its parent.
pub fn release(tid: i32) {
    let _ = wait(Some(tid), libc::WEXITED | libc::WNOHANG);
}

/// Waits for a stop or the [`Alarm`], and adds the stops that are pending, so that a busy tracee
/// cannot starve the others. False once the calling thread has no tracees.
pub fn collect_stops(stops: &mut Vec<(i32, Stop)>) -> bool {
    loop {
        let blocking = if stops.is_empty() { 0 } else { libc::WNOHANG };
        let (tid, code) = match wait(None, libc::WEXITED | libc::WNOWAIT | blocking) {
            Ok(Some(change)) => (change.id, change.code),
            Ok(None) | Err(Errno::EINTR) => return true,
            Err(_) => return !stops.is_empty(),
        };
        if matches!(code, libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED) {
            stops.push((tid, Stop::Ended));
            return true;
        } else if let Ok(Some(change)) = wait(Some(tid), libc::WNOHANG) {
            stops.push((tid, decode(change.status)));
        }
    }
}

fn decode(status: i32) -> Stop {
    match (status >> 8, status & 0xff) {
        (0, SYSCALL_STOP) => Stop::Syscall,
        (0, signal) => Stop::Signal(signal),
        (EVENT_STOP, libc::SIGTRAP) => Stop::Trapped,
        (EVENT_STOP, _) => Stop::JobControl,
        (libc::PTRACE_EVENT_EXEC, _) => Stop::Executed,
        (libc::PTRACE_EVENT_EXIT, _) => Stop::Exiting,
        (libc::PTRACE_EVENT_SECCOMP, _) => Stop::Filtered,
        _ => Stop::Forked,
    }
}

fn wait(tid: Option<i32>, flags: i32) -> nix::Result<Option<Change>> {
    let of_own_tracees = libc::WSTOPPED | libc::__WALL | libc::__WNOTHREAD;
    wait_raw(tid, flags | of_own_tracees)
}

/// Ends the waits of the thread that made it, since waitid has no timeout.
pub struct Alarm(Timer);

impl Alarm {
    pub fn new() -> io::Result<Self> {
        extern "C" fn do_nothing(_: i32) {}
        let handler = SigHandler::Handler(do_nothing);
        let action = SigAction::new(handler, SaFlags::empty(), SigSet::empty());
        // SAFETY: the handler does nothing, and no other part of the program uses this signal.
        unsafe { sigaction(Signal::SIGURG, &action) }?;
        SigSet::from(Signal::SIGURG).thread_unblock()?;
        let event = SigEvent::new(SigevNotify::SigevThreadId {
            signal: Signal::SIGURG,
            thread_id: nix::unistd::gettid().as_raw(),
            si_value: 0,
        });
        Ok(Self(Timer::new(ClockId::CLOCK_MONOTONIC, event)?))
    }

    /// The alarm repeats, since a ring just before a wait begins is lost.
    pub fn ring_every(&mut self, interval: Duration) {
        let expiration = Expiration::Interval(interval.into());
        let _ = self.0.set(expiration, TimerSetTimeFlags::empty());
    }
}
