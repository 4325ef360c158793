//! The terminal UI.
//!
//! `app` turns keys into effects and state into frames, and `driver` carries the effects out. A
//! screen lays out panels, which draw a `Moment` with widgets.

mod app;
mod capabilities;
mod clock;
mod columns;
mod dialogs;
mod driver;
mod effect;
mod encoder;
mod figures;
mod footer;
mod keymap;
mod moment;
mod pace;
mod panels;
mod picker;
mod rows;
mod screens;
mod shown;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod viewer;
mod widgets;

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

pub use capabilities::{Capabilities, spell_in_ascii};
pub use widgets::chart::as_text as chart_as_text;

use self::app::App;
use self::driver::Driver;
use self::effect::Effect;
use self::pace::Pace;
use self::terminal::{Input, Terminal};
use self::viewer::Viewer;
use crate::failure::{Failure, Result, cause};
use crate::watch::WatchedRun;

/// Shows a run, or without one the picker. Returns the last run shown, and the signal that ended the UI.
pub fn run(watch: Option<WatchedRun>) -> Result<(Option<WatchedRun>, Option<i32>)> {
    let mut app = App::new(watch.map(|watch| Viewer::new(watch, Vec::new())));
    if app.viewer.is_none() {
        app.picker.refresh();
    }
    let (terminal, inputs) = Terminal::take().map_err(|error| {
        let cause = cause(&error);
        Failure::Missing(format!("cannot use the terminal: {cause}; try --headless"))
    })?;
    let mut driver = Driver {
        app,
        terminal,
        left: None,
        reruns: 0,
    };
    let signal = interact(&mut driver, &inputs);
    // Stop the run before restoring the terminal, which may be stuck or gone.
    driver.leave_run();
    Ok((driver.left.take(), signal))
}

fn interact(driver: &mut Driver, inputs: &Receiver<Input>) -> Option<i32> {
    let capabilities = Capabilities::from_environment();
    let (mut pace, mut answers_input) = (Pace::default(), true);
    loop {
        let drawn = driver
            .terminal
            .draw(|size| capabilities.reduce(driver.app.frame(size)));
        let Ok(bytes_per_cell) = drawn else {
            return Some(libc::SIGHUP);
        };
        let since = Instant::now();
        let pause = match driver.app.viewer.as_ref().filter(|it| it.is_moving()) {
            Some(viewer) if viewer.watch.is_open() && !answers_input => {
                pace.pause_after(bytes_per_cell)
            }
            Some(_) => pace::FRAME,
            None => Duration::MAX,
        };
        let first = inputs.recv_timeout(pause).ok();
        answers_input = first.is_some();
        if let Some(viewer) = &mut driver.app.viewer {
            viewer.advance(since.elapsed());
        }
        for input in first.into_iter().chain(inputs.try_iter()) {
            let mut effect = match input {
                Input::Key(key) => driver.app.key(key),
                Input::Resized => Effect::Redraw,
                Input::Suspend => Effect::Suspend,
                Input::End(signal) => Effect::Quit(Some(signal)),
            };
            while let Some(outward) = driver.app.settle(effect) {
                effect = match outward {
                    Effect::Quit(signal) => return signal,
                    outward => driver.carry_out(outward).into(),
                };
            }
        }
    }
}
