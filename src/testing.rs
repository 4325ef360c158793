//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

use crate::analysis::{Keep, Run};
use crate::event::Reader;

pub const FORK_RECORDING: &[u8] = include_bytes!("../tests/fixtures/fork-cow.jsonl");
pub const ERLANG_RECORDING: &[u8] = include_bytes!("../tests/fixtures/erl-ring.jsonl");

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A draw from the standard normal distribution, by Box and Muller.
pub fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

pub fn replay(recording: &[u8]) -> Run {
    let mut reader = Reader::new(recording);
    let mut run = Run::new(reader.header().unwrap().into(), Keep::Everything);
    while let Some(line) = reader.next_line().unwrap() {
        run.read(line);
    }
    run.close();
    run
}
