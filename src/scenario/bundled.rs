//! The experiments in `scenarios/`, embedded in the binary.

pub struct Bundled {
    pub name: &'static str,
    pub topic: &'static str,
    /// What it answers, short enough for one line of the picker.
    pub question: &'static str,
    /// About how long it takes with its defaults, on two cores.
    pub seconds: u32,
    pub text: &'static str,
}

macro_rules! bundle {
    ($($topic:literal: [$(($name:literal, $seconds:literal, $question:literal),)+],)+) => {
        &[$($(Bundled {
            name: $name,
            topic: $topic,
            question: $question,
            seconds: $seconds,
            text: include_str!(concat!("../../scenarios/", $name, ".toml")),
        },)+)+]
    };
}

pub const ALL: &[Bundled] = bundle! {
    "fork": [
        ("fork-matrix", 17, "Where does a forked process's memory show?"),
        ("fork-cow", 22, "When does a child's memory become its own?"),
        ("fork-shared", 24, "Where does the host count shared memory?"),
        ("fork-server", 21, "What does one more worker cost?"),
        ("fork-children", 20, "How does a parent learn of a child's end?"),
        ("fork-break-even", 9, "When does forking pay?"),
        ("fork-scaling", 7, "How far do more processes speed up a job?"),
        ("fork-weak-scaling", 6, "Can more processes do more in the same time?"),
        ("fork-cost", 18, "What does a process cost to create?"),
        ("fork-ping-pong", 12, "How fast can two processes talk?"),
    ],
    "Erlang": [
        ("erl-ring", 33, "What do a hop and a process cost in a ring?"),
        ("erl-tail-call", 11, "What does a tail call cost?"),
        ("erl-spawn", 13, "What does an Erlang process cost to spawn?"),
        ("erl-send", 13, "What does a short message cost?"),
        ("erl-reduce", 15, "Why add up in a tree, and not in a chain?"),
        ("erl-scan", 12, "Can running totals be found in parallel?"),
        ("erl-message-size", 20, "Which messages are copied?"),
        ("erl-busy-wait", 19, "Why does an idle node use CPU?"),
        ("erl-send-cost", 11, "What does a send add to a loop?"),
        ("erl-ordering", 15, "In what order do messages arrive?"),
        ("erl-mailbox", 14, "What does a full mailbox cost a receive?"),
        ("erl-recursion", 14, "Why must a server loop be tail recursive?"),
        ("erl-distribution", 27, "What does a message to another node cost?"),
    ],
    "both": [
        ("cost-ladder", 23, "How many calls is a message or a fork worth?"),
        ("ring-both", 17, "Is a ring faster in the VM or over pipes?"),
        ("batching", 14, "How much does batching messages save?"),
    ],
};

pub fn find(name: &str) -> Option<&'static Bundled> {
    ALL.iter().find(|bundled| bundled.name == name)
}
