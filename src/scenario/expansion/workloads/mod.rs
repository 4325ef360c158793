//! The `[[workload]]` tables, swept over their params into points.

mod labels;
mod param_use;
mod size;

use indexmap::{IndexMap, IndexSet};

use super::role_for_point::RoleReader;
use super::shell::ShellLine;
use super::sweep::{self, Combination, ParamValue, SweepReader, Sweeps};
use super::{peers, template};
use crate::catalogue::{Builtin, Kind};
use crate::event::{Outline, Overrides, Params, Point, Value, WORKLOAD};
use crate::scenario::Users;
use crate::scenario::checking::quantity;
use crate::scenario::checking::role_keys::RoleTable;
use crate::scenario::checking::server::{PORT, PORT_MARK};
use crate::scenario::checking::settings::Settings;
use crate::scenario::recipe::Recipe;
use crate::scenario::recipe::role::RoleKind;
use crate::scenario::text::document::{Node, Section};
use crate::scenario::{Program, Role, keys};
use crate::text;
use crate::units::Unit;

/// No built-in workload or file has a longer name.
const LONGEST_NAME: usize = 4096;
/// A swept name is tried this many times to learn which built-in workloads it stands for.
const MOST_NAMES: usize = 256;

#[derive(Default)]
pub struct Workloads {
    /// The outline so far: its points, swept params, units and spellings.
    pub outline: Outline,
    pub recipes: Vec<Recipe>,
    pub params: IndexMap<String, String>,
    pub users: Users,
    /// The label of every workload, even one that `--set workload=` leaves out.
    pub labels: Vec<String>,
    /// Whether `--set workload=` left out any workload.
    pub is_partial: bool,
    /// The params whose kind is known: those of built-in workloads, and sizes and durations in `args`.
    pub declared: Vec<(String, Kind)>,
    /// The names of all metrics; `None` if they are not known, as when a user's function returns them.
    pub metrics: Option<IndexSet<String>>,
}

struct Workload<'a> {
    section: Section<'a>,
    /// The key that names its program.
    kind: &'static str,
    /// Its roles, in the order in which they start.
    tables: Vec<RoleTable<'a>>,
    label: String,
    own: Sweeps,
    /// All of its params: the scenario's, replaced by its `own`, replaced by `--set`.
    sweeps: Sweeps,
}

/// Expands every workload into its points. `None` if a mistake, which is reported, prevents that.
pub fn read(
    top: &Section<'_>,
    settings: &Settings,
    overrides: &Overrides,
    reader: &SweepReader<'_>,
) -> Option<Workloads> {
    let shared = reader.read_all(top)?;
    let sections = top.sections("workload", keys::WORKLOAD);
    if sections.is_empty() {
        top.complain("workload", "there is nothing to run; add a [[workload]], such as one with command = [\"sleep\", \"1\"]");
    }
    let count = sections.len();
    if !size::can_share(top, count, &shared) {
        return None;
    }
    let mut workloads = Vec::new();
    for section in sections {
        let own = reader.read_all(&section)?;
        workloads.extend(Workload::new(section, own, &shared));
    }
    if workloads.len() < count.max(1) {
        return None;
    }
    labels::name_apart(&mut workloads);
    param_use::check_all(&shared, &workloads, settings);
    let mut all = Workloads {
        labels: workloads
            .iter()
            .map(|workload| workload.label.clone())
            .collect(),
        ..Workloads::default()
    };
    for (name, typed) in &overrides.set {
        param_use::apply_override(name, reader.typed(name, typed)?, &mut workloads, settings);
    }

    let points = size::count_points(top, &workloads, settings)?;
    for workload in &workloads {
        workload.add_points(settings, &mut all);
    }
    for role in all.recipes.iter_mut().flat_map(|recipe| &mut recipe.roles) {
        if let (Program::Beam(beam), Some(erl)) = (&mut role.program, &overrides.erl) {
            beam.erl = Some(erl.clone());
        }
    }
    all.users = param_use::users(&workloads, settings);
    all.outline.swept = labels::swept(&all.outline.points);
    all.outline.spellings = labels::spellings(&workloads);
    all.is_partial = workloads.len() < count;
    let is_closed =
        all.recipes.len() == points && !all.recipes.iter().any(Recipe::runs_users_function);
    all.metrics = all.metrics.filter(|_| is_closed);
    Some(all)
}

