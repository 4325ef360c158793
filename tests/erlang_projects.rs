//! Mix and rebar3 projects, and the toolchain that builds them.

use crate::support::Sandbox;
use crate::support::summary::{assert_ended, metric, trial};

const ONCE: [&str; 3] = ["--json", "--repeats=1", "--warmup=0"];
/// Runs in a fresh folder with the files that travelled, as on another host.
const ELSEWHERE: &str = "--via=env";

fn mix_file(name: &str, keys: &str, application: &str) -> String {
    format!(
        "defmodule Project.{name} do
           use Mix.Project
           def project, do: [version: \"1.0.0\", {keys}]
           def application, do: [{application}]
         end"
    )
}

/// The project is in `shop/`, with a dependency beside it.
fn with_mix_project() -> Sandbox {
    let sandbox = Sandbox::new();
    let keys = "app: :shop, deps: [{:tax, path: \"../tax\"}]";
    sandbox.write("shop/mix.exs", mix_file("Shop", keys, "mod: {Shop, []}"));
    sandbox.write("tax/mix.exs", mix_file("Tax", "app: :tax", ""));
    sandbox.write("tax/lib/tax.ex", "defmodule Tax do\n def rate, do: 20\nend");
    sandbox.write("shop/priv/stock", "12345");
    sandbox.write(
        "shop/config/config.exs",
        "import Config\nconfig :shop, price: [net: 3]",
    );
    sandbox.write(
        "shop/config/runtime.exs",
        "import Config\nconfig :shop, price: [extra: String.to_integer(System.get_env(\"EXTRA\", \"0\"))]",
    );
    sandbox.write(
        "shop/lib/shop.ex",
        "defmodule Shop do
           def start(_, _), do: Agent.start_link(fn -> Application.fetch_env!(:shop, :price) end, name: Shop)
           def facts do
             stock = File.read!(Application.app_dir(:shop, \"priv/stock\"))
             true = Protocol.consolidated?(Enumerable)
             Map.merge(Map.new(Agent.get(Shop, & &1)), %{tax: Tax.rate(), stock: byte_size(stock)})
           end
           def crash, do: Map.fetch!(Map.new(), :absent)
         end",
    );
    sandbox
}

#[test]
#[ignore = "needs elixir"]
fn a_mix_project_travels_and_runs_with_its_config_dependencies_and_applications() {
    let sandbox = with_mix_project();
    sandbox.write(
        "shop/bench/helper.exs",
        "defmodule Helper do\n def on_peer, do: :erpc.call(hd(Node.list()), Shop, :facts, [])\nend",
    );
    sandbox.write(
        "shop/bench/shop.toml",
        "workload = [
             { mix = '..', call = 'Shop.facts', env.EXTRA = '4' },
             { mix = '..', elixir = 'helper.exs', call = 'Helper.on_peer', peers = 1, env.EXTRA = '4' },
             { mix = '..', call = 'Shop.crash', env.EXTRA = '4' },
         ]",
    );
    let run = sandbox.run(&[&["run", "shop/bench/shop.toml", ELSEWHERE], &ONCE[..]].concat());
    let summary = run
        .exits(1)
        .says("** (KeyError) key :absent not found")
        .says("Shop.crash/0")
        .json();
    for label in ["Shop.facts", "helper.exs"] {
        let facts =
            ["net", "extra", "tax", "stock"].map(|name| metric(trial(&summary, label), name));
        assert_eq!(facts, [3.0, 4.0, 20.0, 5.0]);
    }
    assert_ended(trial(&summary, "Shop.crash"), "failed", "at shop.ex:8");
    assert!(!sandbox.path("shop/_build").exists());
}

#[test]
#[ignore = "needs elixir"]
fn a_mix_project_that_does_not_compile_or_start_gives_the_cause() {
    let sandbox = Sandbox::new();
    for (name, code) in [
        ("broken", "def run, do: absent()"),
        ("down", "def start(_, _), do: raise(\"no database\")"),
    ] {
        sandbox.write(
            &format!("{name}/mix.exs"),
            mix_file("A", "app: :a", "mod: {A, []}"),
        );
        sandbox.write(
            &format!("{name}/lib/a.ex"),
            format!("defmodule A do\n  {code}\nend"),
        );
    }
    let run = sandbox.run_scenario(
        "workload = [{ label = 'broken', mix = 'broken', call = 'A.run' }, { label = 'down', mix = 'down', call = 'A.run' }]",
        &ONCE[1..],
    );
    let summary = run
        .exits(1)
        .says("== Compilation error in file lib/a.ex ==")
        .json();
    assert_ended(
        trial(&summary, "broken"),
        "failed",
        "a.ex:2: undefined function absent/0",
    );
    assert_ended(
        trial(&summary, "down"),
        "failed",
        "the application a did not start ((RuntimeError) no database at a.ex:2)",
    );
}

#[test]
#[ignore = "needs rebar3"]
fn a_rebar3_project_is_started_checked_and_given_a_scenario() {
    let sandbox = Sandbox::new();
    sandbox.write("rebar.config", "{erl_opts, []}.");
    sandbox.write("config/sys.config", "[{shop, [{price, 3}]}].");
    sandbox.write("include/shop.hrl", "-define(TAX, 20).");
    sandbox.write(
        "src/shop.app.src",
        "{application, shop, [{vsn, \"1\"}, {mod, {shop, []}}, {env, [{price, 1}]}]}.",
    );
    let head = "-module(shop).\n-export([start/2, facts/0]).\n-include(\"shop.hrl\").
        start(_, _) -> persistent_term:put(price, application:get_env(shop, price, 0)), {ok, spawn(timer, sleep, [infinity])}.\n";
    sandbox.write(
        "src/shop.erl",
        format!("{head}facts() -> #{{gross => persistent_term:get(price) + ?TAX}}."),
    );

    sandbox
        .shell("mkdir bench && cd bench && $SPAWNSCOPE new")
        .exits(0)
        .says("rebar3.toml");
    let starter = sandbox.read("bench/rebar3.toml");
    sandbox.write(
        "bench/rebar3.toml",
        starter + "[[workload]]\nrebar3 = '..'\ncall = 'shop:facts'",
    );
    let run = sandbox.run(&[&["run", "bench/rebar3.toml", "--set=items=10"], &ONCE[..]].concat());
    assert_eq!(
        metric(trial(&run.exits(0).json(), "shop:facts"), "gross"),
        23.0
    );

    sandbox.write("src/shop.erl", format!("{head}facts() -> Unbound."));
    std::fs::remove_dir_all(sandbox.path("_build")).unwrap();
    let check = sandbox.run(&["check", "bench/rebar3.toml"]);
    check
        .exits(2)
        .says("does not compile: shop.erl:5: variable 'Unbound' is unbound");
}

#[test]
#[ignore = "needs elixir"]
fn new_in_a_mix_project_writes_a_scenario_that_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("mix.exs", mix_file("A", "app: :a", ""));
    sandbox.run(&["new"]).exits(0).says("mix.toml");
    sandbox
        .run(&[&["run", "mix.toml", "--set=items=10"], &ONCE[..]].concat())
        .exits(0);
}

#[test]
#[ignore = "needs erl"]
fn a_header_above_the_scenario_travels() {
    let sandbox = Sandbox::new();
    sandbox.write("include/answer.hrl", "-define(ANSWER, 42).");
    sandbox.write(
        "src/a.erl",
        "-module(a).\n-export([run/0]).\n-include(\"answer.hrl\").\nrun() -> #{found => ?ANSWER}.",
    );
    sandbox.write("src/a.toml", "workload.erlang = 'a.erl'");
    let run = sandbox.run(&[&["run", "src/a.toml", ELSEWHERE], &ONCE[..]].concat());
    assert_eq!(metric(&run.exits(0).json()["trials"][0], "found"), 42.0);
}

#[test]
#[ignore = "needs erl"]
fn erl_always_starts_in_the_scenarios_folder_and_an_old_one_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "app/shim",
        "#!/bin/sh\n[ -f .tool-versions ] && exec erl \"$@\"\necho erts-10.7.2\n",
    );
    sandbox.write(
        "app/a.toml",
        "workload = { erlang = 'spawn', erl = './shim' }",
    );
    let run = || {
        sandbox.shell("chmod +x app/shim; $SPAWNSCOPE run app/a.toml --json --repeats=1 --warmup=0")
    };
    assert_ended(
        &run().exits(1).json()["trials"][0],
        "failed",
        "needs OTP 24 or later",
    );
    sandbox.write("app/.tool-versions", "");
    run().exits(0);
}

