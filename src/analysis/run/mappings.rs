//! What a trial's processes are running and where their memory is.

use std::sync::Arc;

use super::Trial;
use crate::event::{MappingSize, Mappings, Pid};
use crate::text::printable;
use crate::units::Micros;

/// All of one process's mappings that have the same name.
#[derive(Debug, Clone)]
pub struct Mapping {
    pub name: Arc<str>,
    pub size: MappingSize,
}

impl Trial {
    pub(super) fn take_commands(&mut self, time: Micros, commands: Vec<(String, Vec<Pid>)>) {
        for (text, pids) in commands {
            let text: Arc<str> = printable(&text).into();
            for index in pids.iter().filter_map(|pid| self.by_pid.get(pid)) {
                let commands = &mut self.processes[*index].commands;
                if !self.has_history {
                    commands.pop();
                }
                commands.push(time, Some(text.clone()));
            }
        }
    }

    pub(super) fn take_mappings(&mut self, time: Micros, role: usize, reading: Mappings) {
        let names = &mut self.roles[role].mapping_names;
        let Some(&index) = self.by_pid.get(&reading.pid) else {
            return;
        };
        let history = &mut self.processes[index].mappings;
        let mut mappings = match history.last() {
            _ if reading.full => Vec::new(),
            Some(last) => last.clone(),
            None => return,
        };
        for (number, size) in reading.sizes {
            // A damaged line can have taken a name with it.
            let name =
                (names.entry(number)).or_insert_with(|| format!("[name {number} lost]").into());
            mappings.retain(|mapping| mapping.name != *name);
            mappings.extend((size.resident > 0).then(|| Mapping {
                name: name.clone(),
                size,
            }));
        }
        mappings.shrink_to_fit();
        history.push(time, mappings);
    }
}