impl<'a> Workload<'a> {
    fn new(section: Section<'a>, own: Sweeps, shared: &Sweeps) -> Option<Self> {
        let services = section.sections("service", keys::SERVICE);
        let count = services.len();
        let mut tables = Vec::from_iter((1..).zip(services).map(|(number, service)| {
            let unnamed = if count == 1 {
                "service".to_owned()
            } else {
                format!("service {number}")
            };
            let name = service.get("label", Node::text).unwrap_or(unnamed);
            RoleTable::new(service, RoleKind::Service, Some(name))
        }));
        let load = section
            .node("load")
            .map(|node| Section::new(node, keys::LOAD, section.mistakes));
        tables.push(RoleTable::new(section.clone(), RoleKind::Measured, None));
        tables
            .extend(load.map(|load| RoleTable::new(load, RoleKind::Load, Some("load".to_owned()))));
        let tables: Vec<RoleTable<'a>> = tables.into_iter().collect::<Option<_>>()?;
        let mut names = IndexSet::new();
        for table in tables
            .iter()
            .rev()
            .filter(|table| !names.insert(&table.name))
        {
            table.section.complain(
                "label",
                "another role has this name; give each its own label",
            );
        }
        Some(Self {
            label: (section.get("label", Node::text))
                .unwrap_or_else(|| text::clip(tables[count].what().trim(), 40)),
            sweeps: shared.clone().into_iter().chain(own.clone()).collect(),
            kind: tables[count].kind,
            section,
            tables,
            own,
        })
    }

    /// Whether `{port}` stands for a free port. A param of that name comes first.
    fn has_port(&self) -> bool {
        self.tables.iter().any(|table| table.is_server) && !self.sweeps.contains_key(PORT)
    }

    /// What placeholders stand for, with each value in the form that `form` picks.
    fn placeholders(
        &self,
        combination: &Combination<'_>,
        form: fn(&ParamValue) -> &Value,
    ) -> Params {
        let params = combination
            .iter()
            .map(|(name, item)| ((*name).to_owned(), form(item).clone()));
        params
            .chain([(WORKLOAD.to_owned(), Value::Text(self.label.clone()))])
            .collect()
    }

