//! How much longer a job takes for being watched.

use crate::Result;
use crate::rig::{self, Rig};
use crate::table::{Change, Row, Verdict};

const PAIRS: usize = 30;
const SAMPLING_OFF: &str = "sample_every = \"off\"";

pub fn all_cores(rig: &Rig) -> Result<Vec<Row>> {
    compare(
        rig,
        "slowdown by sampling: a job on all cores",
        &rig::load_line(&["all-cores"])?,
        SAMPLING_OFF,
        1.5,
    )
}

pub fn mapping(rig: &Rig) -> Result<Vec<Row>> {
    compare(
        rig,
        "slowdown by sampling: a 2 GiB job that maps and unmaps",
        &rig::load_line(&["mapping"])?,
        SAMPLING_OFF,
        2.0,
    )
}

/// The ring must outlast the probe's interval of a second.
pub fn probe(rig: &Rig) -> Result<Vec<Row>> {
    let ring = "erlang = \"ring\"\nparams = { processes = 100_000, laps = 20 }";
    compare(
        rig,
        "slowdown by the Erlang probe: a ring of 100,000",
        ring,
        "probe = \"off\"",
        3.0,
    )
}

/// The order is on off, off on, on off, and so on, which cancels steady drift. The two unwatched
/// runs that meet in every four are the control: they should not differ.
fn compare(
    rig: &Rig,
    measure: &str,
    workload: &str,
    off: &str,
    most_percent: f64,
) -> Result<Vec<Row>> {
    let time = |setting: &str| {
        rig::number(
            &rig::summary(&mut rig.run_text(workload, &format!("repeats = 1\n{setting}"))?)?,
            "/trials/0/metrics/wall_s",
        )
    };
    time(off)?;
    let (mut pairs, mut controls) = (Vec::new(), Vec::new());
    while pairs.len() < PAIRS {
        let [first_on, first_off, second_off, second_on] =
            [time("")?, time(off)?, time(off)?, time("")?];
        pairs.extend([first_on / first_off, second_on / second_off]);
        controls.push(second_off / first_off);
    }
    let (change, control) = (Change::of(&pairs)?, Change::of(&controls)?);
    // A control that strays, or could be far beyond the target, shows a machine too noisy to tell.
    let is_control_sound = (control.low..=control.high).contains(&0.0)
        && control.high - control.low <= 4.0 * most_percent;
    let verdict = match is_control_sound {
        true if change.high <= most_percent => Verdict::Met,
        true if change.low > most_percent => Verdict::Missed,
        _ => Verdict::Inconclusive,
    };
    let figure = format!(
        "{change} over {} pairs; off against off {control}",
        pairs.len()
    );
    Ok(vec![Row {
        measure: measure.to_owned(),
        figure,
        target: format!("≤ {most_percent}%"),
        verdict,
    }])
}
