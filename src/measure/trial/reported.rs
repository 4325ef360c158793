//! What a workload has said of itself over its channel.

use indexmap::IndexSet;

use crate::event::{Metrics, Timeline};

#[derive(Default)]
pub struct Reported {
    pub metrics: Metrics,
    pub answer: Option<String>,
    pub failure: Option<String>,
    pub details: Option<String>,
    pub warnings: IndexSet<String>,
    pub timeline: Option<Box<Timeline>>,
    pub has_booted: bool,
    /// Its latest hold gave an exact reading of its true use.
    pub was_read_at_hold: bool,
    /// Its first span has begun, and its latest has ended.
    pub has_begun: bool,
    pub has_returned: bool,
}
