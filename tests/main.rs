//! Tests of the real binary, with real processes. They are one crate, so that they link once.
//!
//! `cargo test` runs the quick ones that need nothing installed, and `tests/run` runs them all. Mark
//! a test `#[ignore = "slow"]` if it takes more than about a second, or `#[ignore = "needs erl"]`
//! with words from `tests/support/packages`.

mod answers;
mod bench;
mod bundled;
mod commands;
mod counters;
mod disturbances;
mod docs;
mod earlier_releases;
mod edges;
mod erlang;
mod erlang_calls;
mod erlang_clients;
mod erlang_peers;
mod erlang_projects;
mod explorer;
mod exports;
mod expressions;
mod failed_trials;
mod fork;
mod guides;
mod inputs;
mod interference;
mod joined_recordings;
mod laws;
mod leaks;
mod lifecycle;
mod limits;
mod memory;
mod numbers;
mod param_values;
mod precision;
mod process_details;
mod profiles;
mod recordings;
mod remote;
mod reports;
mod results;
mod revisions;
mod running_nodes;
mod scenario_files;
mod secrets;
mod servers;
mod slurm;
mod spread;
mod strange_hosts;
mod support;
mod terminal;
