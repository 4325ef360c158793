//! A tree or a node that was already running, and so has no keeper to say when it is over.

use std::os::fd::BorrowedFd;

use super::RunningRole;
use crate::measure::context::Context;
use crate::measure::keeper::Summary;
use crate::measure::proc::Process;
use crate::measure::trial::Subject;

impl RunningRole<'_> {
    pub(super) fn node_link(&self) -> Option<BorrowedFd<'_>> {
        self.spec.node()?.descriptor()
    }

    /// An attached tree is watched until it ends, the time is up, or we are told to stop.
    pub(super) fn let_go_if_done(&mut self, context: &mut Context<'_>) {
        let wall = self.age();
        if let Subject::Attach(_, Some(node)) = &mut self.spec.subject {
            let reports = node.advance(&mut context.events);
            if let Some(profiler) = &mut self.profiler {
                reports.into_iter().for_each(|it| profiler.erlang.add(it));
            }
        }
        let has_ended = match self.spec.subject.has_tree() {
            true => self.sampler.tree.processes.values().all(Process::is_zombie),
            false => self.node_link().is_none(),
        };
        if has_ended || self.is_killed || self.spec.timeout.is_some_and(|timeout| wall >= timeout) {
            self.close_window(wall, 0, context);
            let total = self.at_window_end.map(|end| end.usage).unwrap_or_default();
            let summary = Summary {
                wall,
                total,
                ..Summary::default()
            };
            self.end(summary, context);
        }
    }
}
