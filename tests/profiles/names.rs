//! Time goes to the right function, with its callers.

use serde_json::Value;

use super::{Profiling, each_source, row};
use crate::support::{assert_near, items, number, wait_until};

fn stacks() -> Profiling {
    let profiling = Profiling::new();
    profiling.sandbox.add_program("stacks.c");
    let build = "cc -O2 -pthread -o stacks stacks.c && \
        for name in one two; do cc -O2 -shared -fPIC -DPLUGIN=$name -o $name.so stacks.c; done";
    profiling.sandbox.shell(build).exits(0);
    profiling
}

fn total(profile: &Value, function: &str) -> f64 {
    number(&row(profile, "cpu", function)["total_s"])
}

/// Nearly all of a function's time is under a caller.
#[track_caller]
fn assert_under(profile: &Value, function: &str, caller: &str) {
    let (inner, outer) = (total(profile, function), total(profile, caller));
    assert!(inner > 0.03 && outer > 0.8 * inner, "{}", profile["cpu"]);
}

#[test]
#[ignore = "slow"]
fn a_library_at_the_address_of_another_has_its_own_names() {
    each_source(stacks(), |profiling| {
        let profile = profiling.profile("exec -- ./stacks plugins");
        let ratio = total(&profile, "two") / total(&profile, "one");
        assert!((2.0..4.5).contains(&ratio), "{}", profile["cpu"]);
    });
}

#[test]
#[ignore = "slow"]
fn a_library_that_was_replaced_on_disk_keeps_its_names_and_callers() {
    let profiling = stacks();
    let sandbox = &profiling.sandbox;
    let running = sandbox.spawn(sandbox.program(sandbox.path("stacks")).arg("stay"));
    wait_until("the library", || sandbox.path("ready").exists());
    sandbox.shell("mv two.so one.so").exits(0);
    let profile = profiling.profile(&format!("attach {} --timeout 1s", running.child.id()));
    assert_under(&profile, "one", "run_plugin");
}

#[test]
#[ignore = "slow"]
fn callers_are_found_past_a_signal_handler_and_deep_frames() {
    each_source(stacks(), |profiling| {
        let profile = profiling.profile("exec -- ./stacks handler");
        assert_under(&profile, "handle", "interrupted");
        assert_under(
            &profiling.profile("exec -- ./stacks deep"),
            "bottom",
            "main",
        );
    });
}

#[test]
#[ignore = "slow"]
fn threads_that_are_idle_throughout_are_set_aside() {
    each_source(stacks(), |profiling| {
        let profile = profiling.profile("exec -- ./stacks pool");
        assert_eq!(profile["idle_threads"], 3);
        assert_eq!(profile["waits"][0]["name"], "clock_nanosleep");
        assert!(!profile["waits"].to_string().contains("wait_for_work"));
    });
}

#[test]
#[ignore = "slow"]
fn faults_count_on_a_cpu_that_spawnscope_may_not_use() {
    let profiling = stacks();
    let allowed = nix::sched::sched_getaffinity(nix::unistd::Pid::this()).unwrap();
    let mut cpus = (0..nix::sched::CpuSet::count()).filter(|cpu| allowed.is_set(*cpu).unwrap());
    let (ours, other) = (cpus.next().unwrap(), cpus.next().expect("two CPUs"));
    let line =
        format!("taskset -c {ours} $SPAWNSCOPE exec --profile --json ./stacks faults {other}");
    let summary = profiling.sandbox.shell(&line).exits(0).json();
    assert_near(
        &row(&summary["profiles"][0], "faults", "touch")["count"],
        4096.0,
        5.0,
    );
}

#[test]
#[ignore = "slow"]
fn the_sentence_does_not_take_unnamed_code_for_its_program() {
    let profiling = stacks();
    profiling.sandbox.shell("strip stacks").exits(0);
    let profile = profiling.profile("exec -- sh -c './stacks handler; ./stacks handler; true'");
    assert_eq!(profile["cpu"][0]["function"], "(unnamed code in stacks)");
    let sentence = profile["sentence"].to_string();
    assert!(
        sentence.contains("stacks was started 2 times, for "),
        "{sentence}"
    );
    assert!(!sentence.contains("takes the most"), "{sentence}");
}

