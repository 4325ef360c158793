//! The source code of a run's workloads, for people to read.

use indexmap::IndexSet;

use super::beam;
use super::native::{self, SourceCode};
use crate::event::{Header, SourceFile};
use crate::scenario::{Program, Role, Scenario};

/// A larger file is data.
const LARGEST_FILE: usize = 256 << 10;

#[derive(PartialEq, Eq, Hash)]
pub struct Listing {
    pub name: String,
    pub text: String,
}

/// The built-in workloads and the commands that the run has, and the text files that it recorded.
pub fn of(header: &Header) -> IndexSet<Listing> {
    let Some(source) = &header.source else {
        return IndexSet::new();
    };
    let scenario = Scenario::read(source, &header.overrides).ok();
    let roles = || scenario.iter().flat_map(Scenario::roles);
    let files: IndexSet<(&str, &str)> = roles().flat_map(built_in).collect();
    let version = env!("CARGO_PKG_VERSION");
    let built_in = files.into_iter().map(|(name, text)| Listing {
        name: format!("{name}, built into spawnscope {version}"),
        text: text.to_owned(),
    });
    let own = roles().filter(|role| role.builtin().is_none());
    let commands: IndexSet<String> = own.map(Role::command).collect();
    let commands = (!commands.is_empty()).then(|| Listing {
        name: "commands".to_owned(),
        text: Vec::from_iter(commands).join("\n"),
    });
    let recorded = source.files.iter().filter_map(recorded);
    built_in.chain(recorded).chain(commands).collect()
}

fn built_in(role: &Role) -> Vec<SourceCode> {
    match (&role.program, role.builtin()) {
        (Program::Native(builtin, _), _) => native::source_of(builtin.name).to_vec(),
        (_, builtin) => Vec::from_iter(builtin.and_then(|(it, _)| beam::source_of(it.name))),
    }
}

fn recorded(file: &SourceFile) -> Option<Listing> {
    let text = file.text()?;
    let name = file.path.clone();
    (text.len() <= LARGEST_FILE && !text.contains('\0')).then_some(Listing { name, text })
}
