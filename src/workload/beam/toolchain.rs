//! One OTP release, and the code compiled for it.
//!
//! Erlang ships as source, since one release cannot load a later one's beams. Our own modules are
//! cached by release and source hash; the user's are compiled once in each run, because what they
//! include may have changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use include_dir::{Dir, include_dir};

use crate::event::Outcome;
use crate::failure::cause;
use crate::scenario::{Beam, BuildTool, Call, Code, PORT_MARK, Project};
use crate::workload::{Launch, Problem, StepRunner, Workspace};
use crate::{digest, folders};

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/erlang");

const PRINT_VERSION: &str = r#"io:format("~nerts-~s~n", [erlang:system_info(version)]), halt()."#;
const COMPILE_ALL: &str = r#"ok = file:set_cwd(hd(init:get_plain_arguments())),
    [{ok, _} = compile:file(F, [report_errors]) || F <- filelib:wildcard("*.erl")], halt()."#;
/// Our modules use aliases and tagged monitors, which came with this release.
const OLDEST_OTP: u32 = 24;
/// The major version of that release's runtime system.
const OLDEST_ERTS: u32 = 12;

/// Variables that would silently override erl's command line, and are therefore cleared.
const OVERRIDING_VARIABLES: [&str; 3] = ["ERL_FLAGS", "ERL_AFLAGS", "ERL_ZFLAGS"];

/// The name and the text of each of our files, in order of name.
fn sources() -> impl Iterator<Item = (&'static str, &'static str)> {
    (ASSETS.files()).filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)))
}

/// The name and the text of a built-in workload's file.
pub fn source_of(workload: &str) -> Option<(&'static str, &'static str)> {
    let file = format!("scope_{}.erl", workload.replace('-', "_"));
    sources().find(|(name, _)| *name == file)
}

/// A node with no terminal, no distribution, no `~/.erlang` and no crash dump.
pub fn bare_node(erl: &str, action: &[&str], folder: &Path) -> Launch {
    let flags = [&["-noinput", "-boot", "no_dot_erlang"], action].concat();
    let mut node = Launch::of(erl, &flags, folder);
    node.helpers = vec!["erl_child_setup".to_owned(), "inet_gethost".to_owned()];
    node.set("ERL_CRASH_DUMP_SECONDS", "0".to_owned());
    node
}

pub struct Toolchain {
    erl: PathBuf,
    /// Where erl and elixir start.
    folder: PathBuf,
    /// Failures are kept too, so that each trial does not wait for the same one.
    steps: HashMap<Step, Result<PathBuf, Problem>>,
}

/// Work that is done once in a run, and gives a folder of compiled code.
#[derive(PartialEq, Eq, Hash)]
enum Step {
    Runtime,
    FindElixir,
    /// The workload's `env` counts too, since it may pick the environment or the profile.
    Project(Project, Vec<(String, String)>),
    /// The language and the code, with the libraries and the project that it is compiled against.
    UserCode(&'static str, Code, Vec<PathBuf>, Option<PathBuf>),
}

pub struct Compiled {
    pub paths: Vec<PathBuf>,
    /// Where the user's modules were compiled to.
    pub users: Option<PathBuf>,
    /// Where the description of the compiled project is.
    pub project: Option<PathBuf>,
}

impl Toolchain {
    pub fn new(erl: PathBuf, folder: PathBuf) -> Self {
        Self {
            erl,
            folder,
            steps: HashMap::new(),
        }
    }

    /// A node that the user's environment does not change.
    pub fn node(&self, paths: &[PathBuf], action: &[&str]) -> Launch {
        let mut node = bare_node(&text(&self.erl), &[], &self.folder);
        (node.args).extend(paths.iter().flat_map(|path| ["-pa".to_owned(), text(path)]));
        node.args.extend(action.iter().map(ToString::to_string));
        let per_release = std::env::vars_os()
            .filter_map(|(name, _)| name.into_string().ok())
            .filter(|name| name.starts_with("ERL_OTP") && name.ends_with("_FLAGS"));
        let cleared = per_release.chain(OVERRIDING_VARIABLES.map(str::to_owned));
        node.env.extend(cleared.map(|name| (name, None)));
        node
    }

