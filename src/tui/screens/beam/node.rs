//! The Erlang node that is on screen.

use crate::analysis::beam::History;
use crate::analysis::run::{Role, Trial};
use crate::event::{BeamSample, NodeInfo};
use crate::tui::moment::Moment;
use crate::units::Micros;

pub const PROBE_OFF: &str = "The probe is off; probe = \"on\" turns it on.";
/// How many trials back to look for a node that was sampled.
const LOOK_BACK: usize = 2;

#[derive(Clone, Copy)]
pub struct ShownNode<'a> {
    pub trial: &'a Trial,
    /// Index into the trial's roles.
    pub index: usize,
    pub role: &'a Role,
    pub info: &'a NodeInfo,
    /// The samples up to the moment.
    pub samples: &'a [(Micros, BeamSample)],
    /// The place among the trial's nodes, from 0, and their number.
    pub place: usize,
    pub nodes: usize,
}

impl<'a> ShownNode<'a> {
    /// `choice` counts round the trial's nodes. The previous trial's node stays on screen until the
    /// new one has a sample from after its boot, and while the process tables hold that trial.
    pub fn at(moment: &Moment<'a>, choice: usize) -> Option<Self> {
        let lagging = moment.shown.filter(|it| it.now < moment.time);
        let held = lagging
            .map(|it| it.trial)
            .filter(|it| it.is_over_at(moment.time));
        let recent = (held
            .into_iter()
            .chain(moment.recent_trials().take(LOOK_BACK)))
        .filter_map(|trial| Self::of(trial, choice, moment.time));
        let is_sampled = |node: &Self| !node.info.probe || node.samples.len() >= 2;
        recent.clone().find(is_sampled).or(recent.clone().next())
    }

    fn of(trial: &'a Trial, choice: usize, time: Micros) -> Option<Self> {
        let nodes = (trial.roles.iter().enumerate()).filter(|(_, role)| role.node.is_some());
        let count = nodes.clone().count();
        let place = choice.checked_rem(count)?;
        let (index, role) = nodes.clone().nth(place)?;
        Some(Self {
            trial,
            index,
            role,
            info: role.node.as_deref()?,
            samples: role.beam.until(time),
            place,
            nodes: count,
        })
    }

    pub fn history(&self) -> History<'a> {
        History::new(self.samples)
    }

    /// False for a node on another machine, and with sampling off.
    pub fn has_os_view(&self) -> bool {
        self.role.samples > 0
    }

    /// Why the node has no samples.
    pub fn why_empty(&self) -> &'static str {
        match self.info.probe {
            true => "Waiting for the first sample.",
            false => PROBE_OFF,
        }
    }
}
