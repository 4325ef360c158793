//! A child process that carries a link on its stdin and stdout: an agent, ssh, or a launcher.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{self, Reply};
use crate::failure::{Failure, Result, cause};
use crate::measure::keeper::Waker;
use crate::session::threads::{in_background, lock};
use crate::sys::descriptors;
use crate::text;

const KEPT_STDERR: usize = 4096;
/// How long a process may take to exit after its output has ended, before it is killed.
const GRACE: Duration = Duration::from_secs(2);
const SHOW_EVERY: Duration = Duration::from_secs(1);

pub type Incoming = BufReader<ChildStdout>;

pub struct Link {
    pub peer: Arc<Peer>,
    /// Set for a followed recording whose run is not detached, and so takes no commands.
    pub ignores_commands: bool,
}

pub struct Peer {
    pub is_remote: bool,
    child: Mutex<Child>,
    /// `None` once the link is closed.
    input: Mutex<Option<ChildStdin>>,
    stderr: Mutex<Stderr>,
}

#[derive(Default)]
struct Stderr {
    last_bytes: Vec<u8>,
    /// How many of those have not been shown to the user.
    unshown: usize,
    has_ended: bool,
}

impl Link {
    pub fn open(mut command: Command, is_remote: bool) -> Result<(Self, Incoming)> {
        let trouble = |error: io::Error| {
            Failure::Missing(format!(
                "cannot start a process: {}; check `ulimit -u` and `ulimit -n`",
                cause(&error)
            ))
        };
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(trouble)?;
        let input = child.stdin.take();
        let (Some(output), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(trouble(io::ErrorKind::BrokenPipe.into()));
        };
        let peer = Arc::new(Peer {
            is_remote,
            child: Mutex::new(child),
            input: Mutex::new(input),
            stderr: Mutex::default(),
        });
        let listener = peer.clone();
        in_background(move || listener.keep_stderr(stderr))?;
        if !is_remote {
            let agent = peer.clone();
            in_background(move || agent.keep_awake_and_reap())?;
        }
        Ok((
            Self {
                peer,
                ignores_commands: false,
            },
            BufReader::with_capacity(64 << 10, output),
        ))
    }

    pub fn is_remote(&self) -> bool {
        self.peer.is_remote
    }

    /// A blocking write, for use only before `ask`.
    pub fn write(&mut self, bytes: &[u8]) -> bool {
        lock(&self.peer.input)
            .as_mut()
            .is_some_and(|input| input.write_all(bytes).is_ok())
    }

    /// Until the result is dropped, passes on what the process says, such as that it is queued or
    /// where to log in. What it says just before it fails is left to the error's message.
    pub fn show_stderr(&self) -> mpsc::Sender<()> {
        let ((guard, dropped), peer) = (mpsc::channel(), self.peer.clone());
        let _ = in_background(move || {
            while dropped.recv_timeout(SHOW_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                let said = text::printable_lines(&peer.take_unshown());
                let _ = io::stderr().write_all(said.as_bytes());
            }
        });
        guard
    }

    /// Sends the link's first request and reads the reply. After that, sending never blocks; a refusal
    /// closes the link.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        output: &mut Incoming,
        question: &impl Serialize,
    ) -> Result<T> {
        self.send(question);
        let reply = protocol::read_line::<Reply>(output);
        let answer = reply
            .map_err(|_| {
                Failure::Missing(format!(
                    "spawnscope did not start measuring: {}",
                    self.explain_end()
                ))
            })?
            .answer();
        match &answer {
            Ok(_) => drop(
                lock(&self.peer.input)
                    .as_ref()
                    .map(descriptors::set_nonblocking),
            ),
            Err(_) => drop(self.explain_end()),
        }
        answer
    }

    /// A command is shorter than PIPE_BUF, so it is sent whole or not at all.
    pub fn send(&mut self, message: &impl Serialize) -> bool {
        self.peer.send(message).is_ok()
    }

    pub fn close(&mut self) {
        *lock(&self.peer.input) = None;
    }

    pub fn explain_end(&mut self) -> String {
        self.close();
        self.peer.explain_end()
    }

    /// Closes the link without waiting. ssh or a launcher is killed; a local agent, which may be
    /// finishing or detached, is only reaped.
    pub fn release(mut self) {
        self.close();
        if self.is_remote() {
            self.peer.kill();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
    }
}

impl Peer {
    fn send(&self, message: &impl Serialize) -> io::Result<()> {
        protocol::write_line(
            lock(&self.input)
                .as_mut()
                .ok_or(io::ErrorKind::BrokenPipe)?,
            message,
        )
    }

    /// Waits while the pipe is full, without keeping others from sending or closing.
    pub fn send_patiently(&self, message: &impl Serialize) {
        while self
            .send(message)
            .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn take_unshown(&self) -> String {
        let Stderr {
            last_bytes,
            unshown,
            ..
        } = &mut *lock(&self.stderr);
        let first = last_bytes.len().saturating_sub(std::mem::take(unshown));
        String::from_utf8_lossy(&last_bytes[first..]).replace('\r', "")
    }

    fn keep_stderr(&self, mut pipe: ChildStderr) {
        let mut bytes = [0; KEPT_STDERR];
        while let Ok(length @ 1..) = pipe.read(&mut bytes) {
            let Stderr {
                last_bytes: kept,
                unshown,
                ..
            } = &mut *lock(&self.stderr);
            *unshown += length;
            kept.extend_from_slice(&bytes[..length]);
            kept.drain(..kept.len().saturating_sub(KEPT_STDERR));
        }
        lock(&self.stderr).has_ended = true;
    }

    fn keep_awake_and_reap(&self) {
        let mut waker = Waker::new(lock(&self.child).id() as i32);
        while self.is_running() {
            waker.check();
            std::thread::sleep(Waker::INTERVAL);
        }
    }

    fn is_running(&self) -> bool {
        matches!(lock(&self.child).try_wait(), Ok(None))
    }

    fn kill(&self) -> Option<ExitStatus> {
        let mut child = lock(&self.child);
        let _ = child.kill();
        child.wait().ok()
    }

    /// Waits briefly for the process to exit, and then kills it. Call this once its output has ended.
    pub fn finish(&self) -> Option<ExitStatus> {
        wait_while(|| self.is_running());
        self.kill()
    }

    /// The process's last lines on stderr, or else its exit status. A keeper shares its agent's stderr,
    /// so waiting for that pipe to close also waits for a killed agent's workloads to be gone.
    pub fn explain_end(&self) -> String {
        let status = self.finish();
        wait_while(|| !lock(&self.stderr).has_ended);
        let said = String::from_utf8_lossy(&lock(&self.stderr).last_bytes).into_owned();
        let lines: Vec<&str> = said
            .lines()
            .map(|line| line.trim().trim_end_matches('.'))
            .filter(|line| !line.is_empty())
            .collect();
        match (&lines[lines.len().saturating_sub(3)..], status) {
            ([], Some(status)) => format!("the process ended with {status}"),
            ([], None) => "the process ended".to_owned(),
            (last, _) => text::printable(&last.join(", ")),
        }
    }
}

fn wait_while(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while holds() && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(1).max(start.elapsed() / 4));
    }
}