#[test]
#[ignore = "needs go"]
fn a_stripped_go_program_has_names_and_its_leaf_has_callers() {
    let profiling = Profiling::new();
    profiling.sandbox.write(
        "count.go",
        "package main\nvar sum int\n\
         //go:noinline\nfunc leaf(n int) (s int) { for i := 0; i < n; i++ { s += i ^ s>>3 }; return }\n\
         //go:noinline\nfunc middle() { for i := 0; i < 300; i++ { sum += leaf(1000000) } }\n\
         func main() { middle() }\n",
    );
    // The compiler's cache is shared between tests, and so is not the sandbox's user's.
    let mut build = std::process::Command::new("go");
    build.args(["build", "-ldflags=-s -w", "count.go"]);
    assert!(
        build
            .current_dir(profiling.sandbox.folder())
            .status()
            .unwrap()
            .success()
    );
    each_source(profiling, |profiling| {
        let profile = profiling.profile("exec -- ./count");
        assert_under(&profile, "main.leaf", "main.middle");
        assert_under(&profile, "main.leaf", "main.main");
    });
}

/// Its sandbox may run what only the tests' own user can reach.
fn with_runtime(file: &str, text: &str) -> Profiling {
    let profiling = Profiling::in_sandbox(crate::support::Sandbox::new());
    profiling.sandbox.write(file, text);
    profiling
}

#[track_caller]
fn assert_leaves_no_map(profile: &Value) {
    for process in items(&profile["programs"][0]["processes"]) {
        assert!(!std::fs::exists(format!("/tmp/perf-{}.map", process["pid"])).unwrap());
    }
}

#[test]
#[ignore = "needs node"]
fn javascript_has_names_also_in_other_namespaces() {
    let text = "function inner(n) { let s = 0; for (let i = 0; i < n; i++) s += i % 7; return s }\n\
        function outer() { return inner(4e8) + 1 }\nouter()\n";
    each_source(with_runtime("count.js", text), |profiling| {
        let apart = "unshare -Urpf --mount-proc sh -c 'mv count.js /dev/shm/$0; mount -t tmpfs none /tmp; \
            cd /; mv /dev/shm/$0 /tmp/count.js; node /tmp/count.js; true' count$$";
        for command in ["node count.js", apart] {
            profiling.sandbox.write("count.js", text);
            let profile = profiling.profile(&format!("exec -- {command}"));
            assert_under(&profile, "inner (count.js:1)", "outer (count.js:2)");
            assert_leaves_no_map(&profile);
        }
    });
}

#[test]
#[ignore = "needs $NEWEST_NODE"]
fn the_newest_node_leaves_only_the_log_that_was_asked_for() {
    let text = "for (const end = Date.now() + 500; Date.now() < end;) {}";
    let profiling = with_runtime("wait.js", text);
    for (option, has_log) in [("", false), ("--prof", true)] {
        let profile = profiling.profile(&format!("exec -- $NEWEST_NODE {option} wait.js"));
        assert_leaves_no_map(&profile);
        let files = profiling.sandbox.shell("ls").stdout;
        assert_eq!(files.contains("v8.log"), has_log, "{files}");
    }
}

#[test]
#[ignore = "needs javac"]
fn java_has_names() {
    let text = "class Count { static long inner(long n) { long s = 0; \
        for (long i = 0; i < n; i++) s += i % 7 ^ s >> 3; return s; }\n\
        public static void main(String[] words) { for (int i = 0; i < 4000; i++) inner(100000); } }";
    let profiling = with_runtime("Count.java", text);
    profiling.sandbox.shell("javac Count.java").exits(0);
    each_source(profiling, |profiling| {
        let profile = profiling.profile("exec -- java -XX:-Inline Count");
        assert!(total(&profile, "Count.inner") > 0.05, "{}", profile["cpu"]);
        assert_leaves_no_map(&profile);
    });
}

#[test]
#[ignore = "needs $NEWEST_PYTHON"]
fn the_python_function_that_unshares_pages_is_named() {
    let text = "import os\nitems = [str(n) for n in range(600_000)]\n\
        def measure_all():\n    return sum(map(len, items))\n\
        def count():\n    for n in range(3_000_000): pass\n\
        def serve():\n    if os.fork() == 0:\n        measure_all()\n        count()\n        os._exit(0)\n    os.wait()\n\
        serve()\n";
    each_source(with_runtime("app.py", text), |profiling| {
        profiling.scenario("exec $NEWEST_PYTHON app.py");
        let profile = profiling.profile("run scenario.toml");
        assert!(total(&profile, "serve (app.py)") >= total(&profile, "count (app.py)"));
        assert_leaves_no_map(&profile);
        if profiling.has_perf {
            // The child raises the count of references of each string, which takes 48 bytes.
            let faults = &row(&profile, "faults", "measure_all (app.py)")["count"];
            assert_near(faults, 600_000.0 * 48.0 / 4096.0, 1000.0);
        }
    });
}
