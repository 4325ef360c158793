//! A Mix or rebar3 project, and the files of it that travel with a scenario.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::includes::simplified;

/// What the project's code and config are written in.
const SOURCE_ENDINGS: [&str; 12] = [
    "ex", "exs", "eex", "heex", "erl", "hrl", "xrl", "yrl", "src", "config", "script", "lock",
];
const NEVER_TAKEN: [&str; 3] = ["_build", "node_modules", "erl_crash.dump"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Project {
    pub tool: BuildTool,
    /// The folder as the scenario writes it.
    pub folder: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum BuildTool {
    Mix,
    Rebar3,
}

/// How much of a project is taken along.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The project's own code and config, to say in a recording what was measured.
    Sources,
    /// All that another host needs to build it, with Mix's `deps`.
    Whole,
}

impl BuildTool {
    pub const ALL: [Self; 2] = [Self::Mix, Self::Rebar3];

    /// The tool's key in a scenario, and its program.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The file that makes a folder its project.
    pub fn manifest(self) -> &'static str {
        match self {
            Self::Mix => "mix.exs",
            Self::Rebar3 => "rebar.config",
        }
    }
}

impl Project {
    /// The nearest project of one of these tools that holds `folder`, as a scenario there would name it.
    pub fn around(folder: &Path, tools: &[BuildTool]) -> Option<Self> {
        let real = Path::new(".").join(folder).canonicalize().ok()?;
        real.ancestors().enumerate().find_map(|(levels, above)| {
            let tool = *(tools.iter()).find(|tool| above.join(tool.manifest()).is_file())?;
            let folder = match levels {
                0 => ".".to_owned(),
                _ => vec![".."; levels].join("/"),
            };
            Some(Self { tool, folder })
        })
    }

    /// The manifest's path from the scenario's folder.
    pub fn manifest(&self) -> String {
        let path = Path::new(&self.folder).join(self.tool.manifest());
        simplified(&path).display().to_string()
    }

    pub fn describe(&self) -> String {
        let tool = match self.tool {
            BuildTool::Mix => "Mix",
            BuildTool::Rebar3 => "rebar3",
        };
        match self.folder.as_str() {
            "." | "" => format!("the {tool} project"),
            folder => format!("the {tool} project in {folder}"),
        }
    }

    /// The project's files, and the others that its `mix.exs` refers to. All paths start from `base`.
    pub fn files(&self, base: &Path, extent: Extent) -> Vec<String> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![(simplified(Path::new(&self.folder)), Part::Own)];
        while let Some((path, part)) = pending.pop() {
            let Ok(real) = base.join(&path).canonicalize() else {
                continue;
            };
            // Links may lead back to a folder that has been listed.
            let identity = if real.is_dir() { &real } else { &path };
            if (extent, part) == (Extent::Sources, Part::Fetched) || !seen.insert(identity.clone())
            {
                continue;
            }
            if real.is_file() && (extent == Extent::Whole || is_source(&path)) {
                if path.ends_with("mix.exs") && part == Part::Own {
                    pending.extend(references(base, &path));
                }
                files.push(path.display().to_string());
            }
            for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let part = match &*name {
                    name if NEVER_TAKEN.contains(&name) => continue,
                    // Mix checks a dependency against the lock by its `.hex` or `.git`.
                    name if name.starts_with('.') && part != Part::Fetched => continue,
                    "deps" if is_project(&real) => Part::Fetched,
                    _ => part,
                };
                pending.push((path.join(name), part));
            }
        }
        files.sort();
        files
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Own,
    /// What `mix deps.get` has fetched.
    Fetched,
}

fn is_project(folder: &Path) -> bool {
    (BuildTool::ALL.iter()).any(|tool| folder.join(tool.manifest()).is_file())
}

fn is_source(path: &Path) -> bool {
    (path.extension()).is_some_and(|ending| SOURCE_ENDINGS.iter().any(|known| ending == *known))
}

/// What a `mix.exs` names by a path: dependencies, and what an umbrella's child shares with the rest.
fn references(base: &Path, manifest: &Path) -> Vec<(PathBuf, Part)> {
    let pattern = Regex::new(r#"(\w+):\s*"([^"]+)"|\{\s*:(\w+)\s*,[^{}]*?(in_umbrella):\s*true"#);
    let code = fs::read_to_string(base.join(manifest)).unwrap_or_default();
    let beside = |path: &str| simplified(&manifest.with_file_name(path));
    let project = |folder: PathBuf| is_project(&base.join(&folder)).then_some((folder, Part::Own));
    let found = pattern.iter().flat_map(|it| it.captures_iter(&code));
    let referred = found.filter_map(|found| match found.extract().1 {
        ["path", folder] => project(beside(folder)),
        [sibling, "in_umbrella"] => project(beside(&format!("../{sibling}"))),
        ["config_path", file] => Some((beside(file).parent()?.to_owned(), Part::Own)),
        ["lockfile", file] => Some((beside(file), Part::Own)),
        ["deps_path", folder] => Some((beside(folder), Part::Fetched)),
        // With the umbrella's manifest, the copy is deep enough for the build to stay inside it.
        ["build_path", folder] => Some((beside(folder).with_file_name("mix.exs"), Part::Own)),
        _ => None,
    });
    referred.collect()
}
