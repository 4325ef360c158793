//! The understanding side: events folded into a [`Run`], and all that follows from one.
//!
//! Nothing here does I/O or reads a clock, so a replay equals the live run by construction.

pub mod answer;
pub mod beam;
pub mod capacity;
pub mod compare;
pub mod curve;
pub mod difference;
pub mod expect;
pub mod figures;
pub mod fit;
pub mod forecast;
mod growth;
pub mod hosts;
pub mod lanes;
pub mod point;
pub mod predict;
pub mod profile;
pub mod ranking;
pub mod results;
pub mod run;
pub mod tables;
pub mod trends;
pub mod warnings;

pub use results::Results;
pub use run::{Keep, Run};
