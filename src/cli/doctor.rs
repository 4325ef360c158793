//! `doctor`: what is present, and what will disturb timings.

use std::process::Command;

use super::{Ending, print};
use crate::failure::Result;
use crate::measure::host;
use crate::measure::profile::access;
use crate::text::{count, pad};
use crate::units::bytes;
use crate::workload::beam::{INSTALL_ELIXIR, INSTALL_ERLANG};
use crate::{folders, sys};

/// A line of the report, and under it the `cure` unless all is well.
fn finding(subject: &str, found: &str, cure: Option<&str>) -> String {
    match cure {
        None => format!("ok    {}{found}\n", pad(subject, 15)),
        Some(cure) => format!("note  {}{found}\n{}{cure}\n", pad(subject, 15), pad("", 21)),
    }
}

const WAIT: &str = "other work will slow trials; wait for it, or pick idle `cpus`";
const FIX_CLOCK: &str =
    "the clock speed will vary; use more warmup, or: sudo cpupower frequency-set -g performance";
const USE_MADVISE: &str = "`always` changes your own programs' RES and fork times, and `never` disables pages = \"huge\"; as root: echo madvise > /sys/kernel/mm/transparent_hugepage/enabled";
const ASK_FOR_MORE: &str = "larger trials will be refused; ask for a larger allocation";
const PRINT_RELEASE: &str = r#"io:format("OTP ~s", [erlang:system_info(otp_release)]), halt()."#;

pub fn main() -> Result<Ending> {
    let info = host::describe();
    let load = host::load_average().unwrap_or_default();
    let (governor, huge_pages) = (info.governor.as_deref(), info.huge_pages.as_deref());
    let (available, total) = (bytes(host::available_memory()), bytes(info.memory_bytes));
    let limit = host::cgroup_memory(std::process::id())
        .map(|(limit, _)| format!("limited to {}", bytes(limit)));
    let is_busy = load > 0.25 * info.cores as f64;
    let scales = governor.is_some_and(|name| name != "performance");
    let release = ["-noinput", "-boot", "no_dot_erlang", "-eval", PRINT_RELEASE];
    let for_erl = format!("Erlang scenarios need it: {INSTALL_ERLANG}");
    let for_elixir = format!("only Elixir workloads need it: {INSTALL_ELIXIR}");
    let for_ssh = "only --host needs it: sudo apt install openssh-client";
    let findings = [
        program("erl", &release, &for_erl),
        program("elixir", &["--short-version"], &for_elixir),
        program("ssh", &["-V"], for_ssh),
        recordings(),
        finding(
            "load",
            &format!("{load:.2} on {}", count(info.cores, "core")),
            is_busy.then_some(WAIT),
        ),
        finding(
            "governor",
            governor.unwrap_or("not visible here"),
            scales.then_some(FIX_CLOCK),
        ),
        finding(
            "huge pages",
            huge_pages.unwrap_or("not available"),
            (huge_pages != Some("madvise")).then_some(USE_MADVISE),
        ),
        finding("memory", &format!("{available} available of {total}"), None),
        finding(
            "cgroup memory",
            limit.as_deref().unwrap_or("no limit"),
            limit.as_ref().and(Some(ASK_FOR_MORE)),
        ),
        cpu_quota(),
        permission("ptrace", "counting system calls", access::check_tracing()),
        permission(
            "perf events",
            "profiles that stop nothing",
            access::check_perf_events(),
        ),
    ];
    let heading = format!("{}: {}, Linux {}\n\n", info.name, info.cpu, info.kernel);
    print(&(heading + &findings.concat()))
}

fn program(name: &str, version_flags: &[&str], cure: &str) -> String {
    let Some(path) = folders::find_program(name) else {
        return finding(name, "not found", Some(cure));
    };
    let (mut command, path) = (Command::new(&path), path.display());
    command.env("ERL_CRASH_DUMP_SECONDS", "0");
    match command.args(version_flags).output() {
        Ok(output) if output.status.success() => {
            let said = [output.stdout, output.stderr].concat();
            let said = String::from_utf8_lossy(&said);
            let version = said.split([',', '\n']).next().unwrap_or_default();
            finding(name, &format!("{version} ({path})"), None)
        }
        _ => finding(name, &format!("{path} does not start"), Some(cure)),
    }
}

fn permission(subject: &str, purpose: &str, check: Result<(), String>) -> String {
    match check {
        Ok(()) => finding(subject, &format!("allowed, for {purpose}"), None),
        Err(cure) => finding(subject, "refused", Some(&cure)),
    }
}

fn recordings() -> String {
    let folder = folders::data().unwrap_or_default();
    let written = folders::create_private(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    let cure = "it cannot be written; set XDG_DATA_HOME, or use --record FILE";
    finding(
        "recordings",
        &folder.to_string_lossy(),
        written.is_err().then_some(cure),
    )
}

/// Detects a cgroup CPU quota: `available_parallelism` allows for one, and the affinity mask does not.
fn cpu_quota() -> String {
    let allowed = sys::cpus::allowed().len();
    let usable = std::thread::available_parallelism().map_or(allowed, usize::from);
    let found = match usable < allowed {
        true => format!("limited to about {} of {allowed}", count(usable, "core")),
        false => "no limit below the cores".to_owned(),
    };
    let cure = "trials will be throttled in bursts; use that many `cores`, or a larger quota";
    finding("cgroup CPU", &found, (usable < allowed).then_some(cure))
}
