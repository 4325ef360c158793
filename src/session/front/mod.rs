//! The front's side of a run: starting an agent on each target, and relaying their events.

mod agents;
mod relay;
mod start;

pub use start::{Request, ResumePoint, attach, resume, start};
