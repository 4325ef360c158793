//! The keys of a trial's roles: the workload, its load and its services.

use super::Form::*;
use super::{BUDGET, ERL, Key, PROBE, key};
use crate::catalogue::Runtime;

/// The keys that every role has, after those that are given.
macro_rules! role_keys {
    ($($own:tt)*) => {
        keys! {
            $($own)*
            /// A built-in fork workload.
            native: Builtin(Runtime::Native);
            /// A built-in Erlang workload, or a .erl file.
            erlang: Builtin(Runtime::Erlang);
            /// A .exs or .ex file.
            elixir: Text;
            /// Erlang code to compile and time.
            erlang_expression: Text;
            /// Elixir code to compile and time.
            elixir_expression: Text;
            /// The folder of a Mix project, which is compiled and started untimed; `call` names any
            /// of its functions.
            mix: Text;
            /// The same for a rebar3 project.
            rebar3: Text;
            /// A program and its arguments, with no shell.
            command: Texts;
            /// A line for sh -c.
            shell: Text;
            /// Environment variables to add.
            env: Map;
            /// The working folder. Default: the scenario's.
            cwd: Text;
            /// A file to read on standard input. Default: nothing.
            stdin: Text;
            /// A file for standard output, such as /dev/null. Default: the log.
            stdout: Text;
            /// End the trial with its first process, or wait for all. Default: first.
            wait: Choice(&["first", "tree"]);
            /// Confine it to this many of the allowed cores.
            cores: Count;
            /// Regular expressions that take numbers from its output: first group, last match.
            metrics: Map;
            use BUDGET;
            /// The function to call: `start` in Erlang (default `run`), `Mod.fun` in Elixir
            /// (default: the script itself).
            call: Text;
            /// A function that runs once in each trial, untimed, with `args`. Its result is the
            /// only argument of `call`. For an expression: code that binds its variables.
            init: Text;
            /// Its arguments. "{name}" keeps the param's type; { atom = "x" } is an atom; { bytes =
            /// "{size}" } and { milliseconds = "{time}" } are numbers.
            args: List;
            /// Make the call from this many processes at once, for the budget (default: 1s).
            clients: Count;
            /// Folders of compiled code to add; `*` stands for any one folder.
            paths: Texts;
            /// Flags for erl.
            flags: Texts;
            use ERL;
            use PROBE;
            /// The exit codes that mean success, or "any". Default: 0.
            exit_codes: ExitCodes;
        }
    };
}

/// The same for a role that can be a server.
macro_rules! server_keys {
    ($($own:tt)*) => {
        role_keys! {
            $($own)*
            /// Makes it a server: the trial waits until these conditions hold, and later stops it.
            ready: Table(READY);
            /// The signal that asks a server to stop. Default: TERM.
            stop_signal: Text;
            /// How long it then has before KILL. Default: 5s.
            stop_grace: Text;
        }
    };
}

pub const WORKLOAD: &[Key] = server_keys! {
    /// Its name on screen, and the value of the param `workload`.
    label: Text;
    /// Params for this workload alone.
    params: Sweeps;
    /// Replaces that of [run] for this workload.
    prepare: Text;
    /// Replaces that of [run] for this workload.
    conclude: Text;
    /// Environment variables for its setup, prepare, conclude and cleanup.
    untimed_env: Map;
    /// Further names for its metrics, so that unlike workloads can share a curve.
    alias: Map;
    /// Boot this many more Erlang nodes, untimed, connected and with the same code.
    peers: Count;
    /// An unmeasured program that runs once the workload is ready. The workload is measured for
    /// that long.
    load: Table(LOAD);
    /// An unmeasured server, such as a database, that is ready before the workload starts.
    service: Tables(SERVICE);
};

pub const LOAD: &[Key] = role_keys! {
    /// The share of its requests that may fail before the trial does. Default: 1%.
    max_failed: Text;
};

pub const SERVICE: &[Key] = server_keys! {
    /// Its name on screen. Default: service.
    label: Text;
};

pub const READY: &[Key] = keys! {
    /// A loopback port that accepts a connection; usually "{port}".
    port: Count;
    /// A regular expression that a line of its output matches.
    output: Text;
    /// A file that it creates or rewrites.
    file: Text;
    /// A line for sh -c that exits with 0; it is tried again and again.
    shell: Text;
    /// How long to wait. Default: 30s.
    timeout: Text;
};
