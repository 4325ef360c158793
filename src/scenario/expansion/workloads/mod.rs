//! The `[[workload]]` tables, swept over their params into points.

mod labels;
mod param_use;
mod point;
mod size;

use indexmap::{IndexMap, IndexSet};

use super::sweep::{self, Combination, ParamValue, Sweep, SweepReader, Sweeps};
use super::template;
use crate::catalogue::{Builtin, Kind};
use crate::event::{Outline, Overrides, Params, REVISION, WORKLOAD};
use crate::scenario::checking::role_keys::RoleTable;
use crate::scenario::text::{Node, Section};
use crate::scenario::{Program, Recipe, RoleKind, Settings, Users, keys};
use crate::text;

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
    settings: &'a Settings,
    /// The key that names its program.
    kind: &'static str,
    /// The workload's roles, in the order in which they start.
    tables: Vec<RoleTable<'a>>,
    label: String,
    own: Sweeps,
    /// All of its params: the scenario's, replaced by its `own`, replaced by `--set`.
    sweeps: Sweeps,
}

/// Expands every workload into its points. `None` if a mistake, which is reported, prevents that.
pub fn read(top: &Section<'_>, settings: &Settings, overrides: &Overrides) -> Option<Workloads> {
    let reader = SweepReader::new(top.mistakes);
    let shared = reader.read_all(top)?;
    let sections = top.sections("workload", keys::WORKLOAD);
    if sections.is_empty() {
        top.complain("workload", "there is nothing to run; add a [[workload]], such as one with command = [\"sleep\", \"1\"]");
    }
    let count = sections.len();
    top.mistakes
        .keep(size::check_sharing(top, count, &shared))?;
    let mut workloads = Vec::new();
    for section in sections {
        let own = reader.read_all(&section)?;
        workloads.extend(Workload::new(section, settings, own, &shared));
    }
    if workloads.len() < count.max(1) {
        return None;
    }
    labels::name_apart(&mut workloads);
    param_use::check_all(&shared, &workloads);
    let mut all = Workloads {
        labels: workloads.iter().map(|it| it.label.clone()).collect(),
        ..Workloads::default()
    };
    for (name, typed) in &overrides.set {
        let applied = param_use::apply_override(name, reader.typed(name, typed)?, &mut workloads);
        top.mistakes.keep(applied);
    }
    if !settings.revisions.is_empty() {
        let names = Sweep::of_texts(settings.revisions.iter().map(|it| it.name.clone()));
        for workload in &mut workloads {
            workload.sweeps.shift_remove(REVISION);
            workload.sweeps.insert(REVISION.to_owned(), names.clone());
        }
    }

    let points = size::count_points(top, &workloads, settings);
    let points = top.mistakes.keep(points)?;
    workloads.iter().for_each(|it| it.add_points(&mut all));
    for role in all.recipes.iter_mut().flat_map(|recipe| &mut recipe.roles) {
        if let (Program::Beam(beam), Some(erl)) = (&mut role.program, &overrides.erl) {
            beam.erl = Some(erl.clone());
        }
    }
    all.users = param_use::users(&workloads);
    all.outline.swept = labels::swept(&all.outline.points);
    all.outline.spellings = labels::spellings(&workloads);
    all.is_partial = workloads.len() < count;
    if all.recipes.len() < points || all.recipes.iter().any(Recipe::runs_users_function) {
        all.metrics = None;
    }
    Some(all)
}

impl<'a> Workload<'a> {
    fn new(
        section: Section<'a>,
        settings: &'a Settings,
        own: Sweeps,
        shared: &Sweeps,
    ) -> Option<Self> {
        let services = section.sections("service", keys::SERVICE);
        let count = services.len();
        let mut tables = Vec::from_iter((1..).zip(services).map(|(number, service)| {
            let name = service.get("label", Node::text).unwrap_or(match count {
                1 => "service".to_owned(),
                _ => format!("service {number}"),
            });
            RoleTable::new(service, RoleKind::Service, Some(name))
        }));
        let load = section.section("load", keys::LOAD);
        tables.push(RoleTable::new(section.clone(), RoleKind::Measured, None));
        tables.extend(load.map(|it| RoleTable::new(it, RoleKind::Load, Some("load".to_owned()))));
        let tables: Vec<RoleTable<'a>> = Option::from_iter(tables)?;
        let mut names = IndexSet::new();
        for table in tables.iter().rev().filter(|it| !names.insert(&it.name)) {
            let message = "another role has this name; give each its own label";
            table.section.complain("label", message);
        }
        Some(Self {
            label: (section.get("label", Node::text))
                .unwrap_or_else(|| text::clip(tables[count].what().trim(), 40)),
            sweeps: shared.clone().into_iter().chain(own.clone()).collect(),
            kind: tables[count].kind,
            section,
            settings,
            tables,
            own,
        })
    }

    /// What placeholders stand for, with each value in the form that `form` picks.
    fn placeholders(&self, combination: &Combination<'_>, form: ValueForm) -> Params {
        let params =
            (combination.iter()).map(|(name, item)| (name.to_string(), form(item).clone()));
        let label = (WORKLOAD.to_owned(), self.label.as_str().into());
        params.chain([label]).collect()
    }

    /// The values of all its keys but `except`, and the untimed lines of `[run]`, with all within them.
    fn nodes(&self, except: &[&str]) -> Vec<&'a Node> {
        let keys = (keys::WORKLOAD.iter()).filter(|key| !except.contains(&key.name));
        let own = keys.filter_map(|key| self.section.node(key.name));
        let nodes = own.chain(self.settings.shell_lines.values());
        nodes.flat_map(Node::walk).collect()
    }

    /// The built-in workloads that its roles run: several if a name is swept, `None` if one is wrong.
    fn builtins(&self) -> Option<Vec<&'static Builtin>> {
        let mut found = Vec::new();
        for table in &self.tables {
            let name = match table.builtin_name().map(|it| it.text().unwrap_or_default()) {
                Some(name) if table.kind == "native" || !name.ends_with(".erl") => name,
                _ => continue,
            };
            if size::expanded_length(&name, &self.placeholder_lengths()) > LONGEST_NAME {
                return None;
            }
            let mut naming = self.sweeps.clone();
            naming.retain(|param, _| template::mentions(&name, param));
            for combination in sweep::combinations(&naming).take(MOST_NAMES) {
                let written = self.placeholders(&combination, ParamValue::as_written);
                found.extend(table.builtin(&written).ok()?);
            }
        }
        Some(found)
    }
}

type ValueForm = fn(&ParamValue) -> &crate::event::Value;
