//! Which trials are profiled, and what their measured role needs for that.

use std::collections::HashMap;

use crate::event::{Outcome, Pass, Slot};
use crate::measure::context::Context;
use crate::measure::profile::runtimes::{self, ERLANG_FLAGS, Runtime};
use crate::measure::trial::{RoleSpec, Subject};
use crate::scenario::{Role, RoleKind, Scenario};
use crate::workload::{Launch, StartFailure};

const TIDY_AND_HALT: &str = r#"file:delete("/tmp/perf-" ++ os:getpid() ++ ".map"), halt()."#;
/// `scope_trace.erl` looks for this flag.
const TRACE_FLAG: &str = "-scope_trace";
/// Stopping at every system call, or tracing every message, can make a trial this much slower.
const TRACING_SLOWDOWN: u32 = 20;

#[derive(Default)]
pub struct Profiling {
    /// By its erl, whether an OTP takes [`ERLANG_FLAGS`]. One that does not would refuse to start.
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
    ) -> Result<Vec<RoleSpec<'a>>, StartFailure> {
        let Some(pass) = pass_of(slot, scenario) else {
            return Ok(roles);
        };
        for role in &mut roles {
            if !pass.takes_times() {
                role.timeout = role
                    .timeout
                    .map(|time| time.saturating_mul(TRACING_SLOWDOWN));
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
        match context.commands.is_stopping {
            true => Err(StartFailure::new(
                Outcome::Interrupted,
                "the run was stopped".to_owned(),
            )),
            false => Ok(roles),
        }
    }

    fn name_node(&mut self, launch: &mut Launch, context: &mut Context<'_>) {
        if self.takes_perf_map(&launch.program, context) {
            launch.args.splice(..0, ERLANG_FLAGS.map(str::to_owned));
        }
    }

    /// A command may start any runtime by itself, as `mix` does, so each gets its options.
    fn name_runtimes(&mut self, launch: &mut Launch, is_extra: bool, context: &mut Context<'_>) {
        let erlang = self
            .takes_perf_map("erl", context)
            .then_some(&runtimes::ERLANG);
        let harmless =
            (runtimes::OTHERS.iter().chain(erlang)).filter(|it| is_extra || !it.is_intrusive);
        for Runtime {
            variable, options, ..
        } in harmless
        {
            let own = launch.env.iter().rfind(|(name, _)| name == variable);
            let value =
                match own.map_or_else(|| std::env::var(variable).ok(), |(_, set)| set.clone()) {
                    None => options.to_string(),
                    // A number is a switch, and the user has set it.
                    Some(own) if own.parse::<u32>().is_ok() => own,
                    Some(own) => format!("{options} {own}"),
                };
            launch.env.push((variable.to_string(), Some(value)));
        }
    }

    fn takes_perf_map(&mut self, erl: &str, context: &mut Context<'_>) -> bool {
        *self
            .takes_perf_map
            .entry(erl.to_owned())
            .or_insert_with(|| {
                let rest = ["-noinput", "-boot", "no_dot_erlang", "-eval", TIDY_AND_HALT];
                let launch = Launch {
                    program: erl.to_owned(),
                    args: ERLANG_FLAGS
                        .into_iter()
                        .chain(rest)
                        .map(str::to_owned)
                        .collect(),
                    env: vec![("ERL_CRASH_DUMP_SECONDS".to_owned(), Some("0".to_owned()))],
                    cwd: "/".into(),
                    helpers: vec!["erl_child_setup".to_owned()],
                    ..Launch::default()
                };
                context
                    .run_step("preparing the profiler", &launch, None)
                    .is_ok()
            })
    }
}
