//! What `clients` adds to each call by timing it, beside the cheapest call that is worth timing.

use std::fs;

use crate::Result;
use crate::rig::{self, Rig};
use crate::table::{Row, medians};

/// The time for each call of an empty function is all overhead. Unlike the difference between a
/// timed and a bare loop, it is not lost in the machine's noise.
pub fn cost_of_timing(rig: &Rig) -> Result<Vec<Row>> {
    fs::write(rig.path("bare_loop.erl"), include_str!("bare_loop.erl"))?;
    let nanoseconds = |keys: &str| -> Result<f64> {
        let workload = format!("erlang = \"bare_loop.erl\"\ninit = \"start\"\n{keys}");
        let summary = rig::summary(&mut rig.run_text(&workload, "repeats = 1")?)?;
        Ok(1e9 / rig::number(&summary, "/trials/0/metrics/calls_per_s")?)
    };
    let [added, bare] = medians(3, || {
        Ok([
            nanoseconds("call = \"nothing\"\nclients = 1\nbudget = \"300ms\"")?,
            nanoseconds("call = \"loop\"\nprobe = \"off\"")?,
        ])
    })?;
    let percent = 100.0 * added / bare;
    Ok(vec![Row::new(
        "what `clients` adds to each call",
        format!("{added:.0} ns, {percent:.1}% of a bare `gen_server:call`"),
        "≤ 10%",
        percent <= 10.0,
    )])
}
