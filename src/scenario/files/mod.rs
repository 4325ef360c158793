//! The files that a scenario names, which travel with it and go into its recording.

pub mod includes;
mod metric_names;
pub mod project;
pub mod source;
pub mod travelling;
