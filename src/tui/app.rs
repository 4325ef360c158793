//! The UI's state: keys in, frames and effects out. It starts nothing and writes nothing.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::dialogs::{Editor, Menu, Pager};
use super::effect::{Dialog, Draft, Effect, Reply};
use super::footer;
use super::keymap::{self, Action, Group, PICKER_GROUPS};
use super::screens::picker::{Item, Picker};
use super::theme;
use super::viewer::Viewer;
use super::widgets::{notice, put, put_all, put_apart, split_bottom, split_top, wrapped};
use crate::analysis::forecast::History;
use crate::event::Overrides;
use crate::failure::Result;
use crate::scenario::source;

const LEAST_SIZE: (u16, u16) = (60, 16);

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
            dialog: None,
            message: None,
            is_filtering: false,
        }
    }

    fn groups(&self) -> &'static [Group] {
        self.viewer.as_ref().map_or(&PICKER_GROUPS, Viewer::groups)
    }

    /// Applies an effect that only changes the screen. Any other is returned, for the driver to carry
    /// out.
    pub fn settle(&mut self, effect: Effect) -> Option<Effect> {
        match effect {
            Effect::Nothing => {}
            Effect::Tell(message) => self.message = Some(message),
            Effect::Ask(dialog) => self.dialog = Some(dialog),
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
            (Some(action), None) => self.pick(action).into(),
        }
    }

    /// The picker's filter takes letters as text. Only the keys for quitting and help keep
    /// their meaning while the filter is empty.
    fn type_into_filter(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let filter = match &mut self.viewer {
            Some(viewer) => viewer.screens.filter().filter(|_| self.is_filtering),
            None if action == Some(Action::Mark)
                || (self.picker.filter.is_empty()
                    && matches!(action, Some(Action::Quit | Action::Help))) =>
            {
                None
            }
            None => Some(&mut self.picker.filter),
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

    fn pick(&mut self, action: Action) -> Result<Effect> {
        let draft = |name: &str| {
            Ok(Draft {
                source: source::find(name)?,
                overrides: Overrides::default(),
            })
        };
        Ok(match (action, self.picker.selected()) {
            (Action::Move(motion), _) => {
                self.picker.selection.go(motion);
                Effect::Nothing
            }
            (Action::Open, Some(Item::Scenario(name))) => Effect::Start(Box::new(draft(&name)?)),
            (Action::Edit, Some(Item::Scenario(name))) => {
                Effect::ask(Editor::new(draft(&name)?, History::default())?)
            }
            (Action::OpenEditor, Some(Item::Scenario(name))) => {
                Effect::OpenEditor(Box::new(draft(&name)?))
            }
            (Action::Open, Some(Item::Recording(path, _))) => {
                let overlay = self.picker.marked.take().filter(|marked| *marked != path);
                Effect::Replay(path, overlay)
            }
            (Action::Mark, Some(Item::Recording(path, _))) => {
                self.picker.marked =
                    Some(path).filter(|path| Some(path) != self.picker.marked.as_ref());
                if self.picker.marked.is_some() {
                    Effect::tell("Marked. Open another recording to see the two overlaid.")
                } else {
                    Effect::Nothing
                }
            }
            (Action::Delete, Some(Item::Recording(path, _))) => {
                let name = path.file_name().unwrap_or_default().display();
                let title = format!("Delete {name}?");
                Menu::ask(
                    &title,
                    [
                        ("Keep it", Effect::Nothing),
                        ("Delete it for good", Effect::Delete(path)),
                    ],
                )
            }
            _ => Effect::Nothing,
        })
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        let area = buffer.area;
        let (width, height) = LEAST_SIZE;
        if area.width < width || area.height < height {
            let text = format!("Too small: spawnscope needs {width}×{height}. q quits.");
            return notice(buffer, area, &text);
        }
        let (body, footer) = split_bottom(area, 1);
        let has_hints = self.message.is_none() && !self.is_filtering && self.dialog.is_none();
        if let Some(viewer) = self.viewer.as_mut().filter(|_| !self.is_filtering) {
            viewer.conclude();
        }
        match &mut self.viewer {
            Some(viewer) => viewer.draw(buffer, body, has_hints.then_some(footer)),
            None => self.draw_picker(buffer, body, has_hints.then_some(footer)),
        }
        let viewer = self.viewer.as_mut().filter(|_| self.is_filtering);
        if let Some(filter) = viewer.and_then(|viewer| viewer.screens.filter()) {
            let spans = vec![
                Span::raw(format!(" /{filter}")),
                Span::styled(" ", theme::SELECTED),
                Span::styled("   Enter keep  Esc clear", theme::QUIET),
            ];
            put(buffer, footer, 0, spans);
        }
        if let Some(message) = &self.message {
            let before_snippet = message.split("\n -->").next().unwrap_or_default();
            let style = theme::DOUBT.patch(theme::STRONG);
            let lines = wrapped(before_snippet, area.width - 2, style);
            let (_, place) = split_bottom(area, lines.len().min(4));
            Clear.render(place, buffer);
            put_all(buffer, place.inner(Margin::new(1, 0)), lines);
        }
        if let Some(dialog) = &mut self.dialog {
            dialog.draw(buffer);
        }
    }

    fn draw_picker(&mut self, buffer: &mut Buffer, area: Rect, footer: Option<Rect>) {
        let (heading, body) = split_top(area, 1);
        let name = Line::from(vec![
            Span::styled(" spawnscope", theme::ACCENT),
            Span::raw("  what concurrency costs"),
        ]);
        let aside = match area.width {
            ..80 => "",
            _ => "for your own programs: spawnscope --help ",
        };
        put_apart(buffer, heading, name, Line::styled(aside, theme::QUIET));
        self.picker.draw(buffer, body);
        let (word, [second, third]) = match self.picker.selected() {
            Some(Item::Recording(..)) => ("replay", [Action::Mark, Action::Delete]),
            _ => ("run", [Action::Edit, Action::OpenEditor]),
        };
        let hints = [(Action::Open, Some(word)), (second, None), (third, None)];
        if let Some(area) = footer {
            footer::draw(buffer, area, &PICKER_GROUPS, &hints, "");
        }
    }
}
