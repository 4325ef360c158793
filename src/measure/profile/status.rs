//! A thread's `/proc/TID/status`, for the readings that the profiler takes only now and then.

use crate::event::Pid;

/// Empty once the thread is gone.
pub struct Status(String);

impl Status {
    pub fn of(tid: Pid) -> Self {
        let bytes = std::fs::read(format!("/proc/{tid}/status")).unwrap_or_default();
        Self(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn field(&self, name: &str) -> &str {
        let mut lines = self.0.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap_or_default().trim()
    }

    pub fn name(&self) -> &str {
        self.field("Name")
    }

    pub fn numbers(&self, name: &str) -> impl Iterator<Item = u64> {
        (self.field(name).split_whitespace()).map_while(|word| word.parse().ok())
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.numbers(name).next()
    }

    pub fn id(&self, name: &str) -> Option<Pid> {
        self.number(name)?.try_into().ok()
    }

    pub fn is_alive(&self) -> bool {
        !self.0.is_empty() && !self.field("State").starts_with(['Z', 'X'])
    }

    /// Whether the kernel would drop this signal, were the thread not traced.
    pub fn ignores(&self, signal: i32) -> bool {
        const IGNORED_BY_DEFAULT: [i32; 4] =
            [libc::SIGCHLD, libc::SIGCONT, libc::SIGURG, libc::SIGWINCH];
        let is_in = |set| {
            let mask = u64::from_str_radix(self.field(set), 16).unwrap_or_default();
            (mask.checked_shr(signal as u32 - 1)).is_some_and(|bits| bits & 1 == 1)
        };
        is_in("SigIgn") || IGNORED_BY_DEFAULT.contains(&signal) && !is_in("SigCgt")
    }

    /// Whether it may be under a seccomp filter that we are not under, which could kill it for a
    /// system call that it does not expect. Before Linux 5.9 filters cannot be counted.
    pub fn may_have_own_filter(&self) -> bool {
        let ours = || Self::of(crate::sys::own_pid()).number("Seccomp_filters");
        let filters = self.number("Seccomp_filters");
        self.number("Seccomp").is_some_and(|mode| mode > 0)
            && filters.is_none_or(|count| count == 0 || Some(count) != ours())
    }
}
