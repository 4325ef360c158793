//! A token round a ring of processes. Ping-pong and batching are rings of two.

use std::io;

use super::family::Family;
use super::link::{End, link};
use super::{Harness, check};
use crate::catalogue::Args;

/// The parent's two ends of a ring.
pub struct Ring {
    first: End,
    last: End,
}

impl Ring {
    /// Each child has a buffer of `size` bytes, which `relay` passes on once it has arrived. No
    /// process holds more than a few descriptors, however large the ring.
    pub fn new(
        family: &mut Family,
        members: usize,
        args: &Args,
        size: usize,
        relay: impl Fn(&[u8], &mut End) -> io::Result<()>,
    ) -> io::Result<Self> {
        let transport = args.choice("transport");
        let (first, mut last) = link(transport, size)?;
        let mut first = Some(first);
        for number in 1..members {
            let (mut onward, next) = link(transport, size)?;
            let mut next = Some(next);
            family.fork(number, || {
                drop((first.take(), next.take()));
                let mut message = vec![0; size];
                while last.receive(&mut message)? {
                    relay(&message, &mut onward)?;
                }
                onward.close();
                Ok(())
            })?;
            last = next.ok_or(io::ErrorKind::BrokenPipe)?;
        }
        let first = first.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { first, last })
    }

    pub fn lap(&mut self, out: &[u8], back: &mut [u8]) -> io::Result<()> {
        self.first.send(out)?;
        self.last.receive_from_child(back)
    }

    pub fn close(self, family: &mut Family) -> io::Result<()> {
        self.first.close();
        family.reap_all()
    }
}

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (processes, laps) = (args.count("processes"), args.count("laps"));
    let count_hop = |token: [u8; 8]| (u64::from_ne_bytes(token) + 1).to_ne_bytes();
    let relay = |token: &[u8], to: &mut End| to.send(&count_hop(token.as_chunks().0[0]));
    let (mut ring, _) = harness.timed(Some("create"), |harness| {
        let mut ring = Ring::new(&mut harness.family, processes, args, 8, relay)?;
        // A child is not ready until it has run once and taken its first faults.
        ring.lap(&[0; 8], &mut [0; 8]).map(|()| ring)
    })?;
    harness.hold()?;

    let hops = processes as u64 * laps as u64;
    let seconds = harness.repeated(Some("message"), |_| {
        let mut token = [0; 8];
        (0..laps).try_for_each(|_| ring.lap(&count_hop(token), &mut token))?;
        check("the number of hops", u64::from_ne_bytes(token), hops)
    })?;
    ring.close(&mut harness.family)?;
    harness.answer(hops)?;
    harness.report(&[("hop_s", seconds / hops as f64)])
}
