//! Waiting until a server is ready: for its port, a line of its output, a file or a shell line.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use super::spec::{RoleSpec, Subject};
use super::{Problem, RunningTrial};
use crate::event::{Exit, Outcome};
use crate::units::Unit;
use crate::workload::Launch;

/// The conditions are tried every hundredth of the time so far, within these limits.
const INTERVAL: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(20)];
/// A shell line costs a process, which competes with the server's start-up.
const SHELL_INTERVAL: Duration = Duration::from_millis(20);
const CONNECT_TIMEOUT: Duration = Duration::from_millis(50);
/// For a server that has no `ready`, but marks spans: the time until its function is called.
const BOOT_TIMEOUT: Duration = Duration::from_secs(30);
const WHEN: &str = "before it was ready";

/// The conditions that have not held yet.
#[derive(Default)]
pub struct Readiness {
    port: Option<u16>,
    output: Option<Regex>,
    /// With what was there before the start, since an earlier trial may have left it.
    file: Option<(PathBuf, Option<FileVersion>)>,
    shell: Option<Launch>,
    timeout: Duration,
}

#[derive(PartialEq)]
struct FileVersion {
    inode: u64,
    changed: (i64, i64),
}

impl Readiness {
    /// Fails if something else already answers on the port, and so would be measured instead.
    pub fn before_start(spec: &RoleSpec<'_>) -> Result<Self, Problem> {
        let (Some(ready), Subject::Launch(launch)) = (
            spec.server().and_then(|server| server.ready.as_ref()),
            &spec.subject,
        ) else {
            return Ok(Self {
                timeout: BOOT_TIMEOUT,
                ..Self::default()
            });
        };
        let fill = |text: &String| spec.port.fill(text);
        let port = ready.port.as_ref().and_then(|port| fill(port).parse().ok());
        if let Some(port) = port.filter(|&port| accepts(port)) {
            let message = format!(
                "port {port} is taken by another program; end that, or use \"{{port}}\" for a free one"
            );
            return Err(Problem::new(Outcome::Failed, message));
        }
        let file = ready.file.as_ref().map(|file| launch.cwd.join(fill(file)));
        let shell = ready.shell.as_ref().map(|line| {
            let mut probe = Launch::shell(line, launch.cwd.clone()).with_port(spec.port);
            probe.env.extend(launch.env.clone());
            probe
        });
        Ok(Self {
            port,
            output: ready
                .output
                .as_ref()
                .and_then(|pattern| Regex::new(&fill(pattern)).ok()),
            file: file.map(|path| (path.clone(), version(&path))),
            shell,
            timeout: ready.timeout,
        })
    }

    /// The first condition that has not held, to follow "it was not ready after 30 s: ".
    fn lacking(&self) -> Option<String> {
        let port = self
            .port
            .map(|port| format!("nothing listens on port {port} of the loopback address"));
        port.or(self
            .output
            .as_ref()
            .map(|pattern| format!("no line of its output matched `{pattern}`")))
            .or(self
                .file
                .as_ref()
                .map(|(path, _)| format!("it has not written {}", path.display())))
            .or(self
                .shell
                .as_ref()
                .map(|_| "the `shell` line has not exited with 0".to_owned()))
    }
}

impl RunningTrial<'_, '_> {
    /// Returns the time from the server's exec until it was found ready.
    pub(super) fn await_ready(
        &mut self,
        index: usize,
        readiness: &mut Readiness,
    ) -> Result<Duration, Problem> {
        self.roles[index].output.awaited = readiness.output.clone();
        let is_booted = |trial: &Self| {
            let role = &trial.roles[index];
            role.reported.has_begun || !role.spec.definition.is_some_and(|role| role.marks_spans())
        };
        loop {
            self.check_servers(WHEN)?;
            readiness.port.take_if(|port| accepts(*port));
            readiness
                .file
                .take_if(|(path, before)| version(path).is_some_and(|now| Some(now) != *before));
            readiness
                .output
                .take_if(|_| self.roles[index].output.awaited.is_none());
            let time_left = readiness.timeout.saturating_sub(self.roles[index].age());
            let is_probing =
                readiness.port.is_none() && readiness.file.is_none() && readiness.output.is_none();
            if let Some(probe) = readiness.shell.as_ref().filter(|_| is_probing)
                && self.succeeds(probe, time_left)?
            {
                readiness.shell = None;
            }
            let age = self.roles[index].age();
            let lacking = (readiness.lacking())
                .or((!is_booted(self)).then(|| "its function has not been called".to_owned()));
            let Some(lacking) = lacking else {
                return Ok(age);
            };
            if age >= readiness.timeout {
                let timeout = Unit::Seconds.format_round(readiness.timeout.as_secs_f64());
                let what = format!(
                    "was not ready after {timeout}: {lacking}; correct `ready`, or raise its `timeout`"
                );
                return Err(self.roles[index].blame(Outcome::Failed, &what));
            }
            let [least, most] = INTERVAL;
            match readiness.shell.is_some() && is_probing {
                true => self.pause(SHELL_INTERVAL, WHEN)?,
                false => self.wait(Some(Instant::now() + (age / 100).clamp(least, most))),
            }
        }
    }

    /// Runs a line beside the server, as a role that is neither sampled nor recorded.
    fn succeeds(&mut self, probe: &Launch, timeout: Duration) -> Result<bool, Problem> {
        let index = self.start(RoleSpec::new(Subject::Launch(probe.clone()), Some(timeout)))?;
        while !self.roles[index].is_over() {
            self.wait(None);
            self.check_servers(WHEN)?;
        }
        let exit = self.roles[index]
            .summary
            .as_ref()
            .and_then(|summary| summary.exit);
        self.release_roles_from(index);
        Ok(exit == Some(Exit::SUCCESS))
    }
}

fn accepts(port: u16) -> bool {
    let addresses: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    addresses.into_iter().any(|address| {
        let stream = TcpStream::connect_timeout(&(address, port).into(), CONNECT_TIMEOUT);
        // With nobody listening on a port that the kernel also hands out, a socket can meet itself.
        stream.is_ok_and(|stream| stream.local_addr().is_ok_and(|own| own.port() != port))
    })
}

fn version(path: &Path) -> Option<FileVersion> {
    path.metadata().ok().map(|file| FileVersion {
        inode: file.ino(),
        changed: (file.ctime(), file.ctime_nsec()),
    })
}
