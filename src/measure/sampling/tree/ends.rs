//! What is left to tell of a process that has ended: how it did, and its threads' last times.

use std::mem::take;

use super::Tree;
use crate::event::{Event, Exit, Pid};
use crate::measure::proc::Process;

#[derive(Default)]
pub struct Ends {
    /// The names of a runtime's own processes, whose ends would read as failures.
    pub helpers: Vec<String>,
    exits: Vec<(Pid, Exit)>,
    threads: Vec<Event>,
}

impl Ends {
    /// The keeper reports its own children.
    pub(super) fn note(&mut self, process: &mut Process, keeper: Option<Pid>) {
        if !process.was_sent || process.was_exit_sent {
            return;
        }
        let (pid, threads) = (process.pid(), process.unsent_threads.take());
        (self.threads).extend(threads.map(|threads| Event::Threads(pid, threads)));
        let is_helper = self.helpers.contains(&process.identity.name);
        let exit = (Some(process.identity.parent) != keeper && !is_helper).then(|| process.exit());
        self.exits.extend(exit.flatten().map(|exit| (pid, exit)));
        process.was_exit_sent = exit.flatten().is_some();
    }

    pub fn take(&mut self) -> Vec<Event> {
        let (exits, mut threads) = (take(&mut self.exits), take(&mut self.threads));
        threads.extend((!exits.is_empty()).then_some(Event::Ends(exits)));
        threads
    }
}

impl Tree {
    /// For when the watch is over, and any process may have ended since the last sweep.
    pub fn take_last_ends(&mut self) -> Vec<Event> {
        (self.processes.values_mut()).for_each(|process| self.ends.note(process, self.keeper));
        self.ends.take()
    }
}
