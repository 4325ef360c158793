//! The UI as a person drives it, through a real pseudo-terminal.

use crate::support::{BINARY, Sandbox, Terminal, items, wait_for, wait_until};
use crate::terminal::SLEEPER;

const DOWN: &str = "\x1b[B";

fn has_all_three_panels(screen: &str, process: &str) -> bool {
    let cpu_chart_has_begun = screen.lines().any(|line| {
        line.contains("0%┤") && line.contains(['█', '▇', '▄', '▂', '▁', '▃', '▅', '▆'])
    });
    screen.contains(process)
        && screen.contains("true use is")
        && cpu_chart_has_begun
        && screen.contains(" = ")
}

fn assert_live(args: &[&str], process: &str) {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(&sandbox, &[args, &["--repeats", "1000"]].concat());
    let first = terminal.wait_until("all three panels", |screen| {
        has_all_three_panels(screen, process)
    });
    let line_with = |screen: &str, text: &str| {
        screen
            .lines()
            .find(|line| line.contains(text))
            .map(str::to_owned)
    };
    for moving in [process, "0%┤", " = "] {
        terminal.wait_until("a panel to move", |screen| {
            line_with(screen, moving).is_some_and(|line| Some(line) != line_with(&first, moving))
        });
    }
    terminal.send("q");
    terminal.wait_for("recording: ");
    assert!(!terminal.screen().alternate_screen());
    terminal.exit_code();
    assert_eq!(sandbox.summary("last")["status"], "interrupted");
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "slow"]
fn a_fork_run_moves_in_all_three_panels() {
    // A busy machine gives no speed-up to fit, but a larger matrix always takes longer.
    let folder = Sandbox::new();
    let scenario = folder.write(
        "sizes.toml",
        "params = { size = [50, 100, 150, 200], processes = 2, kernel = 'naive' }
         workload.native = 'matrix'
         curve = { x = 'size', y = 'wall_s', fit = 'power' }",
    );
    assert_live(&["run", scenario.to_str().unwrap()], "child 1");
}

#[test]
#[ignore = "needs erl"]
fn an_erlang_run_moves_in_all_three_panels() {
    assert_live(
        &[
            "run",
            "erl-ring",
            "--set",
            "processes=100,1000,5000",
            "--set",
            "laps=20",
        ],
        "beam.smp",
    );
}

#[test]
#[ignore = "slow"]
fn a_newcomer_runs_edits_compares_scrubs_and_exports() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::spawn(&sandbox, &[BINARY], (80, 24), &[]);
    terminal.wait_for("Type to filter");
    terminal.send("fork-cow");
    terminal.wait_until("its story", |screen| {
        screen.contains("Copy on write") && screen.contains("Enter run")
    });
    terminal.send("\r");
    terminal.wait_until("the end", |screen| {
        screen.contains("complete") && screen.contains("e change write_percent")
    });
    terminal.send("e");
    terminal.wait_for("▸ write_percent");
    terminal.send("250");
    terminal.wait_for("too large");
    terminal.send("\x7f");
    terminal.wait_for("Enter runs 3 trials");
    terminal.send("\r");
    terminal.wait_until("the second end", |screen| {
        screen.contains("trial 3/3") && screen.contains("Try next")
    });
    terminal.show("Overview");
    terminal.wait_for("at their peak");
    let screen = terminal.wait_for("() phase");
    assert!(
        screen.contains("○ write_percent=")
            && screen.contains("() phase")
            && screen.contains("E export"),
        "{screen}"
    );

    terminal.send("(");
    let at_fork = terminal.wait_for("Processes (after fork)");
    assert!(
        at_fork.contains("child 4") && at_fork.contains("frozen at"),
        "{at_fork}"
    );
    terminal.send("E");
    terminal.wait_for("▸ html");
    terminal.send("\r");
    terminal.wait_for("Wrote fork-cow.html");
    let report = sandbox.read("fork-cow.html");
    assert!(report.contains("write_percent = 25") && report.contains(">write_percent="));
    terminal.send("w");
    terminal.wait_for("Saved");
    assert!(
        sandbox
            .read("fork-cow-edited.toml")
            .contains("write_percent = 25")
    );
    terminal.send("q");
    assert_eq!(terminal.exit_code(), Some(0));
}

