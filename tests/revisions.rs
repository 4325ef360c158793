//! `--git`: several revisions in one run, and the gate between them.

use nix::sys::signal::Signal;

use crate::support::process::signal;
use crate::support::{Sandbox, items, wait_until};

/// Prints the cost that `setup` has built from the revision's own file.
const SCENARIO: &str = r#"
    [workload]
    shell = "sh show.sh"
    metrics = { cost_s = '(\d+)' }
    [run]
    files = ["show.sh"]
    setup = "cp cost built; git describe --tags >> $LOG"
    [[curve]]
    y = "cost_s""#;
const GIT: &str = "git -c user.name=a -c user.email=a@localhost -c protocol.file.allow=always";

/// A repository whose tags v100, v102 and v120 each have that number in `app/cost`.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    let history = format!(
        "git init -q repo && cd repo && mkdir app && for cost in 100 102 120; do
         echo $cost > app/cost && git add . && {GIT} commit -qm $cost && git tag v$cost; done"
    );
    sandbox.shell(&history).exits(0);
    sandbox.write("repo/app/a.toml", SCENARIO);
    sandbox.write("repo/app/show.sh", "cat built");
    sandbox
}

fn listing(sandbox: &Sandbox) -> String {
    let every_file = "find repo -printf '%p %s %C@\\n' | sort";
    sandbox.shell(every_file).exits(0).stdout
}

#[test]
#[ignore = "needs git"]
fn each_revision_is_built_once_and_gated_against_the_one_before() {
    let sandbox = repository();
    let before = listing(&sandbox);
    let run = |revisions: &str| {
        sandbox.shell(&format!(
            "LOG=$PWD/log $SPAWNSCOPE run repo/app/a.toml --git {revisions} --fail-above 5% --json"
        ))
    };
    let finished = run("v100,v102,HEAD").exits(1);
    let summary = finished.says("the gate fails at revision=HEAD").json();
    assert_eq!(sandbox.read("log"), "v100\nv102\nv120\n");
    assert_eq!(summary["revisions"]["gate"]["failed"], true);
    let trials = items(&summary["trials"]).iter();
    let rounds = Vec::from_iter(trials.map(|trial| trial["repeat"].as_u64()));
    assert!(rounds.len() == 30 && rounds.is_sorted(), "{rounds:?}");

    run("HEAD,HEAD,v100").exits(0);
    run("HEAD,main~9").exits(2).says("is no revision");
    assert_eq!(listing(&sandbox), before);
}

#[test]
#[ignore = "needs git"]
fn a_revision_that_does_not_build_fails_the_gate() {
    let bench = "cd repo/app && $SPAWNSCOPE bench --git v102,v120 --fail-above 5% \
                 --setup 'grep 102 cost' true";
    repository().shell(bench).exits(1).says("setup failed");
}

#[test]
#[ignore = "needs git"]
fn a_shallow_clone_with_a_submodule_is_checked_out_whole_from_inside_a_hook() {
    let sandbox = repository();
    let clone = format!(
        "git clone -q --depth 1 file://$PWD/repo clone && cd clone &&
         {GIT} submodule -q add ../repo part && {GIT} commit -qm part && cp .git/index ../index &&
         GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD $SPAWNSCOPE bench -r1 --git HEAD \
         --setup 'git log && git rm -q app/cost' 'grep 120 part/app/cost' &&
         cmp .git/index ../index && test -f app/cost"
    );
    sandbox.shell(&clone).exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_kill_leaves_nothing_behind_and_the_run_can_be_resumed() {
    let sandbox = repository();
    let (before, place, go) = (listing(&sandbox), sandbox.path("place"), sandbox.path("go"));
    let line = format!("pwd > {place:?}; test -e {go:?} || sleep 60");
    let mut bench = sandbox.command(&["bench", "-r2", "--git", "v100,HEAD", &line]);
    let running = sandbox.spawn(bench.current_dir(sandbox.path("repo")));
    wait_until("a trial", || {
        place.exists() && sandbox.read("place").ends_with('\n')
    });
    let checkout = std::path::PathBuf::from(sandbox.read("place").trim());
    assert!(checkout.join("app/cost").exists());
    signal(running.child.id(), Signal::SIGKILL);
    running.finish();
    sandbox.wait_until_empty();
    assert!(!checkout.exists());
    assert_eq!(listing(&sandbox), before);

    sandbox.write("go", "");
    let resumed = sandbox.run(&["resume", "last"]).exits(0);
    resumed.says("each revision against the one before it");
}
