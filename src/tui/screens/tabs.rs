//! The table of screens. A new screen is a row here, and an arm where `Screens` draws and acts.

use crate::analysis::answer;
use crate::tui::keymap::Action::{self, *};
use crate::tui::keymap::Way::On;
use crate::tui::moment::Moment;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Screen {
    #[default]
    Overview,
    Memory,
    Cpu,
    Curves,
    Beam,
    Trials,
    Log,
    Why,
    Timeline,
    Result,
}

pub struct Tab {
    pub screen: Screen,
    pub name: &'static str,
    /// A screen with nothing to show of a run gets no tab, and no number.
    pub applies: fn(&Moment<'_>) -> bool,
    /// The screen's own keys, for the footer.
    pub hints: &'static [Action],
    /// The glossary's terms for the screen, besides those of its columns and metrics.
    pub terms: &'static [&'static str],
}

#[rustfmt::skip]
pub const TABS: &[Tab] = &[
    Tab {
        screen: Screen::Overview, name: "Overview", applies: |_| true,
        hints: &[],
        terms: &["RSfd", "RES", "observer", "fit"],
    },
    Tab {
        screen: Screen::Memory, name: "Memory", applies: has_processes,
        hints: &[Sideways(On), Sort],
        terms: &["host memory"],
    },
    Tab {
        screen: Screen::Cpu, name: "CPU", applies: has_processes,
        hints: &[Sort],
        terms: &["core_wait_s", "voluntary_switches", "forced_switches", "cores", "observer"],
    },
    Tab {
        screen: Screen::Curves, name: "Curves", applies: has_curves,
        hints: &[Sideways(On), View, LogX],
        terms: &["fit", "interval"],
    },
    Tab {
        screen: Screen::Beam, name: "BEAM", applies: has_node,
        hints: &[Sort, Open, View, Scan],
        terms: &[
            "spin", "scheduler_percent", "run queue", "VM memory", "process memory", "binaries",
            "mailbox", "reductions", "threads",
        ],
    },
    Tab {
        screen: Screen::Trials, name: "Trials", applies: has_trials,
        hints: &[Open, Sort, Profile],
        terms: &["verdict", "interval"],
    },
    Tab {
        screen: Screen::Log, name: "Log", applies: has_processes,
        hints: &[Filter],
        terms: &["wait status"],
    },
    Tab {
        screen: Screen::Why, name: "Why", applies: may_have_profile,
        hints: &[View, NextPoint(On), Profile, Zoom, Filter, Baseline],
        terms: &["profile", "flame graph", "self", "waits"],
    },
    Tab {
        screen: Screen::Timeline, name: "Timeline", applies: |it| !it.run.profiled.is_empty(),
        hints: &[Magnify(On), Sideways(On), FollowPath(On), View, Fold, NextPoint(On)],
        terms: &["work", "span", "critical path", "forecast"],
    },
    Tab {
        screen: Screen::Result, name: "Result", applies: |_| true,
        hints: &[NextScreen(On), Explain],
        terms: &["verdict", "interval", "fit"],
    },
];

impl Screen {
    pub fn tab(self) -> &'static Tab {
        let own = TABS.iter().find(|tab| tab.screen == self);
        own.unwrap_or(&TABS[0])
    }

    pub fn applies(self, moment: &Moment<'_>) -> bool {
        (self.tab().applies)(moment)
    }
}

fn has_processes(moment: &Moment<'_>) -> bool {
    !moment.is_node_elsewhere()
}

fn has_curves(moment: &Moment<'_>) -> bool {
    answer::has_curve(moment.run, moment.results, moment.backdrops)
}

fn has_node(Moment { run, .. }: &Moment<'_>) -> bool {
    run.has_node || run.header.node.is_some() || run.node_refusal.is_some()
}

fn has_trials(Moment { run, results, .. }: &Moment<'_>) -> bool {
    !run.header.is_attached() || results.trials > 0 || !results.warnings.is_empty()
}

fn may_have_profile(Moment { run, .. }: &Moment<'_>) -> bool {
    !run.header.is_attached() || !run.profiled.is_empty()
}
