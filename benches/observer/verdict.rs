//! How soon `bench` tells apart two commands that differ by 10%, beside hyperfine.

use std::time::Instant;

use crate::Result;
use crate::rig::{self, Rig};
use crate::table::{Row, median};

const RUNS: usize = 20;

pub fn time_to_answer(rig: &Rig) -> Result<Vec<Row>> {
    let hash = |megabytes: u32| format!("head -c {megabytes}000000 /dev/zero | md5sum");
    let start = Instant::now();
    rig::stdout(
        rig.command("hyperfine")
            .args(["--shell=sh", &hash(10), &hash(11)]),
    )?;
    let theirs = start.elapsed().as_secs_f64();
    let (ours, [right, _]) = verdicts(rig, [hash(10), hash(11)])?;
    let (_, winners) = verdicts(rig, [hash(10), hash(10)])?;
    let false_winners: usize = winners.iter().sum();
    Ok(vec![
        Row::new(
            "`bench` to its answer, for hashes of 10 and 11 MB",
            format!("{ours:.1} s, right in {right} of {RUNS}; hyperfine {theirs:.1} s"),
            "always right, in ≤ 0.5× hyperfine's time",
            right == RUNS && ours <= 0.5 * theirs,
        ),
        Row::new(
            "the same, for two equal hashes: false winners",
            format!("{false_winners} of {RUNS}"),
            "≤ 1",
            false_winners <= 1,
        ),
    ])
}

/// The median time of a run, and how often each command was called the faster.
fn verdicts(rig: &Rig, commands: [String; 2]) -> Result<(f64, [usize; 2])> {
    let (mut times, mut wins) = (Vec::new(), [0; 2]);
    for _ in 0..RUNS {
        let (start, mut bench) = (Instant::now(), rig.spawnscope());
        bench.args(["bench", "--no-record", "-n", "first"]);
        let lead = rig::summary(bench.args(&commands))?["rankings"][0].take();
        times.push(start.elapsed().as_secs_f64());
        wins[usize::from(lead["best"]["workload"] != "first")] +=
            usize::from(lead["clear"] == true);
    }
    Ok((median(times), wins))
}
