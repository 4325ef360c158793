//! A long recording, made by repeating the middle of a short real one at later and later times.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use vt100::Screen;

use crate::rig::{self, Crowd, Rig};
use crate::table::{MIB, Row, medians, ms};
use crate::terminal::Terminal;
use crate::{Result, kernel};

const REAL: Duration = Duration::from_secs(8);
const HOUR: Duration = Duration::from_secs(3600);
const SAMPLE_MICROS: u64 = 100_000;
/// Where the cumulative counters begin in a process's row, after its state and thread count.
const FIRST_COUNTER: usize = 2;

fn record(rig: &Rig) -> Result<String> {
    let mut front = rig::quietly(
        rig.run_crowd(Crowd {
            manner: "busy",
            count: 8,
        })?
        .arg("--headless"),
    )?;
    rig.await_crowd()?;
    sleep(REAL);
    rig.dismiss_crowd()?;
    front.0.wait()?;
    Ok(fs::read_to_string(rig.recording())?)
}

/// A replay folds and thins as the live UI does, so its memory is that of a UI left on for as long.
/// Thinning begins within the second hour.
pub fn six_hours(rig: &Rig) -> Result<Vec<Row>> {
    let long = rig.path("long.jsonl");
    stretch(&record(rig)?, 6 * HOUR, &long)?;
    let (_, [_, memory]) = open(rig, &long)?;
    fs::remove_file(long)?;
    Ok(vec![Row::new(
        "the UI's memory after six hours of 8 busy processes",
        format!("{:.1} MiB", memory / MIB),
        "≤ 200 MiB",
        memory <= 200.0 * MIB,
    )])
}

pub fn an_hour(rig: &Rig) -> Result<Vec<Row>> {
    let (real, long) = (record(rig)?, rig.path("long.jsonl"));

    stretch(&real, HOUR / 10, &long)?;
    let [short_open, short_memory] = medians(3, || open(rig, &long).map(|(_, cost)| cost))?;
    stretch(&real, HOUR, &long)?;
    let [open_time, memory] = medians(3, || open(rig, &long).map(|(_, cost)| cost))?;
    let (megabytes, seek) = (
        long.metadata()?.len() as f64 / 1e6,
        seek(open(rig, &long)?.0)?,
    );
    Ok(vec![
        Row::new(
            "an hour's recording of 8 busy processes: size",
            format!("{megabytes:.1} MB"),
            "≤ 30 MB",
            megabytes <= 30.0,
        ),
        Row::new(
            "the same: opening it",
            ms(open_time),
            "≤ 1 s",
            open_time <= 1.0,
        ),
        Row::new("the same: a seek", ms(seek), "≤ 50 ms", seek <= 0.05),
        Row::growth(
            "duration (6 to 60 minutes), to open",
            (short_open, short_memory),
            (open_time, memory),
        ),
    ])
}

/// With the time until it is all read and on screen, and the peak memory by then.
pub fn open(rig: &Rig, recording: &Path) -> Result<(Terminal, [f64; 2])> {
    let size = recording.metadata()?.len() as f64;
    let mut terminal = Terminal::start(rig.spawnscope().arg("replay").arg(recording))?;
    rig::until("the recording to be read", || {
        kernel::figure(terminal.pid, "io", "rchar")
            .ok()
            .filter(|&read| read >= size)
    })?;
    terminal.await_tabs()?;
    let cost = [
        terminal.started.elapsed().as_secs_f64(),
        kernel::figure(terminal.pid, "status", "VmHWM")?,
    ];
    Ok((terminal, cost))
}

/// With playing stopped, a change on screen is the answer to the key.
fn seek(mut terminal: Terminal) -> Result<f64> {
    sleep(Duration::from_millis(300));
    if terminal.bytes_per_second(Duration::from_millis(1100)) > 0.0 {
        terminal.press(' ')?;
    }
    let [forward] = medians(9, || Ok([time_seek(&mut terminal, '}')?]))?;
    let [back] = medians(5, || Ok([time_seek(&mut terminal, '{')?]))?;
    Ok(forward.max(back))
}

/// Until the status line, which gives the moment on screen, has changed.
pub fn time_seek(terminal: &mut Terminal, key: char) -> Result<f64> {
    let status = |screen: &Screen| screen.contents().lines().next().map(str::to_owned);
    sleep(Duration::from_millis(80));
    terminal.catch_up();
    let (before, start) = (status(terminal.screen()), Instant::now());
    terminal.press(key)?;
    terminal.await_screen("another moment", |screen| status(screen) != before)?;
    Ok(start.elapsed().as_secs_f64())
}

fn stretch(real: &str, length: Duration, to: &Path) -> Result<()> {
    let (header, records) = real.split_once('\n').ok_or("the recording is empty")?;
    let records = records
        .lines()
        .map(serde_json::from_str)
        .collect::<serde_json::Result<Vec<Value>>>()?;
    let is_steady = |record: &Value| {
        record["e"]
            .get("sample")
            .is_some_and(|sample| sample.get("gone").is_none())
    };
    let (first, last) = records
        .iter()
        .position(is_steady)
        .zip(records.iter().rposition(is_steady))
        .ok_or("the recording has no samples")?;
    let middle = &records[first..=last];
    let time = |record: &Value| record["t"].as_u64().unwrap_or_default();
    let period = time(&records[last]) - time(&records[first]) + SAMPLE_MICROS;
    let copies = (length.as_micros() as u64).div_ceil(period);

    // Counters start near 0, so each copy goes on from the last values of the one before.
    let mut gains = HashMap::new();
    for mut record in middle.iter().cloned() {
        gains.extend(counters(&mut record).into_iter().map(|(owner, values)| {
            (
                owner,
                Vec::from_iter(values.iter().filter_map(Value::as_u64)),
            )
        }));
    }
    let mut file = BufWriter::new(File::create(to)?);
    writeln!(file, "{header}")?;
    let parts = [(&records[..first], 0)]
        .into_iter()
        .chain((0..copies).map(|copy| (middle, copy)))
        .chain([(&records[last + 1..], copies - 1)]);
    for (part, copy) in parts {
        for mut record in part.iter().cloned() {
            record["t"] = (time(&record) + copy * period).into();
            for (owner, values) in counters(&mut record) {
                for (value, gain) in values
                    .iter_mut()
                    .zip(gains.get(&owner).into_iter().flatten())
                {
                    *value = (value.as_u64().unwrap_or_default() + copy * gain).into();
                }
            }
            writeln!(file, "{record}")?;
        }
    }
    Ok(file.flush()?)
}

/// A sample's cumulative counters: each process's under its pid, and the tree's under `None`.
fn counters(record: &mut Value) -> Vec<(Option<u64>, &mut [Value])> {
    let mut found = Vec::new();
    for (key, value) in record
        .pointer_mut("/e/sample")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
    {
        match (key.as_str(), value) {
            ("total", Value::Array(total)) => found.push((None, &mut total[..])),
            ("cpu", Value::Array(rows)) => found.extend(rows.iter_mut().filter_map(|row| {
                Some((
                    row[0].as_u64(),
                    row[1].as_array_mut()?.get_mut(FIRST_COUNTER..)?,
                ))
            })),
            _ => {}
        }
    }
    found
}
