//! What goes the other way: from the keyboard to whoever is measuring.

use serde::{Deserialize, Serialize};

use super::{Pid, Slot};

/// Has an Erlang node describe one of its processes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Inspect {
    /// The node, by its own account of its pid.
    pub os_pid: Pid,
    /// The last two numbers of the Erlang pid.
    pub process: [u32; 2],
    /// Also its state and first messages.
    pub with_data: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Hold the run between trials, or let it go on.
    Pause(bool),
    Skip,
    /// Begin a phase, as `spawnscope mark` does.
    Mark,
    /// Profile this point, after the trial that is running.
    Profile(usize),
    /// Have each Erlang node scan all its processes now.
    Scan,
    Inspect(Inspect),
    Stop,
    /// Go on without the link.
    Detach,
    /// Also run this trial of a spread run, whose host was lost.
    Take(Slot),
    /// No more trials of a spread run will be handed on.
    Dismiss,
    /// To a process of this run, known by its pid and start time.
    Signal {
        pid: Pid,
        started: u64,
        signal: i32,
    },
}
