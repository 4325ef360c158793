//! Programs that do not wait for the observer: one that copies pages late, and one that prints a lot.

use crate::Result;
use crate::rig::{self, Rig};
use crate::table::{Row, ms};

const TRIALS: usize = 5;
const TRUE_PEAK: f64 = 1000.0 * 1024.0 * 1024.0;

pub fn late_write(rig: &Rig) -> Result<Vec<Row>> {
    let workload = rig::load_line(&["late-write"])?;
    let summary = rig::summary(&mut rig.run_text(&workload, &format!("repeats = {TRIALS}"))?)?;
    let wall = rig::number(&summary, "/points/0/metrics/wall_s/mean")? * TRIALS as f64;
    let percent = 100.0 * rig::number(&summary, "/observer/cpu_s")? / wall;
    let peaks = (0..TRIALS).filter_map(|trial| {
        rig::number(&summary, &format!("/trials/{trial}/metrics/peak_pss_bytes")).ok()
    });
    let right = peaks
        .filter(|peak| (peak / TRUE_PEAK - 1.0).abs() <= 0.03)
        .count();
    Ok(vec![Row::new(
        "four children that copy 200 MiB each, late: CPU",
        format!("{percent:.2}% of a core; the peak was right in {right} of {TRIALS} trials"),
        "≤ 3%",
        percent <= 3.0 && right == TRIALS,
    )])
}

pub fn chatty(rig: &Rig) -> Result<Vec<Row>> {
    let workloads = r#"shell = "seq 2000000; echo rate=5"
        metrics = { rate = 'rate=(\S+)' }
        [[workload]]
        shell = "{ seq 2000000; echo rate=5; } | cat >/dev/null""#;
    let summary = rig::summary(&mut rig.run_text(workloads, "repeats = 40")?)?;
    let median = |point| rig::number(&summary, &format!("/points/{point}/metrics/wall_s/median"));
    let (ours, piped) = (median(0)?, median(1)?);
    Ok(vec![Row::new(
        "`wall_s` of two million lines, with a pattern to match",
        format!(
            "{}; piped to cat {}; {:.2}×",
            ms(ours),
            ms(piped),
            ours / piped
        ),
        "≤ 1.15× a pipe to `cat`",
        ours <= 1.15 * piped,
    )])
}