#[test]
#[ignore = "needs elixir"]
fn a_build_during_the_run_does_not_change_what_is_measured() {
    let sandbox = Sandbox::new();
    sandbox.write("mix.exs", mix_file("A", "app: :a", ""));
    sandbox.write("lib/a.ex", "defmodule A do\n def run, do: :ok\nend");
    sandbox.once("workload = { mix = '.', call = 'A.run' }\nrun.prepare = 'rm -r _build'");
}

#[test]
#[ignore = "needs elixir"]
fn an_umbrellas_child_travels_with_what_it_shares() {
    let sandbox = Sandbox::new();
    let shared = "build_path: \"../../_build\", config_path: \"../../config/config.exs\", \
                  deps_path: \"../../deps\", lockfile: \"../../mix.lock\"";
    sandbox.write("mix.exs", mix_file("All", "apps_path: \"apps\"", ""));
    sandbox.write("config/config.exs", "import Config\nconfig :shop, net: 3");
    for (name, needs, code) in [
        ("Tax", "", "20"),
        (
            "Shop",
            "{:tax, in_umbrella: true}",
            "%{gross: Application.fetch_env!(:shop, :net) + Tax.run()}",
        ),
    ] {
        let app = name.to_lowercase();
        let keys = format!("app: :{app}, deps: [{needs}], {shared}");
        sandbox.write(&format!("apps/{app}/mix.exs"), mix_file(name, &keys, ""));
        let module = format!("defmodule {name} do\n def run, do: {code}\nend");
        sandbox.write(&format!("apps/{app}/lib/{app}.ex"), module);
    }
    sandbox.write(
        "apps/shop/a.toml",
        "workload = { mix = '.', call = 'Shop.run' }",
    );
    let run = sandbox.run(&[&["run", "apps/shop/a.toml", ELSEWHERE], &ONCE[..]].concat());
    assert_eq!(metric(&run.exits(0).json()["trials"][0], "gross"), 23.0);
}

