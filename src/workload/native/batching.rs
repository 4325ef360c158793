//! A fixed number of items, sent in messages of a chosen size.

use std::io;

use super::ring::Ring;
use super::{Harness, check};
use crate::catalogue::Args;

const ITEM: usize = size_of::<u64>();

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let items = args.count("items");
    let batch = args.count("batch").min(items);
    let mut pair = Ring::new(&mut harness.family, 2, args, batch * ITEM, |message, to| {
        let items = message.as_chunks().0.iter().copied();
        to.send(&items.map(u64::from_ne_bytes).sum::<u64>().to_ne_bytes())
    })?;
    // Every item is 1, and zeroes fill up the last batch.
    let ones =
        |count| Vec::from_iter((0..batch).flat_map(|at| u64::from(at < count).to_ne_bytes()));
    let messages = items.div_ceil(batch);
    let (full, last) = (ones(batch), ones(items - (messages - 1) * batch));
    let mut reply = [0; ITEM];
    pair.lap(&full, &mut reply)?;
    harness.hold()?;

    let seconds = harness.repeated(None, |_| {
        let mut sum = 0;
        for number in 1..=messages {
            pair.lap(if number < messages { &full } else { &last }, &mut reply)?;
            sum += u64::from_ne_bytes(reply);
        }
        check("the sum of the items", sum, items as u64)
    })?;
    pair.close(&mut harness.family)?;
    harness.answer(items)?;
    harness.report(&[
        ("per_message_s", seconds / messages as f64),
        ("per_item_s", seconds / items as f64),
    ])
}