    pub fn compile(
        &mut self,
        beam: &Beam,
        env: &[(String, String)],
        libraries: &[PathBuf],
        workspace: &mut Workspace,
        steps: &mut dyn StepRunner,
    ) -> Result<Compiled, Problem> {
        let runtime = self.once(Step::Runtime, |it| it.compile_runtime(workspace, steps))?;
        let mut paths = [&[runtime], libraries].concat();
        if beam.needs_elixir() {
            let elixir = self.once(Step::FindElixir, |it| elixir_libraries(&it.folder, steps))?;
            paths.extend(super::matching_folders(&elixir.join("*/ebin")));
        }
        let project = (beam.project.as_ref())
            .map(|project| self.compile_project(project, env, &paths, workspace, steps))
            .transpose()?;
        let users = (beam.call().filter(|call| call.code != Code::Project)).map(|call| {
            let (language, code) = (language_of(call), call.code.clone());
            let step = Step::UserCode(language, code, libraries.to_vec(), project.clone());
            self.once(step, |toolchain| {
                let out = workspace.scratch_folder().map_err(no_room)?;
                let source = source_path(&call.code, workspace).map_err(no_room)?;
                let mut compiler = toolchain.compiler(&paths, language, &source, &out);
                compiler.args.extend(project.as_deref().map(text));
                let what = format!("compiling {}", beam.own_code().unwrap_or_default());
                steps.run(&what, &compiler).map(|_| out)
            })
        });
        let users = users.transpose()?;
        paths.extend(users.clone());
        Ok(Compiled {
            paths,
            users,
            project,
        })
    }

    /// The build tool compiles into the project's own `_build`, as it would for the user.
    fn compile_project(
        &mut self,
        project: &Project,
        env: &[(String, String)],
        paths: &[PathBuf],
        workspace: &mut Workspace,
        steps: &mut dyn StepRunner,
    ) -> Result<PathBuf, Problem> {
        self.once(Step::Project(project.clone(), env.to_vec()), |toolchain| {
            let program = match project.tool {
                BuildTool::Mix => PathBuf::from("mix"),
                BuildTool::Rebar3 => {
                    super::locate_rebar3(project, workspace).map_err(|it| it.to_string())?
                }
            };
            let out = workspace.scratch_folder().map_err(no_room)?;
            let compiler = toolchain.compiler(paths, project.tool.name(), &program, &out);
            // A port belongs to one trial, and the build serves them all.
            let mut lasting = env.to_vec();
            lasting.retain(|(_, value)| !value.contains(PORT_MARK));
            let what = format!("compiling {}", project.describe());
            steps.run(&what, &compiler.with_env(&lasting)).map(|_| out)
        })
    }

    /// The arguments are those of `scope_compile:main/0`.
    fn compiler(&self, paths: &[PathBuf], language: &str, source: &Path, out: &Path) -> Launch {
        let mut compiler = self.node(paths, &["-s", "scope_compile", "main", "-extra", language]);
        compiler.args.extend([source, out].map(text));
        // With `-noinput`, a question such as Mix's about installing Hex would wait for ever.
        compiler.args[0] = "-noshell".to_owned();
        compiler.greeting = Some(Vec::new());
        compiler
    }

    fn once(
        &mut self,
        step: Step,
        work: impl FnOnce(&Self) -> Result<PathBuf, Problem>,
    ) -> Result<PathBuf, Problem> {
        let result = self.steps.get(&step).cloned().unwrap_or_else(|| work(self));
        if !matches!(&result, Err(failure) if failure.outcome == Outcome::Skipped) {
            self.steps.insert(step, result.clone());
        }
        result
    }

