//! A program in a 120×40 pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use vt100::{Parser, Screen};

use crate::Result;
use crate::rig::{PATIENCE, until};

const ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(120).unwrap();
/// On spawnscope's line of tabs.
pub const FIRST_TAB: &str = "1 Overview";

pub struct Terminal {
    pub pid: u32,
    pub started: Instant,
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    /// Read on a thread, so that the program never waits for us.
    output: Receiver<Vec<u8>>,
    parser: Parser,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn start(command: &Command) -> Result<Self> {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        command
            .get_envs()
            .for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        command
            .get_current_dir()
            .into_iter()
            .for_each(|folder| builder.cwd(folder));
        let pty = native_pty_system().openpty(PtySize {
            rows: ROWS.get(),
            cols: COLUMNS.get(),
            ..PtySize::default()
        })?;
        let (mut reader, keys) = (pty.master.try_clone_reader()?, pty.master.take_writer()?);
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while reader
                .read(&mut bytes)
                .is_ok_and(|count| count > 0 && sender.send(bytes[..count].to_vec()).is_ok())
            {
            }
        });
        let started = Instant::now();
        let child = pty.slave.spawn_command(builder)?;
        Ok(Self {
            pid: child.process_id().ok_or("the program has no pid")?,
            started,
            child,
            keys,
            output,
            parser: Parser::new(ROWS, COLUMNS, 0),
            _master: pty.master,
        })
    }

    pub fn screen(&self) -> &Screen {
        self.parser.screen()
    }

    pub fn press(&mut self, key: char) -> Result<()> {
        Ok(self.keys.write_all(key.to_string().as_bytes())?)
    }

    /// The size of the next piece of output, if one comes in time.
    fn take(&mut self, within: Duration) -> Option<usize> {
        let bytes = self.output.recv_timeout(within).ok()?;
        self.parser.process(&bytes);
        Some(bytes.len())
    }

    /// Takes what has been written already.
    pub fn catch_up(&mut self) {
        while self.take(Duration::ZERO).is_some() {}
    }

    pub fn await_screen(&mut self, what: &str, is_it: impl Fn(&Screen) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_it(self.screen()) {
            let taken = self.take(deadline.saturating_duration_since(Instant::now()));
            taken.ok_or_else(|| {
                format!(
                    "gave up waiting for {what}; the screen shows\n{}",
                    self.screen().contents()
                )
            })?;
        }
        Ok(())
    }

    pub fn await_tabs(&mut self) -> Result<()> {
        self.await_screen("the first frame", |screen| {
            screen.contents().contains(FIRST_TAB)
        })
    }

    /// Waits for output, and then for the silence after it.
    pub fn await_burst(&mut self) -> Result<()> {
        self.take(PATIENCE).ok_or("the program draws nothing")?;
        while self.take(Duration::from_millis(40)).is_some() {}
        Ok(())
    }

    pub fn bytes_per_second(&mut self, time: Duration) -> f64 {
        self.catch_up();
        let deadline = Instant::now() + time;
        let bytes: usize =
            std::iter::from_fn(|| self.take(deadline.checked_duration_since(Instant::now())?))
                .sum();
        bytes as f64 / time.as_secs_f64()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = nix::sys::signal::kill(
            nix::unistd::Pid::from_raw(self.pid as i32),
            nix::sys::signal::SIGTERM,
        );
        if until("the program to end", || {
            self.child.try_wait().ok().flatten()
        })
        .is_err()
        {
            let _ = self.child.kill();
        }
    }
}
