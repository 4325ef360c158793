//! The one glossary: `i` shows it, and docs/glossary.md is kept equal to it.

use super::Runtime;

pub struct Entry {
    /// As on screen, or a metric's name.
    pub term: &'static str,
    /// What it is, where it comes from, how it misleads.
    pub text: &'static str,
}

const fn entry(term: &'static str, text: &'static str) -> Entry {
    Entry { term, text }
}

pub const ENTRIES: &[Entry] = &[
    entry(
        "RSan",
        "Resident private anonymous memory: heap, stacks and private mappings (RssAnon in /proc/PID/status). After a fork it appears in full in parent and child alike, although they share one copy until one of them writes.",
    ),
    entry(
        "RSsh",
        "Resident shared anonymous memory: shared mappings, System V segments and tmpfs files (RssShmem). It counts only the pages that this process has touched, so a child's starts at 0, and the host counts it as cache.",
    ),
    entry(
        "RSfd",
        "Resident pages of files, mostly the program and its libraries (RssFile). Every process that uses a page counts it, and the kernel can drop it and read it again.",
    ),
    entry(
        "RES",
        "All resident memory: RSan + RSfd + RSsh. Added up over processes it counts each shared page again and again, which is how a tree can seem to use more than the machine has.",
    ),
    entry(
        "PSS",
        "Proportional set size: each resident page divided among the processes that map it (smaps_rollup), so the sum over a tree is its true use. Reading it is slow, so between readings it may be known only as a lower bound (≥), or not at all; a chart shows what lies between the bounds as uncertain. It moves when a relative writes or exits.",
    ),
    entry(
        "USS",
        "Unique set size: the resident pages that no other process maps (smaps_rollup). It is what ending this one process would free.",
    ),
    entry(
        "VIRT",
        "All the address space that is mapped, touched or not (VmSize). It costs next to nothing, and says little about memory use.",
    ),
    entry(
        "SHR",
        "Resident memory that could be shared: RSfd + RSsh. It misses the private pages that a fork left shared.",
    ),
    entry(
        "RSlk",
        "Memory locked against swapping (VmLck). It is part of RES.",
    ),
    entry(
        "SWAP",
        "Private anonymous memory that is in swap (VmSwap). Swapped shared memory is not counted.",
    ),
    entry(
        "USED",
        "RES + SWAP, as top has it. Like RES, it counts shared pages in every process.",
    ),
    entry(
        "CODE",
        "The size of the program's own code (VmExe), resident or not. Libraries are left out.",
    ),
    entry(
        "DATA",
        "Private writable address space and the stack (VmData + VmStk), touched or not. It is a reservation, not use.",
    ),
    entry(
        "PTE",
        "The process's page tables (VmPTE): 8 bytes for each page that it maps, or 1/512 of the size. They are in no other column, and every process pays for its own, even for shared memory.",
    ),
    entry(
        "growth",
        "The change in PSS since the last mark, or since a server was ready. It shows pages copied on write, which RES does not. All of a younger process's PSS is growth, and a process also grows when a relative that shared its pages ends.",
    ),
    entry(
        "+RES",
        "The change in RES since the last mark, or since a server was ready. It is as fresh as the sample, but misses pages that were copied on write.",
    ),
    entry(
        "mapping",
        "All of a process's mappings of one name (/proc/PID/smaps): the heap, the stack, a file or a shared segment. [anonymous] is the rest: large allocations, most runtimes' heaps and threads' stacks.",
    ),
    entry(
        "private",
        "The resident pages of a mapping that no other process maps. Over all mappings it adds up to USS.",
    ),
    entry(
        "shared",
        "The resident pages of a mapping that another process maps too, in the tree or outside it. After a fork that includes the heap, until it is written.",
    ),
    entry(
        "usr",
        "CPU time in the program's own code, where 100% is one core. The total comes from the process's exact clock, but the kernel divides it into user and system by sampling, so the split is coarse over short times.",
    ),
    entry(
        "sys",
        "CPU time in the kernel on the process's behalf: system calls, page faults, copying pages. It is known as coarsely as user time.",
    ),
    entry(
        "time",
        "The process's own CPU time so far, over all its threads, from its exact clock. Its children's time is not in it.",
    ),
    entry(
        "host memory",
        "The change in /proc/meminfo since the run began, whoever caused it. Used is total − available, as in today's top; classic used is total − free − cache, which misses shared memory because Shmem is counted as cache.",
    ),
    entry(
        "cores",
        "How busy each of the host's cores is, with anyone's work. Load that is not the tree's own slows the trials.",
    ),
    entry(
        "threads",
        "Each thread's user and system time, from /proc/PID/task, read about once a second in steps of 10 ms. An Erlang node's threads are grouped by role.",
    ),
    entry(
        "profile",
        "Where a point's time goes, within its timed window. It comes from two extra trials that enter no statistic: one samples stacks, and the other counts system calls and page faults.",
    ),
    entry(
        "flame graph",
        "Each frame is a function, under the one that called it, and as wide as its share of the CPU time. Left to right is by size, and not by time.",
    ),
    entry(
        "self",
        "The CPU time spent in a function itself. Its total adds all that it called. Time in a system call is a frame of its own, marked (kernel).",
    ),
    entry(
        "waits",
        "The time that threads slept, by system call. It is added up over threads, so idle threads can make it longer than the trial.",
    ),
    entry(
        "wait status",
        "How a process ended, stopped or went on, as wait4 told its parent. Where the parent is not spawnscope or a built-in workload, only the end is seen, and not the status.",
    ),
    entry(
        "fit",
        "A model fitted to every ok trial by weighted least squares; ± gives the 95% interval. A high R² does not prove the model, so look at the residuals: a fit that misses the points by more than their scatter is called poor.",
    ),
    entry(
        "interval",
        "Student's t interval for the mean of a point's trials, at 95%. It covers the scatter within this run, not the differences between days or machines.",
    ),
    entry(
        "verdict",
        "A claim holds or fails when its whole 95% interval does, and is otherwise inconclusive. More repeats narrow the interval.",
    ),
    entry(
        "observer",
        "The CPU used by spawnscope's own processes, with the workload left out; 100% is one core. Sampling slows down rather than pass 10%.",
    ),
    entry(
        "spin",
        "The node's CPU as the OS sees it, less the time its schedulers have work. Most of the gap is schedulers spinning in wait for more, which +sbwt controls.",
    ),
    entry(
        "run queue",
        "Erlang processes and ports that are ready but not running. If it stays above the number of schedulers, there is more work than they can do.",
    ),
    entry(
        "VM memory",
        "What erlang:memory/0 says the VM has handed out. RSan is larger by what its allocators hold in reserve, and smaller by what is handed out but not yet touched.",
    ),
    entry(
        "process memory",
        "An Erlang process's heap, stack and messages, without the binaries outside its heap. Measuring it walks the mailbox, so with over 20,000 messages it is only a lower bound, until you scan at once.",
    ),
    entry(
        "binaries",
        "The binaries of over 64 bytes that an Erlang process refers to, with those that it has not yet collected. A shared binary counts for each holder, and one in an unread message may not count yet.",
    ),
    entry(
        "mailbox",
        "The messages that an Erlang process has not yet received. Its growth is in messages a second since the list before; one that keeps growing has a receiver that cannot keep up.",
    ),
    entry(
        "reductions",
        "The VM's unit of work, about one function call. A process is switched out after 4,000, however long they took. As a metric, it is what the whole node did for one call of your function.",
    ),
    entry(
        "wall_s",
        "Elapsed time of the workload's own window, without boot, compilation or set-up; for a command, from exec to exit. With a budget it is per call.",
    ),
    entry(
        "user_s",
        "User CPU time of the whole tree in the window, orphans and short-lived children included. The kernel drops the time of children whose parent ignores SIGCHLD; then it is a lower bound, and a warning says so.",
    ),
    entry(
        "system_s",
        "System CPU time of the whole tree in the window. Its sum with user_s is exact; the split between them is sampled by the kernel.",
    ),
    entry(
        "cpu_percent",
        "User and system time over wall time, where 100 is one core. Spinning counts as much as work.",
    ),
    entry(
        "minor_faults",
        "Page faults served from memory: a first touch, or a copy on write. They are the only counter that shows copying after a fork.",
    ),
    entry(
        "major_faults",
        "Page faults that waited for a disk. More than a few mean that the trial measured the disk.",
    ),
    entry(
        "core_wait_s",
        "The time that threads were ready to run but had no core, added up (schedstat). It shows a crowded machine, or more threads than cores. A thread that ends takes its figure with it, so it may be known only as a lower bound (≥).",
    ),
    entry(
        "disk_read_bytes",
        "Bytes fetched from storage. What the page cache already had is not counted.",
    ),
    entry(
        "disk_written_bytes",
        "Bytes sent to storage, or dirtied in the page cache to be sent later. Pipes, sockets and tmpfs are not counted.",
    ),
    entry(
        "voluntary_switches",
        "How often a thread gave up its core to wait: for a sleep, a lock, a message or a disk.",
    ),
    entry(
        "forced_switches",
        "How often a thread lost its core while it could have run on, because another needed it.",
    ),
    entry(
        "context_switches",
        "How often a thread of the tree left a core, by waiting or by being preempted. A message between processes on one core costs one.",
    ),
    entry(
        "peak_rss_bytes",
        "The largest sum of RES that a sample saw: the naive total. A peak of several processes between two samples is missed, but it is never below max_rss_bytes or peak_pss_bytes.",
    ),
    entry(
        "peak_pss_bytes",
        "The peak of the tree's true use, the sum of its PSS. It is within 3% or 1 MiB; where memory changed too fast for that, only a lower bound is shown, after ≥.",
    ),
    entry(
        "max_rss_bytes",
        "The kernel's high-water mark of the largest single process, as GNU time gives it. Every trial has it, however short.",
    ),
    entry(
        "startup_s",
        "The time from a server's exec until its `ready` held. Many servers open their port before their workers are up.",
    ),
    entry(
        "ready_pss_bytes",
        "A server's true use once it was ready and had settled, before any load. Forked workers still share nearly all of their pages then.",
    ),
    entry(
        "loaded_pss_bytes",
        "A server's true use just after the load, read untimed. Its slope over workers is what one more of them costs.",
    ),
    entry(
        "load_cpu_s",
        "The load generator's own CPU time, which is in none of the server's figures. Where it is the larger, the load may be the limit.",
    ),
    entry(
        "requests_per_s",
        "The requests or transactions a second, as the load reports them. Most HTTP tools count refused requests too, so see failed_percent.",
    ),
    entry(
        "failed_percent",
        "The share of the load's requests that got an error or no answer. Above the load's max_failed, which is 1% by default, the trial fails.",
    ),
    entry(
        "calls",
        "How many times the workload ran within its budget. Times and counts are divided by it.",
    ),
    entry(
        "scheduler_percent",
        "How much of the window the node's schedulers had work, added up, where 100 is one scheduler (scheduler_wall_time). Unlike cpu_percent it leaves out spinning, but it includes time that the OS gave to others.",
    ),
    entry(
        "peak_vm_bytes",
        "The largest total of erlang:memory/0 that the probe saw. The probe looks about once a second, and at the workload's peak.",
    ),
    entry(
        "allocated_bytes",
        "The heap that the node's processes allocated for one call of your function. It leaves out ETS tables, binaries over 64 bytes, and the last heap of a process that ended meanwhile.",
    ),
    entry(
        "calls_per_s",
        "The calls that all clients completed, over the time that they took. Each client waits for one call before it makes the next.",
    ),
    entry(
        "p50_s",
        "The median time of one client's call, from a histogram of all calls. It includes waiting for a scheduler, and some 50 ns for the timing itself. Under a load, this and the other percentiles are the load generator's own.",
    ),
    entry(
        "p99_s",
        "The time that 99% of the clients' calls did not exceed. A stall delays only one call of each client, so it may show in slowest_s alone.",
    ),
    entry(
        "slowest_s",
        "The longest of the clients' calls. It is one call, so it varies much between trials and grows with the budget.",
    ),
];

/// The explanation of a figure on screen or of a metric.
pub fn explain(term: &str) -> Option<String> {
    let term = match term {
        "thr" => "threads",
        "minflt/s" => "minor_faults",
        "majflt/s" => "major_faults",
        "csw/s" => "context_switches",
        term => term,
    };
    if let Some(entry) = ENTRIES.iter().find(|entry| entry.term == term) {
        return Some(entry.text.to_owned());
    }
    let mut builtins = [Runtime::Native, Runtime::Erlang]
        .into_iter()
        .flat_map(Runtime::builtins);
    builtins.find_map(|builtin| {
        let (_, meaning) = builtin.metrics.iter().find(|(name, _)| *name == term)?;
        Some(format!("Reported by the workload itself: {meaning}."))
    })
}
