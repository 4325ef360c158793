//! The answer at the end of a run, the panels on the way there, and old recordings.

use std::time::{Duration, SystemTime};

use crate::support::{BINARY, Sandbox, Terminal};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.2");
const TWO_CLAIMS: &str = r#"
params.n = [2, 4]
run = { repeats = 2, warmup = 0 }
workload = { shell = "echo apples={n}", metrics = { apples = 'apples=(\d+)' } }
curve = [{ y = "apples", fit = "none" }]
[[expect]]
claim = "There are more apples"
answer = "The crop is {value} <as> large."
metric = "apples"
of = { n = 4 }
over = { n = 2 }
at_least = 1.5
[[expect]]
claim = "There are many"
answer = "The barn is full."
metric = "apples"
at_least = 100
"#;

#[test]
fn every_output_begins_with_the_answer_of_the_claims_that_hold() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", TWO_CLAIMS);
    let mut terminal = Terminal::start(&sandbox, &["run", "s.toml"]);
    let screen = terminal.wait_for("Try next");
    let printed = sandbox.run(&["replay", "last"]).stdout;
    let export = |format| sandbox.run(&["export", "last", "--format", format]).stdout;
    for text in [screen, printed, export("md"), export("html")] {
        let order = ["The crop is 2.00×", "holds", "fails", "There are many"];
        let places = order.map(|part| text.find(part));
        assert!(places[0].is_some() && places[0] < places[3], "{text}");
        assert!(places.iter().all(Option::is_some), "{text}");
        let above_source = text.split("<h2>Scenario").next().unwrap();
        assert!(
            !above_source.contains("barn") && !text.contains("<as> large.</p>"),
            "{text}"
        );
    }
    assert_eq!(
        sandbox.summary("last")["answer"][0],
        "The crop is 2.00× <as> large."
    );
}

#[test]
fn a_warning_about_times_stays_off_an_answer_about_counts() {
    let sandbox = Sandbox::new();
    let text = "params.size = [1, 2]\nrun.repeats = 2\ncurve = [{ y = 'minor_faults' }]
                workload = { native = 'matrix', params = { processes = 1 } }";
    sandbox.write("s.toml", text);
    let printed = sandbox.run(&["run", "s.toml"]).exits(0).stdout;
    let (top, details) = printed.split_once("±95%").unwrap();
    assert!(top.contains("Minor faults ranges from"), "{printed}");
    assert!(
        !top.contains("warning") && details.contains("too short"),
        "{printed}"
    );
}

#[test]
fn trials_too_short_to_watch_are_shown_whole() {
    let sandbox = Sandbox::new();
    let line = "run fork-cow --set=memory=8MiB --set=duration=200ms --repeats=1000";
    let mut terminal = Terminal::start(&sandbox, &Vec::from_iter(line.split(' ')));
    let screen = terminal.wait_for("Processes of a whole trial of write_percent=");
    assert!(
        screen.contains("child 4") && screen.contains("true use is"),
        "{screen}"
    );
}

#[test]
#[ignore = "needs erl"]
fn the_beam_screen_holds_the_last_whole_trial() {
    let sandbox = Sandbox::new();
    let line = "run erl-reduce --set=message_cost=30ms --set=shape=chain --repeats=1000";
    let mut terminal = Terminal::start(&sandbox, &Vec::from_iter(line.split(' ')));
    terminal.show("BEAM");
    terminal.wait_for("the last whole trial: OTP");
}

#[test]
fn long_commands_on_screen_are_cut_where_they_are_alike() {
    let sandbox = Sandbox::new();
    let sleep = format!("sleep 600 {}", "0.0 ".repeat(30));
    let script = format!("{sleep} 111 & {sleep} 222; wait");
    let mut terminal = Terminal::start(&sandbox, &["exec", "--", "sh", "-c", &script]);
    terminal.wait_until("both ends", |screen| {
        screen.contains("… 111") && screen.contains("… 222")
    });
}

#[test]
fn warnings_give_way_to_the_chart_on_a_small_screen() {
    let sandbox = Sandbox::new();
    let recording = format!("{RECORDINGS}/interrupted.jsonl");
    let mut terminal = Terminal::spawn(&sandbox, &[BINARY, "replay", &recording], (60, 16), &[]);
    terminal.wait_for("Overview");
    terminal.send("L");
    terminal.wait_until("a warning on one line", |screen| {
        let mut warnings = screen.lines().filter(|line| line.contains("│ warning"));
        screen.contains("Try next") && warnings.any(|line| line.contains('…'))
    });
}

#[test]
fn a_deleted_recording_is_no_longer_marked() {
    let sandbox = Sandbox::new();
    for word in ["quince", "quark"] {
        sandbox.run(&["exec", "--", "echo", word]).exits(0);
    }
    let mut terminal = Terminal::spawn(&sandbox, &[BINARY], (100, 30), &[]);
    terminal.wait_for("Esc or Ctrl-C quits");
    terminal.send("quark \x04j\r");
    terminal.wait_for("Nothing found");
    terminal.send("\x7f\x7f\x7fince\r");
    terminal.wait_for("Try next");
}

#[test]
fn the_chosen_view_of_a_profile_is_named_at_every_width() {
    let sandbox = Sandbox::new();
    let recording = format!("{RECORDINGS}/run-profile.jsonl");
    for width in [60, 80] {
        let mut terminal =
            Terminal::spawn(&sandbox, &[BINARY, "replay", &recording], (width, 24), &[]);
        terminal.show("Why");
        terminal.send("LV");
        terminal.wait_for("all diff");
    }
}

#[test]
fn the_picker_finds_a_recording_by_its_command_and_forgets_the_filter() {
    let sandbox = Sandbox::new();
    sandbox.run(&["exec", "--", "echo", "kumquat"]).exits(0);
    let mut terminal = Terminal::spawn(&sandbox, &[BINARY], (100, 30), &[]);
    terminal.wait_for("Type to filter");
    terminal.send("kumq\r");
    terminal.wait_for("Try next");
    terminal.send("\x1b");
    terminal.wait_until("the recording, with no filter", |screen| {
        screen.contains("Type to filter") && screen.contains("Enter replay")
    });
}

#[test]
fn recordings_are_listed_and_pruned_by_age_and_size() {
    let sandbox = Sandbox::new();
    for (word, days) in [("oldest", 40), ("older", 3), ("newest", 0)] {
        sandbox.run(&["exec", "--", "echo", word]).exits(0);
        let file = std::fs::File::open(sandbox.path("data/spawnscope/last")).unwrap();
        let age = Duration::from_secs(days * 86_400);
        file.set_modified(SystemTime::now() - age).unwrap();
    }
    let recordings = |options: &[&str]| sandbox.run(&[&["recordings"], options].concat());
    recordings(&["--prune"]).exits(2);
    recordings(&["--older-than", "30d"]).says("echo oldest");
    recordings(&[]).says("3 recordings");
    recordings(&["--older-than=30d", "--prune"]).says("deleted 1 recording");
    let newest = sandbox.read("data/spawnscope/last").len().to_string() + "B";
    recordings(&["--beyond", &newest, "--prune"]).says("echo older");
    recordings(&[]).says("1 recording").says("echo newest");

    let _running = sandbox.start(&["exec", "--", "sleep", "600"]);
    crate::support::wait_until("its recording", || {
        recordings(&[]).stdout.contains("sleep 600")
    });
    recordings(&["--beyond=0", "--prune"]).says("still being written");
    recordings(&[]).says("1 recording").says("sleep 600");
}
