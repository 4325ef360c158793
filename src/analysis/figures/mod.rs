//! Results and timelines as figures, which the terminal and SVG both draw.

mod curve;
mod derived;
mod timeline;

pub use curve::{Backdrop, curve, hush_unsure_fits};
pub use derived::{efficiency, residuals, scaling, speedup};
pub use timeline::timelines;
