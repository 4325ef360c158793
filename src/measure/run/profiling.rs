//! Which trials are profiled, and what their measured role needs for that.

use std::collections::HashMap;

use crate::event::{Command, Pass, Slot};
use crate::measure::context::Context;
use crate::measure::profile::runtimes::{self, ERLANG_FLAGS};
use crate::measure::trial::{RoleSpec, Subject};
use crate::scenario::{Role, RoleKind, Scenario};
use crate::workload::{Launch, Problem, beam};

const TIDY_AND_HALT: &str = r#"file:delete("/tmp/perf-" ++ os:getpid() ++ ".map"), halt()."#;
/// `scope_trace.erl` looks for this flag.
const TRACE_FLAG: &str = "-scope_trace";
/// Stopping at every system call, or tracing every message, can make a trial this much slower.
const TRACING_SLOWDOWN: u32 = 20;

#[derive(Default)]
pub struct Profiling {
    /// Whether each erl takes [`ERLANG_FLAGS`]. One that does not would refuse to start.
    takes_perf_map: HashMap<String, bool>,
}

/// `exec` gets no extra trials, so its last one is profiled.
fn pass_of(slot: Slot, scenario: &Scenario) -> Option<Pass> {
    let settings = &scenario.settings;
    let is_last = slot.repeat == Some(settings.repeats - 1);
    (slot.profile).or(
        (settings.profile && !scenario.kind.may_add_trials() && is_last)
            .then_some(Pass::of_one_run(settings.syscalls)),
    )
}

impl Profiling {
    pub fn equip<'a>(
        &mut self,
        mut roles: Vec<RoleSpec<'a>>,
        slot: Slot,
        scenario: &Scenario,
        context: &mut Context<'_>,
    ) -> Result<Vec<RoleSpec<'a>>, Problem> {
        let Some(pass) = pass_of(slot, scenario) else {
            return Ok(roles);
        };
        for role in &mut roles {
            if !pass.takes_times() {
                role.timeout = (role.timeout).map(|time| time.saturating_mul(TRACING_SLOWDOWN));
            }
            if pass == Pass::Messages {
                let is_traced = |it: &Role| it.kind == RoleKind::Measured || it.is_peer();
                if let Subject::Launch(launch) = &mut role.subject
                    && role.definition.is_some_and(is_traced)
                {
                    launch.args.insert(0, TRACE_FLAG.to_owned());
                }
                continue;
            }
            role.profile = (role.kind() == RoleKind::Measured).then_some(pass);
            if let (Some(_), Subject::Launch(launch)) = (role.profile, &mut role.subject) {
                match role.definition {
                    Some(role) if role.beam().is_some() => self.name_node(launch, context),
                    Some(role) if role.builtin().is_some() => {}
                    _ => self.name_runtimes(launch, slot.profile.is_some(), context),
                }
            }
        }
        let stop = Problem::of_command(Command::Stop).filter(|_| context.commands.is_stopping);
        stop.map_or(Ok(roles), Err)
    }

    fn name_node(&mut self, launch: &mut Launch, context: &mut Context<'_>) {
        if self.takes_perf_map(&launch.program, context) {
            launch.args.splice(..0, ERLANG_FLAGS.map(str::to_owned));
        }
    }

    /// A command may start any runtime by itself, as `mix` does, so each gets its options.
    fn name_runtimes(&mut self, launch: &mut Launch, is_extra: bool, context: &mut Context<'_>) {
        let erlang = (self.takes_perf_map("erl", context)).then_some(&runtimes::ERLANG);
        let all = runtimes::OTHERS.iter().chain(erlang);
        for runtime in all.filter(|it| is_extra || !it.is_intrusive) {
            let value = match launch.variable(runtime.variable) {
                None => runtime.options.to_owned(),
                // A number is a switch, and the user has set it.
                Some(own) if own.parse::<u32>().is_ok() => own,
                Some(own) => format!("{} {own}", runtime.options),
            };
            launch.set(runtime.variable, value);
        }
    }

    fn takes_perf_map(&mut self, erl: &str, context: &mut Context<'_>) -> bool {
        let try_out = || {
            let mut node = beam::bare_node(erl, &["-eval", TIDY_AND_HALT], "/".as_ref());
            node.args.splice(..0, ERLANG_FLAGS.map(str::to_owned));
            (context.run_step("preparing the profiler", &node, None)).is_ok()
        };
        *(self.takes_perf_map.entry(erl.to_owned())).or_insert_with(try_out)
    }
}
