//! The keys of a trial's roles: the workload, its load and its services.

use super::Form::*;
use super::{BUDGET, ERL, Key, PROBE, key};

const READY_KEY: Key = key(
    "ready",
    Table(READY),
    "Makes it a server: the trial waits until these conditions hold, and later stops it.",
);
const STOP_SIGNAL: Key = key(
    "stop_signal",
    Text,
    "The signal that asks a server to stop. Default: TERM.",
);
const STOP_GRACE: Key = key(
    "stop_grace",
    Text,
    "How long it then has before KILL. Default: 5s.",
);

/// The keys that every role has, after those that are given.
macro_rules! role_keys {
    ($($own:expr),* $(,)?) => {
        &[
            $($own,)*
            key("native", Text, "A built-in fork workload."),
            key(
                "erlang",
                Text,
                "A built-in Erlang workload, or a .erl file.",
            ),
            key("elixir", Text, "A .exs or .ex file."),
            key("erlang_expression", Text, "Erlang code to compile and time."),
            key("elixir_expression", Text, "Elixir code to compile and time."),
            key(
                "mix",
                Text,
                "The folder of a Mix project, which is compiled and started untimed; `call` names any of its functions.",
            ),
            key("rebar3", Text, "The same for a rebar3 project."),
            key(
                "command",
                Texts,
                "A program and its arguments, with no shell.",
            ),
            key("shell", Text, "A line for sh -c."),
            key("env", TextMap, "Environment variables to add."),
            key("cwd", Text, "The working folder. Default: the scenario's."),
            key(
                "stdin",
                Text,
                "A file to read on standard input. Default: nothing.",
            ),
            key(
                "wait",
                Choice(&["first", "tree"]),
                "End the trial with its first process, or wait for all. Default: first.",
            ),
            key(
                "cores",
                Count,
                "Confine it to this many of the allowed cores.",
            ),
            key(
                "metrics",
                TextMap,
                "Regular expressions that take numbers from its output: first group, last match.",
            ),
            BUDGET,
            key(
                "call",
                Text,
                "The function to call: `start` in Erlang (default `run`), `Mod.fun` in Elixir (default: the script itself).",
            ),
            key(
                "init",
                Text,
                "A function that runs once in each trial, untimed, with `args`. Its result is the only argument of `call`. For an expression: code that binds its variables.",
            ),
            key(
                "args",
                List,
                "Its arguments. \"{name}\" keeps the param's type; { atom = \"x\" } is an atom; { bytes = \"{size}\" } and { milliseconds = \"{time}\" } are numbers.",
            ),
            key(
                "clients",
                Count,
                "Make the call from this many processes at once, for the budget (default: 1s).",
            ),
            key(
                "paths",
                Texts,
                "Folders of compiled code to add; `*` stands for any one folder.",
            ),
            key("flags", Texts, "Flags for erl."),
            ERL,
            PROBE,
            key("exit_codes", ExitCodes, "The exit codes that mean success, or \"any\". Default: 0."),
        ]
    };
}

pub const WORKLOAD: &[Key] = role_keys![
    key(
        "label",
        Text,
        "Its name on screen, and the value of the param `workload`.",
    ),
    key("params", Sweeps, "Params for this workload alone."),
    key("prepare", Text, "Replaces that of [run] for this workload."),
    key(
        "conclude",
        Text,
        "Replaces that of [run] for this workload."
    ),
    key(
        "alias",
        TextMap,
        "Further names for its metrics, so that unlike workloads can share a curve.",
    ),
    key(
        "peers",
        Count,
        "Boot this many more Erlang nodes, untimed, connected and with the same code.",
    ),
    READY_KEY,
    STOP_SIGNAL,
    STOP_GRACE,
    key(
        "load",
        Table(LOAD),
        "An unmeasured program that runs once the workload is ready. The workload is measured for that long.",
    ),
    key(
        "service",
        Tables(SERVICE),
        "An unmeasured server, such as a database, that is ready before the workload starts.",
    ),
];

pub const LOAD: &[Key] = role_keys![key(
    "max_failed",
    Text,
    "The share of its requests that may fail before the trial does. Default: 1%.",
)];

pub const SERVICE: &[Key] = role_keys![
    key("label", Text, "Its name on screen. Default: service."),
    READY_KEY,
    STOP_SIGNAL,
    STOP_GRACE,
];

pub const READY: &[Key] = &[
    key(
        "port",
        Count,
        "A loopback port that accepts a connection; usually \"{port}\".",
    ),
    key(
        "output",
        Text,
        "A regular expression that a line of its output matches.",
    ),
    key("file", Text, "A file that it creates or rewrites."),
    key(
        "shell",
        Text,
        "A line for sh -c that exits with 0; it is tried again and again.",
    ),
    key("timeout", Text, "How long to wait. Default: 30s."),
];
