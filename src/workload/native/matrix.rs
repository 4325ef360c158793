//! Squares a matrix in several processes, into shared memory.

use std::io;

use super::crew::Crew;
use super::kernels::Kernel;
use super::{Harness, check};
use crate::catalogue::{Args, matrix_rows};
use crate::sys::mapping::{Mapping, Pages};

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (size, processes) = (args.count("size"), args.count("processes"));
    let rows = matrix_rows(args);
    if rows > size {
        return Err(io::Error::other(format!(
            "these processes need {rows} rows, and the matrix has {size}; raise size, or lower rows_each"
        )));
    }
    let kernel: Kernel = args.choice("kernel").parse().map_err(io::Error::other)?;

    let pages = match args.choice("input") {
        "private" => Pages::Private,
        _ => Pages::Shared,
    };
    let mut writable = Mapping::new(size * size, pages)?;
    fill(&mut writable);
    let input: &[f64] = match args.choice("input") {
        "read-only" => writable.into_read_only()?,
        _ => &writable,
    };
    let mut square = Mapping::new(rows * size, Pages::Shared)?;

    let mut compute = |family: &mut _| {
        let mut do_share = |number: usize| {
            let boundary = |number: usize| {
                (rows as u128 * size as u128 * number as u128 / processes as u128) as usize
            };
            let entries = boundary(number)..boundary(number + 1);
            kernel.square(input, size, entries, &mut square);
            Ok(())
        };
        if processes == 1 {
            return do_share(0).map(|()| None);
        }
        let mut crew = Crew::start(family, processes - 1, &mut do_share)?;
        do_share(0)?;
        crew.await_done().map(|()| Some(crew))
    };
    let dismiss =
        |crew: Option<Crew>, family: &mut _| crew.map_or(Ok(()), |crew| crew.dismiss(family));
    let seconds = if harness.has_budget() {
        harness.family.keep_quiet();
        harness.repeated(Some("compute"), |family| dismiss(compute(family)?, family))?
    } else {
        let linger = args.duration("linger");
        if !linger.is_zero() {
            harness.hold()?;
        }
        let (crew, seconds) =
            harness.timed(Some("compute"), |harness| compute(&mut harness.family))?;
        harness.hold()?;
        std::thread::sleep(linger);
        let (_, ending) = harness.timed(None, |harness| dismiss(crew, &mut harness.family))?;
        seconds + ending
    };

    harness.answer(checked_sum(input, &square, size)?)?;
    let flops = 2.0 * rows as f64 * (size * size) as f64;
    harness.report(&[("flops_per_s", flops / seconds)])
}

/// Digits from the Park–Miller generator.
fn fill(matrix: &mut [f64]) {
    const MODULUS: u64 = (1 << 31) - 1;
    let mut state = 1_234_567;
    for entry in matrix {
        state = 16_807 * state % MODULUS;
        *entry = (10 * state / MODULUS) as f64;
    }
}

/// Each row of A·A must add up to that row of A times A's row sums. All are whole numbers below
/// 2^53, so the comparison is exact.
fn checked_sum(input: &[f64], square: &[f64], size: usize) -> io::Result<u128> {
    let row_sums: Vec<f64> = input.chunks(size).map(|row| row.iter().sum()).collect();
    let mut total = 0;
    for (found, factors) in square.chunks(size).zip(input.chunks(size)) {
        let sum: f64 = found.iter().sum();
        let expected = factors.iter().zip(&row_sums).map(|(a, b)| a * b).sum();
        check("the sum of a row", sum, expected)?;
        total += sum as u128;
    }
    Ok(total)
}