    /// The built-in workloads that its roles run: several if a name is swept, `None` if one is wrong.
    fn builtins(&self, settings: &Settings) -> Option<Vec<&'static Builtin>> {
        let each = self
            .tables
            .iter()
            .map(|table| self.builtins_of(table, settings));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    fn builtins_of(
        &self,
        table: &RoleTable<'_>,
        settings: &Settings,
    ) -> Option<Vec<&'static Builtin>> {
        let name = (table.section.node(table.kind))
            .and_then(|node| node.text().ok())
            .unwrap_or_default();
        if !matches!(table.kind, "native" | "erlang")
            || (table.kind == "erlang" && name.ends_with(".erl"))
        {
            return Some(Vec::new());
        }
        if size::expanded_length(&name, &self.placeholder_lengths()) > LONGEST_NAME {
            return None;
        }
        let naming: Sweeps = self
            .sweeps
            .clone()
            .into_iter()
            .filter(|(param, _)| template::mentions(&name, param))
            .collect();
        let found = sweep::combinations(&naming)
            .take(MOST_NAMES)
            .map(|combination| {
                let written = self.placeholders(&combination, ParamValue::as_written);
                let reader = RoleReader {
                    table,
                    settings,
                    params: &written,
                    values: &written,
                };
                reader.builtin().ok()
            });
        Some(
            found
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    fn add_points(&self, settings: &Settings, all: &mut Workloads) {
        let mistakes = self.section.mistakes;
        for (name, sweep) in &self.sweeps {
            all.params
                .entry(name.clone())
                .or_insert_with(|| sweep.to_typed());
        }
        for builtin in self.builtins(settings).unwrap_or_default() {
            let params = builtin.params.iter();
            (all.declared).extend(params.map(|param| (param.name.to_owned(), param.kind)));
        }
        let args = (self.tables.iter()).filter_map(|table| table.section.node("args"));
        let quantities: IndexMap<String, Kind> = args.flat_map(quantity::params_in).collect();
        all.declared.extend(quantities.clone());
        for combination in sweep::combinations(&self.sweeps) {
            let written = self.placeholders(&combination, ParamValue::as_written);
            let values = self.placeholders(&combination, |item| &item.value);
            let [with_port, values] = [written.clone(), values].map(|mut params| {
                params.extend(
                    self.has_port()
                        .then(|| (PORT.to_owned(), Value::Text(PORT_MARK.to_owned()))),
                );
                params
            });
            let readers = Vec::from_iter(self.tables.iter().map(|table| RoleReader {
                table,
                settings,
                params: &with_port,
                values: &values,
            }));
            let found =
                Vec::from_iter(readers.iter().map(|reader| mistakes.keep(reader.builtin())));
            let mut params = Params::new();
            for (name, ParamValue { value, place, .. }) in combination {
                let declared = (found.iter().flatten().flatten())
                    .find_map(|builtin| builtin.param(name))
                    .map(|param| param.kind);
                let coerced = match declared {
                    Some(kind) => mistakes.keep(
                        kind.coerce(value)
                            .map_err(|cause| place.mistake(format!("{name}: {cause}"))),
                    ),
                    // Reading `args` reports a value that is no size or duration.
                    None => (quantities.get(name)).and_then(|kind| kind.coerce(value).ok()),
                };
                if let Some(unit) = (declared.or(quantities.get(name).copied()))
                    .map(Kind::unit)
                    .filter(|unit| *unit != Unit::Plain)
                {
                    all.outline.units.insert(name.to_owned(), unit);
                }
                params.insert(name.to_owned(), coerced.unwrap_or_else(|| value.clone()));
            }
            let roles = Vec::from_iter(readers.iter().zip(found).map(|(reader, builtin)| {
                reader.role(builtin?.map(|builtin| (builtin, builtin.args(&params))))
            }));
            // A port is new in each trial, so only the lines that run with each trial can have it.
            let line = |node: &Option<Node>, params| {
                let node = node.as_ref()?;
                mistakes.keep(
                    node.text()
                        .and_then(|text| node.at(ShellLine::expand(&text, params))),
                )
            };
            let own_or =
                |key, shared: &Option<Node>| self.section.node(key).or(shared.as_ref()).cloned();
            let recipe = roles
                .into_iter()
                .collect::<Option<_>>()
                .map(|roles| Recipe {
                    roles: self.with_peers(roles),
                    setup: line(&settings.setup, &written),
                    cleanup: line(&settings.cleanup, &written),
                    prepare: line(&own_or("prepare", &settings.prepare), &with_port),
                    conclude: line(&own_or("conclude", &settings.conclude), &with_port),
                    aliases: self.section.map("alias", |field| field.node.text()),
                    has_port: self.has_port(),
                });
            if let Some(recipe) = recipe {
                self.check_aliases(&recipe);
                all.metrics
                    .get_or_insert_default()
                    .extend(recipe.metric_names());
                all.recipes.push(recipe);
            }
            all.outline.points.push(Point {
                workload: self.label.clone(),
                params,
            });
        }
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

    fn check_aliases(&self, recipe: &Recipe) {
        for (_, metric) in recipe
            .aliases
            .iter()
            .filter(|_| !recipe.runs_users_function())
        {
            let names = recipe.metric_names();
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            if !names.contains(&metric.as_str()) {
                self.section.complain(
                    "alias",
                    format!(
                        "this workload has no metric `{metric}`; {}",
                        text::suggestion(metric, &names)
                    ),
                );
            }
        }
    }
}
