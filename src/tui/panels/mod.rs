//! The panels that screens are made of, a file for each.

pub mod counters;
pub mod cpu_chart;
pub mod curve;
pub mod mappings;
pub mod memory_chart;
pub mod phase_strip;
pub mod process_totals;
pub mod processes;
pub mod tasks;
pub mod threads;
pub mod timeline;
