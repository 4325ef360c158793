//! Reading a scenario from disk with the files it names, and laying those out again elsewhere.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::includes::{headers_of, simplified};
use super::project::Extent;
use super::travelling::{Bundle, Refusal};
use crate::event::{Header, Overrides, RunKind, Source, SourceFile};
use crate::failure::{self, Failure, cause};
use crate::scenario::text::mistake::{Location, Mistakes};
use crate::scenario::{Role, Scenario, bundled};
use crate::text;

const MOST_LEVELS_UP: usize = 32;
const LARGEST_SCENARIO: u64 = 1 << 20;

/// Reads the scenario at the path `name`, or else the bundled one of that name.
pub fn find(name: &str) -> failure::Result<Source> {
    let path = Path::new(name);
    if let Some(bundled) = bundled::find(name).filter(|_| !path.is_file()) {
        return Ok(inline(name, bundled.text));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_SCENARIO + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            let names: Vec<&str> = bundled::ALL.iter().map(|bundled| bundled.name).collect();
            let with_ending = format!("{name}.toml");
            let near = Path::new(&with_ending)
                .is_file()
                .then_some(with_ending.as_str())
                .or(text::nearest(name, &names));
            let cure = near.map_or(
                "`spawnscope list` names the bundled ones".to_owned(),
                |near| format!("did you mean `{near}`?"),
            );
            Failure::Input(format!(
                "cannot read the scenario {name}: {}; {cure}",
                cause(&error)
            ))
        })?;
    if bytes.len() as u64 > LARGEST_SCENARIO {
        return Err(Failure::Input(format!(
            "{name} is over 1 MiB, the limit for a scenario; put data in a file of its own"
        )));
    }
    let text = decode(name, &bytes)?;
    let folder = std::path::absolute(path)
        .ok()
        .and_then(|path| Some(path.parent()?.to_owned()))
        .filter(|_| path.is_file());
    Ok(Source {
        folder: folder.unwrap_or_else(here),
        ..inline(name, &text)
    })
}

/// A scenario that has no file. Its relative paths start from the current folder.
pub fn inline(name: &str, text: &str) -> Source {
    Source {
        kind: RunKind::Scenario,
        name: name.to_owned(),
        text: text.to_owned(),
        folder: here(),
        files: Vec::new(),
    }
}

/// The scenario that `exec` or `bench` has written for its command line.
pub fn generated(kind: RunKind, text: &str) -> Source {
    Source {
        kind,
        ..inline(kind.name(), text)
    }
}

fn here() -> PathBuf {
    std::env::current_dir().unwrap_or_else(|_| PathBuf::from("/"))
}

/// UTF-8, or the encoding that a byte order mark names. Every kind of line end becomes `\n`.
fn decode(name: &str, bytes: &[u8]) -> failure::Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let refusal = |at: usize, cause: &str| {
        let line = text[..at].split('\n').count();
        Err(Failure::Input(format!(
            "{name}:{line}: {cause}; save the file as UTF-8"
        )))
    };
    if let Some(at) = text.find('\0') {
        return refusal(
            at,
            "this line has a NUL byte, as UTF-16 without a byte order mark has",
        );
    }
    match text
        .find(char::REPLACEMENT_CHARACTER)
        .filter(|_| is_malformed)
    {
        Some(at) => refusal(at, &format!("this line is not {} text", encoding.name())),
        None => Ok(text),
    }
}

/// Checks the scenario, and takes the files that it names into `source`.
pub fn load(source: &mut Source, overrides: &Overrides) -> failure::Result<Scenario> {
    let scenario =
        Scenario::read(source, overrides).map_err(|mistakes| mistakes.explain(source))?;
    take_files(source, &scenario, Extent::Sources)?;
    Ok(scenario)
}

/// A recording's scenario, read by today's rules.
pub fn recorded(header: &Header) -> failure::Result<(&Source, Scenario)> {
    let source = header.source.as_ref().ok_or_else(|| Failure::Input("this recording is of an attached process, which cannot be run again; use `spawnscope attach`".to_owned()))?;
    let scenario = Scenario::read(source, &header.overrides);
    Ok((
        source,
        scenario.map_err(|mistakes| mistakes.explain(source))?,
    ))
}

/// Adds what another host needs to build the scenario's projects, beyond their own sources.
pub fn add_whole_projects(source: &mut Source, scenario: &Scenario) -> failure::Result<()> {
    match (scenario.roles().filter_map(Role::beam)).any(|beam| beam.project.is_some()) {
        true => take_files(source, scenario, Extent::Whole),
        false => Ok(()),
    }
}

