//! Erlang and Elixir expressions, in `bench` and in scenario files.

use crate::support::summary::metric;
use crate::support::{Sandbox, items};

const ONCE: [&str; 6] = ["bench", "-r1", "-w0", "--budget", "5ms", "--json"];

#[test]
#[ignore = "needs erl"]
fn an_erlang_expression_is_compiled_and_sees_the_variables_of_init() {
    let sandbox = Sandbox::new();
    let init = "L = [X || X <- lists:seq(1, {n})]. N = {n}";
    let code = "{module, spawnscope_expression} = erlang:fun_info(fun() -> L end, module), X = length(L), X = N, #{size => X}.";
    let args = [
        "--erlang", "-L", "n", "3,4", "--init", init, "--save", "e.toml", code,
    ];
    let summary = sandbox.run(&[&ONCE[..], &args].concat()).exits(0).json();
    for trial in items(&summary["trials"]) {
        assert!(metric(trial, "calls") >= 1.0 && trial["metrics"]["size"].is_null());
    }
    let bare = sandbox
        .run(&[&ONCE[..], &["--erlang", "ok"]].concat())
        .exits(0)
        .json();
    assert!(metric(&bare["trials"][0], "allocated_bytes") < 8.0);
    sandbox
        .run(&["check", "e.toml"])
        .exits(0)
        .says("the expression");
}

#[test]
#[ignore = "needs erl and elixir"]
fn an_elixir_expression_is_compiled_and_sees_what_init_defines() {
    Sandbox::new().once(
        r#"
[[workload]]
init = "import Bitwise\ndefmodule Own do def two, do: 2 end\nl = Enum.to_list(1..3); unused = 1"
elixir_expression = "{:module, SpawnscopeExpression} = Function.info(fn -> l end, :module); 24 = Enum.sum(l) <<< Own.two()"
"#,
    );
}

#[test]
#[ignore = "needs erl and elixir"]
fn code_that_does_not_compile_is_shown_with_a_caret() {
    let sandbox = Sandbox::new();
    let cases = [
        (
            "--erlang",
            "L = [].",
            "lists:sort(M).",
            "\n  lists:sort(M).\n             ^",
        ),
        ("--erlang", "L = [1,,2].", "L.", "init:1:8"),
        (
            "--elixir",
            "l = []",
            "Enum.sum(m)",
            "\n  Enum.sum(m)\n           ^",
        ),
        ("--elixir", "l = []", "l + * 2", "\n  l + * 2\n      ^"),
    ];
    for (language, init, code, shown) in cases {
        let finished = sandbox.run(&["bench", language, "--init", init, code]);
        finished.exits(2).says("does not compile").says(shown);
    }
}

#[test]
#[ignore = "needs erl"]
fn a_call_that_makes_binaries_is_not_ranked_by_its_heap() {
    let by_heap = |other| {
        let bench = [
            "bench",
            "-r2",
            "-w0",
            "--erlang",
            "lists:seq(1, 1000)",
            other,
        ];
        let finished = Sandbox::new().run(&bench).exits(0);
        finished.stdout.contains("by what a call allocates")
    };
    assert!(by_heap("lists:seq(1, 10)"));
    assert!(!by_heap("binary:copy(<<0>>, 100000)"));
}
