//! A Mix or rebar3 project, and the files of it that travel with a scenario.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::includes::simplified;

/// What the project's code and config are written in.
const SOURCE_ENDINGS: [&str; 12] = [
    "ex", "exs", "eex", "heex", "erl", "hrl", "xrl", "yrl", "src", "config", "script", "lock",
];
const NEVER_TAKEN: [&str; 3] = ["_build", "node_modules", "erl_crash.dump"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Project {
    pub tool: BuildTool,
    /// As the scenario writes it.
    pub folder: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BuildTool {
    Mix,
    Rebar3,
}

/// How much of a project is taken along.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Its own code and config, to say in a recording what was measured.
    Sources,
    /// All that another host needs to build it, with Mix's `deps`.
    Whole,
}

impl BuildTool {
    pub const ALL: [Self; 2] = [Self::Mix, Self::Rebar3];

    /// Its key in a scenario, and its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mix => "mix",
            Self::Rebar3 => "rebar3",
        }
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

    /// From the scenario's folder.
    pub fn manifest(&self) -> String {
        text(&simplified(
            &Path::new(&self.folder).join(self.tool.manifest()),
        ))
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

    /// Its files, and those of its path dependencies. All paths start from `base`.
    pub fn files(&self, base: &Path, extent: Extent) -> Vec<String> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![simplified(Path::new(&self.folder))];
        while let Some(folder) = pending.pop() {
            // Links may lead back to a folder that has been listed.
            if !(base.join(&folder).canonicalize()).is_ok_and(|real| seen.insert(real)) {
                continue;
            }
            let entries = fs::read_dir(base.join(&folder)).into_iter().flatten();
            for name in entries.flatten().map(|entry| entry.file_name()) {
                let path = folder.join(&name);
                match base.join(&path).metadata() {
                    _ if !self.takes(&path, extent) => {}
                    Ok(found) if found.is_dir() => pending.push(path),
                    Ok(found)
                        if found.is_file() && (extent == Extent::Whole || is_source(&path)) =>
                    {
                        if name == "mix.exs" && !self.is_fetched(&path) {
                            pending.extend(path_dependencies(base, &path));
                        }
                        files.push(text(&path));
                    }
                    _ => {}
                }
            }
        }
        files.sort();
        files
    }

    fn is_fetched(&self, path: &Path) -> bool {
        path.starts_with(simplified(&Path::new(&self.folder).join("deps")))
    }

    fn takes(&self, path: &Path, extent: Extent) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match self.is_fetched(path) {
            _ if NEVER_TAKEN.contains(&&*name) => false,
            // Mix checks a dependency against the lock by its `.hex` or `.git`.
            true => extent == Extent::Whole,
            false => !name.starts_with('.'),
        }
    }
}

fn is_source(path: &Path) -> bool {
    (path.extension()).is_some_and(|ending| SOURCE_ENDINGS.iter().any(|known| ending == *known))
}

/// The Mix projects that a `mix.exs` names as `path: "…"`.
fn path_dependencies(base: &Path, manifest: &Path) -> Vec<PathBuf> {
    let code = fs::read_to_string(base.join(manifest)).unwrap_or_default();
    let named = (code.split("path: \"").skip(1)).filter_map(|rest| rest.split('"').next());
    named
        .map(|folder| simplified(&manifest.with_file_name(folder)))
        .filter(|folder| {
            (BuildTool::ALL.iter()).any(|tool| base.join(folder).join(tool.manifest()).is_file())
        })
        .collect()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
