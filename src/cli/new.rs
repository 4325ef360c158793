//! `new`: writes a scenario to start from.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use include_dir::{Dir, include_dir};
use indexmap::IndexMap;

use super::{Ending, print, say};
use crate::failure::{Failure, Result};
use crate::scenario::{BuildTool, Project, bundled};
use crate::text;

/// Scenarios, and the source files that are written beside the one that names them.
static STARTERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/starters");

#[derive(Args)]
pub struct Arguments {
    /// command, shell, server, native, erlang, elixir, mix, rebar3, or a bundled scenario to copy [default: mix or rebar3 inside such a project, else command]
    kind: Option<String>,
    /// The new file, or - for stdout [default: KIND.toml]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn main(Arguments { kind, output }: Arguments) -> Result<Ending> {
    let folder = (output.as_deref().and_then(Path::parent)).unwrap_or(Path::new(""));
    let project = |tools: &[BuildTool]| Project::around(folder, tools);
    let kind = kind.unwrap_or_else(|| {
        let tool = project(&BuildTool::ALL).map(|project| project.tool.name());
        tool.unwrap_or("command").to_owned()
    });
    let files =
        (STARTERS.files()).filter_map(|it| Some((it.path().to_str()?, it.contents_utf8()?)));
    let (scenarios, examples): (Vec<_>, Vec<_>) = files.partition(|it| it.0.ends_with(".toml"));
    let starters =
        (scenarios.into_iter()).map(|(name, text)| (name.trim_end_matches(".toml"), text));
    let all: IndexMap<&str, &str> = starters
        .chain(bundled::ALL.iter().map(|it| (it.name, it.text)))
        .collect();
    let scenario = all.get(kind.as_str()).ok_or_else(|| {
        let cause = format!("there is nothing called `{kind}` to start from");
        Failure::Input(format!("{cause}; {}", text::suggestion(&kind, all.keys())))
    })?;
    let tool = BuildTool::ALL.into_iter().find(|tool| tool.name() == kind);
    let scenario = &match project(tool.as_slice()) {
        Some(project) => scenario.replace("= \".\"", &format!("= \"{}\"", project.folder)),
        None => (*scenario).to_owned(),
    };
    let path = output.unwrap_or_else(|| format!("{kind}.toml").into());
    if path == Path::new("-") {
        return print(scenario);
    }
    create(&path, scenario)?;
    for (name, code) in examples {
        let (module, beside) = (name.trim_end_matches(".py"), path.with_file_name(name));
        if scenario.contains(module) && !beside.exists() {
            create(&beside, code)?;
        }
    }
    say(&format!("next: spawnscope run {}", path.display()));
    Ok(Ending::Well)
}

fn create(path: &Path, text: &str) -> Result<()> {
    let (name, cure) = (path.display(), "name another place with -o");
    let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Failure::Input(format!(
            "{name} is there already; name another file with -o"
        )),
        _ => Failure::cannot(format!("write {name}"), &error, cure),
    })?;
    say(&format!("wrote {name}"));
    Ok(())
}
