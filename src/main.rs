//! spawnscope: a terminal UI for exploring what concurrency costs.
//!
//! Imports point down this list:
//!
//! - `cli`: arguments, a file for each subcommand, exit codes
//! - `tui`, `export`: the ways to look at a run
//! - `watch`: a run being folded from a session
//! - `session`: where events come from: this machine, another, a recording
//! - `measure`, `workload`: the measuring side
//! - `analysis`, `plot`: the understanding side, which never imports the measuring side
//! - `scenario`, `plan`, `stats`, `catalogue`, `event`, `secrets`: what the two sides share
//! - `sys`: system calls behind safe functions

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used))]

mod analysis;
mod catalogue;
mod cli;
mod digest;
mod event;
mod export;
mod failure;
mod folders;
mod measure;
mod plan;
mod plot;
mod scenario;
mod secrets;
mod session;
mod stats;
mod sys;
#[cfg(test)]
mod testing;
mod text;
mod tui;
mod units;
mod watch;
mod workload;

fn main() -> std::process::ExitCode {
    session::serve_role().unwrap_or_else(cli::main)
}
