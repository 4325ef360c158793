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
            "$SPAWNSCOPE bench -w 1 -r 2 -i -S 'sh -e' --input in -L words 'a  b,c\\,d' -n first \
         -s 'echo setup >> log' -c 'echo cleanup >> log' -C 'echo after >> log' \
         -p 'echo one >> log' -p 'echo two >> log' 'echo {words} >> log; exit 3' 'cat >> log'",
        )
        .exits(0)
        .says("first words=c,d");
    let log = sandbox.read("log");
    let counts = [
        "setup", "cleanup", "after", "one", "two", "a b", "c,d", "input",
    ]
    .map(|word| log.lines().filter(|line| *line == word).count());
    assert_eq!(counts, [1, 1, 12, 6, 6, 3, 3, 6], "{log}");

    sandbox
        .run(&[
            "bench",
            "-r1",
            "-w0",
            "-L",
            "code",
            "echo 'x  y' > out",
            "{code}",
        ])
        .exits(0);
    assert_eq!(sandbox.read("out"), "x  y\n");
    sandbox
        .run(&[
            "bench",
            "-r1",
            "-N",
            "-P",
            "n",
            "0.5",
            "1",
            "-D",
            "0.25",
            "touch $f{n}",
        ])
        .exits(0);
    assert!(sandbox.path("$f0.75").exists());
    sandbox.run(&["bench", "-r1", "false"]).exits(1);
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
    let cases: [(&[&str], &str); 6] = [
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
        (&["bench", " "], "is empty"),
    ];
    for (args, cure) in cases {
        sandbox.run(args).exits(2).says(cure);
    }
}
