//! Editing params and repeats, checked at every key.

use crossterm::event::{KeyCode, KeyEvent};
use indexmap::IndexSet;
use ratatui::text::{Line, Span};

use super::{DISMISS, Dialog, Reply};
use crate::analysis::forecast::History;
use crate::catalogue::{self, Kind, Param};
use crate::failure::Result;
use crate::scenario::{Role, Scenario};
use crate::text::{count, pad};
use crate::tui::effect::{Draft, Effect};
use crate::tui::keymap::{Motion, Way};
use crate::tui::theme;
use crate::tui::widgets::{Pane, Selection, TextField, wrapped};

const FOOT_ROWS: usize = 7;

struct Field {
    name: String,
    about: String,
    original: String,
    typed: TextField,
}

/// The edited draft with what running it takes, or what is wrong with it.
type Checked = std::result::Result<(Box<Draft>, String), String>;

pub struct Editor {
    draft: Box<Draft>,
    /// A field for each param, and a last one for the repeats.
    fields: Vec<Field>,
    selection: Selection,

    checked: Checked,
    history: History,
}

impl Editor {
    pub fn ask(draft: Box<Draft>, history: History) -> Result<Effect> {
        let scenario = Scenario::read(&draft.source, &draft.overrides)
            .map_err(|mistakes| mistakes.explain(&draft.source))?;
        let builtins = scenario.roles().filter_map(Role::builtin);
        let declared = Vec::from_iter(builtins.flat_map(|(builtin, _)| builtin.params));
        let mut values = scenario.params.clone();
        for Param { name, default, .. } in &declared {
            values
                .entry(name.to_string())
                .or_insert(default.to_string());
        }
        let field = |name: &str, about: String, text: &str| Field {
            name: name.to_owned(),
            about,
            original: text.to_owned(),
            typed: TextField::new(text),
        };
        let params = values.iter().map(|(name, text)| {
            let param = declared.iter().copied().find(|param| param.name == name);
            field(name, describe(name, param, scenario.users.get(name)), text)
        });
        let mut fields = Vec::from_iter(params);
        let about = "Every point is measured this many times.".to_owned();
        let repeats = scenario.settings.repeats.to_string();
        fields.push(field("repeats", about, &repeats));
        Ok(Effect::ask(Self {
            checked: Ok((draft.clone(), cost(&scenario, &history))),
            history,
            draft,
            selection: Selection::at(0, fields.len()),
            fields,
        }))
    }

    fn check(&self) -> Checked {
        let mut overrides = self.draft.overrides.clone();
        for (index, field) in self.fields.iter().enumerate() {
            match field.typed.text().trim() {
                _ if field.typed.text() == field.original => {}
                "" => return Err(format!("{} needs a value", field.name)),
                text if index + 1 == self.fields.len() => {
                    let repeats = catalogue::whole_number(text)?;
                    overrides.repeats = Some(repeats.try_into().unwrap_or(u32::MAX));
                }
                text => drop(overrides.set.insert(field.name.clone(), text.to_owned())),
            }
        }
        let source = self.draft.source.clone();
        let scenario = Scenario::read(&source, &overrides).map_err(|mistakes| mistakes.first())?;
        let draft = Box::new(Draft { source, overrides });
        Ok((draft, cost(&scenario, &self.history)))
    }
}

fn cost(scenario: &Scenario, history: &History) -> String {
    let mut text = count(scenario.trial_count(), "trial");
    text.extend(scenario.outline.precision.is_some().then_some(" or more"));
    let forecast = history.forecast(&scenario.outline, scenario.settings.warmup);
    text.extend(forecast.map(|forecast| format!(", taking {forecast}")));
    text
}

fn describe(name: &str, param: Option<&Param>, users: Option<&IndexSet<String>>) -> String {
    let labels = Vec::from_iter(users.into_iter().flatten().map(|it| format!("`{it}`")));
    let owner = match &labels[..] {
        [] => format!("No workload of this run uses {name}."),
        [one] => format!("The workload {one} uses {name}."),
        [first @ .., last] => format!("The workloads {} and {last} use {name}.", first.join(", ")),
    };
    match param.map(|param| (param.about, param.kind)) {
        Some((about, Kind::Choice([first @ .., last]))) => {
            let first = first.join(", ");
            format!("{owner} It is {about}. Choose {first} or {last}.")
        }
        Some((about, _)) => format!("{owner} It is {about}."),
        None => owner,
    }
}

impl Dialog for Editor {
    fn draw(&mut self, screen: Pane<'_>) {
        let title = "Edit params; commas make a sweep";
        let hints = "↑↓ field  Enter run  Esc cancel";
        let inside = screen.popup(title, hints, 66, self.fields.len() + FOOT_ROWS);
        let (list, foot) = inside.split_bottom(FOOT_ROWS);
        let names = self.fields.iter().map(|field| field.name.len());
        let names = names.fold(0, usize::max).min(24) + 4;
        let shown = self.selection.window(self.fields.len(), list.height);
        let lines = shown.map(|index| {
            let field = &self.fields[index];
            let label = |pointer: char| pad(&format!("{pointer} {}", field.name), names);
            if index == self.selection.index {
                let mut spans = field.typed.spans(list.width.saturating_sub(names));
                spans.insert(0, Span::styled(label('▸'), theme::ACCENT));
                return spans.into();
            }
            let text = field.typed.text();
            let style = (text != field.original).then_some(theme::STRONG);
            Span::raw(label(' ')) + Span::styled(text, style.unwrap_or_default())
        });
        list.put_all(lines);
        let verdict = match &self.checked {
            Ok((_, cost)) => wrapped(&format!("Enter runs {cost}"), foot.width, theme::GOOD),
            Err(mistake) => wrapped(mistake, foot.width, theme::BAD),
        };
        let about = &self.fields[self.selection.index].about;
        let about = wrapped(about, foot.width, theme::QUIET);
        foot.put_all([vec![Line::default()], verdict, about].concat());
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        match (key.code, &self.checked) {
            (KeyCode::Esc, _) => return DISMISS,
            (KeyCode::Enter, Ok((draft, _))) => {
                return Reply::Close(Effect::Start(draft.clone()));
            }
            (KeyCode::Up | KeyCode::BackTab, _) => self.selection.go(Motion::Line(Way::Back)),
            (KeyCode::Down | KeyCode::Tab, _) => self.selection.go(Motion::Line(Way::On)),
            _ if self.fields[self.selection.index].typed.key(key) => self.checked = self.check(),
            _ => {}
        }
        Reply::Stay
    }
}
