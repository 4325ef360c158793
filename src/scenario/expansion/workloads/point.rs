//! Making a point and its recipe of each combination of a workload's params.

use indexmap::{IndexMap, IndexSet};

use super::{Workload, Workloads};
use crate::catalogue::Kind;
use crate::catalogue::metrics::{FIRST_PHASE, PhaseMetrics};
use crate::event::{Params, Point, REVISION};
use crate::scenario::checking::quantity;
use crate::scenario::checking::server::{PORT, PORT_MARK};
use crate::scenario::expansion::peers;
use crate::scenario::expansion::role_for_point::{RoleReader, variable};
use crate::scenario::expansion::sweep::{self, Combination, ParamValue};
use crate::scenario::{Recipe, Role};
use crate::text;
use crate::units::Unit;

impl Workload<'_> {
    pub(super) fn add_points(&self, all: &mut Workloads) {
        for (name, sweep) in &self.sweeps {
            (all.params.entry(name.clone())).or_insert_with(|| sweep.to_typed());
        }
        let builtins = self.builtins().unwrap_or_default();
        let params = builtins.iter().flat_map(|builtin| builtin.params);
        (all.declared).extend(params.map(|param| (param.name.to_owned(), param.kind)));
        let args = (self.tables.iter()).filter_map(|table| table.section.node("args"));
        let quantities: IndexMap<String, Kind> = args.flat_map(quantity::params_in).collect();
        all.declared.extend(quantities.clone());
        for combination in sweep::combinations(&self.sweeps) {
            self.add_point(&combination, &quantities, all);
        }
    }

    fn add_point(
        &self,
        combination: &Combination<'_>,
        quantities: &IndexMap<String, Kind>,
        all: &mut Workloads,
    ) {
        let (mistakes, settings) = (self.section.mistakes, self.settings);
        // A param called `port` comes before the free port.
        let has_port = self.tables.iter().any(|it| it.is_server) && !self.sweeps.contains_key(PORT);
        let written = self.placeholders(combination, ParamValue::as_written);
        let values = self.placeholders(combination, |item| &item.value);
        let [with_port, values] = [written.clone(), values].map(|mut params| {
            params.extend(has_port.then(|| (PORT.to_owned(), PORT_MARK.into())));
            params
        });
        let builtins = (self.tables.iter()).map(|table| mistakes.keep(table.builtin(&with_port)));
        let builtins = Vec::from_iter(builtins);
        let mut params = Params::new();
        for (&name, ParamValue { value, place, .. }) in combination {
            let declared = (builtins.iter().flatten().flatten()).find_map(|it| it.param(name));
            let kind = (declared.map(|param| param.kind)).or(quantities.get(name).copied());
            let coerced = kind.map_or(Ok(value.clone()), |kind| kind.coerce(value));
            // Reading `args` reports a value that is no size or duration.
            if let (Err(cause), Some(_)) = (&coerced, declared) {
                mistakes.add(place, format!("{name}: {cause}"));
            }
            let unit = kind.map(Kind::unit).filter(|unit| *unit != Unit::Plain);
            (all.outline.units).extend(unit.map(|unit| (name.to_owned(), unit)));
            params.insert(name.to_owned(), coerced.unwrap_or_else(|_| value.clone()));
        }
        let roles = Vec::from_iter(self.tables.iter().zip(builtins).map(|(table, builtin)| {
            let reader = RoleReader {
                table,
                settings,
                params: &with_port,
                values: &values,
            };
            reader.role(builtin?.map(|builtin| (builtin, builtin.args(&params))))
        }));
        let workload = self.label.clone();
        all.outline.points.push(Point { workload, params });
        let Some(roles) = Option::from_iter(roles) else {
            return;
        };
        // A port is new in each trial, so only the lines that run with each trial can have it.
        let line = |key, params| {
            let node = self.section.node(key).or(settings.shell_lines.get(key))?;
            let mut line = mistakes.keep(settings.dialect.line(node, params))?;
            let env: Vec<_> = self.section.map("untimed_env", |it| variable(it, params));
            line.variables.extend(env);
            Some(line)
        };
        let revision = written.get(REVISION).map(ToString::to_string);
        let recipe = Recipe {
            roles: self.with_peers(roles),
            setup: line("setup", &written),
            cleanup: line("cleanup", &written),
            prepare: line("prepare", &with_port),
            conclude: line("conclude", &with_port),
            aliases: self.section.map("alias", |field| field.node.text()),
            has_port,
            revision: (settings.revisions.iter())
                .position(|it| Some(&it.name) == revision.as_ref()),
        };
        let metrics = self.metric_names(&recipe);
        all.metrics.get_or_insert_default().extend(metrics);
        all.recipes.push(recipe);
    }

    /// Puts each role's peers just before it.
    fn with_peers(&self, roles: Vec<Role>) -> Vec<Role> {
        let mut all: Vec<Role> = Vec::new();
        for role in roles {
            for peer in peers::of(&role) {
                if all.iter().any(|service| service.name == peer.name) {
                    let message = "a service has the name of a peer; give it another label";
                    self.section.complain("peers", message);
                }
                all.push(peer);
            }
            all.push(role);
        }
        all
    }

    /// The recipe's metrics, with those of its phases. An alias must stand for one of them.
    fn metric_names(&self, recipe: &Recipe) -> IndexSet<String> {
        let phases = [recipe.marked_phases(), self.settings.phases.clone()].concat();
        let mut names = recipe.metric_names();
        for phase in phases.iter().flat_map(|phase| [FIRST_PHASE, phase]) {
            names.extend(PhaseMetrics::of(phase).all().map(str::to_owned));
        }
        let mut aliased = recipe.aliases.iter().flat_map(|(_, sum)| sum.split(" + "));
        let unknown = aliased.find(|it| !names.contains(*it));
        if let Some(metric) = unknown.filter(|_| !recipe.runs_users_function()) {
            let cure = text::suggestion(metric, &names);
            let message = format!("this workload has no metric `{metric}`; {cure}");
            self.section.complain("alias", message);
        }
        names
    }
}
