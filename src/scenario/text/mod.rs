//! Step 1: TOML text as a tree of located values, the mistakes that point into it, and writing it.

pub mod document;
pub mod edit;
pub mod literal;
pub mod mistake;
pub mod overrides;
pub mod spelling;
pub mod syntax;
