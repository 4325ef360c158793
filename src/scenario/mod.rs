//! Scenario files. Their `text` is parsed, held against the `keys`, and goes through `checking`
//! and `expansion` to become a `recipe` for each point.

pub mod bench;
pub mod bundled;
mod checking;
mod expansion;
mod files;
pub mod keys;
mod recipe;
mod text;

use std::path::Path;

use indexmap::{IndexMap, IndexSet};

pub use checking::server::PORT_MARK;
pub use checking::settings::{Probe, Settings};
pub use checking::{precision, rates};
pub use expansion::shell::ShellLine;
pub use files::project::{BuildTool, Project};
pub use files::source;
pub use keys::schema;
pub use recipe::Recipe;
pub use recipe::role::{
    Argument, Beam, Call, Code, Entry, Member, Program, Role, RoleKind, Server,
};
pub use text::{Mistakes, edit};

use self::checking::curves;
use self::expansion::workloads;
use self::text::overrides::run_table;
use self::text::{Location, Node, Section, syntax};
use crate::event::{Outline, Overrides, RunKind, Source};
use crate::plan::Plan;
use crate::text::unknown;

/// A scenario that has passed every check.
#[derive(Debug)]
pub struct Scenario {
    pub kind: RunKind,
    pub outline: Outline,
    pub settings: Settings,
    /// How to run each point, in the order of `outline.points`.
    pub recipes: Vec<Recipe>,
    /// Each param's values, as `--set` would take them.
    pub params: IndexMap<String, String>,
    pub users: Users,
    /// The metrics that it names, if the user's own function decides which ones there are.
    unchecked_metrics: Vec<(String, Location)>,
}

/// For each param, the labels of the workloads that use it.
pub type Users = IndexMap<String, IndexSet<String>>;

impl Scenario {
    /// Parses and checks a scenario. The error holds every mistake, not only the first.
    pub fn read(source: &Source, overrides: &Overrides) -> Result<Self, Mistakes> {
        let mistakes = Mistakes::default();
        let Some(root) = syntax::parse(&source.text, &mistakes) else {
            return Err(mistakes);
        };
        let top = Section::new(&root, keys::TOP, &mistakes);
        let run = run_table(top.node("run"), overrides);
        let run = Section::new(&run, keys::RUN, &mistakes);
        let settings = Settings::read(&run, overrides);
        let Some(mut workloads) = workloads::read(&top, &settings, overrides) else {
            // Its keys are still checked, so that every mistake is reported at once.
            precision::read(&run, &Outline::default(), overrides);
            return Err(mistakes);
        };
        let stem = Path::new(&source.name).file_stem().unwrap_or_default();
        let [title, about] = ["title", "about"].map(|key| top.get(key, Node::text));
        let mut outline = Outline {
            title: title.unwrap_or(stem.display().to_string()),
            about: about.unwrap_or_default().trim().to_owned(),
            repeats: settings.repeats,
            warms_each_point: settings.warms_each_point,
            in_blocks: settings.in_blocks,
            reference: top.get("reference", |node| match node.text()? {
                label if workloads.labels.contains(&label) => Ok(label),
                label => node.refuse(unknown("workload", &label, &workloads.labels)),
            }),
            is_ranked: top.get("rank", Node::flag).unwrap_or(false),
            profile: settings.profile && source.kind.may_add_trials(),
            ..std::mem::take(&mut workloads.outline)
        };
        // A server's window is not in its node's hands.
        let is_traced = |role: &Role| role.beam().is_some() && role.server.is_none();
        let points = outline.points.iter().zip(&workloads.recipes);
        let traced = points.filter(|(_, recipe)| is_traced(recipe.measured()));
        outline.traced = traced.map(|(point, _)| point.workload.clone()).collect();
        outline.traced.dedup();
        let unchecked_metrics = curves::read(&top, &workloads, &mut outline);
        outline.precision = precision::read(&run, &outline, overrides);
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        Ok(Self {
            kind: source.kind,
            outline,
            settings,
            recipes: workloads.recipes,
            params: workloads.params,
            users: workloads.users,
            unchecked_metrics,
        })
    }

    /// What `attach` runs: one trial with no recipe, under the settings of the command line.
    pub fn attached(outline: Outline, overrides: &Overrides) -> Self {
        let (run, mistakes) = (run_table(None, overrides), Mistakes::default());
        let settings = Settings::read(&Section::new(&run, keys::RUN, &mistakes), overrides);
        Self {
            kind: RunKind::Attach,
            settings: Settings {
                repeats: outline.repeats,
                warmup: 0,
                ..settings
            },
            outline,
            recipes: Vec::new(),
            params: IndexMap::new(),
            unchecked_metrics: Vec::new(),
            users: Users::new(),
        }
    }

    pub fn trial_count(&self) -> usize {
        Plan::size(self.recipes.len(), self.settings.repeats)
    }

    /// Every role of every point.
    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        self.recipes.iter().flat_map(|recipe| &recipe.roles)
    }

    /// The files and folders that it names itself, but not those of its projects.
    pub fn own_files(&self) -> Vec<String> {
        let sources = (self.roles().filter_map(Role::beam)).filter_map(Beam::file);
        let listed = self.settings.files.iter().map(|(path, _)| path);
        let all = IndexSet::<_>::from_iter(listed.chain(sources));
        all.into_iter().cloned().collect()
    }

    pub fn needs_erlang(&self) -> bool {
        self.roles().any(|role| role.beam().is_some())
    }

    pub fn needs_elixir(&self) -> bool {
        (self.roles().filter_map(Role::beam)).any(Beam::needs_elixir)
    }

    /// The least that the trials will take, in seconds; commands count for nothing.
    pub fn least_seconds(&self) -> f64 {
        let round = self.recipes.iter().map(|recipe| recipe.needs().seconds);
        round.sum::<f64>() * f64::from(self.settings.repeats)
    }
}

#[cfg(test)]
mod tests;
