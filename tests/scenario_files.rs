//! Scenario files as people type and save them.

use crate::support::{Finished, Sandbox, items};

const CLEAN: &str = r#"title = "Café"

[params]
laps = [10000, 1000000]

[[workload]]
erlang = "ring"
flags = ["+S", "1:1"]

[[workload]]
native = "cow"
params = { memory = "1536MiB", duration = "10s" }

[run]
repeats = 2
timeout = "60s"

[[curve]]
x = "laps"
y = "hop_s"
fit = "linear"
"#;

fn check(content: impl AsRef<[u8]>) -> Finished {
    let sandbox = Sandbox::new();
    sandbox.write("typed.toml", content);
    sandbox.run(&["check", "typed.toml"])
}

fn edited(from: &str, to: &str) -> String {
    assert!(CLEAN.contains(from), "{from}");
    CLEAN.replace(from, to)
}

#[test]
fn other_encodings_and_line_ends_read_the_same() {
    let expected = check(CLEAN).exits(0).stdout;
    let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for content in [
        windows.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(check(content).exits(0).stdout, expected);
    }
}

#[test]
fn bytes_that_are_not_text_are_refused_with_the_cause() {
    let unmarked: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    check(unmarked).exits(2).says("byte order mark");
    check(b"# one\n# caf\xe9\n")
        .exits(2)
        .says("typed.toml:2: this line is not UTF-8");
    check(b"\xff\xfe#\0\n\0\0\xd8")
        .exits(2)
        .says("typed.toml:2: this line is not UTF-16");
    check(format!("{CLEAN}\u{1a}"))
        .exits(2)
        .says("control character");
}

