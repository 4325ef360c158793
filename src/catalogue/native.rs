//! The built-in fork workloads, which `workload::native` implements.

use super::Kind::{Choice, Count, Duration, Size};
use super::{Args, BATCH_METRICS, Builtin, MANY, Needs, Param, ROUND_TRIP_METRICS, needs};

const MOST_PROCESSES: u64 = 100_000;
/// A small process's own pages, page tables and kernel stack.
const PROCESS_BYTES: f64 = 100e3;
/// Touching a byte of fresh memory.
const FILL_SECONDS: f64 = 0.4e-9;
const HOP_SECONDS: f64 = 3e-6;

const TRANSPORT: Param = Param {
    name: "transport",
    kind: Choice(&["pipe", "socket", "futex"]),
    default: "pipe",
    about: "what carries the messages; futex means shared memory",
};

const TABLE: Param = Param {
    name: "memory",
    kind: Size(4096, MANY),
    default: "64MiB",
    about: "the size of the server's table",
};
const WORKERS: Param = Param {
    name: "workers",
    kind: Count(1, 128),
    default: "4",
    about: "the number of workers that the server forks",
};

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        name: "matrix",
        about: "Squares a matrix of doubles into shared memory. The answer is the sum of the square.",
        params: params! {
            /// the number of rows and of columns in the matrix
            size: Count(1, 1_000_000) => "500";
            /// the number of processes that share the work, the parent among them
            processes: Count(1, MOST_PROCESSES) => "4";
            /// how the input is mapped; a read-only input is shared and then protected
            input: Choice(&["private", "shared", "read-only"]) => "private";
            /// the inner loop: in the order i-j-k, in the order i-k-j, or blocked and vectorised
            kernel: Choice(&["naive", "row-major", "tuned"]) => "row-major";
            /// the number of rows to compute, where 0 means all of them
            rows: Count(0, 1_000_000) => "0";
            /// unless 0, the number of rows for each process, in place of `rows`
            rows_each: Count(0, 1_000_000) => "0";
            /// how long the processes stay when done, untimed, so that they can be read
            linger: Duration => "0s";
        },
        metrics: &[("flops_per_s", "floating-point operations per second")],
        phases: &["compute"],
        needs: matrix,
    },
    Builtin {
        name: "cow",
        about: "Fills memory and forks; each child slowly writes to some of the pages. The answer is the pages copied.",
        params: params! {
            /// the memory that the parent fills before it forks
            memory: Size(4096, MANY) => "256MiB";
            /// the number of children to fork
            children: Count(0, MOST_PROCESSES) => "4";
            /// the share of the pages that each child writes
            write_percent: Count(0, 100) => "50";
            /// how long the writing takes
            duration: Duration => "1.5s";
        },
        metrics: &[(
            "predicted_pss_bytes",
            "memory × (1 + children × the share written)",
        )],
        phases: &["fork", "write"],
        needs: |args| {
            let (memory, children) = (args.number("memory"), args.number("children"));
            let copies = 1.0 + children * args.number("write_percent") / 100.0;
            needs(
                memory * copies + (memory / 512.0 + PROCESS_BYTES) * children,
                args.number("duration") + memory * FILL_SECONDS,
            )
        },
    },
    Builtin {
        name: "shared",
        about: "Fills shared memory, which every process then reads; reports what the host's figures made of it. The answer is its pages.",
        params: params! {
            /// the shared memory that the parent fills
            memory: Size(4096, MANY) => "512MiB";
            /// the number of readers, the parent among them
            processes: Count(1, MOST_PROCESSES) => "8";
            /// how long the reading takes
            duration: Duration => "1.5s";
        },
        metrics: &[
            ("host_shmem_bytes", "the rise in the host's Shmem"),
            ("host_cache_bytes", "the rise in the host's buff/cache"),
            ("host_used_bytes", "the rise in total − available"),
            (
                "host_classic_used_bytes",
                "the rise in total − free − cache",
            ),
            (
                "host_page_tables_bytes",
                "the rise in the host's PageTables",
            ),
            (
                "predicted_page_tables_bytes",
                "8 bytes a page in each process",
            ),
        ],
        phases: &["fork", "read"],
        needs: |args| {
            let memory = args.number("memory");
            needs(
                memory + (memory / 512.0 + PROCESS_BYTES) * args.number("processes"),
                args.number("duration") + memory * FILL_SECONDS,
            )
        },
    },
    Builtin {
        name: "children",
        about: "Forks children that compute or sleep, and reports each wait status. The answer is fib(n) mod 2^64.",
        params: params! {
            /// the number of children to fork
            children: Count(1, MOST_PROCESSES) => "4";
            /// what each child does
            task: Choice(&["fib", "sleep"]) => "fib";
            /// the index of the Fibonacci number that each child works out
            n: Count(0, MANY) => "1e9";
            /// how long a sleeper sleeps
            duration: Duration => "5s";
        },
        metrics: &[("signalled", "children that a signal ended")],
        phases: &[],
        needs: |args| {
            let seconds = match args.choice("task") {
                "fib" => args.number("n") * 0.3e-9,
                _ => args.number("duration"),
            };
            needs(args.number("children") * PROCESS_BYTES, seconds)
        },
    },
    Builtin {
        name: "create",
        about: "Creates a process or thread that ends at once, and waits for it.",
        params: params! {
            /// the call that is timed; posix-spawn runs the program `true`
            method: Choice(&["fork", "vfork", "posix-spawn", "thread"]) => "fork";
            /// the memory that the parent makes resident first
            memory: Size(0, MANY) => "0";
            /// how the parent's memory is mapped
            pages: Choice(&["small", "huge", "shared"]) => "small";
        },
        metrics: &[
            ("create_s", "the creating call alone, as the parent sees it"),
            ("cycle_s", "create, exit and wait"),
        ],
        phases: &[],
        needs: |args| {
            let memory = args.number("memory");
            needs(memory, 1e-4 + memory * FILL_SECONDS)
        },
    },
    Builtin {
        name: "ping-pong",
        about: "Sends a message to another process and back. The answer is the bytes that came back intact.",
        params: params! {
            use TRANSPORT;
            /// the size of the message; a bare number means bytes
            size: Size(1, 1 << 30) => "1B";
            /// the number of round trips in one timed call
            round_trips: Count(1, MANY) => "100";
        },
        metrics: ROUND_TRIP_METRICS,
        phases: &[],
        needs: |args| {
            let (size, hops) = (args.number("size"), 2.0 * args.number("round_trips"));
            needs(3.0 * size, hops * (HOP_SECONDS + size * 1e-10))
        },
    },
    Builtin {
        name: "ring",
        about: "Passes a token round a ring of processes. The answer is the number of hops.",
        params: params! {
            /// the number of processes in the ring, the parent among them
            processes: Count(1, MOST_PROCESSES) => "100";
            /// the number of times that the token goes round
            laps: Count(1, MANY) => "100";
            use TRANSPORT;
        },
        metrics: &[("hop_s", "from one process to the next")],
        phases: &["create", "message"],
        needs: |args| {
            let hops = args.number("processes") * args.number("laps");
            needs(args.number("processes") * PROCESS_BYTES, hops * HOP_SECONDS)
        },
    },
    Builtin {
        name: "batching",
        about: "Sends 8-byte items to another process, which adds up and acknowledges each batch. The answer is their sum.",
        params: params! {
            /// the number of items to send
            items: Count(1, 1 << 32) => "20000";
            /// the number of items in each message
            batch: Count(1, 1 << 26) => "100";
            use TRANSPORT;
        },
        metrics: BATCH_METRICS,
        phases: &[],
        needs: |args| {
            let (items, batch) = (args.number("items"), args.number("batch"));
            needs(24.0 * batch, items * (1e-9 + 2.0 * HOP_SECONDS / batch))
        },
    },
    Builtin {
        name: "server",
        about: "Fills a table and forks workers, which go through it for each request. It listens on $PORT, and needs a load.",
        params: params! {
            use TABLE;
            use WORKERS;
            /// whether a request also writes to every page
            access: Choice(&["read", "write"]) => "read";
        },
        metrics: &[],
        phases: &[],
        needs: |args| {
            let memory = args.number("memory");
            let copies = f64::from(args.choice("access") == "write") * args.number("workers");
            needs(memory * (1.0 + copies), memory * FILL_SECONDS)
        },
    },
    Builtin {
        name: "requests",
        about: "The load for `server`, on $PORT: it keeps every worker busy. The answer is the table's pages.",
        params: params! {
            use TABLE;
            use WORKERS;
            /// how long the load lasts
            duration: Duration => "400ms";
        },
        metrics: &[(
            "requests_per_s",
            "requests answered per second, by all workers",
        )],
        phases: &[],
        needs: |args| needs(0.0, args.number("duration")),
    },
];

/// How many rows of the square are computed. By `rows_each`, that may be more than there are.
pub fn matrix_rows(args: &Args) -> usize {
    match (args.count("rows_each"), args.count("rows")) {
        (0, 0) => args.count("size"),
        (0, rows) => rows.min(args.count("size")),
        (each, _) => each * args.count("processes"),
    }
}

/// Only the pages that are touched count: the input, the rows computed, and the page tables.
fn matrix(args: &Args) -> Needs {
    let (size, processes) = (args.number("size"), args.number("processes"));
    let rows = matrix_rows(args) as f64;
    let input = 8.0 * size * size;
    let flops_per_s = match args.choice("kernel") {
        "naive" => 2e9,
        "row-major" => 1e10,
        _ => 4e10,
    };
    needs(
        input + 8.0 * rows * size + (input / 512.0 + PROCESS_BYTES) * processes,
        2.0 * rows * size * size / flops_per_s / processes + args.number("linger"),
    )
}
