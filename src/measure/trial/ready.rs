//! Waiting until a server is ready: for its port, a line of its output, a file or a shell line.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use super::spec::{RoleSpec, Subject};
use super::{Problem, RunningTrial};
use crate::event::{Exit, Outcome};
use crate::scenario::Role;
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

pub struct Readiness {
    /// The conditions that have not held yet. A shell line comes last, and is tried last.
    pending: Vec<Condition>,
    timeout: Duration,
}

enum Condition {
    Port(u16),
    Output(Regex),
    /// A file, and what was there before the start, since an earlier trial may have left it.
    File(PathBuf, Option<FileVersion>),
    Shell(Box<Launch>),
}

/// An inode, and when it last changed.
type FileVersion = (u64, i64, i64);

impl Readiness {
    /// Fails if something else already answers on the port, and so would be measured instead.
    pub fn before_start(spec: &RoleSpec<'_>) -> Result<Self, Problem> {
        let ready = spec.server().and_then(|server| server.ready.as_ref());
        let timeout = ready.map_or(BOOT_TIMEOUT, |ready| ready.timeout);
        let mut pending = Vec::new();
        if let (Some(ready), Subject::Launch(launch)) = (ready, &spec.subject) {
            let filled = |text: &Option<String>| Some(spec.port.fill(text.as_ref()?));
            let port = filled(&ready.port).and_then(|port| port.parse().ok());
            if let Some(port) = port.filter(|&port| accepts(port)) {
                let message = format!(
                    "port {port} is taken by another program; end that, or use \"{{port}}\" for a free one"
                );
                return Err(Problem::new(Outcome::Failed, message));
            }
            let pattern = filled(&ready.output).and_then(|pattern| Regex::new(&pattern).ok());
            let file = filled(&ready.file).map(|file| launch.cwd.join(file));
            pending.extend(port.map(Condition::Port));
            pending.extend(pattern.map(Condition::Output));
            pending.extend(file.map(|path| Condition::File(path.clone(), version(&path))));
            pending.extend(ready.shell.as_ref().map(|line| {
                let mut probe = Launch::shell(line, launch.cwd.clone()).with_port(spec.port);
                probe.env.extend(launch.env.clone());
                Condition::Shell(Box::new(probe))
            }));
        }
        Ok(Self { pending, timeout })
    }
}

impl Condition {
    /// Follows "it was not ready after 30 s: ".
    fn lack(&self) -> String {
        match self {
            Self::Port(port) => format!("nothing listens on port {port} of the loopback address"),
            Self::Output(pattern) => format!("no line of its output matched `{pattern}`"),
            Self::File(path, _) => format!("it has not written {}", path.display()),
            Self::Shell(_) => "the `shell` line has not exited with 0".to_owned(),
        }
    }
}

impl RunningTrial<'_, '_> {
    /// Returns the time from the server's exec until it was found ready.
    pub(super) fn await_ready(
        &mut self,
        index: usize,
        Readiness { pending, timeout }: &mut Readiness,
    ) -> Result<Duration, Problem> {
        self.roles[index].output.awaited = pending.iter().find_map(|condition| match condition {
            Condition::Output(pattern) => Some(pattern.clone()),
            _ => None,
        });
        loop {
            self.check_servers(WHEN)?;
            pending.retain(|condition| match condition {
                Condition::Port(port) => !accepts(*port),
                Condition::Output(_) => self.roles[index].output.awaited.is_some(),
                Condition::File(path, before) => version(path).is_none_or(|it| Some(it) == *before),
                Condition::Shell(_) => true,
            });
            if let [Condition::Shell(probe)] = &pending[..]
                && self.succeeds(probe, timeout.saturating_sub(self.roles[index].age()))?
            {
                pending.clear();
            }
            let (role, [least, most]) = (&self.roles[index], INTERVAL);
            let is_booting =
                !role.reported.has_begun && role.spec.definition.is_some_and(Role::marks_spans);
            let age = role.age();
            match pending.first() {
                None if !is_booting => return Ok(age),
                first if age >= *timeout => {
                    let timeout = Unit::Seconds.format_round(timeout.as_secs_f64());
                    let lack =
                        first.map_or("its function has not been called".into(), Condition::lack);
                    let what = format!(
                        "was not ready after {timeout}: {lack}; correct `ready`, or raise its `timeout`"
                    );
                    return Err(role.blame(Outcome::Failed, &what));
                }
                Some(Condition::Shell(_)) => self.pause(SHELL_INTERVAL, WHEN)?,
                _ => self.wait(Some(Instant::now() + (age / 100).clamp(least, most))),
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
        let exit = self.roles[index].summary.as_ref().and_then(|it| it.exit);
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
    let file = path.metadata().ok()?;
    Some((file.ino(), file.ctime(), file.ctime_nsec()))
}
