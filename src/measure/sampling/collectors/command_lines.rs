//! Each process's command line, or the title that it has written over that.
//!
//! Only a process that has run can have changed it, so a sleeper is read once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::{Budget, Collector, Sources, Tree};
use crate::event::{Event, Pid};
use crate::measure::proc::Process;
use crate::units::Micros;

/// A process that keeps running is read this often; a young one sooner, as it sets its title.
const INTERVAL: Duration = Duration::from_secs(1);
/// What one turn may take. The processes that are left wait for the next.
const LONGEST_TURN: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct CommandLines {
    known: HashMap<Pid, Known>,
    /// The tree's [`progress`] when no process was last left to read.
    complete_at: (usize, Micros),
}

struct Known {
    started: u64,
    first_read: Instant,
    name: String,
    /// The process's CPU time at the last reading.
    cpu: Micros,
    due: Instant,
    text: Option<String>,
}

/// Stands still while no process runs, and is far cheaper than looking each one up.
fn progress(tree: &Tree) -> (usize, Micros) {
    (tree.processes.len(), tree.last_sample.usage.cpu())
}

impl Collector for CommandLines {
    fn is_due(&mut self, sources: &Sources<'_>, budget: &mut Budget) -> bool {
        budget.is_available() && progress(sources.tree) != self.complete_at
    }

    fn collect(&mut self, Sources { tree, .. }: &mut Sources<'_>) -> Vec<Event> {
        let now = Instant::now();
        // After an exec the old text is wrong, and readers drop it as the name changes.
        self.known.retain(|pid, known| {
            tree.processes.get(pid).is_some_and(|process| {
                (process.identity.started, &process.identity.name) == (known.started, &known.name)
            })
        });
        let mut stale: Vec<(Option<Instant>, &Process)> = (tree.processes.values())
            .filter(|process| process.was_sent)
            .filter_map(|process| match self.known.get(&process.pid()) {
                Some(known) if known.cpu == process.activity.cpu => None,
                known => Some((known.map(|known| known.due), process)),
            })
            .collect();
        if stale.is_empty() {
            self.complete_at = progress(tree);
        }
        stale.retain(|(due, _)| *due <= Some(now));
        stale.sort_by_key(|(due, _)| *due);

        let mut changed: IndexMap<String, Vec<Pid>> = IndexMap::new();
        for (_, process) in stale
            .into_iter()
            .take_while(|_| now.elapsed() < LONGEST_TURN)
        {
            let known = self.known.entry(process.pid()).or_insert_with(|| Known {
                started: process.identity.started,
                first_read: now,
                name: process.identity.name.clone(),
                cpu: 0,
                due: now,
                text: None,
            });
            known.cpu = process.activity.cpu;
            known.due = now + (now - known.first_read).min(INTERVAL);
            if let Some(text) = process.read_command_line()
                && known.text.as_ref() != Some(&text)
            {
                known.text = Some(text.clone());
                changed.entry(text).or_default().push(process.pid());
            }
        }
        let event = (!changed.is_empty()).then(|| Event::Commands(changed.into_iter().collect()));
        event.into_iter().collect()
    }
}
