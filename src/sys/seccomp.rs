//! A seccomp filter that hands a few system calls to the process's tracer, and leaves the rest alone.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// The `AUDIT_ARCH_` value of this program's own system calls.
pub const ARCHITECTURE: u32 = match () {
    () if cfg!(target_arch = "x86_64") => 0xc000_003e,
    () if cfg!(target_arch = "aarch64") => 0xc000_00b7,
    () => 0,
};
/// The calls that can take pages out of an address space, beside `mmap` with `MAP_FIXED`.
const RELEASES: [libc::c_long; 9] = [
    libc::SYS_munmap,
    libc::SYS_madvise,
    libc::SYS_mremap,
    libc::SYS_brk,
    libc::SYS_shmdt,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_ftruncate,
    libc::SYS_fallocate,
];

/// Stops each call that can release memory, and every call of a program for another architecture,
/// whose numbers differ. Without a tracer these calls fail.
pub fn stops_at_releases() -> Vec<sock_filter> {
    let step = |code: u32, k: u32, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let equals = |value, then, otherwise| step(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise);
    let trace = step(BPF_RET | BPF_K, libc::SECCOMP_RET_TRACE, 0, 0);
    // The offsets are those of `seccomp_data`: the architecture, the call, and its fourth argument.
    let mut filter = vec![load(4), equals(ARCHITECTURE, 1, 0), trace, load(0)];
    filter.extend((RELEASES.iter()).flat_map(|call| [equals(*call as u32, 0, 1), trace]));
    filter.extend([
        equals(libc::SYS_mmap as u32, 0, 3),
        load(40),
        step(BPF_JMP | BPF_JSET | BPF_K, libc::MAP_FIXED as u32, 0, 1),
        trace,
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0),
    ]);
    filter
}
