//! Reading a scenario from disk with the files it names, and laying those out again elsewhere.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use super::includes::{headers_of, simplified};
use super::project::Extent;
use super::travelling::{Bundle, OVER_LIMIT};
use crate::event::{Header, Overrides, RunKind, Source, SourceFile};
use crate::failure::{self, Failure, cause};
use crate::scenario::text::{Location, Mistakes};
use crate::scenario::{Role, Scenario, bundled};
use crate::text;

const HAS_NUL: &str = "has a NUL byte, as UTF-16 without a byte order mark has";
const MOST_LEVELS_UP: usize = 32;
const LARGEST_SCENARIO: u64 = 1 << 20;

/// Reads the scenario at the path `name`, or else the bundled one of that name.
pub fn find(name: &str) -> failure::Result<Source> {
    let path = Path::new(name);
    if let Some(bundled) = bundled::find(name).filter(|_| !path.is_file()) {
        return Ok(inline(name, bundled.text));
    }
    let mut bytes = Vec::new();
    let read = |file: File| file.take(LARGEST_SCENARIO + 1).read_to_end(&mut bytes);
    (File::open(path).and_then(read)).map_err(|error| unreadable(name, &cause(&error)))?;
    if bytes.len() as u64 > LARGEST_SCENARIO {
        return Err(Failure::Input(format!(
            "{name} is over 1 MiB, the limit for a scenario; put data in a file of its own"
        )));
    }
    let mut source = inline(name, &decode(name, &bytes)?);
    if let (true, Ok(absolute)) = (path.is_file(), std::path::absolute(path)) {
        source.folder = absolute.parent().unwrap_or(path).to_owned();
    }
    Ok(source)
}

fn unreadable(name: &str, cause: &str) -> Failure {
    let names = Vec::from_iter(bundled::ALL.iter().map(|bundled| bundled.name));
    let cure = match text::nearest(name, &names) {
        _ if Path::new(&format!("{name}.toml")).is_file() => format!("did you mean `{name}.toml`?"),
        Some(near) => format!("did you mean `{near}`?"),
        None => "`spawnscope list` names the bundled ones".to_owned(),
    };
    Failure::Input(format!("cannot read the scenario {name}: {cause}; {cure}"))
}

/// A scenario that has no file. Its relative paths start from the current folder.
pub fn inline(name: &str, text: &str) -> Source {
    Source {
        kind: RunKind::Scenario,
        name: name.to_owned(),
        text: text.to_owned(),
        folder: std::env::current_dir().unwrap_or_else(|_| PathBuf::from("/")),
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

/// UTF-8, or the encoding that a byte order mark names. Every kind of line end becomes `\n`.
fn decode(name: &str, bytes: &[u8]) -> failure::Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (at, cause) = match (text.find('\0'), text.find(char::REPLACEMENT_CHARACTER)) {
        (Some(at), _) => (at, HAS_NUL.to_owned()),
        (_, Some(at)) if is_malformed => (at, format!("is not {} text", encoding.name())),
        _ => return Ok(text),
    };
    let line = text[..at].split('\n').count();
    let message = format!("{name}:{line}: this line {cause}; save the file as UTF-8");
    Err(Failure::Input(message))
}

/// Checks the scenario, and takes the files that it names into `source`.
pub fn load(source: &mut Source, overrides: &Overrides) -> failure::Result<Scenario> {
    let scenario = Scenario::read(source, overrides).map_err(|it| it.explain(source))?;
    take_files(source, &scenario, Extent::Sources)?;
    Ok(scenario)
}

/// A recording's scenario, read by today's rules.
pub fn recorded(header: &Header) -> failure::Result<(&Source, Scenario)> {
    let source = header.source.as_ref().ok_or_else(|| Failure::Input("this recording is of an attached process, which cannot be run again; use `spawnscope attach`".to_owned()))?;
    let scenario = Scenario::read(source, &header.overrides).map_err(|it| it.explain(source))?;
    Ok((source, scenario))
}

/// Adds what another host needs to build the scenario's projects, beyond their own sources.
pub fn add_whole_projects(source: &mut Source, scenario: &Scenario) -> failure::Result<()> {
    match (scenario.roles().filter_map(Role::beam)).any(|beam| beam.project.is_some()) {
        true => take_files(source, scenario, Extent::Whole),
        false => Ok(()),
    }
}

fn take_files(source: &mut Source, scenario: &Scenario, extent: Extent) -> failure::Result<()> {
    let (mut bundle, mistakes) = (Bundle::default(), Mistakes::default());
    for (path, place) in named_files(scenario, &source.folder, extent, &mistakes) {
        match bundle.add(&source.folder, path.as_ref(), 0) {
            Ok(()) => {}
            Err(limit) if limit.kind() == OVER_LIMIT => {
                mistakes.add(&place, format!("cannot take `{path}` along: {limit}"));
                break;
            }
            Err(error) => {
                let (cause, cure) = (cause(&error), "paths start from the scenario's folder");
                mistakes.add(&place, format!("cannot read `{path}`: {cause}; {cure}"));
            }
        }
    }
    source.files = bundle.files;
    if mistakes.is_empty() {
        super::metric_names::check(source, scenario, &mistakes);
    }
    (mistakes.is_empty().then_some(())).ok_or_else(|| mistakes.explain(source))
}

/// `files`, then the workloads' source files, then those of their projects.
fn named_files(
    scenario: &Scenario,
    folder: &Path,
    extent: Extent,
    mistakes: &Mistakes,
) -> Vec<(String, Location)> {
    let (mut named, mut of_projects) = (scenario.settings.files.clone(), Vec::new());
    // A missing source is no mistake if there is a `setup` line, which may write it.
    let has_setup = scenario.settings.shell_lines.contains_key("setup");
    let mut projects = HashSet::new();
    for beam in scenario.roles().filter_map(Role::beam) {
        let placed = |path| (path, beam.place.clone());
        if let Some(file) = beam.file()
            && !named.iter().any(|(path, _)| path == file)
            && (!has_setup || folder.join(file).exists())
        {
            named.push(placed(file.clone()));
            named.extend(headers_of(file, folder).into_iter().map(placed));
        }
        for project in beam.project.iter().filter(|it| projects.insert(*it)) {
            let manifest = project.manifest();
            if folder.join(&manifest).is_file() {
                of_projects.extend(project.files(folder, extent).into_iter().map(placed));
            } else if !has_setup {
                let cure = "name the project's folder, starting from the scenario's";
                mistakes.add(&beam.place, format!("there is no {manifest}; {cure}"));
            }
        }
    }
    [named, of_projects].concat()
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
            path.iter().take_while(|part| *part == "..").count()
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

    /// Writes the files. The root must be new, empty and private.
    pub fn unpack(&self, files: &[SourceFile]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        files.iter().try_for_each(|file| {
            let path = self.path(&file.path);
            let parent = (path.parent()).filter(|parent| parent.starts_with(&self.root));
            fs::create_dir_all(parent.unwrap_or(&self.root))?;
            fs::write(&path, file.content()?)?;
            let mode = if file.executable { 0o700 } else { 0o600 };
            fs::set_permissions(path, Permissions::from_mode(mode))
        })
    }
}
