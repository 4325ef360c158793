//! Taking stacks, page faults and system calls into a tree's accounts.

use std::time::Duration;

use super::{DEEPEST_CALLER, Tree};
use crate::event::{FunctionKind, LaneState, Pid};
use crate::measure::profile::idle;
use crate::measure::profile::names::{FunctionId, Snapshot};
use crate::measure::profile::sums::CallSite;
use crate::measure::profile::thread::{State, Thread};
use crate::sys;

const DEEPEST_STACK: usize = 10_000;

impl Tree {
    /// Also notes which function of a script the thread is in.
    pub fn unwind(
        &mut self,
        tid: Pid,
        snapshot: &Snapshot,
        steps: usize,
    ) -> Option<Vec<FunctionId>> {
        self.is_counting().then_some(())?;
        let (process, symbolizer) = self.process_of(tid)?;
        let stack = process.space.stack(tid, snapshot, steps, symbolizer);
        self.threads.get_mut(&tid)?.script = self.symbolizer.functions.script(&stack);
        Some(stack)
    }

    pub fn sample(&mut self, tid: Pid, snapshot: &Snapshot, now: Duration) -> Option<()> {
        let stack = self.unwind(tid, snapshot, DEEPEST_STACK)?;
        let (functions, Thread { lane, state, .. }) =
            (&self.symbolizer.functions, self.threads.get(&tid)?);
        let function = functions.caller("", &stack);
        let is_spinning = idle::is_spinning(&stack, functions);
        if let Some(lane) = *lane {
            if *state == State::Running && self.lanes.has_moved(lane, function, is_spinning) {
                self.enter(tid, State::Running, now);
            }
            self.lanes.note_sample(lane, function, is_spinning);
        }
        let (stack, thread) = (self.sums.stack_id(stack), self.threads.get_mut(&tid)?);
        *thread.spent.samples.entry(stack).or_default() += 1;
        thread.samples += 1;
        // Not at the first sample, since a program such as taskset has then yet to choose its CPUs.
        if thread.samples % 256 == 8 {
            self.cpus
                .extend(sys::cpus::allowed_for(tid).into_iter().flatten());
        }
        Some(())
    }

    /// An interpreter's faults go to the function of the script that it was last seen in.
    pub fn fault(&mut self, tid: Pid, ip: u64, address: u64) -> Option<()> {
        self.is_counting().then_some(())?;
        let script = self.threads.get(&tid)?.script;
        let (process, symbolizer) = self.process_of(tid)?;
        let own = process.space.function_at(ip, symbolizer);
        let own_script = symbolizer.functions.script(own.as_slice());
        let function = own_script.or(script).or(own);
        let mapping = process.space.mapping_name(address).to_owned();
        *self.sums.faults.entry((mapping, function)).or_default() += 1;
        Some(())
    }

    pub fn count_call(&mut self, tid: Pid, call: &str, snapshot: &Snapshot) {
        if self.is_counting() {
            let stack = self.unwind(tid, snapshot, DEEPEST_CALLER);
            let site = self.site(call, &stack.unwrap_or_default(), LaneState::Running);
            *self.sums.syscalls.entry(site).or_default() += 1;
        }
    }

    pub(super) fn site(&mut self, call: &str, stack: &[FunctionId], cause: LaneState) -> CallSite {
        let functions = &mut self.symbolizer.functions;
        CallSite {
            caller: functions.caller(call, stack),
            call: functions.add(call, FunctionKind::Kernel),
            cause,
        }
    }
}
