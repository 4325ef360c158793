//! `bench`: comparing commands with no scenario file.

use crate::support::{Sandbox, Terminal, items, number};

#[test]
#[ignore = "slow"]
fn it_ends_with_the_answer_which_is_the_same_number_everywhere() {
    let sandbox = Sandbox::new();
    let finished = sandbox
        .run(&["bench", "-r", "5", "sleep 0.4", "true"])
        .exits(0);
    let summary = sandbox.summary("last");
    let lead = &items(&summary["rankings"])[0];
    assert_eq!(
        (&lead["best"]["workload"], &lead["clear"]),
        (&"true".into(), &true.into())
    );
    assert!(number(&lead["ci95"][0]) > 1.0);
    let sentence = finished.stdout.lines().last().unwrap();
    assert_eq!(sentence, lead["sentence"]);
    let ratio = sentence
        .strip_prefix("true is ")
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    assert!(finished.stdout.matches(ratio).count() >= 2, "{finished}");
    for format in ["svg", "html", "md"] {
        sandbox
            .run(&["export", "last", "-f", format])
            .exits(0)
            .says(ratio);
    }
}

#[test]
fn equal_figures_show_no_difference() {
    let workload = "[[workload]]\nshell = 'echo 7'\nmetrics = { cost_s = '(7)' }\n";
    let text = format!("rank = true\n{workload}{workload}[[curve]]\ny = 'cost_s'");
    Sandbox::new()
        .run_scenario(&text, &[])
        .exits(0)
        .says("no difference to be seen in cost");
}

#[test]
fn the_flags_mean_what_they_do_in_hyperfine() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "input\n");
    sandbox
        .shell(
            "$SPAWNSCOPE bench -w 1 -r 1 -i -S 'sh -e' --input in -L words 'a  b,c\\,d' -n first \
             --env 'E=x' --env 'E=\"y {words}\"' -s 'echo setup $E >> log' -c 'echo cleanup >> log' \
             -p 'echo $HYPERFINE_ITERATION >> log' -p true -C 'echo after >> log' \
             'echo {words} >> log; exit 3' 'cat >> log'",
        )
        .exits(0)
        .says("first words=c,d");
    let first = |words| format!("setup x|warmup-0|{words}|after|0|{words}|after|cleanup|");
    let second = |words| format!("setup y {words}|input|after|input|after|cleanup|");
    let blocks = [first("a b"), first("c,d"), second("a b"), second("c,d")];
    assert_eq!(sandbox.read("log").replace('\n', "|"), blocks.concat());
}

#[test]
#[ignore = "slow"]
fn what_an_untimed_line_starts_lasts_until_the_line_that_stops_it() {
    let sandbox = Sandbox::new();
    let bench = "$SPAWNSCOPE bench -r2 -w0 -s 'sleep 60 & echo $! > a' -c 'kill -0 $(cat a)' \\
        -p '(seq 999999; touch wrote; exec sleep 60) & echo $! > b' -C 'kill $(cat b); rm wrote' \\
        'until test -e wrote; do sleep 0.01; done; kill -0 $(cat a b)' --timeout 20s";
    let finished = sandbox.shell(bench).exits(0);
    assert!(!finished.stdout.contains("left"), "{finished}");
    assert!(sandbox.processes().is_empty());
}

#[test]
fn values_are_put_in_before_a_line_is_read() {
    let sandbox = Sandbox::new();
    let bench = |rest: &str| sandbox.shell(&format!("$SPAWNSCOPE bench -r1 -w0 {rest}"));
    bench("-L code \"echo 'x  y' > out\" '{code}'").exits(0);
    assert_eq!(sandbox.read("out"), "x  y\n");
    bench("-N -L files 'a b,c' 'touch {files}'").exits(0);
    (bench("-N -P n 0.5 1 -D 0.25 -n 'at {n}' 'touch $f{n}'").exits(0)).says("at 0.75");
    bench("-P n 1 2 -D 0.5 'touch g{n}'").exits(0);
    for name in ["a", "b", "$f0.5", "$f1.00", "g1", "g2.0"] {
        assert!(sandbox.path(name).exists(), "{name}");
    }
}

#[test]
fn a_shell_is_used_only_where_needed_or_asked_for() {
    let sandbox = Sandbox::new();
    for (index, (words, key)) in [
        (&["echo 'a | b'"][..], "command ="),
        (&["true", "cd /"], "shell = \"true\""),
        (&["-S", "true"], "shell = \"true\""),
        (&["-S", "bash", "[[ a ]]"], "shell = \"bash\""),
    ]
    .into_iter()
    .enumerate()
    {
        let file = format!("{index}.toml");
        let bench = ["bench", "-r1", "-w0", "--save", &file];
        sandbox.run(&[&bench, words].concat()).exits(0);
        assert!(sandbox.read(&file).contains(key), "{words:?}");
    }
}

