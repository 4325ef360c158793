//! Picking from a recording, and reports of several.

use crate::support::{Sandbox, Terminal, items};

const SCENARIO: &str = r#"
params = { n = [1, 2, 4], requests = 100 }
run = { repeats = 2, warmup = 0, files = "load.sh" }
[[workload]]
command = "sh load.sh {n} {requests}"
metrics = { busy_s = '^(\d+)', done_per_s = ' (\d+)' }
[[curve]]
y = "busy_s"
[[curve]]
y = "done_per_s"
"#;

/// With the recordings `a.jsonl` and `b.jsonl`.
fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("load.sh", "# ``` <b>\necho $(($1 * $2 + 1)) $2\n");
    sandbox
        .run_scenario(SCENARIO, &["--record", "a.jsonl"])
        .exits(0);
    sandbox
        .run_scenario(SCENARIO, &["--record", "b.jsonl", "--set", "requests=200"])
        .exits(0);
    sandbox
}

#[test]
#[ignore = "slow"]
fn one_chart_or_one_table_is_picked() {
    let sandbox = recorded();
    let export = |options: &str| sandbox.shell(&format!("$SPAWNSCOPE export a.jsonl {options}"));
    let chart = export("--chart 1 -f svg")
        .exits(0)
        .says("busy = 1.00 s + 100 s per n");
    assert!(!chart.stdout.contains("done per s"));
    export("--chart 3 -f svg")
        .exits(2)
        .says("2 for done_per_s over n");
    export("--chart 1 -f json")
        .exits(2)
        .says("use one of html, svg, png");

    export("--chart busy_s -o chart.png").exits(0);
    let image = std::fs::read(sandbox.path("chart.png")).unwrap();
    assert!(image.starts_with(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x05\xf0"));
    assert!(image.ends_with(b"IEND\xae\x42\x60\x82"));
    let rows = miniz_oxide::inflate::decompress_to_vec_zlib(&image[41..image.len() - 16]).unwrap();
    assert!(rows.windows(3).any(|pixel| pixel == [0x00, 0x72, 0xb2]));

    let table = export("--metric busy_s,max_rss_bytes -f md")
        .exits(0)
        .says("| n=4 | 2 | 401 s ± 0 s |");
    assert_eq!(table.stdout.matches("| --- |").count(), 1);
    export("--metric busy -f md")
        .exits(2)
        .says("no ok trial has the metric `busy`");
}

#[test]
fn several_recordings_are_one_report_and_are_named_by_what_differed() {
    let sandbox = recorded();
    let export = |options: &str| {
        sandbox
            .shell(&format!("$SPAWNSCOPE export {options}"))
            .exits(0)
    };
    export("a.jsonl b.jsonl -f html")
        .says("requests=100: busy = ")
        .says("requests=200: busy = ")
        .says("Tables: requests=200");
    export("a.jsonl b.jsonl --metric busy_s -f csv").says("requests=200,n=4,2,801,801,801");
    export("a.jsonl a.jsonl -f md").says("## a \\#2");
    sandbox
        .run(&["export", "a.jsonl", "b.jsonl", "-o", "b.jsonl", "-f", "md"])
        .exits(2);
}

#[test]
fn compare_takes_several_metrics_and_knows_which_way_is_better() {
    let sandbox = recorded();
    sandbox.write("load.sh", "echo $(($1 * $2 * 2)) 200\n");
    sandbox
        .run_scenario(SCENARIO, &["--record", "c.jsonl"])
        .exits(0);
    let compare = |options: &str| {
        sandbox.shell(&format!(
            "$SPAWNSCOPE compare {options} --metric done_per_s,busy_s"
        ))
    };
    compare("a.jsonl c.jsonl")
        .exits(0)
        .says("higher, so better")
        .says("higher, so worse");
    let gated = compare("a.jsonl c.jsonl --fail-above 10% --json")
        .exits(1)
        .json();
    assert_eq!(items(&gated["metrics"])[1]["points"][0]["change"], "worse");
}

#[test]
fn the_source_is_in_reports_and_on_screen() {
    let sandbox = recorded();
    let export = |format| {
        sandbox
            .run(&["export", "last", "--source", "-f", format])
            .exits(0)
    };
    export("md").says("````\n# ``` <b>\necho");
    assert!(!export("html").says("echo $(($1").stdout.contains("``` <b>"));

    sandbox.write(
        "ring.toml",
        "run.repeats = 1\n[[workload]]\nnative = 'ping-pong'\nparams.round_trips = 1",
    );
    let mut terminal = Terminal::start(&sandbox, &["run", "ring.toml"]);
    terminal.wait_for("complete in");
    terminal.send("C");
    terminal.wait_for("ping_pong.rs, built into");
    terminal.send("l");
    terminal.wait_for("native = 'ping-pong'");
    export("md").says("pub fn run(");
}

#[test]
fn a_png_is_refused_if_its_font_lacks_a_letter() {
    let sandbox = Sandbox::new();
    let bench = ["bench", "-r2", "-n", "甲", "-n", "乙", "true", "true"];
    sandbox.run(&bench).exits(0);
    let export = |file| sandbox.run(&["export", "last", "-o", file]);
    export("chart.png").exits(2).says("so use SVG");
    assert!(!sandbox.path("chart.png").exists());
    export("chart.svg").exits(0);
}
