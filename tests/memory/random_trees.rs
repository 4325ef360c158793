//! Seeded trees that fork, write, rest, exec and exit, with a peak that is known by arithmetic.

use std::collections::{BTreeMap, HashMap};

use super::hold_rule;
use crate::support::{Sandbox, items};

/// Set SPAWNSCOPE_TREES for more.
const TREES: u64 = 24;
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
    let (mut steps, mut peak, mut born) = (Vec::new(), 0, 1);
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
fn every_figure_is_right_or_a_bound() {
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
    let figures = items(&summary["trials"]).iter().filter_map(|trial| {
        let (steps, peak) = &trees[trial["workload"]
            .as_str()
            .unwrap()
            .parse::<usize>()
            .unwrap()];
        println!("./puppets {}", steps.join(" "));
        hold_rule(trial, *peak)
    });
    let figures = figures.count();
    println!("{figures} figures in {count} trees");
    assert!(figures > 0, "bounds alone would hold the rule too");
}
