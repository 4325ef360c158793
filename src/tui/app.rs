//! The UI's state: keys in, frames and effects out. It starts nothing and writes nothing.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::text::Span;
use ratatui::widgets::Clear;

use super::dialogs::Pager;
use super::effect::{Dialog, Effect, Reply};
use super::keymap::{self, Action, Group, PICKER_GROUPS};
use super::picker::Picker;
use super::theme;
use super::viewer::Viewer;
use super::widgets::{Pane, frame, wrapped};

const LEAST_SIZE: (usize, usize) = (60, 16);

#[derive(Default)]
pub struct App {
    pub picker: Picker,
    /// `None` while the picker is on screen.
    pub viewer: Option<Viewer>,
    dialog: Option<Box<dyn Dialog>>,
    message: Option<String>,
    is_filtering: bool,
}

impl App {
    pub fn new(viewer: Option<Viewer>) -> Self {
        Self {
            picker: Picker::of_bundled(),
            viewer,
            ..Self::default()
        }
    }

    fn groups(&self) -> &'static [Group] {
        (self.viewer.as_ref()).map_or(PICKER_GROUPS, |it| it.screens.current.tab().keys)
    }

    /// Applies an effect that only changes the screen. Any other is returned, for the driver to carry
    /// out.
    pub fn settle(&mut self, effect: Effect) -> Option<Effect> {
        match effect {
            Effect::Nothing => {}
            Effect::Tell(message) => self.message = Some(message),
            Effect::Ask(dialog) => self.dialog = Some(dialog),
            Effect::GoTo(host, time) => self.viewer.as_mut()?.go_to(host, time),
            other => return Some(other),
        }
        None
    }

    pub fn key(&mut self, key: KeyEvent) -> Effect {
        self.message = None;
        let action = keymap::action(key, self.groups());
        match action {
            Some(Action::Interrupt) => return Effect::Quit(Some(libc::SIGINT)),
            Some(Action::Suspend) => return Effect::Suspend,
            Some(Action::Redraw) => return Effect::Redraw,
            _ => {}
        }
        if let Some(dialog) = &mut self.dialog {
            match dialog.key(key) {
                Reply::Stay => return Effect::Nothing,
                Reply::PassOn => self.dialog = None,
                Reply::Close(effect) => {
                    self.dialog = None;
                    return effect;
                }
            }
        }
        if self.type_into_filter(key, action) {
            return Effect::Nothing;
        }
        match (action, &mut self.viewer) {
            (None, _) => Effect::Nothing,
            (Some(Action::Quit), _) => Effect::Quit(None),
            (Some(Action::Help), _) => Effect::ask(Pager::help(self.groups())),
            (Some(Action::Filter), Some(viewer)) => {
                self.is_filtering = viewer.screens.filter().is_some();
                Effect::Nothing
            }
            (Some(action), Some(viewer)) => viewer.act(action),
            (Some(action), None) => self.picker.act(action).into(),
        }
    }

    /// The picker's filter takes every letter. While it is empty, `?` shows the keys and Esc quits.
    fn type_into_filter(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let filter = match (&mut self.viewer, action) {
            (Some(viewer), _) => viewer.screens.filter().filter(|_| self.is_filtering),
            (None, Some(Action::Mark)) => None,
            (None, Some(Action::Quit | Action::Help)) if self.picker.filter.is_empty() => None,
            (None, _) => Some(&mut self.picker.filter),
        };
        let Some(filter) = filter else { return false };
        match (key.code, keymap::typed(key)) {
            (_, Some('/')) if filter.is_empty() => {}
            (_, Some(letter)) => filter.push(letter),
            (KeyCode::Backspace, _) => drop(filter.pop()),
            (KeyCode::Esc, _) => {
                filter.clear();
                self.is_filtering = false;
            }
            _ => return std::mem::take(&mut self.is_filtering) && key.code == KeyCode::Enter,
        }
        if self.viewer.is_none() {
            self.picker.selection.index = 0;
        }
        true
    }

    pub fn frame(&mut self, (width, height): (u16, u16)) -> Buffer {
        frame(width, height, |screen| self.draw(screen))
    }

    fn draw(&mut self, screen: Pane<'_>) {
        let (width, height) = LEAST_SIZE;
        if screen.width < width || screen.height < height {
            let text = format!("Too small: spawnscope needs {width}×{height}. Ctrl-C quits.");
            return screen.notice(&text);
        }
        let (body, footer) = screen.split_bottom(1);
        let has_hints = self.message.is_none() && !self.is_filtering && self.dialog.is_none();
        let hints = if has_hints { footer } else { footer.hidden() };
        match &mut self.viewer {
            Some(viewer) if self.is_filtering => {
                viewer.draw(body, hints);
                let filter = viewer.screens.filter().cloned().unwrap_or_default();
                let keys = Span::styled("   Enter keep  Esc clear", theme::QUIET);
                let typed = Span::raw(format!(" /{filter}")) + Span::styled(" ", theme::SELECTED);
                footer.put(0, typed + keys);
            }
            Some(viewer) => {
                viewer.conclude();
                viewer.draw(body, hints);
            }
            None => {
                self.picker.draw(body);
                self.picker.draw_footer(hints);
            }
        }
        if let Some(message) = &self.message {
            let before_snippet = message.split("\n -->").next().unwrap_or_default();
            let style = theme::WARNING.patch(theme::STRONG);
            let lines = wrapped(before_snippet, screen.width - 2, style);
            let (_, place) = screen.split_bottom(lines.len().min(4));
            place.render(Clear);
            place.inner(1, 0).put_all(lines);
        }
        if let Some(dialog) = &mut self.dialog {
            dialog.draw(screen);
        }
    }
}
