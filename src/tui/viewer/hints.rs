//! Which keys the footer offers.

use super::Viewer;
use crate::tui::clock::Position;
use crate::tui::footer::{Hint, plain};
use crate::tui::keymap::{Action, Stride, Way};
use crate::tui::screens::ScreenId;

impl Viewer {
    /// The actions for the footer, with the most useful at this moment first.
    pub(super) fn hints(&mut self) -> Vec<Hint> {
        let (moment, screens) = self.parts();
        let of_screen = screens.hints(&moment);
        let has_target = screens.selected_live_process(&moment).is_some();
        let hosts = (self.watch.run.hosts.len() > 1).then_some((Action::NextHost, None));

        let (mut hints, last) = match self.screens.current {
            // The screen itself names the keys to try next.
            ScreenId::Result if !self.is_moving() => {
                (Vec::new(), vec![Action::Rerun, Action::Back])
            }
            _ => self.hints_of_clock(),
        };

        for hint in hosts.into_iter().chain(of_screen).chain(plain(&last)) {
            if hints.iter().all(|(action, _)| *action != hint.0) {
                hints.push(hint);
            }
        }
        hints.retain(|(it, _)| self.takes(*it) && (has_target || *it != Action::Signal));
        hints
    }

    /// The hints that go before the screen's own, and the ones that go after.
    fn hints_of_clock(&self) -> (Vec<Hint>, Vec<Action>) {
        use Action::*;
        let travel = |stride| Travel(stride, Way::Back);
        let [sample, phase, trial] = [Stride::Sample, Stride::Phase, Stride::Trial].map(travel);
        let to_end = (Live, (!self.watch.is_open()).then_some("end"));
        match self.clock.position {
            Position::Frozen(_) => (
                vec![(Freeze, Some("play")), to_end],
                vec![sample, phase, trial, Explain],
            ),
            Position::Playing(_) => (
                vec![(Freeze, None), to_end],
                vec![Speed(Way::On), trial, travel(Stride::Tenth), Explain],
            ),
            Position::Live if !self.watch.is_open() => (
                plain(&[Edit]),
                vec![Profile, Export, phase, Explain, Rerun, Save],
            ),
            Position::Live if self.watch.is_replay => {
                (plain(&[Freeze, Stop]), vec![Explain, trial])
            }
            Position::Live if self.watch.run.header.is_attached() => {
                (plain(&[MarkMoment, Freeze]), vec![Explain, Stop, phase])
            }
            Position::Live => (plain(&[Freeze]), vec![Edit, Explain, Stop, Signal, Profile]),
        }
    }

    /// Whether the action would do something, and not answer with a refusal.
    fn takes(&self, action: Action) -> bool {
        let run = &self.watch.run;
        match action {
            Action::Edit | Action::Rerun | Action::Save | Action::Profile => self.draft.is_ok(),
            Action::Scan => self.watch.is_open(),
            Action::Travel(Stride::Trial, _) => run.trials.len() > 1,
            Action::NextPoint(_) | Action::Baseline => run.outline().points.len() * run.pools() > 1,
            _ => true,
        }
    }
}
