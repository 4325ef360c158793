//! Keeps track of whose each trial is in a run that is spread over hosts, and hands on the trials
//! of a host that is lost.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::event::{Command, Slot};
use crate::plan::share_out;
use crate::session::transport::link::Link;

#[derive(Default)]
pub struct Spread {
    /// The hosts that are at work, by their legs, each with the trials that it has been given.
    pub hosts: BTreeMap<u32, (Arc<Link>, Vec<Slot>)>,
    /// Until every host has been tried, there is no telling who can take a lost one's trials.
    pub has_begun: bool,
}

impl Spread {
    /// Deals out the `missing` trials that no host has. An agent that has run its share waits in
    /// case another is lost, so all are dismissed once nothing is missing.
    pub fn deal(&mut self, missing: &IndexSet<Slot>) -> Vec<(Arc<Link>, Command)> {
        let given: HashSet<&Slot> = self.hosts.values().flat_map(|(_, share)| share).collect();
        let mut left = Vec::from_iter(missing.iter().copied().filter(|it| !given.contains(it)));
        left.sort_by_key(|slot| slot.repeat);
        let shares = share_out(&left, self.hosts.len());
        let hosts = self.hosts.values_mut().filter(|_| self.has_begun);
        let mut orders = Vec::new();
        for ((link, share), more) in hosts.zip(shares) {
            let dismissal = missing.is_empty().then_some(Command::Dismiss);
            let commands = more.iter().copied().map(Command::Take).chain(dismissal);
            orders.extend(commands.map(|command| (link.clone(), command)));
            share.extend(more);
        }
        orders
    }
}