#[test]
fn a_finished_trial_is_shown_with_the_children_that_copied_nothing() {
    let sandbox = Sandbox::new();
    let settings = [
        "--set=write_percent=0",
        "--set=duration=100ms",
        "--repeats=1",
    ];
    let mut terminal = Terminal::start(&sandbox, &[&["run", "fork-cow"], &settings[..]].concat());
    terminal.wait_for("Try next");
    terminal.show("Overview");
    let screen = terminal.wait_for("at their peak");
    assert!(screen.contains("RES adds up to 1."), "{screen}");
}

#[test]
#[ignore = "slow"]
fn a_child_that_is_signalled_shows_it_and_the_others_finish() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", "[[workload]]\nnative = 'children'\nparams = { task = 'sleep', duration = '8s' }\n[run]\nrepeats = 1\nwarmup = 0");
    let mut terminal = Terminal::start(&sandbox, &["run", "s.toml"]);
    terminal.wait_for("child 4 S");
    terminal.send("jx");
    terminal.wait_for("Signal child 1");
    terminal.send("jj\r");
    terminal.wait_for("child 1 T");
    terminal.send("x\r");
    terminal.wait_for("killed by SIGKILL");
    terminal.wait_for("Try next");
    terminal.show("Overview");
    let screen = terminal.wait_for("at their peak");
    assert_eq!(screen.matches("exit 0").count(), 4, "{screen}");
    terminal.show("Log");
    terminal.wait_for("child 1: stopped by SIGSTOP");
    terminal.send("q");
    assert_eq!(terminal.exit_code(), Some(0));
}

#[test]
#[ignore = "slow"]
fn a_run_can_be_paused_skipped_and_stopped() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(&sandbox, &["exec", "--repeats", "3", "--", "sleep", "600"]);
    terminal.wait_for("true use is");
    terminal.send("p");
    terminal.wait_for("pausing");
    terminal.send("n");
    terminal.wait_for("paused");
    terminal.send("p");
    terminal.wait_for("trial 2/3");
    terminal.send("S");
    terminal.wait_for("interrupted");
    let summary = sandbox.summary("last");
    assert_eq!(
        items(&summary["trials"])
            .iter()
            .map(|trial| trial["outcome"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["skipped", "interrupted"]
    );
}

#[test]
fn a_detached_run_is_followed_and_stopped_from_another_terminal() {
    let sandbox = Sandbox::new();
    let mut first = Terminal::start(&sandbox, SLEEPER);
    first.wait_for("true use is");
    first.send("D");
    assert_eq!(first.exit_code(), Some(0));
    first.close();
    assert_eq!(sandbox.summary("last")["status"], "running");
    let mut second = Terminal::start(&sandbox, &["replay", "last"]);
    second.wait_for("S stop");
    second.send("S");
    second.wait_for("interrupted");
    second.send("q");
    assert_eq!(second.exit_code(), Some(0));
    sandbox.wait_until_empty();
}

#[test]
fn like_processes_fold_into_one_row_and_unfold() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", "[[workload]]\nnative = 'children'\nparams = { task = 'sleep', duration = '10min', children = 300 }");
    let mut terminal = Terminal::start(&sandbox, &["run", "s.toml"]);
    terminal.wait_for("300× child");
    terminal.send("j\r");
    terminal.wait_for("child 2");
    terminal.send("G");
    terminal.wait_for("child 300");
    terminal.send("/child 17\r");
    terminal.wait_until("only those", |screen| {
        screen.contains("child 17") && !screen.contains("child 300") && !screen.contains("parent")
    });
}

