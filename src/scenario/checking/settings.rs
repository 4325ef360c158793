//! The `[run]` table.

use std::path::{Component, Path};
use std::time::Duration;

use indexmap::IndexMap;

use super::{precision, rates};
use crate::event::{Overrides, PssRate, Revision, SampleRate, Stdin};
use crate::scenario::expansion::shell::Dialect;
use crate::scenario::text::{Location, Node, Read, Section};
use crate::units;

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Probe {
    On,
    Off,
    Msacc,
}

impl Probe {
    pub(in crate::scenario) fn read(node: &Node) -> Read<Self> {
        node.choice(&[("on", Self::On), ("off", Self::Off), ("msacc", Self::Msacc)])
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub repeats: u32,
    pub warmup: u32,
    pub(in crate::scenario) warms_each_point: bool,
    pub(in crate::scenario) in_blocks: bool,
    pub(in crate::scenario) dialect: Dialect,
    pub revisions: Vec<Revision>,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    pub cpus: Vec<usize>,
    pub seed: Option<u64>,
    pub setup_timeout: Option<Duration>,
    pub sample_every: SampleRate,
    pub pss: PssRate,
    pub command_lines: bool,
    pub profile: bool,
    pub peak_trials: bool,
    pub syscalls: bool,
    /// The input from the command line, which replaces every workload's own.
    pub stdin: Option<Stdin>,
    /// Phases that are marked out of sight of the scenario's own commands.
    pub(in crate::scenario) phases: Vec<String>,
    pub(in crate::scenario) files: Vec<(String, Location)>,
    /// The untimed shell lines by their keys, before params are put in.
    pub(in crate::scenario) shell_lines: IndexMap<&'static str, Node>,
    pub(in crate::scenario) budget: Option<Duration>,
    pub(in crate::scenario) erl: Option<String>,
    pub(in crate::scenario) probe: Probe,
}

impl Settings {
    pub fn ignores_piped_input(&self) -> bool {
        self.stdin == Some(Stdin::IgnoredPipe)
    }

    pub(in crate::scenario) fn read(run: &Section<'_>, overrides: &Overrides) -> Self {
        let repeats =
            (run.get("repeats", Node::small_count)).unwrap_or(precision::default_repeats(run));
        if repeats == 0 {
            run.complain("repeats", "with 0 repeats nothing would run; use 1 or more");
        }
        let warms_each_point = |node: &Node| node.choice(&[("workload", false), ("point", true)]);
        let has_revisions = !overrides.revisions.is_empty();
        let order = |node: &Node| node.choice(&[("rounds", false), ("points", true)]);
        let in_blocks = run.get("order", order) == Some(true) && !has_revisions;
        let shell_line = |key| run.get(key, |node| node.text().map(|_| (key, node.clone())));
        let shell_lines = ["setup", "cleanup", "prepare", "conclude"].map(shell_line);
        Self {
            repeats,
            warmup: run.get("warmup", Node::small_count).unwrap_or(1),
            timeout: run.get("timeout", Node::duration),
            memory_limit: run.parse("memory_limit", units::parse_size),
            cpus: run.list("cpus", |node| node.count().map(|cpu| cpu as usize)),
            seed: run.get("seed", Node::count),
            setup_timeout: run.get("setup_timeout", Node::duration),
            sample_every: (run.parse("sample_every", rates::sample_rate))
                .unwrap_or(SampleRate::DEFAULT),
            pss: run.parse("pss", rates::pss_rate).unwrap_or(PssRate::Auto),
            command_lines: run.get("command_lines", Node::flag).unwrap_or(true),
            peak_trials: run.get("peak_trials", Node::flag).unwrap_or(true),
            profile: run.get("profile", Node::flag).unwrap_or(false),
            syscalls: overrides.syscalls,
            stdin: overrides.stdin.clone(),
            // A new `setup` or checkout leaves the caches cold.
            warms_each_point: (run.get("warmup_per", warms_each_point))
                .unwrap_or(in_blocks || has_revisions),
            in_blocks,
            dialect: Dialect::read(run),
            revisions: overrides.revisions.clone(),
            phases: run.list("phases", Node::text),
            files: run.list("files", travelling_file),
            shell_lines: shell_lines.into_iter().flatten().collect(),
            budget: run.get("budget", Node::duration),
            erl: run.get("erl", Node::text),
            probe: run.get("probe", Probe::read).unwrap_or(Probe::On),
        }
    }
}

fn travelling_file(node: &Node) -> Read<(String, Location)> {
    let path = node.text()?;
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    match Path::new(&path).components().all(stays_inside) {
        true => Ok((path, node.place.clone())),
        false => node.refuse(format!(
            "`{path}` is outside the scenario's folder, so it cannot travel; copy or link it there"
        )),
    }
}
