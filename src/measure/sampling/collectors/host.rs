//! The host's memory, and how busy its cores are.

use super::{Budget, Collector, Sources};
use crate::event::Event;

pub struct Host;

impl Collector for Host {
    fn is_due(&mut self, sources: &Sources<'_>, budget: &mut Budget) -> bool {
        sources.host.is_due() && budget.is_available()
    }

    fn collect(&mut self, sources: &mut Sources<'_>) -> Vec<Event> {
        vec![Event::Host(sources.host.sample())]
    }
}