fn take_files(source: &mut Source, scenario: &Scenario, extent: Extent) -> failure::Result<()> {
    let mut bundle = Bundle::new(&source.folder);
    let mistakes = Mistakes::default();
    let mut named = named_files(scenario, &source.folder);
    named.extend(project_files(scenario, &source.folder, extent, &mistakes));
    for (path, place) in named {
        match bundle.add(&path) {
            Ok(()) => {}
            Err(Refusal::Unreadable(error)) => mistakes.add(place.mistake(format!(
                "cannot read `{path}`: {}; paths start from the scenario's folder",
                cause(&error)
            ))),
            Err(Refusal::Limit(limit)) => {
                mistakes.add(place.mistake(format!("cannot take `{path}` along: {limit}")));
                break;
            }
        }
    }
    source.files = bundle.files;
    if mistakes.is_empty() {
        Ok(())
    } else {
        Err(mistakes.explain(source))
    }
}

fn named_files<'a>(scenario: &'a Scenario, folder: &Path) -> Vec<(String, &'a Location)> {
    let mut named: Vec<(String, &Location)> = scenario
        .settings
        .files
        .iter()
        .map(|(path, place)| (path.clone(), place))
        .collect();
    for beam in scenario.roles().filter_map(Role::beam) {
        // A missing source file is no mistake if there is a `setup` line, which may write it.
        let is_wanted = |file: &&str| {
            !named.iter().any(|(path, _)| path == file)
                && (scenario.settings.setup.is_none() || folder.join(file).exists())
        };
        if let Some(file) = beam.entry.file().filter(is_wanted) {
            named.extend(
                [file.to_owned()]
                    .into_iter()
                    .chain(headers_of(file, folder))
                    .map(|path| (path, &beam.place)),
            );
        }
    }
    named
}

fn project_files<'a>(
    scenario: &'a Scenario,
    folder: &Path,
    extent: Extent,
    mistakes: &Mistakes,
) -> Vec<(String, &'a Location)> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for beam in scenario.roles().filter_map(Role::beam) {
        let Some(project) = beam
            .project
            .as_ref()
            .filter(|project| seen.insert(*project))
        else {
            continue;
        };
        if folder.join(project.manifest()).is_file() {
            let paths = project.files(folder, extent).into_iter();
            files.extend(paths.map(|path| (path, &beam.place)));
        } else if scenario.settings.setup.is_none() {
            mistakes.add(beam.place.mistake(format!(
                "there is no {}; name the project's folder, starting from the scenario's",
                project.manifest()
            )));
        }
    }
    files
}

/// Where travelling files lie once unpacked: always inside `root`, whatever their paths say.
pub struct Layout {
    root: PathBuf,
    /// The scenario's folder. It is deep enough in `root` for `../include` to lead where it did.
    pub folder: PathBuf,
}

impl Layout {
    pub fn new(root: PathBuf, files: &[SourceFile]) -> Self {
        let levels_up = |file: &SourceFile| {
            let path = simplified(Path::new(&file.path));
            let parts = path.components();
            parts
                .take_while(|part| *part == Component::ParentDir)
                .count()
        };
        let depth = files.iter().map(levels_up).max().unwrap_or_default();
        let folder = (0..depth.min(MOST_LEVELS_UP)).fold(root.clone(), |path, _| path.join("_in"));
        Self { root, folder }
    }

    pub fn path(&self, written: &str) -> PathBuf {
        let mut path = self.folder.clone();
        for part in Path::new(written).components() {
            match part {
                Component::Normal(name) => path.push(name),
                Component::ParentDir if path != self.root => drop(path.pop()),
                _ => {}
            }
        }
        path
    }

    /// Writes the files. The root must be new and empty.
    pub fn unpack(&self, files: &[SourceFile]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        files.iter().try_for_each(|file| {
            let path = self.path(&file.path);
            let parent = (path.parent()).filter(|parent| parent.starts_with(&self.root));
            fs::create_dir_all(parent.unwrap_or(&self.root))?;
            let content = BASE64_STANDARD
                .decode(&file.base64)
                .map_err(io::Error::other)?;
            let mode = if file.executable { 0o700 } else { 0o600 };
            OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(mode)
                .open(path)?
                .write_all(&content)
        })
    }
}
