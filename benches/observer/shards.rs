//! Following a large Slurm array, whose parts are written here from one real trial's records.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rig::{self, Rig};
use crate::table::{MIB, Row};
use crate::terminal::Terminal;
use crate::{Result, kernel};

const SHARDS: usize = 200;
const ROUNDS: usize = 500;
/// These are written while the cost is measured, one a second in every shard.
const LIVE_ROUNDS: usize = 8;

pub fn follow(rig: &Rig) -> Result<Vec<Row>> {
    let workload =
        format!("command = ['true', '{{n}}']\nparams = {{ n = {{ from = 1, to = {ROUNDS} }} }}");
    rig::summary(&mut rig.run_text(&workload, "repeats = 1")?)?;
    let real = fs::read_to_string(rig.recording())?;
    let lines = real
        .lines()
        .map(serde_json::from_str)
        .collect::<serde_json::Result<Vec<Value>>>()?;
    let first = |kind: &str| {
        lines
            .iter()
            .find(|line| line["e"].get(kind).is_some())
            .cloned()
            .ok_or("the run lacks a record")
    };
    let (mut header, mut leg, mut end) = (lines[0].clone(), first("leg")?, first("trial_end")?);
    header["outline"]["repeats"] = SHARDS.into();
    header["targets"] = vec![json!({ "slurm": "" }); SHARDS].into();
    header["overrides"]["spread"] = true.into();

    let (recording, folder) = (rig.path("array.jsonl"), rig.path("array.jsonl.shards"));
    fs::create_dir(&folder)?;
    fs::write(&recording, format!("{header}\n"))?;
    let submitted = json!({ "secs_since_epoch": 0, "nanos_since_epoch": 0 });
    fs::write(
        folder.join("0.json"),
        json!({ "array": "a", "submitted": submitted, "start": 0, "shares": [] }).to_string(),
    )?;
    fs::write(
        folder.join("squeue"),
        format!("#!/bin/sh\nseq -f '%g|RUNNING|None' 0 {}", SHARDS - 1),
    )?;
    fs::set_permissions(folder.join("squeue"), PermissionsExt::from_mode(0o755))?;
    let mut parts = Vec::new();
    for shard in 0..SHARDS {
        leg["e"]["leg"]["target"] = shard.into();
        parts.push(File::create(folder.join(format!("0-{shard}-0.jsonl")))?);
        parts[shard].write_all(format!("{leg}\n").as_bytes())?;
    }
    let mut write_round = |point: usize| -> Result<()> {
        for (shard, part) in parts.iter_mut().enumerate() {
            let slot = json!({ "point": point, "repeat": shard });
            let start = json!({ "leg": 0, "trial": point, "t": point * 1_000_000, "e": { "trial_start": slot } });
            (end["trial"], end["t"]) = (point.into(), (point * 1_000_000 + 900_000).into());
            end["e"]["trial_end"]["slot"] = slot;
            part.write_all(format!("{start}\n{end}\n").as_bytes())?;
        }
        Ok(())
    };
    (0..ROUNDS - LIVE_ROUNDS - 1).try_for_each(&mut write_round)?;

    let path = format!("{}:{}", folder.display(), std::env::var("PATH")?);
    let mut terminal = Terminal::start(
        rig.spawnscope()
            .env("PATH", path)
            .arg("replay")
            .arg(recording),
    )?;
    let progress = format!("trial {}/", (ROUNDS - LIVE_ROUNDS - 1) * SHARDS);
    terminal.await_screen("the array to be read", |screen| {
        screen.contents().contains(&progress)
    })?;
    let (start, before) = (Instant::now(), kernel::cpu(terminal.pid)?);
    for point in ROUNDS - LIVE_ROUNDS - 1..ROUNDS - 1 {
        write_round(point)?;
        terminal.bytes_per_second(Duration::from_secs(1));
    }
    let share = (kernel::cpu(terminal.pid)? - before) / start.elapsed().as_secs_f64();
    let memory = kernel::figure(terminal.pid, "status", "VmHWM")?;
    fs::remove_dir_all(folder)?;
    Ok(vec![Row::new(
        "following 200 shards, at 100,000 trials and 200 more a second",
        format!("{:.1}% of a core; {:.0} MiB", 100.0 * share, memory / MIB),
        "≤ 10%; ≤ 300 MiB",
        share <= 0.1 && memory <= 300.0 * MIB,
    )])
}