#[test]
fn output_is_discarded_unless_it_is_wanted() {
    let sandbox = Sandbox::new();
    let bench = |rest: &str| sandbox.shell(&format!("$SPAWNSCOPE bench -r2 -w0 {rest}"));
    bench("'test /dev/stdout -ef /dev/null'").exits(0);
    bench("--output pipe 'test -p /dev/stdout' --output ./out 'seq 2'").exits(0);
    assert_eq!(sandbox.read("out"), "1\n2\n");
    let shown = bench("--show-output 'echo run $HYPERFINE_ITERATION'").exits(0);
    assert!(shown.stdout.starts_with("run 0\nrun 1\n"), "{shown}");
    bench("'ls missing'").exits(1).says("No such file");

    bench("--record r.jsonl --output pipe 'echo text; head -c 99999 /bin/sh'").exits(0);
    let recording = sandbox.read("r.jsonl");
    assert!(recording.contains("text\\n") && recording.contains("of binary output"));
    assert!(!recording.contains("ELF"));
}

#[test]
fn results_are_exported_in_hyperfines_shapes() {
    let sandbox = Sandbox::new();
    let finished = sandbox.shell(
        "$SPAWNSCOPE bench -r2 -w0 --ignore-failure=1,137 -L n 1,2 -n 'with {n}' --env TOKEN=hunter22 \
         --metrics time_wall_clock:us,time_cpu --reference 'sleep 0.1' --reference-name slow \
         --export-json r.json --export-markdown r.md 'test {n} = 1 || kill -9 $$'",
    );
    let finished = finished.exits(0).says("CPU time");
    let answers = finished.stdout.lines().rev().take(2);
    assert_eq!(answers.filter(|line| line.contains("slow")).count(), 2);
    let document: serde_json::Value = serde_json::from_str(&sandbox.read("r.json")).unwrap();
    let [slow, one, two] = items(&document["results"]) else {
        panic!("{document}");
    };
    assert!(slow["command"] == "sleep 0.1" && number(&slow["mean"]) > 0.1);
    assert_eq!(slow["mean"], slow["summary"]["time_wall_clock"]["mean"]);
    assert!(one["name"] == "with 1" && one["parameters"]["n"]["value"] == "1");
    assert!(one["exit_codes"][1] == 0 && one["environment"]["TOKEN"] == "***");
    assert_eq!(two["measurements"][1]["exit_code"], 137);
    assert_eq!(two["measurements"][0]["time_cpu"]["unit"], "second");
    let table = sandbox.read("r.md");
    assert!(table.starts_with("| Command | Mean Wall Time [µs] | Change | Factor |"));
    assert!(
        table.contains("| `with 2` |") && table.contains("x faster) |"),
        "{table}"
    );
}

#[test]
fn it_is_saved_as_a_scenario_that_runs() {
    let sandbox = Sandbox::new();
    let bench = [
        "bench",
        "--save",
        "b.toml",
        "--max-time",
        "100ms",
        "true",
        "true",
    ];
    sandbox.run(&bench).exits(0);
    assert!(sandbox.read("b.toml").contains("precision = \"2%\""));
    sandbox.run(&["run", "b.toml"]).exits(0).says("true #2");
    sandbox.run(&bench).exits(2).says("choose another name");

    let mut terminal = Terminal::start(&sandbox, &["bench", "-r", "2", "true", "false || true"]);
    terminal.wait_for("complete in");
    terminal.send("w");
    terminal.wait_for("Saved");
    assert!(!sandbox.read("bench.toml").contains("precision"));
    sandbox
        .run(&["check", "bench.toml"])
        .exits(0)
        .says("4 trials");
}

#[test]
fn mistakes_get_a_cure() {
    let sandbox = Sandbox::new();
    let cases: [(&[&str], &str); 10] = [
        (&["exec", "a b", "c d"], "spawnscope bench 'a b' 'c d'"),
        (
            &["bench", "-L", "n", "1,2", "true"],
            "nothing uses the param `n`",
        ),
        (
            &["bench", "-P", "n", "1", "x", "echo {n}"],
            "`x` is not a number",
        ),
        (&["bench", "-p", "a", "-p", "b", "true"], "once for each"),
        (&["bench", "-N", "echo 'a"], "a quote is not closed"),
        (&["bench", "--output", "nul", "true"], "./nul for a file"),
        (&["bench", "--export-json", "no/r", "true"], "cannot write"),
        (&["bench", "--metrics", "instructions", "true"], "hardware"),
        (&["bench", "--env", "A", "true"], "write it as"),
        (&["bench", " "], "is empty"),
    ];
    for (args, cure) in cases {
        sandbox.run(args).exits(2).says(cure);
    }
}

#[test]
#[ignore = "slow"]
fn a_tree_is_not_ranked_by_its_largest_process() {
    let fill = |size| format!("dd if=/dev/zero bs={size}M count=1 | sleep 0.3");
    let tree = format!("for _ in 1 2 3 4 5 6; do {} & done; wait", fill(20));
    let sandbox = Sandbox::new();
    for option in ["--pss=off", "--sample-every=off"] {
        let finished = sandbox
            .run(&["bench", "-r3", option, &fill(40), &tree])
            .exits(0);
        assert!(!finished.stdout.contains("by max RSS"), "{finished}");
    }
    let one = |size| format!("dd if=/dev/zero bs={size}M count=1");
    (sandbox.run(&["bench", "-r3", "--pss=off", &one(1), &one(40)])).says("by max RSS");
}
