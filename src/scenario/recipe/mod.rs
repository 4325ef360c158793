//! How to run one point: the roles of its trials, and the untimed lines around them.

mod commands;
pub mod role;

use indexmap::IndexSet;

use self::role::{Role, RoleKind};
use crate::catalogue::Needs;
use crate::catalogue::metrics::{
    CALLS, COUNTERS, OF_A_CALL, OF_A_LOAD_REPORT, OF_A_NODE, OF_CLIENTS, OF_EVERY_TRIAL, OF_LOAD,
    OF_STARTUP,
};
use crate::scenario::expansion::shell::ShellLine;

#[derive(Debug)]
pub struct Recipe {
    /// The roles as they start: any services, the measured role, and any load.
    pub roles: Vec<Role>,
    pub setup: Option<ShellLine>,
    pub cleanup: Option<ShellLine>,
    pub prepare: Option<ShellLine>,
    pub conclude: Option<ShellLine>,
    /// Pairs of a new name and the metric it stands for, or a sum such as "a + b".
    pub aliases: Vec<(String, String)>,
    /// Each trial gets a free port for `{port}`.
    pub has_port: bool,
    /// An index into the settings' revisions.
    pub revision: Option<usize>,
}

impl Recipe {
    pub fn measured(&self) -> &Role {
        let is_service = |role: &&Role| role.kind == RoleKind::Service;
        &self.roles[self.roles.iter().take_while(is_service).count()]
    }

    pub fn load(&self) -> Option<&Role> {
        self.roles.last().filter(|role| role.kind == RoleKind::Load)
    }

    /// The role whose life, or whose spans, make the timed window.
    pub fn timed(&self) -> &Role {
        self.load().unwrap_or(self.measured())
    }

    /// The memory of all roles, and the time of the one that is timed.
    pub fn needs(&self) -> Needs {
        let budget = self.timed().budget.unwrap_or_default().as_secs_f64();
        Needs {
            bytes: self.roles.iter().map(|role| role.needs().bytes).sum(),
            seconds: self.timed().needs().seconds.max(budget),
            ..self.measured().needs()
        }
    }

    /// The metrics that are known beforehand; the user's Erlang or Elixir function may return more.
    pub fn metric_names(&self) -> IndexSet<String> {
        let measured = self.measured();
        let mut declared = Vec::from(OF_EVERY_TRIAL);
        declared.extend(self.timed().budget.map(|_| CALLS));
        declared.extend(self.timed().clients().iter().flat_map(|_| OF_CLIENTS));
        declared.extend(OF_A_CALL.iter().filter(|_| measured.has_call_cost()));
        declared.extend(measured.ready().iter().flat_map(|_| OF_STARTUP));
        declared.extend(self.load().iter().flat_map(|_| OF_LOAD));
        let may_report = self.load().is_some_and(Role::may_print_load_report);
        declared.extend(OF_A_LOAD_REPORT.iter().filter(|_| may_report));
        let mut names = IndexSet::from_iter(declared.iter().map(|metric| metric.name.to_owned()));
        let builtin = self.timed().builtin();
        names.extend(builtin.iter().flat_map(|(it, _)| it.metric_names()));
        let of_node = OF_A_NODE.iter().filter(|_| measured.beam().is_some());
        names.extend(of_node.map(|metric| metric.name.to_owned()));
        let patterns = self.roles.iter().flat_map(|role| role.patterns.iter());
        names.extend(patterns.map(|(name, _)| name.clone()));
        names.extend(COUNTERS.map(|metric| metric.name.to_owned()));
        names.extend(self.aliases.iter().map(|(name, _)| name.clone()));
        names
    }

    pub fn runs_users_function(&self) -> bool {
        self.roles.iter().any(Role::runs_users_function)
    }
}
