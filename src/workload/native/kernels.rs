//! Three ways to compute entries of a matrix's square.

use std::ops::Range;

use crate::sys::gemm;

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Kernel {
    /// i-j-k: walks down columns, and misses the cache at every step.
    Naive,
    /// i-k-j: walks along rows.
    RowMajor,
    Tuned,
}

impl Kernel {
    /// Writes these entries of the square, counted row by row, and touches no others.
    pub fn square(self, input: &[f64], size: usize, mut entries: Range<usize>, square: &mut [f64]) {
        while !entries.is_empty() {
            let (row, column) = (entries.start / size, entries.start % size);
            let (rows, columns) = match entries.len() / size {
                whole_rows @ 1.. if column == 0 => (whole_rows, size),
                _ => (1, entries.len().min(size - column)),
            };
            let block = entries.start..entries.start + rows * columns;
            entries.start = block.end;
            let (left, right) = (&input[row * size..][..rows * size], &input[column..]);
            self.multiply(left, right, &mut square[block], columns, size);
        }
    }

    /// `out` is whole rows, or a part of one.
    fn multiply(self, left: &[f64], right: &[f64], out: &mut [f64], columns: usize, size: usize) {
        let rows = left.chunks(size).zip(out.chunks_mut(columns));
        match self {
            Self::Naive => rows.for_each(|(factors, out_row)| {
                for (column, entry) in out_row.iter_mut().enumerate() {
                    let column = right[column..].iter().step_by(size);
                    *entry = factors.iter().zip(column).map(|(a, b)| a * b).sum();
                }
            }),
            Self::RowMajor => rows.for_each(|(factors, out_row)| {
                out_row.fill(0.0);
                for (factor, right_row) in factors.iter().zip(right.chunks(size)) {
                    for (entry, other) in out_row.iter_mut().zip(right_row) {
                        *entry += factor * other;
                    }
                }
            }),
            Self::Tuned => gemm::multiply(left, right, out, columns, size),
        }
    }
}
