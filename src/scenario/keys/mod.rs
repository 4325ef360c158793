//! Step 2: every key of a scenario file. The reader and the JSON Schema work from these tables.

/// A list of [`Key`]s. A row is `name: form;` under its `about`, or `use SHARED;`.
macro_rules! keys {
    ($($(use $shared:ident)? $($(#[doc = $about:literal])+ $name:ident: $form:expr)?;)*) => {
        &[$(
            $(key(stringify!($name), $form, concat!($($about),+).trim_ascii_start()))?
            $($shared)?
        ),*]
    };
}

mod roles;
pub mod schema;

pub use roles::{LOAD, READY, SERVICE, WORKLOAD};

use crate::catalogue::Runtime;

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
    Map,
    /// A built-in workload's name.
    Builtin(Runtime),
    Sweeps,
    Table(&'static [Key]),
    Tables(&'static [Key]),
}

use Form::*;

const fn key(name: &'static str, form: Form, about: &'static str) -> Key {
    Key { name, form, about }
}

pub const TOP: &[Key] = keys! {
    /// The run's name. Default: the file's.
    title: Text;
    /// What the experiment shows, and what to watch for.
    about: Text;
    /// Values by name. A list or a range is swept, in every combination.
    params: Sweeps;
    /// End with a sentence that says which workload is best, and by how much.
    rank: Flag;
    /// With `rank`, the label of the workload that the others are set against.
    reference: Text;
    /// What to run; at least one.
    workload: Tables(WORKLOAD);
    /// How to run it.
    run: Table(RUN);
    /// What to plot and fit. Default: wall_s over the first swept param.
    curve: Tables(CURVE);
    /// Claims to judge.
    expect: Tables(EXPECT);
    /// Other people's figures, to show beside the measured ones.
    published: Tables(PUBLISHED);
};

pub const RANGE: &[Key] = keys! {
    /// The first value.
    from: Quantity;
    /// The last value, included if a step lands on it.
    to: Quantity;
    /// Added each time. Default: 1.
    step: Quantity;
    /// Multiplied each time.
    factor: Quantity;
};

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

pub const RUN: &[Key] = keys! {
    /// Trials of each point. Default: 5, or at least 3 with a precision.
    repeats: Count;
    /// Go on until each point's 95% interval is within this share of its mean, such as "2%".
    precision: Text;
    /// When to give up on the precision. Default: 10s for each point.
    max_time: Text;
    /// The most trials of a point that the precision may take.
    max_repeats: Count;
    /// Trials of each workload that are thrown away. Default: 1.
    warmup: Count;
    /// What `warmup` counts trials of. Default: workload.
    warmup_per: Choice(&["workload", "point"]);
    use BUDGET;
    /// For each trial. Default: none.
    timeout: Text;
    /// On each trial's true use. Default: 80% of what is available.
    memory_limit: Text;
    /// Profile each point in extra trials, after the timed rounds. Default: false.
    profile: Flag;
    /// Find a peak PSS that is only a range in extra, untimed trials. Default: true.
    peak_trials: Flag;
    /// The CPUs that workloads may use.
    cpus: Counts;
    /// For the order of trials. Default: a new one, which is recorded.
    seed: Count;
    /// A duration, or "off". Default: 100ms.
    sample_every: Text;
    /// When to read PSS: "auto", "off", or a fixed interval such as "200ms". Default: auto.
    pss: Text;
    /// Show and record each process's command line, which can hold secrets. Default: true.
    command_lines: Flag;
    /// Phases that a script marks, so that curves and claims can name their metrics.
    phases: Texts;
    /// Whether the points take turns, or each has its setup, trials and cleanup before the next.
    order: Choice(&["rounds", "points"]);
    /// The shell for every shell line, with any options. Default: sh.
    shell: Text;
    /// Put values into shell lines and commands before those are read. Default: false.
    params_as_code: Flag;
    /// An untimed shell line, such as a build. Every trial sees its own point's expansion of it.
    setup: Text;
    /// For each run of `setup`. Default: none.
    setup_timeout: Text;
    /// An untimed shell line, run before every trial.
    prepare: Text;
    /// An untimed shell line, run after every trial, however it ended.
    conclude: Text;
    /// An untimed shell line that undoes `setup`, once its trials are over.
    cleanup: Text;
    /// Files and folders that travel with the scenario, to another host and into the recording.
    files: Texts;
    use ERL;
    use PROBE;
};

pub const CURVE: &[Key] = keys! {
    /// A param or a metric; or two params, for one formula in both. Default: the first swept param.
    x: Texts;
    /// A metric. Default: wall_s.
    y: Text;
    /// The model. Default: auto.
    fit: Choice(&[
        "auto", "linear", "quadratic", "power", "log", "nlogn", "exponential", "amdahl",
        "gustafson", "usl", "none",
    ]);
    /// Residuals over the point's mean, or ordinary least squares. Default: relative.
    weights: Choice(&["relative", "equal"]);
    /// What tells series apart. Default: the workload, every other swept param, and the host.
    by: Texts;
    /// Only the points with these params.
    of: Map;
    /// Only x from here.
    from: Quantity;
    /// Only x up to here.
    to: Quantity;
    /// Add speed-up and efficiency against the smallest x. Default: with a model of scaling.
    speedup: Flag;
};

pub const EXPECT: &[Key] = keys! {
    /// The claim in words.
    claim: Text;
    /// Leads the result if the claim holds; {value} becomes the judged figure.
    answer: Text;
    /// What is judged. Default: wall_s.
    metric: Text;
    /// The points it is about. Default: all.
    of: Map;
    /// Makes it a ratio to these points.
    over: Map;
    /// Makes it a ratio to this metric.
    over_metric: Text;
    /// Judge this coefficient of the metric's fitted curve instead.
    coefficient: Text;
    /// The lower bound.
    at_least: Quantity;
    /// The upper bound.
    at_most: Quantity;
    /// On a host with fewer cores the claim is inconclusive.
    min_cores: Count;
};

pub const PUBLISHED: &[Key] = keys! {
    /// Whose figure it is.
    label: Text;
    /// The metric that it stands beside.
    metric: Text;
    /// One figure for every x.
    value: Quantity;
    /// The param that `points` are over.
    x: Text;
    /// Pairs of x and y.
    points: List;
};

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
    let has_key = |(keys, _): &(&[Key], _)| keys.iter().any(|key| key.name == name);
    homes.into_iter().find(has_key).map(|(_, home)| home)
}
