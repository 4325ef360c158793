//! A real pseudo-terminal with an emulator behind it.
//!
//! The terminal is read only while a test waits on it, and by no other thread, so closing it really hangs up.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::{AsFd, BorrowedFd};

use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sys::termios::{Termios, tcgetattr};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{BINARY, Sandbox, poll};

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    /// `None` once closed.
    master: Option<(Box<dyn MasterPty + Send>, File)>,
    emulator: vt100::Parser,
    /// Every byte read so far.
    pub output: Vec<u8>,
}

impl Terminal {
    /// spawnscope at 100×30, in a UTF-8 xterm.
    pub fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        Self::spawn(sandbox, &[&[BINARY], args].concat(), (100, 30), &[])
    }

    /// Any program with its arguments. The size is columns, then rows.
    pub fn spawn(
        sandbox: &Sandbox,
        words: &[&str],
        size: (u16, u16),
        environment: &[(&str, &str)],
    ) -> Self {
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.cwd(sandbox.folder());
        for name in ["NO_COLOR", "COLORTERM", "COLORFGBG", "LC_ALL", "LC_CTYPE"] {
            command.env_remove(name);
        }
        for (name, value) in sandbox.environment() {
            command.env(name, value);
        }
        for (name, value) in [
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("SPAWNSCOPE", BINARY),
        ]
        .iter()
        .chain(environment)
        {
            command.env(name, value);
        }
        let pair = native_pty_system().openpty(pty_size(size)).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();
        // SAFETY: the master owns the descriptor, and outlives this borrow.
        let descriptor = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let file = File::from(descriptor.try_clone_to_owned().unwrap());
        let [rows, columns] = emulated_size(size);
        Self {
            child,
            master: Some((pair.master, file)),
            emulator: vt100::Parser::new(rows, columns, 0),
            output: Vec::new(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn send(&mut self, keys: &str) {
        self.file().write_all(keys.as_bytes()).unwrap();
    }

    /// Presses the key that the screen's tab shows.
    #[track_caller]
    pub fn show(&mut self, screen: &str) {
        let key = |text: &str| {
            let (before, _) = text.lines().nth(1)?.split_once(screen)?;
            before.trim_end().chars().last()
        };
        let text = self.wait_until(screen, |text| key(text).is_some());
        self.send(&key(&text).unwrap().to_string());
    }

    pub fn resize(&mut self, size: (u16, u16)) {
        self.read_pending();
        let [rows, columns] = emulated_size(size);
        self.emulator.screen_mut().set_size(rows, columns);
        self.master
            .as_ref()
            .expect("the terminal is open")
            .0
            .resize(pty_size(size))
            .unwrap();
    }

    pub fn screen(&mut self) -> &vt100::Screen {
        self.read_pending();
        self.emulator.screen()
    }

    /// A line for each row.
    pub fn text(&mut self) -> String {
        let screen = self.screen();
        screen
            .rows(0, screen.size().1.get())
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn modes(&self) -> Termios {
        tcgetattr(self.file()).unwrap()
    }

    /// Returns the text that met the condition.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut condition: impl FnMut(&str) -> bool) -> String {
        let Some(text) = poll(|| Some(self.text()).filter(|text| condition(text))) else {
            panic!("gave up waiting for {what}:\n{}", self.text())
        };
        text
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// As when a window is closed or a link drops.
    pub fn close(&mut self) {
        self.master = None;
    }

    /// Waits for the program to end. `None` if a signal killed it.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<u32> {
        let status = poll(|| {
            let status = self.child.try_wait().unwrap();
            self.read_pending();
            status
        });
        let Some(status) = status else {
            panic!("the program did not end:\n{}", self.text())
        };
        status.signal().is_none().then(|| status.exit_code())
    }

    fn file(&self) -> &File {
        &self.master.as_ref().expect("the terminal is open").1
    }

    fn read_pending(&mut self) {
        let Some((_, file)) = &mut self.master else {
            return;
        };
        let mut buffer = [0; 1 << 16];
        while nix::poll::poll(
            &mut [PollFd::new(file.as_fd(), PollFlags::POLLIN)],
            PollTimeout::ZERO,
        ) == Ok(1)
        {
            let Ok(length @ 1..) = file.read(&mut buffer) else {
                return;
            };
            self.emulator.process(&buffer[..length]);
            self.output.extend(&buffer[..length]);
        }
    }
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

/// Rows, then columns. The emulator cannot be as small as a terminal can.
fn emulated_size((columns, rows): (u16, u16)) -> [NonZeroU16; 2] {
    [rows, columns].map(|length| NonZeroU16::new(length.max(2)).unwrap())
}
