//! How much longer a job takes for being watched.
//!
//! A shared machine's speed wanders by more than the targets, so a plain comparison of times could
//! decide nothing. Each measure here is built to see past that.

use std::fs;

use crate::Result;
use crate::rig::{self, Rig};
use crate::table::{Change, Row, Verdict};

/// Four figures in the order on, off, off, on, which cancels steady drift. The two unwatched ones
/// that meet are the control: they should not differ.
pub type Round = [f64; 4];

const ROUNDS: usize = 8;
const ROUNDS_OF_LAPS: usize = 300;
const RING: usize = 100_000;

pub fn all_cores(rig: &Rig) -> Result<Vec<Row>> {
    stalls(rig, "a job on all cores", "all-cores", 1.5)
}

pub fn mapping(rig: &Rig) -> Result<Vec<Row>> {
    stalls(rig, "a 2 GiB job that maps and unmaps", "mapping", 2.0)
}

fn stalls(rig: &Rig, job: &str, load: &str, most_percent: f64) -> Result<Vec<Row>> {
    let workload = rig::load_line(&[load])? + "\nmetrics = { stretch = 'stretch=(\\S+)' }";
    let stretch = |setting: &str| {
        let mut run = rig.run_text(&workload, &format!("repeats = 1\n{setting}"))?;
        rig::number(&rig::summary(&mut run)?, "/trials/0/metrics/stretch")
    };
    let (on, off) = ("", "sample_every = \"off\"");
    let round = |_| Ok([stretch(on)?, stretch(off)?, stretch(off)?, stretch(on)?]);
    let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    let measure = format!("time lost to stalls by sampling: {job}");
    Ok(vec![judge(&measure, &rounds, most_percent)?])
}

pub fn probe(rig: &Rig) -> Result<Vec<Row>> {
    let measure = "slowdown by the Erlang probe: a ring of 100,000, lap against lap";
    Ok(vec![judge(measure, &laps(rig)?, 3.0)?])
}

fn laps(rig: &Rig) -> Result<Vec<Round>> {
    fs::write(rig.path("probe_laps.erl"), include_str!("probe_laps.erl"))?;
    let workload =
        format!("erlang = \"probe_laps.erl\"\nargs = [{RING}, {ROUNDS_OF_LAPS}, \"laps\"]");
    rig::summary(&mut rig.run_text(&workload, "repeats = 1\nprobe = \"off\"")?)?;
    let times = fs::read_to_string(rig.path("laps"))?;
    let times: Vec<f64> = times
        .split_whitespace()
        .map(str::parse)
        .collect::<std::result::Result<_, _>>()?;
    Ok(times.as_chunks().0.to_vec())
}

pub fn judge(measure: &str, rounds: &[Round], most_percent: f64) -> Result<Row> {
    let pairs: Vec<f64> = rounds
        .iter()
        .flat_map(|[on, off, off_again, on_again]| [on / off, on_again / off_again])
        .collect();
    let controls: Vec<f64> = rounds
        .iter()
        .map(|[_, off, off_again, _]| off_again / off)
        .collect();
    let (change, control) = (Change::of(&pairs)?, Change::of(&controls)?);
    // A control that strays, or could be far beyond the target, shows a machine too noisy to tell.
    let is_control_sound = (control.low..=control.high).contains(&0.0)
        && control.high - control.low <= 4.0 * most_percent;
    let verdict = match is_control_sound {
        true if change.high <= most_percent => Verdict::Met,
        true if change.low > most_percent => Verdict::Missed,
        _ => Verdict::Inconclusive,
    };
    Ok(Row {
        measure: measure.to_owned(),
        figure: format!(
            "{change} over {} pairs; off against off {control}",
            pairs.len()
        ),
        target: format!("≤ {most_percent}%"),
        verdict,
    })
}
