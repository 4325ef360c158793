//! Tests of the real binary, with real processes. They are one crate, so that they link once.
//!
//! Those marked `#[ignore = "needs …"]` need a system package; `tests/run` installs it and runs them.

mod support;
