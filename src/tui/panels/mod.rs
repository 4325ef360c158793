//! The panels that screens are made of, a file for each.

pub mod chrome;
pub mod cpu_chart;
pub mod curve;
pub mod processes;
pub mod threads;
