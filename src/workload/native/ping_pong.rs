//! A message to another process and back.

use std::io;

use super::ring::Ring;
use super::{Harness, check};
use crate::catalogue::Args;

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (size, round_trips) = (args.count("size"), args.count("round_trips"));
    let mut pair = Ring::new(&mut harness.family, 2, args, size, |it, to| to.send(it))?;
    let out: Vec<u8> = (0..size).map(|index| (index % 251) as u8 + 1).collect();
    let mut back = vec![0; size];
    pair.lap(&out, &mut back)?;
    back.fill(0);
    harness.hold()?;

    let seconds = harness.repeated(None, |_| {
        (0..round_trips).try_for_each(|_| pair.lap(&out, &mut back))
    })? / round_trips as f64;
    pair.close(&mut harness.family)?;
    let intact = (0..size).filter(|&at| out[at] == back[at]).count();
    check("the number of bytes that came back intact", intact, size)?;
    harness.answer(intact)?;
    harness.report(&[("round_trip_s", seconds), ("one_way_s", seconds / 2.0)])
}
