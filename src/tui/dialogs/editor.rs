//! Editing params and repeats, checked at every key.

use crossterm::event::{KeyCode, KeyEvent};
use indexmap::IndexSet;
use ratatui::buffer::Buffer;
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
use crate::tui::widgets::selection::Selection;
use crate::tui::widgets::text_field::TextField;
use crate::tui::widgets::{popup, put_all, split_bottom, wrapped};

const REPEATS: &str = "repeats";
const FOOT: usize = 7;

struct Field {
    name: String,
    about: String,
    original: String,
    typed: TextField,
}

pub struct Editor {
    draft: Draft,
    /// A field for each param, and a last one for the repeats.
    fields: Vec<Field>,
    selection: Selection,
    /// The edited draft with what running it takes, or what is wrong with it.
    checked: std::result::Result<(Draft, String), String>,
    history: History,
}

impl Editor {
    pub fn new(draft: Draft, history: History) -> Result<Self> {
        let scenario = Scenario::read(&draft.source, &draft.overrides)
            .map_err(|mistakes| mistakes.explain(&draft.source))?;
        let declared = || {
            scenario
                .roles()
                .filter_map(Role::builtin)
                .flat_map(|(builtin, _)| builtin.params)
        };
        let mut values = scenario.params.clone();
        for param in declared() {
            values
                .entry(param.name.to_owned())
                .or_insert_with(|| param.default.to_owned());
        }
        let field = |name: &str, about: String, text: &str| Field {
            name: name.to_owned(),
            about,
            original: text.to_owned(),
            typed: TextField::new(text),
        };
        let params = values.iter().map(|(name, text)| {
            let param = declared().find(|param| param.name == name);
            field(name, describe(name, param, scenario.users.get(name)), text)
        });
        let mut fields = Vec::from_iter(params);
        let about = "Every point is measured this many times.".to_owned();
        fields.push(field(
            REPEATS,
            about,
            &scenario.settings.repeats.to_string(),
        ));
        Ok(Self {
            checked: Ok((draft.clone(), cost(&scenario, &history))),
            history,
            draft,
            selection: Selection::at(0, fields.len()),
            fields,
        })
    }

    fn check(&self) -> std::result::Result<(Draft, String), String> {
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
        Ok((Draft { source, overrides }, cost(&scenario, &self.history)))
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
            format!(
                "{owner} It is {about}. Choose {} or {last}.",
                first.join(", ")
            )
        }
        Some((about, _)) => format!("{owner} It is {about}."),
        None => owner,
    }
}

impl Dialog for Editor {
    fn draw(&mut self, buffer: &mut Buffer) {
        let title = "Edit params; commas make a sweep";
        let hints = "↑↓ field  Enter run  Esc cancel";
        let inside = popup(buffer, title, hints, 66, self.fields.len() + FOOT);
        let (list, foot) = split_bottom(inside, FOOT);
        let names = self.fields.iter().map(|field| field.name.len());
        let names = names.fold(0, usize::max).min(24) + 4;
        let shown = self.selection.window(self.fields.len(), list.height.into());
        let lines = shown.map(|index| {
            let field = &self.fields[index];
            let label = |pointer: char| pad(&format!("{pointer} {}", field.name), names);
            if index == self.selection.index {
                let typed = field
                    .typed
                    .spans(usize::from(list.width).saturating_sub(names));
                return [vec![Span::styled(label('▸'), theme::ACCENT)], typed]
                    .concat()
                    .into();
            }
            let text = field.typed.text();
            let style = if text == field.original {
                theme::PLAIN
            } else {
                theme::STRONG
            };
            Span::raw(label(' ')) + Span::styled(text, style)
        });
        put_all(buffer, list, lines);
        let verdict = match &self.checked {
            Ok((_, cost)) => wrapped(&format!("Enter runs {cost}"), foot.width, theme::GOOD),
            Err(mistake) => wrapped(mistake, foot.width, theme::BAD),
        };
        let about = &self.fields[self.selection.index].about;
        let about = wrapped(about, foot.width, theme::QUIET);
        put_all(
            buffer,
            foot,
            [vec![Line::default()], verdict, about].concat(),
        );
    }

    fn key(&mut self, key: KeyEvent) -> Reply {
        match (key.code, &self.checked) {
            (KeyCode::Esc, _) => return DISMISS,
            (KeyCode::Enter, Ok((draft, _))) => {
                return Reply::Close(Effect::Start(Box::new(draft.clone())));
            }
            (KeyCode::Up | KeyCode::BackTab, _) => self.selection.go(Motion::Line(Way::Back)),
            (KeyCode::Down | KeyCode::Tab, _) => self.selection.go(Motion::Line(Way::On)),
            _ if self.fields[self.selection.index].typed.key(key) => self.checked = self.check(),
            _ => {}
        }
        Reply::Stay
    }
}
