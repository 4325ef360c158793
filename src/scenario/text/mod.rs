//! Step 1: TOML text as a tree of located values, the mistakes that point into it, and writing it.

mod document;
pub mod edit;
mod mistake;
pub mod overrides;
pub mod spelling;
pub mod syntax;

pub use document::{Field, HAS_NUL, Node, Section, Shape};
pub use mistake::{Location, Mistakes, Read};
