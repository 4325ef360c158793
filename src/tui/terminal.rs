//! The terminal: entering raw mode, restoring it whatever happens, and reading keys and signals.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use crossterm::event::{self, Event, KeyEvent};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use nix::sys::signal::{SigSet, Signal};
use ratatui::buffer::Buffer;

use signal_hook::low_level::{emulate_default_handler, raise};

use super::encoder;
use crate::sys::{descriptors, signals};

/// After a signal to end, how long a terminal that has stopped reading may hold us up.
const STUCK_LIMIT: Duration = Duration::from_millis(1500);

/// Whether the UI has the terminal, and has not lent it to an editor or to ssh.
static IS_OURS: AtomicBool = AtomicBool::new(false);
static IS_WRITING: AtomicBool = AtomicBool::new(false);
/// Held while keys are being read.
static KEYBOARD: Mutex<()> = Mutex::new(());

pub enum Input {
    Key(KeyEvent),
    Resized,
    Suspend,
    /// A hang-up comes as SIGHUP, even where that signal is ignored.
    End(i32),
}

/// Not ratatui's `Terminal`, which writes something for every frame, and panics on a terminal that has gone.
#[derive(Default)]
pub struct Terminal {
    shown: Buffer,
}

impl Terminal {
    pub fn take() -> io::Result<(Self, mpsc::Receiver<Input>)> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        let inputs = listen()?;
        let mut terminal = Self::default();
        terminal.enter()?;
        Ok((terminal, inputs))
    }

    fn enter(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_OURS.store(true, SeqCst);
        self.forget();
        execute!(io::stdout(), EnterAlternateScreen, cursor::Hide)
    }

    /// Forgets what is on screen, so that the next frame is drawn whole.
    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    /// Sends what differs from the last frame, which may be nothing at all. Returns the bytes that
    /// this took for each cell of the screen.
    pub fn draw(&mut self, render: impl FnOnce((u16, u16)) -> Buffer) -> io::Result<f64> {
        let (width, height) = terminal::size()?;
        let frame = render((width.min(1000), height.min(500)));
        if frame == self.shown {
            return Ok(0.0);
        }
        let mut bytes = Vec::new();
        if frame.area != self.shown.area {
            self.shown = Buffer::empty(frame.area);
            crossterm::queue!(bytes, terminal::Clear(terminal::ClearType::All))?;
        }
        bytes.extend(encoder::changes(&self.shown, &frame).into_bytes());
        IS_WRITING.store(true, SeqCst);
        let mut out = io::stdout();
        let result = out.write_all(&bytes).and_then(|()| out.flush());
        IS_WRITING.store(false, SeqCst);
        self.shown = frame;
        result.map(|()| bytes.len() as f64 / self.shown.content.len().max(1) as f64)
    }

    /// Restores the terminal and stops reading keys while `work`, such as an editor or ssh, uses it.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> T {
        give_back();
        // crossterm takes this for a resize, which ends its wait for a key.
        let _ = raise(libc::SIGWINCH);
        let keyboard = KEYBOARD.lock();
        let result = work();
        // If the terminal has gone meanwhile, drawing the next frame fails and ends the UI.
        let _ = self.enter();
        drop(keyboard);
        result
    }

    pub fn suspend(&mut self) {
        let _ = self.lend(|| emulate_default_handler(libc::SIGTSTP));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_OURS.swap(false, SeqCst) {
        let _ = terminal::disable_raw_mode();
        IS_WRITING.store(true, SeqCst);
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
        IS_WRITING.store(false, SeqCst);
    }
}

/// Starts the threads that read keys, signals and a hang-up. They are never joined, since each may
/// block for ever.
fn listen() -> io::Result<mpsc::Receiver<Input>> {
    let (sender, inputs) = mpsc::channel();
    let mut caught =
        signal_hook::iterator::Signals::new(signals::ending().into_iter().chain([libc::SIGTSTP]))?;
    // The first call makes crossterm listen for SIGWINCH, on which `lend` relies. Whoever started
    // us may have left it blocked.
    event::poll(Duration::ZERO)?;
    SigSet::from(Signal::SIGWINCH).thread_unblock()?;
    let (keys, hang_ups) = (sender.clone(), sender.clone());
    thread::Builder::new().spawn(move || read_keys(&keys))?;
    thread::Builder::new().spawn(move || {
        descriptors::await_hang_up(io::stdin());
        end(&hang_ups, libc::SIGHUP);
    })?;
    thread::Builder::new().spawn(move || {
        for signal in caught.forever() {
            match (signal, IS_OURS.load(SeqCst)) {
                (libc::SIGTSTP, true) => drop(sender.send(Input::Suspend)),
                (libc::SIGTSTP, false) => drop(emulate_default_handler(signal)),
                // While the terminal is lent, Ctrl-C and Ctrl-\ are meant for the editor or ssh.
                (libc::SIGINT | libc::SIGQUIT, false) => {}
                _ => end(&sender, signal),
            }
        }
    })?;
    Ok(inputs)
}

/// Waits without a timeout, since crossterm spins through the last millisecond of one.
fn read_keys(inputs: &mpsc::Sender<Input>) -> io::Result<()> {
    loop {
        if !IS_OURS.load(SeqCst) {
            thread::sleep(Duration::from_millis(10));
            continue;
        }
        let _keyboard = KEYBOARD.lock();
        let input = match event::read()? {
            Event::Key(key) if !key.is_release() => Input::Key(key),
            Event::Resize(..) => Input::Resized,
            _ => continue,
        };
        inputs.send(input).map_err(|_| io::ErrorKind::BrokenPipe)?;
    }
}

/// Asks the UI to end. If the UI is stuck writing to the terminal, the process exits, which also stops
/// the run.
fn end(inputs: &mpsc::Sender<Input>, signal: i32) -> ! {
    let _ = inputs.send(Input::End(signal));
    loop {
        thread::sleep(STUCK_LIMIT);
        if IS_WRITING.load(SeqCst) {
            let _ = terminal::disable_raw_mode();
            signal_hook::low_level::exit(128 + signal);
        }
    }
}
