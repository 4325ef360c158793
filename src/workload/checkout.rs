//! A revision's own copy of the user's repository, in the run's scratch.

use super::{Launch, Problem, StepRunner, Workspace};
use crate::event::Revision;
use crate::failure::cause;

const SCRIPT: &str = include_str!("../../assets/checkout.sh");
/// Git sets these for its hooks. They would point a build's own git at the user's repository.
const REPOSITORY_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
];

/// Any of the scenario's `files` that the revision lacks are copied from the user's folder.
pub fn check_out(
    revision: &Revision,
    files: Vec<String>,
    home: &mut Workspace,
    steps: &mut dyn StepRunner,
) -> Result<Workspace, Problem> {
    let what = format!("checking out {}", revision.name);
    let failed = |why: String| Problem::from(format!("{what} failed: {why}"));
    let no_room = |error| failed(cause(&error) + "; set TMPDIR to a folder with room");
    if !revision.commit.chars().all(|it| it.is_ascii_hexdigit()) {
        return Err(failed("the recording names no commit".to_owned()));
    }
    let folder = home.scratch_folder().map_err(no_room)?;
    let mut launch = Launch::of("/bin/sh", &["-c", SCRIPT, "checkout"], &home.path(""));
    let given = [revision.commit.clone(), folder.display().to_string()];
    launch.args.extend(given.into_iter().chain(files));
    isolate(&mut launch);
    steps.run(&what, &launch)?;
    let here = folder.join("here").canonicalize().map_err(no_room)?;
    Workspace::of_checkout(here, &folder).map_err(no_room)
}

/// Takes from a process's environment what would lead it back to the user's own tree.
pub fn isolate(launch: &mut Launch) {
    let folder = launch.cwd.components().collect::<std::path::PathBuf>();
    let unset = REPOSITORY_VARIABLES.map(|name| (name.to_owned(), None));
    let mut set = vec![("PWD", folder.clone())];
    // Revisions that shared one folder of builds would all run the last one's.
    set.extend(
        std::env::var_os("CARGO_TARGET_DIR").map(|_| ("CARGO_TARGET_DIR", folder.join("target"))),
    );
    let set = (set.into_iter())
        .map(|(name, path)| (name.to_owned(), Some(path.to_string_lossy().into_owned())));
    launch.env.splice(0..0, unset.into_iter().chain(set));
}
