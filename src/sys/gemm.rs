//! Blocked matrix multiplication, with vector instructions picked at run time.

/// `out = left · right`, all row-major with rows `stride` apart: `left` is `rows` × `stride`,
/// `right` is `stride` × `columns`. Does nothing where a slice is too short for that.
pub fn multiply(
    left: &[f64],
    right: &[f64],
    out: &mut [f64],
    rows: usize,
    columns: usize,
    stride: usize,
) {
    let extent = |rows: usize, columns: usize| {
        rows.checked_sub(1)?
            .checked_mul(stride)?
            .checked_add(columns)
    };
    let holds = |slice: &[f64], rows, columns| {
        extent(rows, columns).is_some_and(|needed| needed <= slice.len())
    };
    if columns > stride
        || !(holds(left, rows, stride)
            && holds(right, stride, columns)
            && holds(out, rows, columns))
    {
        return;
    }
    let step = stride as isize;
    // SAFETY: the three extents were checked above; `out` is borrowed alone, and its rows do not
    // overlap because `columns <= stride`.
    unsafe {
        matrixmultiply::dgemm(
            rows,
            stride,
            columns,
            1.0,
            left.as_ptr(),
            step,
            1,
            right.as_ptr(),
            step,
            1,
            0.0,
            out.as_mut_ptr(),
            step,
            1,
        );
    }
}
