//! The host's memory, and how busy its cores are.

use std::time::Duration;

use super::{Budget, BudgetSize, Collector, Sources};
use crate::event::Event;

pub struct Host;

impl Collector for Host {
    fn budget(&self) -> BudgetSize {
        BudgetSize {
            name: "host",
            share_of_core: 0.003,
            most_saved: Duration::from_millis(5),
        }
    }

    fn is_due(&mut self, sources: &Sources<'_>, budget: &mut Budget) -> bool {
        sources.host.is_due() && budget.is_available()
    }

    fn collect(&mut self, sources: &mut Sources<'_>) -> Vec<Event> {
        vec![Event::Host(sources.host.sample())]
    }
}
