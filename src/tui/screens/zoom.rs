//! Giving the whole screen to each of its panels in turn.

use crate::tui::keymap::Action;
use crate::tui::widgets::Pane;

#[derive(Default)]
pub struct Zoom {
    /// The zoomed panel's number, from 1; 0 while all are shown.
    panel: usize,
    /// How many panels the screen had when it was last drawn.
    panels: usize,
}

impl Zoom {
    /// Returns whether the action was one for the zoom.
    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Zoom => self.panel += 1,
            Action::Back if (1..=self.panels).contains(&self.panel) => self.panel = 0,
            _ => return false,
        }
        true
    }

    /// Hides the panels that another covers, and those that have no room. A panel with no width does
    /// not apply, and is passed over.
    pub fn apply<'a, const N: usize>(
        &mut self,
        whole: Pane<'a>,
        panes: [Pane<'a>; N],
    ) -> [Pane<'a>; N] {
        let panels = Vec::from_iter((0..N).filter(|index| panes[*index].width > 0));
        (self.panel, self.panels) = (self.panel % (panels.len() + 1), panels.len());
        std::array::from_fn(|index| match self.panel.checked_sub(1) {
            None if panes[index].height > 2 => panes[index],
            Some(zoomed) if panels[zoomed] == index => whole,
            _ => whole.hidden(),
        })
    }
}
