//! The table of screens. A new screen is a row here, and a type that implements `Screen`.

use super::processes::Processes;
use super::{Screen, beam, curves, log, result, timeline, trials, why};
use crate::analysis::answer;
use crate::tui::columns::Topic;
use crate::tui::keymap::Action::{self, *};
use crate::tui::keymap::Way::On;
use crate::tui::keymap::{Group, RUN_GROUPS, TIMELINE_GROUPS, WHY_GROUPS};
use crate::tui::moment::Moment;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum ScreenId {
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

/// What a screen is about.
#[derive(PartialEq)]
pub enum Subject {
    Processes,
    Moment,
    /// One profiled point, which the screen names itself.
    Point,
    Run,
}

pub struct Tab {
    pub id: ScreenId,
    pub name: &'static str,
    /// A screen with nothing to show of a run gets no tab, and no number.
    pub applies: fn(&Moment<'_>) -> bool,
    pub(super) new: fn() -> Box<dyn Screen>,
    pub subject: Subject,
    pub keys: &'static [Group],
    /// The screen's own keys, for the footer.
    pub hints: &'static [Action],
    /// The glossary's terms for the screen, besides those of its columns and metrics.
    pub terms: &'static [&'static str],
}

#[rustfmt::skip]
pub const TABS: [Tab; 10] = [
    Tab {
        id: ScreenId::Overview, name: "Overview", applies: |_| true, new: || Box::new(Processes::new(Topic::Overview)),
        subject: Subject::Processes, keys: RUN_GROUPS, hints: &[],
        terms: &["RSfd", "RES", "observer", "fit"],
    },
    Tab {
        id: ScreenId::Memory, name: "Memory", applies: has_processes, new: || Box::new(Processes::new(Topic::Memory)),
        subject: Subject::Processes, keys: RUN_GROUPS, hints: &[Sideways(On), Sort],
        terms: &["host memory"],
    },
    Tab {
        id: ScreenId::Cpu, name: "CPU", applies: has_processes, new: || Box::new(Processes::new(Topic::Cpu)),
        subject: Subject::Processes, keys: RUN_GROUPS, hints: &[Sort],
        terms: &["core_wait_s", "voluntary_switches", "forced_switches", "cores", "observer"],
    },
    Tab {
        id: ScreenId::Curves, name: "Curves", applies: has_curves, new: new::<curves::Curves>,
        subject: Subject::Moment, keys: RUN_GROUPS, hints: &[Sideways(On), View(On), LogX],
        terms: &["fit", "interval"],
    },
    Tab {
        id: ScreenId::Beam, name: "BEAM", applies: has_node, new: new::<beam::Beam>,
        subject: Subject::Moment, keys: RUN_GROUPS, hints: &[Sort, Open, View(On), Scan],
        terms: &[
            "spin", "scheduler_percent", "run queue", "VM memory", "process memory", "binaries",
            "mailbox", "reductions", "threads",
        ],
    },
    Tab {
        id: ScreenId::Trials, name: "Trials", applies: has_trials, new: new::<trials::Trials>,
        subject: Subject::Moment, keys: RUN_GROUPS, hints: &[Open, Sort, Profile],
        terms: &["verdict", "interval"],
    },
    Tab {
        id: ScreenId::Log, name: "Log", applies: has_processes, new: new::<log::Log>,
        subject: Subject::Moment, keys: RUN_GROUPS, hints: &[Filter],
        terms: &["wait status"],
    },
    Tab {
        id: ScreenId::Why, name: "Why", applies: may_have_profile, new: new::<why::Why>,
        subject: Subject::Point, keys: WHY_GROUPS,
        hints: &[View(On), NextPoint(On), Profile, Zoom, Filter, Baseline],
        terms: &["profile", "flame graph", "self", "waits"],
    },
    Tab {
        id: ScreenId::Timeline, name: "Timeline", applies: has_profile, new: new::<timeline::Timeline>,
        subject: Subject::Point, keys: TIMELINE_GROUPS,
        hints: &[Magnify(On), Sideways(On), FollowPath(On), View(On), Fold, NextPoint(On)],
        terms: &["work", "span", "critical path", "forecast"],
    },
    Tab {
        id: ScreenId::Result, name: "Result", applies: |_| true, new: new::<result::Conclusion>,
        subject: Subject::Run, keys: RUN_GROUPS, hints: &[NextScreen(On), Explain],
        terms: &["verdict", "interval", "fit"],
    },
];

fn new<S: Screen + Default + 'static>() -> Box<dyn Screen> {
    Box::<S>::default()
}

impl ScreenId {
    pub fn index(self) -> usize {
        TABS.iter().position(|tab| tab.id == self).unwrap_or(0)
    }

    pub fn tab(self) -> &'static Tab {
        &TABS[self.index()]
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

fn has_profile(moment: &Moment<'_>) -> bool {
    !moment.run.profiled.is_empty()
}

fn may_have_profile(moment: &Moment<'_>) -> bool {
    !moment.run.header.is_attached() || has_profile(moment)
}
