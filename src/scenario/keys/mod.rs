//! Step 2: every key of a scenario file. The reader and the JSON Schema work from these tables.

mod roles;
pub mod schema;

pub use roles::{LOAD, READY, SERVICE, WORKLOAD};

pub struct Key {
    pub name: &'static str,
    pub form: Form,
    pub about: &'static str,
}

/// What a key takes, as far as an editor needs to know.
pub enum Form {
    Text,
    /// A list, or one item alone.
    Texts,
    Count,
    Counts,
    ExitCodes,
    Quantity,
    Flag,
    Choice(&'static [&'static str]),
    List,
    TextMap,
    ValueMap,
    Sweeps,
    Table(&'static [Key]),
    Tables(&'static [Key]),
}

use Form::*;

const fn key(name: &'static str, form: Form, about: &'static str) -> Key {
    Key { name, form, about }
}

pub const TOP: &[Key] = &[
    key("title", Text, "The run's name. Default: the file's."),
    key(
        "about",
        Text,
        "What the experiment shows, and what to watch for.",
    ),
    key(
        "params",
        Sweeps,
        "Values by name. A list or a range is swept, in every combination.",
    ),
    key(
        "rank",
        Flag,
        "End with a sentence that says which workload is best, and by how much.",
    ),
    key("workload", Tables(WORKLOAD), "What to run; at least one."),
    key("run", Table(RUN), "How to run it."),
    key(
        "curve",
        Tables(CURVE),
        "What to plot and fit. Default: wall_s over the first swept param.",
    ),
    key("expect", Tables(EXPECT), "Claims to judge."),
    key(
        "published",
        Tables(PUBLISHED),
        "Other people's figures, to show beside the measured ones.",
    ),
];

pub const RANGE: &[Key] = &[
    key("from", Quantity, "The first value."),
    key(
        "to",
        Quantity,
        "The last value, included if a step lands on it.",
    ),
    key("step", Quantity, "Added each time. Default: 1."),
    key("factor", Quantity, "Multiplied each time."),
];

const BUDGET: Key = key(
    "budget",
    Text,
    "Call a built-in, Erlang or Elixir workload again and again for this long; figures are then per call.",
);
const ERL: Key = key("erl", Text, "Which Erlang to run. Default: erl on PATH.");
const PROBE: Key = key(
    "probe",
    Choice(&["on", "off", "msacc"]),
    "The view inside an Erlang node; msacc adds microstate accounting. Default: on.",
);

pub const RUN: &[Key] = &[
    key(
        "repeats",
        Count,
        "Trials of each point. Default: 5, or at least 3 with a precision.",
    ),
    key(
        "precision",
        Text,
        "Go on until each point's 95% interval is within this share of its mean, such as \"2%\".",
    ),
    key(
        "max_time",
        Text,
        "When to give up on the precision. Default: 10s for each point.",
    ),
    key(
        "max_repeats",
        Count,
        "The most trials of a point that the precision may take.",
    ),
    key(
        "warmup",
        Count,
        "Trials of each workload that are thrown away. Default: 1.",
    ),
    key(
        "warmup_per",
        Choice(&["workload", "point"]),
        "What `warmup` counts trials of. Default: workload.",
    ),
    BUDGET,
    key("timeout", Text, "For each trial. Default: none."),
    key(
        "memory_limit",
        Text,
        "On each trial's true use. Default: 80% of what is available.",
    ),
    key(
        "profile",
        Flag,
        "Profile each point in extra trials, after the timed rounds. Default: false.",
    ),
    key("cpus", Counts, "The CPUs that workloads may use."),
    key(
        "seed",
        Count,
        "For the order of trials. Default: a new one, which is recorded.",
    ),
    key(
        "sample_every",
        Text,
        "A duration, or \"off\". Default: 100ms.",
    ),
    key(
        "pss",
        Text,
        "When to read PSS: \"auto\", \"off\", or a fixed interval such as \"200ms\". Default: auto.",
    ),
    key(
        "command_lines",
        Flag,
        "Show and record each process's command line, which can hold secrets. Default: true.",
    ),
    key(
        "phases",
        Texts,
        "Phases that a script marks, so that curves and claims can name their metrics.",
    ),
    key(
        "setup",
        Text,
        "An untimed shell line, such as a build. Every trial sees its own point's expansion of it.",
    ),
    key(
        "setup_timeout",
        Text,
        "For each run of `setup`. Default: none.",
    ),
    key(
        "prepare",
        Text,
        "An untimed shell line, run before every trial.",
    ),
    key(
        "conclude",
        Text,
        "An untimed shell line, run after every trial, however it ended.",
    ),
    key(
        "cleanup",
        Text,
        "An untimed shell line that undoes `setup`, once its trials are over.",
    ),
    key(
        "files",
        Texts,
        "Files and folders that travel with the scenario, to another host and into the recording.",
    ),
    ERL,
    PROBE,
];

pub const CURVE: &[Key] = &[
    key(
        "x",
        Texts,
        "A param or a metric; or two params, for one formula in both. Default: the first swept param.",
    ),
    key("y", Text, "A metric. Default: wall_s."),
    key(
        "fit",
        Choice(&[
            "auto",
            "linear",
            "quadratic",
            "power",
            "log",
            "nlogn",
            "exponential",
            "amdahl",
            "usl",
            "none",
        ]),
        "The model. Default: auto.",
    ),
    key(
        "weights",
        Choice(&["relative", "equal"]),
        "Residuals over the point's mean, or ordinary least squares. Default: relative.",
    ),
    key(
        "by",
        Texts,
        "What tells series apart. Default: the workload, every other swept param, and the host.",
    ),
    key("of", ValueMap, "Only the points with these params."),
    key("from", Quantity, "Only x from here."),
    key("to", Quantity, "Only x up to here."),
    key(
        "speedup",
        Flag,
        "Add speed-up and efficiency against the smallest x. Default: with amdahl and usl.",
    ),
];

pub const EXPECT: &[Key] = &[
    key("claim", Text, "The claim in words."),
    key("metric", Text, "What is judged. Default: wall_s."),
    key("of", ValueMap, "The points it is about. Default: all."),
    key("over", ValueMap, "Makes it a ratio to these points."),
    key("over_metric", Text, "Makes it a ratio to this metric."),
    key(
        "coefficient",
        Text,
        "Judge this coefficient of the metric's fitted curve instead.",
    ),
    key("at_least", Quantity, "The lower bound."),
    key("at_most", Quantity, "The upper bound."),
    key(
        "min_cores",
        Count,
        "On a host with fewer cores the claim is inconclusive.",
    ),
];

pub const PUBLISHED: &[Key] = &[
    key("label", Text, "Whose figure it is."),
    key("metric", Text, "The metric that it stands beside."),
    key("value", Quantity, "One figure for every x."),
    key("x", Text, "The param that `points` are over."),
    key("points", List, "Pairs of x and y."),
];

/// Where a key that is in the wrong table belongs.
pub fn home_of(name: &str) -> Option<&'static str> {
    let homes = [
        (RUN, "under [run]"),
        (WORKLOAD, "under [[workload]]"),
        (TOP, "at the top of the file, before any table"),
        (CURVE, "under [[curve]]"),
        (EXPECT, "under [[expect]]"),
        (READY, "in `ready`"),
    ];
    homes
        .into_iter()
        .find(|(keys, _)| keys.iter().any(|key| key.name == name))
        .map(|(_, home)| home)
}
