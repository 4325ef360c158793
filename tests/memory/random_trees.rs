//! Seeded trees that fork, write, rest, exec and exit, with a peak that is known by arithmetic.

use std::collections::{BTreeMap, HashMap};

use super::{assert_holds, tolerance};
use crate::support::summary::MIB;
use crate::support::{Sandbox, items};

/// Set SPAWNSCOPE_TREES for more.
const TREES: u64 = 12;
const STEPS: usize = 14;
const MOST_PROCESSES: usize = 6;

/// A block of memory as one process has it. Processes with the same `copy` share its pages.
#[derive(Clone, Copy)]
struct Block {
    copy: usize,
    mebibytes: usize,
}

/// The steps for `puppets.c`, and the peak in MiB.
fn generate(seed: u64) -> (Vec<String>, f64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut processes = BTreeMap::from([(0, BTreeMap::<usize, Block>::new())]);
    // A tree that ends before the first sample would have no PSS.
    let (mut steps, mut peak, mut born) = (vec!["0:r:150".to_owned()], 0, 1);
    while steps.len() < STEPS {
        let (index, who) = (steps.len(), *random.choice(processes.keys()).unwrap());
        let block = random.choice(processes[&who].keys()).copied();
        let own = processes.get_mut(&who).unwrap();
        let (verb, number) = match (random.u8(..12), block) {
            (0 | 1, _) | (_, None) => {
                let mebibytes = random.usize(8..40);
                own.insert(
                    index,
                    Block {
                        copy: index,
                        mebibytes,
                    },
                );
                ('a', mebibytes)
            }
            (2..=4, Some(block)) => {
                own.get_mut(&block).unwrap().copy = index;
                ('w', block)
            }
            (5, Some(block)) => {
                own.remove(&block);
                ('u', block)
            }
            (6 | 7, _) if born < MOST_PROCESSES => {
                let inherited = own.clone();
                processes.insert(born, inherited);
                born += 1;
                ('f', born - 1)
            }
            (8, _) if who != 0 => {
                own.clear();
                ('e', 0)
            }
            (9, _) if who != 0 => {
                processes.remove(&who);
                ('x', 0)
            }
            _ => ('r', random.choice([5, 30, 80, 120]).unwrap()),
        };
        steps.push(format!("{who}:{verb}:{number}"));
        let blocks = processes.values().flat_map(BTreeMap::values);
        let copies: HashMap<_, _> = blocks.map(|block| (block.copy, block.mebibytes)).collect();
        peak = peak.max(copies.values().sum());
    }
    steps.extend(random.bool().then(|| "0:r:100".to_owned()));
    (steps, peak as f64)
}

#[test]
#[ignore = "slow"]
fn every_range_holds_the_peak_and_most_trees_get_a_figure() {
    let sandbox = Sandbox::new();
    sandbox.compile("puppets");
    let count = std::env::var("SPAWNSCOPE_TREES").map_or(TREES, |count| count.parse().unwrap());
    let trees: Vec<_> = (0..count).map(generate).collect();
    let workloads = trees.iter().enumerate().map(|(seed, (steps, _))| {
        format!(
            "[[workload]]\nlabel = '{seed}'\nwait = 'tree'\ncommand = './puppets {}'\n",
            steps.join(" ")
        )
    });
    let summary = sandbox.once(&format!(
        "run.sample_every = '25ms'\n{}",
        String::from_iter(workloads)
    ));
    assert_eq!(items(&summary["trials"]).len(), trees.len());
    for trial in items(&summary["trials"]) {
        let seed: usize = trial["workload"].as_str().unwrap().parse().unwrap();
        println!("./puppets {}", trees[seed].0.join(" "));
        assert_holds(trial, trees[seed].1);
    }
    let mut figures = 0;
    for (point, (steps, peak)) in items(&summary["points"]).iter().zip(&trees) {
        if let Some(bytes) = point["metrics"]["peak_pss_bytes"]["median"].as_f64() {
            let error = (bytes / MIB - peak).abs();
            assert!(error <= tolerance(*peak), "{bytes} for {steps:?}");
            figures += 1;
        }
    }
    assert!(
        4 * figures >= 3 * count,
        "{figures} figures in {count} trees"
    );
}
