//! The built-in fork workloads. Each runs in a fresh copy of this binary, and checks its own answer.

mod batching;
mod children;
mod cow;
mod create;
mod crew;
mod family;
mod harness;
mod kernels;
mod link;
mod matrix;
mod ping_pong;
mod ring;
mod server;
mod shared;

use std::io;
use std::time::Duration;

use self::harness::{Harness, Workload};
use super::Launch;
use crate::catalogue::{Args, Builtin};
use crate::sys;

pub const ROLE: &str = "__workload";

macro_rules! workloads {
    ($($name:literal => $run:path, in $($file:literal),+;)+) => {
        &[$(($name, $run, &[$(($file, include_str!($file))),+])),+]
    };
}

/// A file's name and its text.
pub type SourceCode = (&'static str, &'static str);

/// Each workload's function, and the files that a reader is shown as its code.
const WORKLOADS: &[(&str, Workload, &[SourceCode])] = workloads! {
    "matrix" => matrix::run, in "matrix.rs", "kernels.rs";
    "cow" => cow::run, in "cow.rs";
    "shared" => shared::run, in "shared.rs";
    "children" => children::run, in "children.rs";
    "create" => create::run, in "create.rs";
    "ping-pong" => ping_pong::run, in "ping_pong.rs";
    "ring" => ring::run, in "ring.rs";
    "batching" => batching::run, in "batching.rs";
    "server" => server::serve, in "server.rs";
    "requests" => server::request, in "server.rs";
};

pub fn source_of(workload: &str) -> &'static [SourceCode] {
    let found = WORKLOADS.iter().find(|(name, ..)| *name == workload);
    found.map_or(&[], |(.., files)| files)
}

pub fn launch(builtin: &Builtin, args: &Args, budget: Option<Duration>) -> Launch {
    let job = serde_json::json!([builtin.name, args, budget]).to_string();
    Launch {
        program: sys::OWN_BINARY.to_owned(),
        args: [sys::loader_arguments(), vec![ROLE.to_owned(), job]].concat(),
        greeting: Some(Vec::new()),
        ..Launch::default()
    }
}

/// The workload process's `main`.
pub fn serve(job: &str) -> io::Result<()> {
    sys::set_name("parent");
    let (name, args, budget): (&str, Args, _) = serde_json::from_str(job)?;
    let (_, workload, _) = (WORKLOADS.iter().find(|(known, ..)| *known == name))
        .ok_or_else(|| io::Error::other(format!("no workload is called {name}")))?;
    Harness::open(budget)?.run(*workload, &args)
}

/// Fails the trial on a wrong answer.
fn check<T: PartialEq + std::fmt::Display>(what: &str, found: T, expected: T) -> io::Result<()> {
    let wrong = || format!("wrong answer: {what} is {found}, and should be {expected}");
    ((found == expected).then_some(())).ok_or_else(|| io::Error::other(wrong()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_declared_workload_is_implemented() {
        for name in crate::catalogue::Runtime::Native.names() {
            assert!(!super::source_of(name).is_empty(), "{name}");
        }
    }
}
