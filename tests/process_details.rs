//! What the user sees of roles, phases, command lines and mappings.

pub mod nginx;

use serde_json::Value;

use crate::support::{Sandbox, Terminal, items, number};

/// The words of the first line that has this text, without a panel's frame.
fn row<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
    let line = text
        .lines()
        .find(|line| line.contains(part))
        .unwrap_or_default();
    line.split(['│', '▸', ' '])
        .filter(|word| !word.is_empty())
        .collect()
}

fn export(sandbox: &Sandbox, format: &str) -> String {
    sandbox
        .run(&["export", "run.jsonl", "--format", format])
        .exits(0)
        .stdout
}

fn events(sandbox: &Sandbox) -> Vec<Value> {
    let recording = sandbox.read("run.jsonl");
    recording
        .lines()
        .skip(1)
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A small server beside a service, under a load of 240 MiB that lasts until it has been sampled.
const ROLES: &str = r#"
[[workload]]
shell = 'echo up; exec sleep 600'
ready = { output = "up" }
[[workload.service]]
label = "store"
shell = 'echo up; exec tail -f /dev/null'
ready = { output = "up" }
[workload.load]
shell = './memory copy-late 60 600000 & until test -e enough; do sleep 0.1; done'
[run]
repeats = 1
warmup = 0
peak_trials = false
"#;

#[test]
#[ignore = "slow"]
fn other_roles_have_their_own_rows_and_are_in_no_total() {
    let sandbox = Sandbox::new();
    sandbox.compile("memory");
    sandbox.write("s.toml", ROLES);
    let mut terminal = Terminal::start(&sandbox, &["run", "s.toml", "--record=run.jsonl"]);
    terminal.resize((120, 60));
    let check = |screen: &str| {
        let order = [
            "sleep 600",
            "store, in none",
            "tail -f",
            "load, in none",
            " memory ",
        ];
        let places = order.map(|text| screen.find(text));
        assert!(places[0].is_some() && places.is_sorted(), "{screen}");
        let totals = row(screen, "RES adds up to");
        assert!(
            totals[5] == "KiB," || totals[4].parse::<f64>().unwrap() < 20.0,
            "{screen}"
        );
    };
    check(&terminal.wait_until("the load's workers", |screen| {
        screen.matches(" memory copy-late").count() == 4 && screen.matches(" 60.").count() >= 4
    }));
    // The rows are the server, the service's heading and process, and the load's heading and shell.
    terminal.send("gjjjjf");
    terminal.wait_until("the load to be folded", |screen| {
        screen.contains(" sh +") && !screen.contains("copy-late")
    });
    terminal.send("f");
    sandbox.write("enough", "");
    terminal.wait_for("Try next");
    terminal.show("Overview");
    check(&terminal.wait_for("at their peak under load"));
    for phase in [
        "stopping store",
        "stopping",
        "load",
        "settling",
        "starting",
        "settling store",
    ] {
        terminal.send("(");
        terminal.wait_for(&format!("({phase})"));
    }
    terminal.send("q");
    terminal.exit_code();

    let rows = sandbox.wait_for_samples("run.jsonl", |_| true);
    for (name, role) in [("tail", "store"), ("memory", "load")] {
        let found = rows.iter().find(|row| row["name"] == name).unwrap();
        assert_eq!(found["role"], role);
    }
    assert_eq!(rows.iter().filter(|row| row["role"].is_empty()).count(), 1);

    let trace: Value = serde_json::from_str(&export(&sandbox, "perfetto")).unwrap();
    let named = |name: &'static str| {
        items(&trace["traceEvents"])
            .iter()
            .filter(move |it| it["name"] == name)
    };
    let highest = |name| {
        named(name)
            .map(|it| number(&it["args"]["bytes"]))
            .fold(0.0, f64::max)
    };
    assert!((1.0..20e6).contains(&highest("sum of RES")));
    assert!(highest("load: sum of RES") > 200e6);
    let report = export(&sandbox, "html");
    for phase in ["starting", "settling", "load"] {
        assert_eq!(named(phase).count(), 1, "{phase}");
        assert!(report.contains(&format!(">{phase}</text>")), "{phase}");
    }
}

#[test]
#[ignore = "slow"]
fn enter_lists_the_mappings_with_their_growth_live_and_in_replay() {
    let sandbox = Sandbox::new();
    sandbox.compile("grower");
    let check = |terminal: &mut Terminal| {
        terminal.wait_until("its growth", |screen| {
            screen.contains("growth since grow") && screen.contains("+24.")
        });
        terminal.send("\r");
        let screen = terminal.wait_until("the anonymous memory to grow", |screen| {
            row(screen, "[anonymous]")
                .last()
                .is_some_and(|growth| growth.starts_with("+24."))
        });
        assert_eq!(
            row(&screen, "[shared ")[2..],
            ["8.00M", "8.00M", "8.00M", "0", "0"],
            "{screen}"
        );
        assert!(
            ["[stack]", "libc", "table.dat"]
                .iter()
                .all(|name| screen.contains(name)),
            "{screen}"
        );
        terminal.send("\r");
        terminal.wait_for("RES adds up");
        terminal.send("q");
        terminal.exit_code();
    };
    check(&mut Terminal::start(
        &sandbox,
        &["exec", "--record=run.jsonl", "./grower"],
    ));
    let mut replay = Terminal::start(&sandbox, &["replay", "run.jsonl"]);
    replay.wait_for("Overview");
    replay.send("L1");
    check(&mut replay);
}

