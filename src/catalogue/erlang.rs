//! The built-in Erlang workloads, which `assets/erlang/scope_NAME.erl` implement.

use super::Kind::{Choice, Count, Duration, Flag, Size};
use super::{BATCH_METRICS, Builtin, MANY, Needs, Param, ROUND_TRIP_METRICS, needs};

/// Leaves room under the largest `+P`.
const MOST_PROCESSES: u64 = 100_000_000;
const PROCESS_BYTES: f64 = 2600.0;
const QUEUED_MESSAGE_BYTES: f64 = 80.0;
const STEP_SECONDS: f64 = 1.5e-9;
const MESSAGE_SECONDS: f64 = 0.25e-6;

const TO: Param = Param {
    name: "to",
    kind: Choice(&["peer", "local"]),
    default: "peer",
    about: "the node of the other process; a peer needs `peers = 1`",
};

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        name: "tail-call",
        about: "Counts down by tail calls. The answer is their number.",
        params: params! {
            /// the number of calls
            n: Count(1, MANY) => "1e6";
            /// whether each call also adds
            body: Choice(&["bare", "add"]) => "bare";
        },
        metrics: &[("step_s", "one tail call")],
        phases: &[],
        needs: |args| needs(0.0, args.number("n") * STEP_SECONDS),
    },
    Builtin {
        name: "spawn",
        about: "A chain: each process spawns the next and exits, and the last tells the root. The answer is its length.",
        params: params! {
            /// the number of processes in the chain
            processes: Count(1, MANY) => "10000";
        },
        metrics: &[("spawn_s", "one process, from spawn to exit")],
        phases: &[],
        needs: |args| needs(0.0, args.number("processes") * 0.8e-6),
    },
    Builtin {
        name: "send",
        about: "Two processes do fixed work while each sends short messages and takes the other's without blocking.",
        params: params! {
            /// the number of messages that each process sends
            messages: Count(0, MANY) => "5000";
            /// the number of loop steps that each process works through
            work: Count(0, MANY) => "100000";
        },
        metrics: &[("send_s", "one message, net of the fixed work")],
        phases: &[],
        needs: |args| {
            let sending = args.number("messages") * MESSAGE_SECONDS;
            needs(0.0, 2.0 * (sending + args.number("work") * STEP_SECONDS))
        },
    },
    Builtin {
        name: "ping-pong",
        about: "Sends a short message to another process and back.",
        params: params! {
            /// the number of round trips in one timed call
            round_trips: Count(1, MANY) => "10000";
        },
        metrics: ROUND_TRIP_METRICS,
        phases: &[],
        needs: |args| needs(0.0, 2.0 * args.number("round_trips") * MESSAGE_SECONDS),
    },
    Builtin {
        name: "message-size",
        about: "As send, with a list of small integers or a binary in each message.",
        params: params! {
            /// the number of integers in the list, or of bytes in the binary
            elements: Count(1, 1 << 32) => "1000";
            /// what a message holds: a list is copied, and a binary over 64 bytes is not
            payload: Choice(&["list", "binary"]) => "list";
            /// the number that each process sends, cut so that it copies at most 5 million elements
            messages: Count(1, MANY) => "5000";
            /// the number of loop steps that each process works through
            work: Count(0, MANY) => "100000";
        },
        metrics: &[
            ("send_s", "one message, net of the fixed work"),
            (
                "element_s",
                "one element, net of the fixed work and of an empty message",
            ),
            (
                "elements_per_s",
                "elements sent, over the time net of the fixed work",
            ),
        ],
        phases: &[],
        needs: |args| {
            let is_list = args.choice("payload") == "list";
            let bytes = args.number("elements") * if is_list { 48.0 } else { 1.0 };
            needs(bytes, 2.0 * args.number("messages") * MESSAGE_SECONDS)
        },
    },
    Builtin {
        name: "ring",
        about: "Passes a token round a ring of processes. The answer is the number of hops.",
        params: params! {
            /// the number of processes in the ring
            processes: Count(1, MOST_PROCESSES) => "1000";
            /// the number of times that the token goes round
            laps: Count(1, MANY) => "100";
            /// whether to print the first 1,000 hops
            trace: Flag => "false";
        },
        metrics: &[
            ("hop_s", "from one process to the next"),
            ("process_bytes", "the VM's growth for each process"),
        ],
        phases: &["create", "message"],
        needs: |args| {
            let processes = args.number("processes");
            Needs {
                bytes: processes * PROCESS_BYTES,
                seconds: processes * args.number("laps") * MESSAGE_SECONDS,
                processes,
            }
        },
    },
    Builtin {
        name: "reduce",
        about: "Workers add up their numbers by messages. The answer is the sum of what they find.",
        params: params! {
            /// the number of workers
            processes: Count(1, 10_000) => "16";
            /// who sends to whom
            shape: Choice(&["tree", "chain"]) => "tree";
            /// one total, or a running total for every worker
            result: Choice(&["total", "prefixes"]) => "total";
            /// how long each send takes, in whole milliseconds
            message_cost: Duration => "10ms";
        },
        metrics: &[("messages", "the messages between workers")],
        phases: &[],
        needs: |args| {
            let processes = args.number("processes");
            needs(
                processes * (PROCESS_BYTES + 8.0 * processes),
                args.number("message_cost") * processes.log2(),
            )
        },
    },
    Builtin {
        name: "busy-wait",
        about: "Bursts of short-lived processes that each compute π by Machin's formula, yielding at every term. The answer is π.",
        params: params! {
            /// the number of processes in all bursts together
            processes: Count(1, MANY) => "1000";
            /// the number of processes that start together
            burst: Count(1, 100_000) => "10";
            /// the pause between bursts
            pause: Duration => "8ms";
            /// the number of digits of π after the point
            digits: Count(1, 10_000) => "80";
        },
        metrics: &[],
        phases: &[],
        needs: |args| {
            let bursts = args.number("processes") / args.number("burst");
            needs(0.0, bursts * args.number("pause"))
        },
    },
    Builtin {
        name: "send-cost",
        about: "A countdown, alone or sending each value to a sink.",
        params: params! {
            /// the number of steps
            n: Count(1, MANY) => "1e6";
            /// the counter's type; a float is boxed, which makes the loop itself dearer
            counter: Choice(&["integer", "float"]) => "integer";
            /// what receives the values; a slow sink works on each, and falls behind
            sink: Choice(&["none", "fast", "slow"]) => "fast";
        },
        metrics: &[
            ("step_s", "one step, as the sender sees it"),
            ("backlog", "messages queued when the sender is done"),
            ("drain_s", "the sink's time to catch up"),
        ],
        phases: &[],
        needs: |args| {
            let steps = args.number("n");
            let queued = f64::from(args.choice("sink") == "slow") * steps / 2.0;
            needs(queued * QUEUED_MESSAGE_BYTES, steps * STEP_SECONDS)
        },
    },
    Builtin {
        name: "ordering",
        about: "A sends M1 to B, then M2 to C, which sends M3 to B; with two peers, each has a node. The answer is the number of breaches of per-pair order.",
        params: params! {
            /// the number of times that the three messages are sent
            rounds: Count(1, 1 << 32) => "100000";
            /// the size of the binary in M1
            size: Size(0, 1 << 30) => "0B";
        },
        metrics: &[
            (
                "breaches",
                "messages out of order between one pair; must be 0",
            ),
            ("overtaken", "rounds in which M3 came before M1; allowed"),
        ],
        phases: &[],
        needs: |args| {
            needs(
                args.number("size"),
                3.0 * args.number("rounds") * MESSAGE_SECONDS,
            )
        },
    },
    Builtin {
        name: "mailbox",
        about: "Tagged requests to an accumulator whose mailbox holds messages that it never matches. The answer is its total.",
        params: params! {
            /// the number of messages that the accumulator never matches
            backlog: Count(0, 1 << 32) => "1000";
            /// the number of requests in one timed call
            requests: Count(1, MANY) => "100";
            /// how long the request with a wrong tag is waited for, untimed
            timeout: Duration => "10ms";
        },
        metrics: &[
            ("request_s", "a request and its reply"),
            (
                "pending",
                "messages left in the mailbox after the wrong tag",
            ),
        ],
        phases: &[],
        needs: |args| {
            let backlog = args.number("backlog");
            let seconds = args.number("requests") * (backlog * 2e-9 + MESSAGE_SECONDS);
            needs(backlog * QUEUED_MESSAGE_BYTES, seconds)
        },
    },
    Builtin {
        name: "recursion",
        about: "An accumulator whose loop is tail or body recursive. The answer is its total.",
        params: params! {
            /// the number of messages that it serves
            messages: Count(1, MANY) => "100000";
            /// how the loop calls itself; body recursion keeps a stack frame for each message
            style: Choice(&["tail", "body"]) => "tail";
        },
        metrics: &[("server_bytes", "the server's memory after the last message")],
        phases: &[],
        needs: |args| {
            let messages = args.number("messages");
            let frames = f64::from(args.choice("style") == "body") * messages;
            needs(16.0 * frames, 2.0 * messages * MESSAGE_SECONDS)
        },
    },
    Builtin {
        name: "batching",
        about: "Sends integers to another process, which adds up and acknowledges each batch. The answer is their sum.",
        params: params! {
            /// the number of items to send
            items: Count(1, 1 << 32) => "20000";
            /// the number of items in each message
            batch: Count(1, 1 << 26) => "100";
        },
        metrics: BATCH_METRICS,
        phases: &[],
        needs: |args| {
            let item_seconds = 5e-9 + 2.0 * MESSAGE_SECONDS / args.number("batch");
            let seconds = args.number("items") * item_seconds;
            needs(48.0 * args.number("batch"), seconds)
        },
    },
    Builtin {
        name: "round-trip",
        about: "Sends a binary to a process on another node, or on this one, which sends it back. The answer is its size.",
        params: params! {
            /// the size of the binary
            size: Size(0, 1 << 30) => "64B";
            use TO;
            /// the number of round trips in one timed call
            round_trips: Count(1, MANY) => "100";
        },
        metrics: ROUND_TRIP_METRICS,
        phases: &[],
        needs: |args| {
            let seconds = 2.0 * args.number("round_trips") * MESSAGE_SECONDS;
            needs(args.number("size"), seconds)
        },
    },
    Builtin {
        name: "remote-spawn",
        about: "Spawns processes on another node, or on this one, and waits for a message from each before the next. The answer is their number.",
        params: params! {
            /// the number of processes to spawn in one timed call
            processes: Count(1, MANY) => "100";
            use TO;
        },
        metrics: &[("spawn_s", "one process, from spawn to its message")],
        phases: &[],
        needs: |args| needs(0.0, args.number("processes") * 0.8e-6),
    },
];
