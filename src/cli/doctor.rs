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

struct Finding {
    subject: &'static str,
    found: String,
    /// `None` if all is well.
    cure: Option<String>,
}

impl Finding {
    fn new(subject: &'static str, found: impl Into<String>) -> Self {
        let (found, cure) = (found.into(), None);
        Self {
            subject,
            found,
            cure,
        }
    }

    fn cure_if(self, is_needed: bool, cure: &str) -> Self {
        let cure = is_needed.then(|| cure.to_owned());
        Self { cure, ..self }
    }
}

const PRINT_RELEASE: &str = r#"io:format("OTP ~s", [erlang:system_info(otp_release)]), halt()."#;

pub fn main() -> Result<Ending> {
    let info = host::describe();
    let load = host::load_average().unwrap_or_default();
    let (governor, huge_pages) = (info.governor.as_deref(), info.huge_pages.as_deref());
    let (available, total) = (bytes(host::available_memory()), bytes(info.memory_bytes));
    let limit = host::cgroup_memory(std::process::id())
        .map(|(limit, _)| format!("limited to {}", bytes(limit)));
    let release = ["-noinput", "-boot", "no_dot_erlang", "-eval", PRINT_RELEASE];
    let for_erl = format!("Erlang scenarios need it: {INSTALL_ERLANG}");
    let for_elixir = format!("only Elixir workloads need it: {INSTALL_ELIXIR}");
    let for_ssh = "only --host needs it: sudo apt install openssh-client";
    let findings = [
        program("erl", &release, &for_erl),
        program("elixir", &["--short-version"], &for_elixir),
        program("ssh", &["-V"], for_ssh),
        recordings(),
        Finding::new("load", format!("{load:.2} on {}", count(info.cores, "core"))).cure_if(
            load > 0.25 * info.cores as f64,
            "other work will slow trials; wait for it, or pick idle `cpus`",
        ),
        Finding::new("governor", governor.unwrap_or("not visible here")).cure_if(
            governor.is_some_and(|name| name != "performance"),
            "the clock speed will vary; use more warmup, or: sudo cpupower frequency-set -g performance",
        ),
        Finding::new("huge pages", huge_pages.unwrap_or("not available")).cure_if(
            huge_pages != Some("madvise"),
            "`always` changes your own programs' RES and fork times, and `never` disables pages = \"huge\"; as root: echo madvise > /sys/kernel/mm/transparent_hugepage/enabled",
        ),
        Finding::new("memory", format!("{available} available of {total}")),
        Finding::new("cgroup memory", limit.as_deref().unwrap_or("no limit")).cure_if(
            limit.is_some(),
            "larger trials will be refused; ask for a larger allocation",
        ),
        cpu_quota(),
        permission("ptrace", "counting system calls", access::check_tracing()),
        permission("perf events", "profiles that stop nothing", access::check_perf_events()),
    ];
    let mut text = format!("{}: {}, Linux {}\n\n", info.name, info.cpu, info.kernel);
    for it in findings {
        let verdict = if it.cure.is_some() { "note" } else { "ok  " };
        text += &format!("{verdict}  {}{}\n", pad(it.subject, 15), it.found);
        text.extend(it.cure.map(|cure| format!("{}{cure}\n", pad("", 21))));
    }
    print(&text)
}

fn program(name: &'static str, version_flags: &[&str], cure: &str) -> Finding {
    let Some(path) = folders::find_program(name) else {
        return Finding::new(name, "not found").cure_if(true, cure);
    };
    let (mut command, path) = (Command::new(&path), path.display());
    command
        .args(version_flags)
        .env("ERL_CRASH_DUMP_SECONDS", "0");
    match command.output() {
        Ok(output) if output.status.success() => {
            let said = [output.stdout, output.stderr].concat();
            let said = String::from_utf8_lossy(&said);
            let version = said.split([',', '\n']).next().unwrap_or_default();
            Finding::new(name, format!("{version} ({path})"))
        }
        _ => Finding::new(name, format!("{path} does not start")).cure_if(true, cure),
    }
}

fn permission(subject: &'static str, purpose: &str, check: Result<(), String>) -> Finding {
    match check {
        Ok(()) => Finding::new(subject, format!("allowed, for {purpose}")),
        Err(cure) => Finding::new(subject, "refused").cure_if(true, &cure),
    }
}

fn recordings() -> Finding {
    let folder = folders::data().unwrap_or_default();
    let written = folders::create_private(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    let cure = "it cannot be written; set XDG_DATA_HOME, or use --record FILE";
    Finding::new("recordings", folder.to_string_lossy()).cure_if(written.is_err(), cure)
}

/// Detects a cgroup CPU quota: `available_parallelism` allows for one, and the affinity mask does not.
fn cpu_quota() -> Finding {
    let allowed = sys::cpus::allowed().len();
    let usable = std::thread::available_parallelism().map_or(allowed, usize::from);
    let found = match usable < allowed {
        true => format!("limited to about {} of {allowed}", count(usable, "core")),
        false => "no limit below the cores".to_owned(),
    };
    let cure = "trials will be throttled in bursts; use that many `cores`, or a larger quota";
    Finding::new("cgroup CPU", found).cure_if(usable < allowed, cure)
}