#[test]
#[ignore = "slow"]
fn a_hold_at_the_peak_reads_no_mappings() {
    let sandbox = Sandbox::new();
    let options = ["--repeats=1", "--warmup=0", "--record=run.jsonl"];
    let scenario = "[[workload]]\nnative = 'cow'\nparams = { memory = '16MiB' }";
    sandbox.run_scenario(scenario, &options).exits(0);
    let events = events(&sandbox);
    let first = |kind: &str| {
        events
            .iter()
            .find(|it| it["e"].get(kind).is_some())
            .map(|it| number(&it["t"]))
    };
    assert!(first("pss").is_some() && first("commands").is_none());
    // On a loaded machine the trial can last long enough for the budget to allow a reading.
    assert!(first("mappings").is_none_or(|time| time >= first("trial_start").unwrap() + 1e6));
}

#[test]
fn command_lines_are_recorded_bounded_and_as_text_unless_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("secret", format!("hunter2\x1b[2J{}", "x".repeat(5000)));
    // The mark waits until the tree has been read.
    let line = r#"sh -c "spawnscope mark read; :" "$(cat secret)"; :"#;
    let scenario = format!("[[workload]]\nshell = '{line}'\n[run]\nrepeats = 1\nwarmup = 0\n");
    let commands = |summary: Value| {
        let processes = items(&summary["trials"][0]["processes"]).iter();
        Vec::from_iter(
            processes.filter_map(|it| Some(it.get("command").unwrap().as_str()?.to_owned())),
        )
    };
    let whole = sandbox.run_scenario(&scenario, &["--full-command-lines"]);
    let all = commands(whole.exits(0).json());
    let long = all.iter().find(|it| it.contains("hunter2")).unwrap();
    assert!(
        long.starts_with("sh -c spawnscope mark read; : hunter2?[2Jxx") && long.ends_with("x…")
    );
    assert_eq!(long.chars().count(), 513);

    sandbox.write("on.toml", &scenario);
    sandbox.write("off.toml", scenario + "command_lines = false");
    let watched = sandbox.spawn(
        sandbox
            .program("sh")
            .args(["-c", "sleep 600; :", "hunter2"]),
    );
    let pid = watched.child.id().to_string();
    let ways: [&[&str]; 5] = [
        &["run", "off.toml"],
        &["run", "--no-command-lines", "on.toml"],
        &["rerun", "1.jsonl"],
        &["exec", "--no-command-lines", "sh", "-c", line],
        &["attach", "--no-command-lines", "--timeout=300ms", &pid],
    ];
    for (index, words) in ways.into_iter().enumerate() {
        let record = format!("{index}.jsonl");
        let words = [&words[..1], &["--json", "--record", &record], &words[1..]].concat();
        assert_eq!(
            commands(sandbox.run(&words).exits(0).json()),
            [""; 0],
            "{words:?}"
        );
        let recording = sandbox.read(&record);
        assert!(
            recording.contains("\"seen\"") && !recording.contains("hunter2"),
            "{words:?}"
        );
    }
}

#[test]
fn every_mark_has_a_row_in_the_reports_and_a_stop_in_the_replay() {
    let sandbox = Sandbox::new();
    let line = "for name in one two three; do spawnscope mark $name; done; sleep 0.2";
    let summary = sandbox
        .run(&["exec", "--record=run.jsonl", "sh", "-c", line])
        .exits(0)
        .stdout;
    assert!(
        summary.contains("PSS at the start") && !summary.contains("other metrics"),
        "{summary}"
    );
    let (markdown, report) = (export(&sandbox, "md"), export(&sandbox, "html"));
    let mut terminal = Terminal::start(&sandbox, &["replay", "run.jsonl"]);
    terminal.wait_for("Overview");
    terminal.send("L1");
    terminal.wait_for("at their peak");
    for phase in ["three", "two", "one"] {
        assert!(
            row(&summary, &format!("  {phase}  "))
                .iter()
                .any(|it| it.ends_with("iB")),
            "{summary}"
        );
        assert!(
            markdown.contains(&format!("| {phase} |"))
                && report.contains(&format!("<td>{phase}</td>"))
        );
        terminal.send("(");
        terminal.wait_for(&format!("Processes ({phase})"));
    }
    for phase in ["two", "three"] {
        terminal.send(")");
        terminal.wait_for(&format!("Processes ({phase})"));
    }
}

#[test]
#[ignore = "slow"]
fn a_zombie_is_shown_with_how_it_ended() {
    let sandbox = Sandbox::new();
    // sleep reaps nothing, so the children of the shell that it replaces stay zombies.
    let line = "sh -c 'sleep 0.3; exit 3' & sh -c 'sleep 0.3; kill -SEGV $$' & exec sleep 600";
    let mut terminal = Terminal::start(&sandbox, &["exec", "sh", "-c", line]);
    terminal.wait_until("two zombies with their ends", |screen| {
        let has_row = |end| {
            screen
                .lines()
                .any(|row| row.contains(" Z ") && row.contains(end))
        };
        has_row("exit 3") && has_row("SEGV")
    });
}

#[test]
#[ignore = "slow"]
fn a_child_that_a_signal_killed_is_never_said_to_have_exited() {
    let sandbox = Sandbox::new();
    let line = "sh -c 'spawnscope mark seen; kill -SEGV $$'; true";
    let summary = sandbox
        .run(&["exec", "--json", "sh", "-c", line])
        .exits(0)
        .json();
    let processes = items(&summary["trials"][0]["processes"]);
    let child = processes
        .iter()
        .find(|it| it["ppid"] == processes[0]["pid"])
        .unwrap();
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version = Vec::<u32>::from_iter(release.split(['.', '-']).map_while(|it| it.parse().ok()));
    // An earlier kernel tells only the parent, unless a sample has caught the zombie.
    if version >= vec![6, 15] || !child["exit"].is_null() {
        assert_eq!(child["exit"]["signal"], 11, "{child}");
    }
}
