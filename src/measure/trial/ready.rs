//! Waiting until a server is ready: for its port, a line of its output, a file or a shell line.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use super::output::Output;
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
/// How long a server that marks spans, and has no `ready`, may take to call its function.
const BOOT_TIMEOUT: Duration = Duration::from_secs(30);
const WHEN: &str = "before it was ready";

/// The conditions that have not held yet.
#[derive(Default)]
pub struct Readiness {
    port: Option<u16>,
    output: Option<Regex>,
    /// A file, and what was there before the start, since an earlier trial may have left it.
    file: Option<(PathBuf, Option<FileVersion>)>,
    /// A shell line, which is tried only once the others hold.
    probe: Option<Launch>,
    timeout: Option<Duration>,
}

/// An inode, and when it last changed.
type FileVersion = (u64, i64, i64);

impl Readiness {
    /// Fails if something else already answers on the port, and so would be measured instead.
    pub fn before_start(spec: &RoleSpec<'_>) -> Result<Self, Problem> {
        let ready = spec.definition.and_then(Role::ready);
        let (Some(ready), Subject::Launch(launch)) = (ready, &spec.subject) else {
            return Ok(Self::default());
        };
        let filled = |text: &Option<String>| Some(spec.port.fill(text.as_ref()?));
        let port = filled(&ready.port).and_then(|port| port.parse().ok());
        if let Some(port) = port.filter(|&port| accepts(port)) {
            let cure = "end that, or use \"{port}\" for a free one";
            return Err(Problem::new(
                Outcome::Failed,
                format!("port {port} is taken by another program; {cure}"),
            ));
        }
        let file = filled(&ready.file).map(|file| launch.cwd.join(file));
        Ok(Self {
            port,
            output: filled(&ready.output).and_then(|pattern| Regex::new(&pattern).ok()),
            file: file.map(|path| (path.clone(), version(&path))),
            probe: ready.shell.as_ref().map(|line| {
                let mut probe = Launch::shell(line, launch.cwd.clone()).with_port(spec.port);
                probe.env.extend(launch.env.clone());
                probe
            }),
            timeout: Some(ready.timeout),
        })
    }

    /// The first condition but the shell line that does not hold, in words.
    fn lack(&mut self, output: &Output) -> Option<String> {
        self.port.take_if(|port| accepts(*port));
        (self.file).take_if(|(path, before)| version(path).is_some_and(|it| Some(it) != *before));
        Some(match (self.port, &output.awaited, &self.file) {
            (Some(port), ..) => format!("nothing listens on port {port} of the loopback address"),
            (_, Some(pattern), _) => format!("no line of its output matched `{pattern}`"),
            (.., Some((path, _))) => format!("it has not written {}", path.display()),
            _ => return None,
        })
    }
}

impl RunningTrial<'_, '_> {
    /// Returns the time from the server's exec until it was found ready.
    pub(super) fn await_ready(
        &mut self,
        index: usize,
        mut pending: Readiness,
    ) -> Result<Duration, Problem> {
        self.roles[index].output.awaited = pending.output.take();
        let timeout = pending.timeout.unwrap_or(BOOT_TIMEOUT);
        loop {
            self.check_servers(WHEN)?;
            let lack = pending.lack(&self.roles[index].output);
            if let (None, Some(probe)) = (&lack, &pending.probe)
                && self.succeeds(probe, timeout.saturating_sub(self.roles[index].age()))?
            {
                pending.probe = None;
            }
            let (role, [least, most]) = (&self.roles[index], INTERVAL);
            let is_booting =
                !role.reported.has_begun && role.spec.definition.is_some_and(Role::marks_spans);
            let (lack, is_probing) = match (lack.as_deref(), &pending.probe) {
                (Some(lack), _) => (lack, false),
                (_, Some(_)) => ("the `shell` line has not exited with 0", true),
                _ if is_booting => ("its function has not been called", false),
                _ => return Ok(role.age()),
            };
            if role.age() >= timeout {
                let timeout = Unit::Seconds.format_round(timeout.as_secs_f64());
                let cure = "correct `ready`, or raise its `timeout`";
                let what = format!("was not ready after {timeout}: {lack}; {cure}");
                return Err(role.blame(Outcome::Failed, &what));
            }
            match is_probing {
                true => self.pause(SHELL_INTERVAL, WHEN)?,
                false => self.wait(Some(Instant::now() + (role.age() / 100).clamp(least, most))),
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