#[test]
fn two_recordings_are_overlaid_and_one_is_deleted() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        sandbox
            .run(&["exec", "--repeats", "2", "--", "true"])
            .exits(0);
    }
    let mut terminal = Terminal::start(&sandbox, &[]);
    terminal.wait_for("Type to filter");
    terminal.send(&format!("recordings {DOWN}\r"));
    terminal.wait_until("both runs as bars", |screen| {
        screen.contains('█') && screen.contains('░') && screen.contains("wall time over workload")
    });
    terminal.send("\x1b");
    terminal.wait_for("Del delete");
    terminal.send("\x04j\r");
    let recordings = || {
        std::fs::read_dir(sandbox.path("data/spawnscope"))
            .unwrap()
            .flatten()
            .filter(|file| file.path().extension().is_some_and(|it| it == "jsonl"))
            .count()
    };
    wait_until("one recording to go", || recordings() == 1);
}

#[test]
fn the_editor_gets_the_terminal_and_its_edit_is_run() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mine.toml",
        "title = 'before'\n[[workload]]\ncommand = ['true']",
    );
    sandbox.write(
        "editor",
        "echo ready; read word; sed -i \"s/before/$word/\" \"$1\"",
    );
    let mut terminal = Terminal::spawn(&sandbox, &[BINARY], (100, 30), &[("VISUAL", "sh editor")]);
    terminal.wait_for("Type to filter");
    terminal.send("mine\x0f");
    terminal.wait_for("ready");
    terminal.send("afterwards\r");
    terminal.wait_until("the new title", |screen| {
        screen.contains("no mistakes") && screen.contains("afterwards")
    });
    terminal.send("\r");
    terminal.wait_for("complete");
    assert_eq!(sandbox.summary("last")["title"], "afterwards");
}

#[test]
fn processes_too_short_to_sample_are_mentioned() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(
        &sandbox,
        &["exec", "--", "sh", "-c", "while :; do /bin/true; done"],
    );
    assert!(
        terminal
            .wait_for("never sampled")
            .contains("Some processes")
    );
}

#[test]
#[ignore = "slow"]
fn what_a_build_leaves_behind_folds_into_one_row_below_the_living() {
    let sandbox = Sandbox::new();
    let build =
        "for name in first second; do cp /bin/cat $name; mkfifo $name.in; ./$name $name.in & done
                 wait; sleep 600; true";
    sandbox.write("build", build);
    let mut terminal = Terminal::start(&sandbox, &["exec", "--", "sh", "build"]);
    terminal.wait_until("both steps", |screen| {
        screen.contains("first first.in") && screen.contains("second second.in")
    });
    sandbox.write("first.in", "");
    sandbox.write("second.in", "");
    let screen = terminal.wait_until("the fold", |screen| {
        screen.contains("sleep 600") && screen.contains(" exited") && !screen.contains("first.in")
    });
    assert!(
        screen.find("sleep 600") < screen.find(" exited"),
        "{screen}"
    );
    terminal.send("G\r");
    let screen = terminal.wait_for("first first.in");
    let row = screen.lines().find(|row| row.contains("first.in")).unwrap();
    assert!(row.contains("K ") && row.contains(" after "), "{screen}");
}

#[test]
fn the_memory_chart_starts_on_the_busiest_process_and_names_it() {
    let sandbox = Sandbox::new();
    let line = "yes > /dev/null & echo $! > pid; wait";
    let mut terminal = Terminal::start(&sandbox, &["exec", "--", "sh", "-c", line]);
    let pid: u32 = wait_for("its pid", || sandbox.read("pid").trim().parse().ok());
    terminal.wait_for("true use is");
    terminal.send("2");
    terminal.wait_for(&format!("yes (pid {pid})"));
}

#[test]
fn an_attach_offers_only_the_screens_and_keys_that_apply() {
    let sandbox = Sandbox::new();
    let sleeper = sandbox.spawn(sandbox.program("sleep").arg("600"));
    let mut terminal = Terminal::start(&sandbox, &["attach", &sleeper.child.id().to_string()]);
    terminal.wait_for("true use is");
    terminal.send("3");
    let screen = terminal.wait_for("csw/s");
    assert!(screen.contains("m mark"), "{screen}");
    for idle in [
        "BEAM", "Curves", "Threads", "e edit", "x signal", "p pause", "n skip",
    ] {
        assert!(!screen.contains(idle), "{idle} in {screen}");
    }
}