#[test]
#[ignore = "needs rebar3"]
fn a_rebar3_profile_picks_the_config_and_dependencies_are_loaded_before_the_call() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "rebar.config",
        r#"{deps, [tax]}.
        {relx, [{sys_config_src, "config/all.config.src"}]}.
        {profiles, [{prod, [{relx, [{sys_config, "config/prod.config"}]}]}]}."#,
    );
    sandbox.write("config/prod.config", "[{shop, [{price, 100}]}].");
    sandbox.write(
        "config/all.config.src",
        "[{shop, [{price, ${TENS}${ONES:-7}}]}].\n",
    );
    for (folder, app, needs) in [(".", "shop", "tax"), ("_checkouts/tax", "tax", "")] {
        let text =
            format!("{{application, {app}, [{{vsn, \"1\"}}, {{applications, [{needs}]}}]}}.");
        sandbox.write(&format!("{folder}/src/{app}.app.src"), text);
    }
    sandbox.write("_checkouts/tax/src/tax.erl", "-module(tax).");
    sandbox.write(
        "src/shop.erl",
        "-module(shop).\n-export([facts/0]).
        facts() ->
            [true, true] = [erlang:module_loaded(Module) || Module <- [tax, sofs]],
            _ = sofs:empty_set(),
            #{price => application:get_env(shop, price, 0)}.",
    );
    let summary = sandbox.once_failing(
        "workload = [
             { label = 'default', rebar3 = '.', call = 'shop:facts', env.TENS = '4' },
             { label = 'prod', rebar3 = '.', call = 'shop:facts', env.REBAR_PROFILE = 'prod' },
             { label = 'unset', rebar3 = '.', call = 'shop:facts', env.TENS = '}' },
         ]",
    );
    let price = |label| metric(trial(&summary, label), "price");
    assert_eq!([price("default"), price("prod")], [47.0, 100.0]);
    assert_ended(
        trial(&summary, "unset"),
        "failed",
        "all.config.src: 1: syntax error",
    );
}

#[test]
#[ignore = "needs elixir"]
fn an_expression_runs_with_protocols_consolidated() {
    let init = "defprotocol Size do\n def of(it)\nend
        defimpl Size, for: Integer do\n def of(it), do: it\nend
        defimpl Enumerable, for: Integer do\n def count(it), do: {:ok, it}\nend";
    let code = "true = Protocol.consolidated?(Size) and Protocol.consolidated?(Enumerable)
        7 = Size.of(3) + Enum.count(4)";
    let bench = ["bench", "--elixir", "--budget=1ms", "--init", init, code];
    Sandbox::new().run(&[&bench, &ONCE[..]].concat()).exits(0);
}
