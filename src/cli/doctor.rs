//! `doctor`: what is present, and what will disturb timings.

use std::process::{Command, Stdio};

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
    fn new(subject: &'static str, found: String, cure: Option<String>) -> Self {
        Self {
            subject,
            found,
            cure,
        }
    }
}

const PRINT_RELEASE: &str = r#"io:format("OTP ~s", [erlang:system_info(otp_release)]), halt()."#;

pub fn main() -> Result<Ending> {
    let info = host::describe();
    let cure_if = |is_needed: bool, cure: &str| is_needed.then(|| cure.to_owned());
    let load = host::load_average().unwrap_or_default();
    let (governor, huge_pages) = (info.governor.as_deref(), info.huge_pages.as_deref());
    let findings: [Finding; 12] = [
        program(
            "erl",
            &["-noinput", "-boot", "no_dot_erlang", "-eval", PRINT_RELEASE],
            &format!("Erlang scenarios need it: {INSTALL_ERLANG}"),
        ),
        program(
            "elixir",
            &["--short-version"],
            &format!("only Elixir workloads need it: {INSTALL_ELIXIR}"),
        ),
        program(
            "ssh",
            &["-V"],
            "only --host needs it: sudo apt install openssh-client",
        ),
        recordings(),
        Finding::new(
            "load",
            format!("{load:.2} on {}", count(info.cores, "core")),
            cure_if(
                load > 0.25 * info.cores as f64,
                "other work will slow trials; wait for it, or pick idle `cpus`",
            ),
        ),
        Finding::new(
            "governor",
            governor.unwrap_or("not visible here").to_owned(),
            cure_if(
                governor.is_some_and(|name| name != "performance"),
                "the clock speed will vary; use more warmup, or: sudo cpupower frequency-set -g performance",
            ),
        ),
        Finding::new(
            "huge pages",
            huge_pages.unwrap_or("not available").to_owned(),
            cure_if(
                huge_pages != Some("madvise"),
                "`always` changes your own programs' RES and fork times, and `never` disables pages = \"huge\"; as root: echo madvise > /sys/kernel/mm/transparent_hugepage/enabled",
            ),
        ),
        Finding::new(
            "memory",
            format!(
                "{} available of {}",
                bytes(host::available_memory()),
                bytes(info.memory_bytes)
            ),
            None,
        ),
        match host::cgroup_memory() {
            Some((limit, _)) => Finding::new(
                "cgroup memory",
                format!("limited to {}", bytes(limit)),
                cure_if(
                    true,
                    "larger trials will be refused; ask for a larger allocation",
                ),
            ),
            None => Finding::new("cgroup memory", "no limit".to_owned(), None),
        },
        cpu_quota(),
        permission("ptrace", "counting system calls", access::check_tracing()),
        permission(
            "perf events",
            "profiles that stop nothing",
            access::check_perf_events(),
        ),
    ];
    let mut text = format!("{}: {}, Linux {}\n\n", info.name, info.cpu, info.kernel);
    for Finding {
        subject,
        found,
        cure,
    } in findings
    {
        text += &format!(
            "{}  {}{found}\n",
            if cure.is_some() { "note" } else { "ok  " },
            pad(subject, 15)
        );
        text.extend(cure.map(|cure| format!("{}{cure}\n", pad("", 21))));
    }
    print(&text)
}

fn program(name: &'static str, version_flags: &[&str], cure: &str) -> Finding {
    let Some(path) = folders::find_program(name) else {
        return Finding::new(name, "not found".to_owned(), Some(cure.to_owned()));
    };
    match Command::new(&path)
        .args(version_flags)
        .env("ERL_CRASH_DUMP_SECONDS", "0")
        .stdin(Stdio::null())
        .output()
    {
        Ok(output) if output.status.success() => {
            let said = String::from_utf8_lossy(if output.stdout.is_empty() {
                &output.stderr
            } else {
                &output.stdout
            })
            .into_owned();
            Finding::new(
                name,
                format!(
                    "{} ({})",
                    said.split([',', '\n']).next().unwrap_or_default(),
                    path.display()
                ),
                None,
            )
        }
        _ => Finding::new(
            name,
            format!("{} does not start", path.display()),
            Some(cure.to_owned()),
        ),
    }
}

fn permission(
    subject: &'static str,
    purpose: &str,
    check: std::result::Result<(), String>,
) -> Finding {
    let found = match check {
        Ok(()) => format!("allowed, for {purpose}"),
        Err(_) => "refused".to_owned(),
    };
    Finding::new(subject, found, check.err())
}

fn recordings() -> Finding {
    let folder = folders::data().unwrap_or_default();
    let is_writable = folders::create_private(&folder)
        .and_then(|()| tempfile::tempfile_in(&folder))
        .is_ok();
    Finding::new(
        "recordings",
        folder.display().to_string(),
        (!is_writable)
            .then(|| "it cannot be written; set XDG_DATA_HOME, or use --record FILE".to_owned()),
    )
}

/// Detects a cgroup CPU quota: `available_parallelism` allows for one, and the affinity mask does not.
fn cpu_quota() -> Finding {
    let allowed = sys::cpus::allowed().len();
    match std::thread::available_parallelism().map_or(allowed, usize::from) {
        usable if usable < allowed => Finding::new(
            "cgroup CPU",
            format!("limited to about {} of {allowed}", count(usable, "core")),
            Some(
                "trials will be throttled in bursts; use that many `cores`, or a larger quota"
                    .to_owned(),
            ),
        ),
        _ => Finding::new("cgroup CPU", "no limit below the cores".to_owned(), None),
    }
}