#[test]
fn other_spellings_read_the_same() {
    let expected = check(CLEAN).exits(0).stdout;
    for (from, to) in [
        (r#""10s""#, r#""10 s""#),
        (r#""1536MiB""#, r#""1.5GiB""#),
        (r#""1536MiB""#, r#""1536 mib""#),
        ("[10000, 1000000]", "[10_000, 1e6]"),
        ("[10000, 1000000]", "{ from = 1e4, to = 1e6, factor = 100 }"),
        (r#""linear""#, r#""Linear""#),
        (r#"["+S", "1:1"]"#, r#""+S 1:1""#),
        ("[[curve]]", "[curve]"),
    ] {
        assert_eq!(check(edited(from, to)).exits(0).stdout, expected, "{to}");
    }
    assert_eq!(
        check(edited("1536MiB", "512 mb")).exits(0).stdout,
        check(edited("1536MiB", "512MB")).stdout
    );
}

#[test]
#[ignore = "slow"]
fn a_mistake_has_its_place_its_cause_and_the_nearest_spelling() {
    for (from, to, place, cause) in [
        ("repeats", "repaets", "15:1", "`repeats`"),
        (r#"x = "laps""#, r#"x = "lapz""#, "19:5", "`laps`"),
        (r#""hop_s""#, r#""hops_s""#, "20:5", "`hop_s`"),
        (r#""ring""#, r#""rign""#, "7:10", "`ring`"),
        ("memory =", "memroy =", "12:12", "`memory`"),
        (r#""linear""#, "“linear”", "21:7", "curly quotes"),
        ("title", "```toml\ntitle", "1:1", "Markdown fence"),
        ("repeats = 2", "repeats = 2,5", "15:", "comma"),
        (r#""60s""#, "60", "16:11", "unit"),
        (r#""1536MiB""#, "1536", "12:21", "unit"),
        (
            "[10000, 1000000]",
            "{ from = 1, to = 9, factor = 1 }",
            "4:",
            "never grows",
        ),
        (
            "[10000, 1000000]",
            "{ from = 0, to = 9, factor = 2 }",
            "4:",
            "start from 0",
        ),
        ("[10000, 1000000]", "[]", "4:8", "empty"),
        ("[params]", "[params]\nspare = 1", "4:1", "nothing uses"),
        ("[run]", "[run]\nfiles = ['absent.c']", "15:", "absent.c"),
    ] {
        check(edited(from, to))
            .exits(2)
            .says(&format!("typed.toml:{place}"))
            .says(cause);
    }
}

#[test]
fn a_misspelt_placeholder_is_pointed_at() {
    check("params.threads = [1, 2]\nworkload.command = ['echo', '-j{thread}']")
        .exits(2)
        .says("typed.toml:2:29")
        .says("did you mean {threads}?");
}

#[test]
fn a_module_without_its_ending_gets_one_cure() {
    let checked = check("workload = { erlang = 'kv', args = [1] }")
        .exits(2)
        .says("\"kv.erl\"");
    assert!(!checked.stderr.contains("remove it"), "{checked}");
}

#[test]
fn a_module_named_like_a_built_in_is_not_taken_for_it() {
    check("workload = { erlang = 'ping_pong', call = 'start' }")
        .exits(2)
        .says("only for a .erl");
}

#[test]
#[ignore = "slow"]
fn a_call_may_be_written_with_its_arity() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "kv.erl",
        "-module(kv).\n-export([bench/2]).\nbench(_, _) -> ok.\n",
    );
    let check = |call: &str| {
        sandbox.write(
            "kv.toml",
            format!("workload = {{ erlang = 'kv.erl', call = '{call}', args = [1, 2] }}"),
        );
        sandbox.run(&["check", "kv.toml"])
    };
    assert_eq!(check("bench/2").exits(0).stdout, check("bench").stdout);
    check("bench/1")
        .exits(2)
        .says("takes 1 argument, and `args` has 2");
}

#[test]
fn check_mentions_a_program_that_nothing_builds() {
    let mentions = |scenario| {
        check(scenario)
            .exits(0)
            .stdout
            .contains("no program ./sorter")
    };
    assert!(mentions("workload.command = ['./sorter']"));
    assert!(!mentions(
        "workload.command = ['./sorter']\nrun.setup = 'make'"
    ));
}

#[test]
fn every_mistake_is_reported_at_once() {
    check(
        edited("repeats", "repaets")
            .replace("linear", "lineal")
            .replace("\"60s\"", "60"),
    )
    .exits(2)
    .says(":15:")
    .says(":16:")
    .says(":21:");
}

#[test]
fn what_is_too_large_is_refused_with_the_limit() {
    check(CLEAN.to_owned() + &"#\n".repeat(600_000))
        .exits(2)
        .says("1 MiB");
    check(edited("repeats = 2", "repeats = 50_000"))
        .exits(2)
        .says("100,000");
    check(edited("[10000, 1000000]", "{ from = 1, to = 1e15 }"))
        .exits(2)
        .says("100,000");
}

#[test]
fn a_broken_scenario_runs_nothing_and_records_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .run_scenario(
            "workload.shell = 'touch ran'\nrun.repeats = 'many'",
            &["--record=run.jsonl"],
        )
        .exits(2)
        .says("scenario.toml:2:");
    assert!(!sandbox.path("ran").exists() && !sandbox.path("run.jsonl").exists());
    sandbox
        .run(&["run", "fork-matirx"])
        .exits(2)
        .says("`fork-matrix`");
}

#[test]
fn placeholders_are_only_for_params() {
    let sandbox = Sandbox::new();
    sandbox.once(
        r#"
        params.n = 1e6
        [workload]
        shell = "echo {n} ${n} {{n}} $WHO | awk '{print}' > out"
        env = { n = "variable", WHO = "{workload}" }
        label = "me"
        "#,
    );
    assert_eq!(sandbox.read("out"), "1000000 variable {n} me\n");
}

#[test]
fn set_replaces_params_and_names_an_unknown_one() {
    let sandbox = Sandbox::new();
    let scenario = "params.n = 1\nworkload = { command = ['echo', '{n}', '{own}'], params.own = 1 }\nrun.repeats = 1";
    let summary = sandbox
        .run_scenario(scenario, &["--set", "n=2,text", "--set", "own=0.5"])
        .exits(0)
        .json();
    let params: Vec<String> = items(&summary["points"])
        .iter()
        .map(|point| point["params"].to_string())
        .collect();
    assert_eq!(
        params,
        [r#"{"n":2,"own":0.5}"#, r#"{"n":"text","own":0.5}"#]
    );
    sandbox
        .run_scenario(scenario, &["--set", "onw=1"])
        .exits(2)
        .says("`own`");
}

#[test]
fn setup_and_prepare_run_in_the_scenarios_folder_as_often_as_promised() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "lab/steps.toml",
        "params = { build = [1, 2], n = [1, 2] }
         workload.shell = 'echo {n} >> trials'
         run = { repeats = 2, seed = 1, warmup = 1, setup = 'echo {build} >> setups', prepare = 'echo >> prepares' }",
    );
    let summary = sandbox
        .run(&["run", "lab/steps.toml", "--json"])
        .exits(0)
        .json();
    assert_eq!(items(&summary["trials"]).len(), 8);
    assert_eq!(
        ["lab/prepares", "lab/trials"].map(|file| sandbox.read(file).lines().count()),
        [9, 9]
    );
    // A setup is run again only after another one has.
    let setups = sandbox.read("lab/setups");
    assert!(setups.lines().count() >= 2 && !setups.contains("1\n1") && !setups.contains("2\n2"));
}
