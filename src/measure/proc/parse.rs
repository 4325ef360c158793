//! The formats of proc(5).

use std::sync::LazyLock;

use nix::unistd::SysconfVar;

use crate::event::{Activity, Identity, Memory, Pid, Usage};
use crate::sys::procfs::{fields, number};
use crate::sys::sysconf;
use crate::units::{Micros, SECOND};

#[derive(Debug, Clone, Copy, Default)]
pub struct Stat {
    pub parent: Pid,
    pub started: u64,
    /// Lacks the CPU time and the switches, which the clock and `status` give.
    pub activity: Activity,
    /// The use of the children that it has reaped.
    pub children: Usage,
    pub ignores_sigchld: bool,
    pub ignores_sigterm: bool,
    /// Whether it has not called exec since it was forked.
    pub is_forked: bool,
    /// Where its stack starts; 0 where that is hidden, or it has no address space.
    pub stack: u64,
    /// A zombie's wait status, unless that is hidden from us.
    pub wait_status: Option<i32>,
    /// Its virtual size and its RES, which are only compared, since `status` has them in more detail.
    sizes: [u64; 2],
}

impl Stat {
    pub fn identity(&self, pid: Pid, name: &[u8]) -> Identity {
        Identity {
            pid,
            started: self.started,
            parent: self.parent,
            name: String::from_utf8_lossy(name).into_owned(),
        }
    }

    /// Whether nothing shows a change of memory since `earlier`.
    pub fn has_memory_of(&self, earlier: &Self) -> bool {
        let signs = |it: &Self| (it.sizes, it.activity.minor_faults, it.activity.major_faults);
        signs(self) == signs(earlier)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Status {
    /// A zombie has none.
    pub memory: Option<Memory>,
    /// The highest that its RES has been since its exec or fork, in KiB.
    pub high_water: u64,
    pub hugetlb: u64,
    pub switches: u64,
}

/// PF_FORKNOEXEC, among the kernel's flags of a task.
const FORKED_WITHOUT_EXEC: u64 = 0x40;
/// `wchan`: 1 for any process that is off its core, unless we may not look into it.
const WAITING_FIELD: usize = 35;
const WAIT_STATUS_FIELD: usize = 52;

pub fn tick_time(ticks: u64) -> Micros {
    static PER_SECOND: LazyLock<usize> = LazyLock::new(|| sysconf(SysconfVar::CLK_TCK, 100));
    ticks * SECOND / *PER_SECOND as u64
}

/// The name may hold spaces, line breaks and parentheses, so the fields start after the last `)`.
pub fn stat(text: &[u8]) -> Option<(&[u8], Stat)> {
    let (open, close) = (memchr::memchr(b'(', text)?, memchr::memrchr(b')', text)?);
    let mut words = text.get(close + 2..)?.split(|&byte| byte == b' ');
    let state = char::from(*words.next()?.first()?);
    // Indexed by the field numbers of the manual page.
    let mut field = [0; WAITING_FIELD + 1];
    for slot in &mut field[4..] {
        *slot = number(words.next()?);
    }
    let stat = Stat {
        parent: field[4] as Pid,
        started: field[22],
        activity: Activity {
            state,
            threads: field[20] as u32,
            user_ticks: field[14],
            system_ticks: field[15],
            minor_faults: field[10],
            major_faults: field[12],
            ..Activity::default()
        },
        children: Usage {
            user: tick_time(field[16]),
            system: tick_time(field[17]),
            minor_faults: field[11],
            major_faults: field[13],
            switches: 0,
        },
        ignores_sigchld: field[33] >> (libc::SIGCHLD - 1) & 1 == 1,
        ignores_sigterm: field[33] >> (libc::SIGTERM - 1) & 1 == 1,
        is_forked: field[9] & FORKED_WITHOUT_EXEC != 0,
        stack: field[28],
        wait_status: (state == 'Z' && field[WAITING_FIELD] != 0)
            .then(|| Some(number(words.nth(WAIT_STATUS_FIELD - field.len())?) as i32))
            .flatten(),
        sizes: [field[23], field[24]],
    };
    Some((text.get(open + 1..close)?, stat))
}

pub fn status(text: &[u8]) -> Status {
    let (mut memory, mut status) = (Memory::default(), Status::default());
    for (key, value) in fields(text) {
        let field = match key {
            b"RssAnon" => &mut memory.anon,
            b"RssFile" => &mut memory.file,
            b"RssShmem" => &mut memory.shmem,
            b"VmSize" => &mut memory.virt,
            b"VmHWM" => &mut status.high_water,
            b"HugetlbPages" => &mut status.hugetlb,
            b"VmSwap" => &mut memory.swap,
            b"VmLck" => &mut memory.locked,
            b"VmExe" => &mut memory.code,
            b"VmData" | b"VmStk" => &mut memory.data,
            b"VmPTE" => &mut memory.page_tables,
            b"voluntary_ctxt_switches" | b"nonvoluntary_ctxt_switches" => &mut status.switches,
            _ => continue,
        };
        *field += number(value);
    }
    Status {
        memory: (memory.virt > 0).then_some(memory),
        ..status
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_does_not_shift_the_fields() {
        let numbers: Vec<String> = (4..=52).map(|field| field.to_string()).collect();
        for name in ["a b", "x) R 1 (", "two\nlines", ""] {
            let line = format!("7 ({name}) S {}\n", numbers.join(" "));
            let (found, stat) = stat(line.as_bytes()).unwrap();
            assert_eq!(found, name.as_bytes());
            assert_eq!((stat.activity.state, stat.activity.user_ticks), ('S', 14));
            assert_eq!((stat.parent, stat.started), (4, 22));
        }
    }
}
