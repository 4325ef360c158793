//! A child process that carries a link on its stdin and stdout: an agent, ssh, or a launcher.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{self, Reply};
use crate::failure::{Failure, Result};
use crate::measure::keeper::Waker;
use crate::session::threads::{in_background, lock};
use crate::sys::descriptors;
use crate::text;

const KEPT_STDERR: usize = 4096;
/// How long a process may take to exit after its output has ended, before it is killed.
const GRACE: Duration = Duration::from_secs(2);
const SHOW_EVERY: Duration = Duration::from_secs(1);

pub type Incoming = BufReader<ChildStdout>;

/// Dropping it closes the process's stdin.
pub struct Link {
    pub is_remote: bool,
    child: Arc<Mutex<Child>>,
    /// `None` once the link is closed.
    input: Mutex<Option<ChildStdin>>,
    stderr: Arc<Mutex<Stderr>>,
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
        let cure = "check `ulimit -u` and `ulimit -n`";
        let trouble = |error: io::Error| Failure::cannot("start a process", &error, cure);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().map_err(trouble)?;
        let (Some(output), Some(pipe)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(trouble(io::ErrorKind::BrokenPipe.into()));
        };
        let link = Self {
            is_remote,
            input: Mutex::new(child.stdin.take()),
            child: Arc::new(Mutex::new(child)),
            stderr: Arc::default(),
        };
        let (child, stderr) = (link.child.clone(), link.stderr.clone());
        in_background(move || keep_stderr(pipe, &stderr))?;
        if !is_remote {
            in_background(move || keep_awake_and_reap(&child))?;
        }
        Ok((link, BufReader::with_capacity(64 << 10, output)))
    }

    /// A blocking write, for use only before `ask`.
    pub fn write(&self, bytes: &[u8]) -> bool {
        (lock(&self.input).as_mut()).is_some_and(|input| input.write_all(bytes).is_ok())
    }

    /// Until the result is dropped, passes on what the process says, such as that it is queued or
    /// where to log in. What it says just before it fails is left to the error's message.
    pub fn show_stderr(&self) -> mpsc::Sender<()> {
        let ((guard, dropped), stderr) = (mpsc::channel(), self.stderr.clone());
        let _ = in_background(move || {
            while dropped.recv_timeout(SHOW_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                let said = text::printable_lines(&lock(&stderr).take_unshown());
                let _ = io::stderr().write_all(said.as_bytes());
            }
        });
        guard
    }

    /// Sends the link's first request and reads the reply. After that, sending never blocks; a refusal
    /// closes the link.
    pub fn ask<T: DeserializeOwned>(
        &self,
        output: &mut Incoming,
        question: &impl Serialize,
    ) -> Result<T> {
        let _ = self.send(question);
        let reply: Reply = protocol::read_line(output).map_err(|_| {
            let why = self.explain_end();
            Failure::Missing(format!("spawnscope did not start measuring: {why}"))
        })?;
        let _ = lock(&self.input).as_ref().map(descriptors::set_nonblocking);
        reply.answer().inspect_err(|_| drop(self.explain_end()))
    }

    /// A command is shorter than PIPE_BUF, so it is sent whole or not at all.
    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut input = lock(&self.input);
        protocol::write_line(input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?, message)
    }

    /// Waits while the pipe is full, without keeping others from sending or closing.
    pub fn send_patiently(&self, message: &impl Serialize) {
        while (self.send(message)).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn close(&self) {
        *lock(&self.input) = None;
    }

    /// Closes the link without waiting. ssh or a launcher is killed; a local agent may be
    /// finishing or detached, and is left alone.
    pub fn release(&self) {
        self.close();
        if self.is_remote {
            self.kill();
        }
    }

    fn kill(&self) -> Option<ExitStatus> {
        let mut child = lock(&self.child);
        let _ = child.kill();
        child.wait().ok()
    }

    /// Waits briefly for the process to exit, and then kills it. Call this once its output has ended.
    pub fn finish(&self) -> Option<ExitStatus> {
        self.close();
        wait_while(|| is_running(&self.child));
        self.kill()
    }

    /// The process's last lines on stderr, or else its exit status. A keeper shares its agent's stderr,
    /// so waiting for that pipe to close also waits for a killed agent's workloads to be gone.
    pub fn explain_end(&self) -> String {
        let status = self.finish();
        wait_while(|| !lock(&self.stderr).has_ended);
        let said = String::from_utf8_lossy(&lock(&self.stderr).last_bytes).into_owned();
        let lines = said.lines().map(|line| line.trim().trim_end_matches('.'));
        let lines = Vec::from_iter(lines.filter(|line| !line.is_empty()));
        match (&lines[lines.len().saturating_sub(3)..], status) {
            ([], Some(status)) => format!("the process ended with {status}"),
            ([], None) => "the process ended".to_owned(),
            (last, _) => text::printable(&last.join(", ")),
        }
    }
}

impl Stderr {
    fn take_unshown(&mut self) -> String {
        let first = (self.last_bytes.len()).saturating_sub(std::mem::take(&mut self.unshown));
        String::from_utf8_lossy(&self.last_bytes[first..]).replace('\r', "")
    }
}

fn keep_stderr(mut pipe: ChildStderr, kept: &Mutex<Stderr>) {
    let mut bytes = [0; KEPT_STDERR];
    while let Ok(length @ 1..) = pipe.read(&mut bytes) {
        let mut kept = lock(kept);
        kept.unshown += length;
        kept.last_bytes.extend_from_slice(&bytes[..length]);
        let surplus = kept.last_bytes.len().saturating_sub(KEPT_STDERR);
        kept.last_bytes.drain(..surplus);
    }
    lock(kept).has_ended = true;
}

fn keep_awake_and_reap(agent: &Mutex<Child>) {
    let mut waker = Waker::new(lock(agent).id() as i32);
    while is_running(agent) {
        waker.check();
        std::thread::sleep(Waker::INTERVAL);
    }
}

fn is_running(child: &Mutex<Child>) -> bool {
    matches!(lock(child).try_wait(), Ok(None))
}

fn wait_while(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while holds() && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(1).max(start.elapsed() / 4));
    }
}
