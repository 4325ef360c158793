//! Children that compute or sleep, and a parent that reports each wait status as it comes.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Harness, check};
use crate::catalogue::Args;
use crate::event::{Change, Exit, signal_name};
use crate::sys::mapping::{Mapping, Pages};
use crate::sys::wait::WaitFor;

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (children, n) = (args.count("children"), args.count("n") as u64);
    let computes = args.choice("task") == "fib";
    let results = Mapping::<AtomicU64>::new(children + 1, Pages::Shared)?;
    let (finished, _) = harness.timed(None, |harness| {
        for number in 1..=children {
            let pid = harness.family.fork(number, || {
                match computes {
                    true => results[number].store(fib_by_iteration(n), Relaxed),
                    false => std::thread::sleep(args.duration("duration")),
                }
                Ok(())
            })?;
            println!("child {number}: started as pid {pid}");
        }
        report_until_all_end(harness)
    })?;

    if computes && !finished.is_empty() {
        let (what, expected) = (format!("fib({n})"), fib_by_doubling(n).0);
        for &number in &finished {
            check(&what, results[number].load(Relaxed), expected)?;
        }
        harness.answer(results[finished[0]].load(Relaxed))?;
    }
    harness.report(&[("signalled", (children - finished.len()) as f64)])
}

/// Returns the children that exited. A signal to a child is the exercise, and no error.
fn report_until_all_end(harness: &mut Harness) -> io::Result<Vec<usize>> {
    let mut exits = Vec::new();
    harness.send_changes()?;
    while let Some((number, change)) = harness.family.next_change(WaitFor::EndingOrJobControl)? {
        match change {
            Change::Ended { exit, .. } => {
                println!("child {number}: {exit}");
                exits.extend(matches!(exit, Exit::Code { .. }).then_some(number));
            }
            Change::Stopped(signal) => {
                println!("child {number}: stopped by {}", signal_name(signal))
            }
            _ => println!("child {number}: continued"),
        }
        harness.send_changes()?;
    }
    Ok(exits)
}

fn fib_by_iteration(n: u64) -> u64 {
    let step = |(this, next): (u64, u64), _| (next, this.wrapping_add(next));
    (0..n).fold((0, 1), step).0
}

/// fib(n) and fib(n + 1) in log n steps, as an independent check.
fn fib_by_doubling(n: u64) -> (u64, u64) {
    if n == 0 {
        return (0, 1);
    }
    let (this, next) = fib_by_doubling(n / 2);
    let even = this.wrapping_mul(next.wrapping_mul(2).wrapping_sub(this));
    let odd = (this.wrapping_pow(2)).wrapping_add(next.wrapping_pow(2));
    match n % 2 {
        0 => (even, odd),
        _ => (odd, even.wrapping_add(odd)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_check_knows_the_published_answer() {
        let (answer, _) = super::fib_by_doubling(5_000_000_000);
        assert_eq!(answer, 10_859_268_830_657_044_933);
    }
}
