//! The UI: what it takes, what it sends, and how soon it answers.

use std::thread::sleep;
use std::time::{Duration, Instant};

use vt100::{Color, Screen};

use crate::kernel::Observer;
use crate::rig::Rig;
use crate::sampling::asleep;
use crate::table::{MIB, Row, medians, ms};
use crate::terminal::{FIRST_TAB, Terminal};
use crate::{Result, peers};

const LIVE: Duration = Duration::from_secs(10);
const STILL: Duration = Duration::from_secs(2);
/// For the frame that shows a change of state.
const LAST_FRAME: Duration = Duration::from_millis(500);

pub fn live(rig: &Rig) -> Result<Vec<Row>> {
    let mut terminal = Terminal::start(rig.run("fork-matrix").arg("--repeats=100"))?;
    terminal.await_tabs()?;
    rig.await_event("trial_end")?;
    let observer = Observer::find(terminal.pid)?;
    let before = observer.cpu()?;
    let live = terminal.bytes_per_second(LIVE);
    let percent = 100.0 * (observer.cpu()? - before) / LIVE.as_secs_f64();
    let (resident, pss) = (observer.peak_resident()? / MIB, observer.pss()? / MIB);
    terminal.press(' ')?;
    sleep(LAST_FRAME);
    let frozen = terminal.bytes_per_second(STILL);
    let btop = peers::btop_bytes_per_second(rig)?;
    drop(terminal);

    let mut terminal = Terminal::start(rig.run("fork-matrix").args([
        "--set",
        "size=300",
        "--set=linger=0s",
        "--repeats",
        "1",
    ]))?;
    rig.await_event("end")?;
    sleep(LAST_FRAME);
    let finished = terminal.bytes_per_second(STILL);
    Ok(vec![
        Row::new(
            "the first experiment, `fork-matrix`, UI on: CPU",
            format!("{percent:.2}% of a core"),
            "≤ 1.5%",
            percent <= 1.5,
        ),
        Row::new(
            "the same: resident memory",
            format!("{resident:.1} MiB as the sum of peak RES; {pss:.1} MiB of PSS"),
            "≤ 20 MiB",
            resident <= 20.0,
        ),
        Row::new(
            "bytes to the terminal, live",
            format!(
                "{:.1} kB/s; btop {:.1} kB/s; {:.2}×",
                live / 1e3,
                btop / 1e3,
                live / btop
            ),
            "≤ 0.4× btop at 1 Hz",
            live <= 0.4 * btop,
        ),
        Row::new(
            "the same, frozen; finished",
            format!("{frozen:.0} B/s; {finished:.0} B/s"),
            "0",
            frozen + finished == 0.0,
        ),
    ])
}

/// Over two whole rounds of the experiment, since its three points differ in cost.
pub fn copy_on_write(rig: &Rig) -> Result<Vec<Row>> {
    let mut terminal = Terminal::start(rig.run("fork-cow").arg("--repeats=100"))?;
    terminal.await_tabs()?;
    rig.await_event("sample")?;
    let observer = Observer::find(terminal.pid)?;
    let (before, start) = (observer.cpu()?, Instant::now());
    rig.await_events("trial_end", 6)?;
    let percent = 100.0 * (observer.cpu()? - before) / start.elapsed().as_secs_f64();
    Ok(vec![Row::new(
        "`fork-cow`, UI on: CPU",
        format!("{percent:.2}% of a core"),
        "≤ 2.5%",
        percent <= 2.5,
    )])
}

pub fn latency(rig: &Rig) -> Result<Vec<Row>> {
    let [first] = medians(9, || {
        let mut terminal = Terminal::start(&rig.run("fork-matrix"))?;
        terminal.await_tabs()?;
        Ok([terminal.started.elapsed().as_secs_f64()])
    })?;

    let mut terminal = Terminal::start(&rig.run_crowd(asleep(5000))?)?;
    rig.await_crowd()?;
    sleep(Duration::from_secs(1));
    let [memory, overview] = medians(11, || {
        Ok([
            switch_tab(&mut terminal, '2')?,
            switch_tab(&mut terminal, '1')?,
        ])
    })?;
    rig.dismiss_crowd()?;
    rig.await_event("end")?;
    let key = memory.max(overview);
    Ok(vec![
        Row::new("start to first frame", ms(first), "≤ 50 ms", first <= 0.05),
        Row::new(
            "key to frame, live, 5000 processes",
            ms(key),
            "≤ 30 ms",
            key <= 0.03,
        ),
    ])
}

/// Frames keep coming in a live run, so the answer to the key is the one that moves the highlight.
fn switch_tab(terminal: &mut Terminal, key: char) -> Result<f64> {
    sleep(Duration::from_millis(70));
    terminal.catch_up();
    let (before, start) = (look_of_first_tab(terminal.screen()), Instant::now());
    terminal.press(key)?;
    terminal.await_screen("another tab", |screen| look_of_first_tab(screen) != before)?;
    Ok(start.elapsed().as_secs_f64())
}

fn look_of_first_tab(screen: &Screen) -> Option<(Color, Color, bool, bool)> {
    let mut rows = screen.rows(0, screen.size().1.get()).enumerate();
    let (row, column) =
        rows.find_map(|(row, text)| Some((row, text[..text.find(FIRST_TAB)?].chars().count())))?;
    let cell = screen.cell(row as u16, (column + FIRST_TAB.len() - 1) as u16)?;
    Some((cell.fgcolor(), cell.bgcolor(), cell.bold(), cell.inverse()))
}