    fn compile_runtime(
        &self,
        workspace: &mut Workspace,
        steps: &mut dyn StepRunner,
    ) -> Result<PathBuf, Problem> {
        let output = steps.run("starting erl", &self.node(&[], &["-eval", PRINT_VERSION]))?;
        let (erl, mut lines) = (self.erl.display(), output.lines());
        let version = lines.rfind(|line| line.starts_with("erts-") && !line.contains('/'));
        let version = version.ok_or(format!(
            "{erl} is not an Erlang runtime; name the `erl` program"
        ))?;
        let major = version.split(['-', '.']).nth(1).unwrap_or_default();
        if major.parse().is_ok_and(|major: u32| major < OLDEST_ERTS) {
            Err(format!(
                "{erl} is too old ({version}): spawnscope needs OTP {OLDEST_OTP} or later; name a newer one with --erl"
            ))?;
        }
        let digest = digest::sha256(sources().map(|(_, code)| code.as_bytes()));
        let name = format!("{version}-{}", &digest[..16]);
        let cache = folders::cache().map(|cache| cache.join("erlang"));
        if let Some(cache) = cache.as_ref().filter(|cache| cache.join(&name).is_dir()) {
            return Ok(cache.join(name));
        }
        // Built beside its final place and then renamed, so that the cache never holds half of it.
        let building_in = |folder: &Path| -> io::Result<_> {
            folders::create_private(folder)?;
            let building = tempfile::tempdir_in(folder)?;
            for (file, code) in sources() {
                fs::write(building.path().join(file), code)?;
            }
            Ok((building, folder.join(&name)))
        };
        let (building, compiled) = match cache.map(|cache| building_in(&cache)) {
            Some(Ok(in_cache)) => in_cache,
            _ => (workspace.scratch().and_then(building_in)).map_err(no_room)?,
        };
        let action = ["-eval", COMPILE_ALL, "-extra", &text(building.path())];
        steps.run("compiling the Erlang workloads", &self.node(&[], &action))?;
        match fs::rename(building.path(), &compiled) {
            Err(error) if !compiled.is_dir() => Err(no_room(error)),
            _ => Ok(compiled),
        }
    }
}

/// The first argument of `scope_compile:main/0`.
fn language_of(call: &Call) -> &'static str {
    match (&call.code, call.is_elixir) {
        (Code::Expression(..), true) => "elixir_expression",
        (Code::Expression(..), false) => "erlang_expression",
        (_, true) if call.function.is_none() => "elixir_script",
        (_, true) => "elixir",
        (_, false) => "erlang",
    }
}

/// An expression's source is a new folder with the files `init` and `expression`.
fn source_path(code: &Code, workspace: &mut Workspace) -> io::Result<PathBuf> {
    match code {
        Code::File(file) => Ok(workspace.path(file)),
        Code::Project => Ok(PathBuf::new()),
        Code::Expression(code, init) => {
            let folder = workspace.scratch_folder()?;
            fs::write(folder.join("init"), init.as_deref().unwrap_or_default())?;
            fs::write(folder.join("expression"), code).map(|()| folder)
        }
    }
}

/// The folder that holds Elixir's applications.
fn elixir_libraries(folder: &Path, steps: &mut dyn StepRunner) -> Result<PathBuf, Problem> {
    let beside_script = folders::find_program("elixir")
        .and_then(|script| Some(script.canonicalize().ok()?.parent()?.with_file_name("lib")));
    if let Some(libraries) = beside_script.filter(|it| it.join("elixir/ebin").is_dir()) {
        return Ok(libraries);
    }
    // Behind a version manager's shim, only Elixir itself knows.
    let args = ["-e", "IO.puts(Path.dirname(:code.lib_dir(:elixir)))"];
    let output = steps.run("starting elixir", &Launch::of("elixir", &args, folder))?;
    Ok(PathBuf::from(output.lines().last().unwrap_or_default()))
}

fn no_room(error: io::Error) -> Problem {
    let cure = "point TMPDIR at a folder with room";
    format!("there is nowhere to compile to: {}; {cure}", cause(&error)).into()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_declared_workload_has_its_module() {
        for builtin in crate::catalogue::Runtime::Erlang.builtins() {
            assert!(super::source_of(builtin.name).is_some(), "{}", builtin.name);
        }
    }
}
