//! Giving a traced thread a timer that stops it, and only ever in user mode.
//!
//! The timer counts the thread's user time, which grows only at a tick that finds it in user mode.
//! Its signal is thus sent while the thread is in no system call. That signal is SIGSTOP, which
//! cannot be blocked or caught, and which the tracer takes away again.
//!
//! Only a thread can make its own timer. It is made to, while it is stopped just after a system
//! call, by running that call's instruction again with other registers.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use nix::time::{ClockId, clock_getres};
use syscalls::Sysno;

use crate::event::Pid;
use crate::measure::profile::status::Status;
use crate::sys::ptrace::{self, Registers, Stop};

/// The kernel's id for the calling thread's user time: `!0 << 3 | PER_THREAD | CPUCLOCK_VIRT`.
const OWN_USER_TIME: i32 = -3;
const SYSCALL_INSTRUCTION: [u8; 2] = [0x0f, 0x05];
/// A function may keep data this far below its stack pointer.
const RED_ZONE: u64 = 128;

/// The calls' arguments, as offsets in a block on the thread's stack.
const SIGEVENT: usize = 0;
const ITIMERSPEC: usize = 64;
const TIMER_ID: usize = 96;
type Block = [u8; 104];

#[derive(Default)]
pub enum Timer {
    #[default]
    Unwanted,
    Wanted,
    BeingMade(Box<Making>),
    Running(i32),
}

pub struct Making {
    memory: File,
    /// What the thread gets back afterwards.
    registers: Registers,
    signal_mask: u64,
    overwritten: Block,
}

/// The thread may not be made to do this, and goes without samples.
pub struct Refused;

/// One tick of the kernel's clock, which is the user time that each sample stands for.
pub fn period() -> Duration {
    clock_getres(ClockId::from_raw(OWN_USER_TIME)).map_or(Duration::ZERO, Duration::from)
}

pub fn has_rung(tid: Pid, stop: Stop) -> bool {
    stop == Stop::Signal(libc::SIGSTOP) && ptrace::signal_code(tid) == Some(libc::SI_TIMER)
}

impl Timer {
    pub fn new(is_wanted: bool) -> Self {
        if is_wanted {
            Self::Wanted
        } else {
            Self::Unwanted
        }
    }

    pub fn needs_stops(&self) -> bool {
        matches!(self, Self::Wanted | Self::BeingMade(_))
    }

    pub fn is_being_made(&self) -> bool {
        matches!(self, Self::BeingMade(_))
    }

    pub fn id(&self) -> Option<i32> {
        match self {
            Self::Running(id) => Some(*id),
            _ => None,
        }
    }

    /// For a thread that is stopped on its way back to user mode. `spare` gives the timer of an
    /// ended thread of its process, which would otherwise stay until the process ends.
    pub fn begin(
        &mut self,
        tid: Pid,
        registers: &Registers,
        spare: impl FnOnce() -> Option<i32>,
    ) -> Result<(), Refused> {
        let call = Sysno::new(registers.call as usize);
        let is_unsettled = registers.will_restart()
            || registers.ax == -i64::from(libc::EINTR)
            || matches!(call, None | Some(Sysno::execve | Sysno::execveat));
        if !matches!(self, Self::Wanted) || is_unsettled {
            return Ok(());
        }
        *self = Self::Unwanted;
        // A child of vfork can do little but exec, and gets its timer then.
        if call == Some(Sysno::vfork) {
            return Ok(());
        }
        let making = Making::prepare(tid, registers).ok_or(Refused)?;
        match spare() {
            Some(id) => making.call(tid, Sysno::timer_delete, [id as u64, 0, 0]),
            None => making.create(tid),
        }
        *self = Self::BeingMade(Box::new(making));
        Ok(())
    }

    /// At the exit from one of the calls that the thread was made to make.
    pub fn advance(&mut self, tid: Pid, registers: &Registers) {
        let Self::BeingMade(making) = self else {
            return;
        };
        let mut id = [0; 4];
        let _ = making.memory.read_at(&mut id, making.address(TIMER_ID));
        let id = i32::from_ne_bytes(id);
        match (Sysno::new(registers.call as usize), registers.ax) {
            (Some(Sysno::timer_delete), _) => making.create(tid),
            (Some(Sysno::timer_create), 0) => {
                let arguments = [id as u64, 0, making.address(ITIMERSPEC)];
                making.call(tid, Sysno::timer_settime, arguments);
            }
            (call, _) => {
                making.restore(tid);
                *self = match call {
                    Some(Sysno::timer_settime) => Self::Running(id),
                    _ => Self::Unwanted,
                };
            }
        }
    }
}

impl Making {
    fn prepare(tid: Pid, registers: &Registers) -> Option<Self> {
        let status = Some(Status::of(tid)).filter(|status| !status.may_have_own_filter())?;
        let path = format!("/proc/{tid}/mem");
        let mut making = Self {
            memory: File::options().read(true).write(true).open(path).ok()?,
            registers: *registers,
            signal_mask: ptrace::signal_mask(tid)?,
            overwritten: [0; size_of::<Block>()],
        };
        let (mut instruction, at, block) = ([0; 2], making.instruction(), making.address(0));
        making.memory.read_exact_at(&mut instruction, at).ok()?;
        (instruction == SYSCALL_INSTRUCTION).then_some(())?;
        (making.memory.read_exact_at(&mut making.overwritten, block)).ok()?;
        let inner_tid = status.numbers("NSpid").last().map_or(tid, |tid| tid as Pid);
        (making.memory.write_all_at(&arguments(inner_tid), block)).ok()?;
        // No handler may run while the registers are ours.
        ptrace::set_signal_mask(tid, u64::MAX);
        Some(making)
    }

    fn instruction(&self) -> u64 {
        (self.registers.ip).wrapping_sub(SYSCALL_INSTRUCTION.len() as u64)
    }

    fn address(&self, offset: usize) -> u64 {
        let block = (self.registers.sp).wrapping_sub(RED_ZONE + size_of::<Block>() as u64);
        (block & !7).wrapping_add(offset as u64)
    }

    fn create(&self, tid: Pid) {
        let [event, id] = [SIGEVENT, TIMER_ID].map(|offset| self.address(offset));
        self.call(tid, Sysno::timer_create, [OWN_USER_TIME as u64, event, id]);
    }

    fn call(&self, tid: Pid, call: Sysno, arguments: [u64; 3]) {
        let mut registers = self.registers;
        [registers.di, registers.si, registers.dx] = arguments;
        (registers.r10, registers.ip) = (0, self.instruction());
        (registers.ax, registers.call) = (call.id().into(), -1);
        ptrace::set_registers(tid, registers);
    }

    fn restore(&self, tid: Pid) {
        let _ = self.memory.write_all_at(&self.overwritten, self.address(0));
        ptrace::set_registers(tid, self.registers);
        ptrace::set_signal_mask(tid, self.signal_mask);
    }
}

/// SIGSTOP to this thread, after a nanosecond and then every nanosecond: that is, at every tick.
fn arguments(tid: Pid) -> Block {
    let mut block = [0; size_of::<Block>()];
    let fields = [
        (SIGEVENT + 8, libc::SIGSTOP),
        (SIGEVENT + 12, libc::SIGEV_THREAD_ID),
        (SIGEVENT + 16, tid),
        (ITIMERSPEC + 8, 1),
        (ITIMERSPEC + 24, 1),
    ];
    for (offset, value) in fields {
        block[offset..offset + 4].copy_from_slice(&value.to_ne_bytes());
    }
    block
}
