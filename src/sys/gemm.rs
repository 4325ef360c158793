//! Blocked matrix multiplication, with vector instructions picked at run time.

/// `out = left · right`, all row-major with rows `stride` apart: `left` has `stride` columns, and
/// `right` has `columns`. Does nothing where a slice is too short for that.
pub fn multiply(left: &[f64], right: &[f64], out: &mut [f64], columns: usize, stride: usize) {
    let rows = left.len().checked_div(stride).unwrap_or_default();
    let extent = |rows: usize| ((rows - 1).saturating_mul(stride)).saturating_add(columns);
    if rows == 0 || columns > stride || right.len() < extent(stride) || out.len() < extent(rows) {
        return;
    }
    let (a, b, c, step) = (left.as_ptr(), right.as_ptr(), out.as_mut_ptr(), stride as _);
    // SAFETY: the extents were checked above; `out` is borrowed alone, and its rows do not overlap
    // because `columns <= stride`.
    unsafe {
        matrixmultiply::dgemm(
            rows, stride, columns, 1.0, a, step, 1, b, step, 1, 0.0, c, step, 1,
        );
    }
}
