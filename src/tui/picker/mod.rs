//! The first screen: bundled scenarios, scenario files in this folder and past recordings, each with
//! its description.

mod story;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use ratatui::text::{Line, Span};

use self::story::Story;
use super::dialogs::{Editor, Menu};
use super::effect::{Draft, Effect};
use super::footer::{self, plain};
use super::keymap::{Action, PICKER_GROUPS};
use crate::analysis::forecast::History;
use crate::catalogue::jobs;
use crate::failure::Result;
use crate::scenario::{bundled, source};
use crate::session;
use crate::text::{pad, printable};
use crate::tui::theme;
use crate::tui::widgets::{Pane, Selection};
use crate::units::{KIB, short_kib};

/// The list has room for a name, a question and a duration.
const LIST_WIDTH: usize = 74;
const NAME_WIDTH: usize = 17;

#[derive(Debug, Clone, PartialEq)]
enum Item {
    /// A bundled name, or a path.
    Scenario(String),
    Recording(PathBuf, u64),
}

struct Entry {
    section: &'static str,
    name: String,
    item: Item,
    /// A bundled scenario's question, or a recording's title, which is read when first needed.
    about: OnceCell<String>,
    /// A bundled scenario's duration, or a recording's size.
    cost: String,
}

impl Entry {
    fn about(&self) -> &str {
        self.about.get_or_init(|| match &self.item {
            Item::Recording(path, _) => session::title_of(path),
            Item::Scenario(_) => String::new(),
        })
    }
}

#[derive(Default)]
pub struct Picker {
    pub filter: String,
    pub selection: Selection,
    /// A recording to overlay on the next one opened.
    marked: Option<PathBuf>,
    entries: Vec<Entry>,
    /// The selected item's description, which is read only when the item is selected.
    story: Option<(Item, Story)>,
}

impl Picker {
    pub fn of_bundled() -> Self {
        let entries = bundled::ALL.iter().map(|it| Entry {
            section: it.topic,
            name: it.name.to_owned(),
            item: Item::Scenario(it.name.to_owned()),
            about: it.question.to_owned().into(),
            cost: format!("~{} s", it.seconds),
        });
        Self {
            selection: Selection::at(0, bundled::ALL.len()),
            entries: entries.collect(),
            ..Self::default()
        }
    }

    /// Looks again for scenario files and recordings.
    pub fn refresh(&mut self) {
        let is_scenario = |name: &String| {
            name.ends_with(".toml")
                && Path::new(name).is_file()
                && source::find(name).is_ok_and(|source| source.text.contains("workload"))
        };
        let files = std::fs::read_dir(".").into_iter().flatten().flatten();
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        self.entries.truncate(bundled::ALL.len());
        self.entries
            .extend(names.filter(is_scenario).sorted().map(|name| Entry {
                section: "in this folder",
                item: Item::Scenario(name.clone()),
                name,
                about: OnceCell::new(),
                cost: String::new(),
            }));
        for stored in session::recordings() {
            let name = stored.path.file_stem().unwrap_or_default();
            self.entries.push(Entry {
                section: "recordings",
                name: name.display().to_string(),
                item: Item::Recording(stored.path, stored.bytes),
                about: OnceCell::new(),
                cost: short_kib(stored.bytes.div_ceil(KIB)),
            });
        }
        self.story = None;
        self.marked.take_if(|path| !path.exists());
    }

    /// The selection stays on its entry.
    pub fn clear_filter(&mut self) {
        let selected = self.selected();
        let place = (self.entries.iter()).position(|it| Some(&it.item) == selected.as_ref());
        self.selection = Selection::at(place.unwrap_or(0), self.entries.len());
        self.filter.clear();
    }

    fn matching(&self) -> Vec<&Entry> {
        let filter = self.filter.to_lowercase();
        let matches = |entry: &&Entry| {
            entry.name.to_lowercase().contains(&filter)
                || entry.section.to_lowercase().starts_with(&filter)
                || matches!(entry.item, Item::Recording(..))
                    && entry.about().to_lowercase().contains(&filter)
        };
        self.entries.iter().filter(matches).collect()
    }

    fn selected(&self) -> Option<Item> {
        let matching = self.matching();
        let entry = matching.get(self.selection.index).or(matching.last())?;
        Some(entry.item.clone())
    }

    pub fn act(&mut self, action: Action) -> Result<Effect> {
        let draft = |name: &str| source::find(name).map(Draft::of);
        Ok(match (action, self.selected()) {
            (Action::Move(motion), _) => {
                self.selection.go(motion);
                Effect::Nothing
            }
            (Action::Open, Some(Item::Scenario(name))) => Effect::Start(draft(&name)?),
            (Action::OpenEditor, Some(Item::Scenario(name))) => Effect::OpenEditor(draft(&name)?),
            (Action::Edit, Some(Item::Scenario(name))) => {
                Editor::ask(draft(&name)?, History::default())?
            }
            (Action::Open, Some(Item::Recording(path, _))) => {
                let overlay = self.marked.take().filter(|marked| *marked != path);
                Effect::Replay(path, overlay)
            }
            (Action::Mark, Some(Item::Recording(path, _)))
                if self.marked.take().as_ref() != Some(&path) =>
            {
                self.marked = Some(path);
                Effect::tell("Marked. Open another recording to see the two overlaid.")
            }
            (Action::Delete, Some(Item::Recording(path, _))) => {
                let name = path.file_name().unwrap_or_default().display();
                let (title, yes) = (format!("Delete {name}?"), "Delete it for good");
                Menu::confirm(&title, "Keep it", yes, Effect::Delete(path))
            }
            _ => Effect::Nothing,
        })
    }

    pub fn draw_footer(&self, pane: Pane<'_>) {
        let (word, [second, third]) = match self.selected() {
            Some(Item::Recording(..)) => ("replay", [Action::Mark, Action::Delete]),
            _ => ("run", [Action::Edit, Action::OpenEditor]),
        };
        let hints = [(Action::Open, Some(word)), (second, None), (third, None)];
        let always = match self.filter.is_empty() {
            true => plain(&[Action::Help, Action::Quit]),
            false => vec![(Action::Back, Some("clear")), (Action::Interrupt, None)],
        };
        footer::draw(pane, PICKER_GROUPS, &hints, &always, "");
    }

    pub fn draw(&mut self, pane: Pane<'_>) {
        let name =
            Span::styled(" spawnscope", theme::ACCENT) + Span::raw("  what concurrency costs");
        let aside = (pane.width >= 80).then_some("for your own programs: spawnscope --help ");
        pane.put_apart(name, Line::styled(aside.unwrap_or_default(), theme::QUIET));
        let (_, body) = pane.split_top(1);
        let (list, side) = if body.width >= 2 * LIST_WIDTH {
            let (list, side) = body.split_left(LIST_WIDTH);
            let (side, below) = side.split_bottom(2 * jobs::ON_YOUR_OWN.len() + 2);
            draw_jobs(below);
            (list, side)
        } else {
            body.split_bottom((body.height / 2).min(12))
        };
        self.draw_list(list);
        let Some(item) = self.selected() else {
            let cure = "Nothing matches; Esc clears the filter.";
            return side.panel("Nothing found", []).notice(cure);
        };
        self.story.take_if(|(known, _)| *known != item);
        let (_, story) = (self.story).get_or_insert_with(|| (item.clone(), Story::of(&item)));
        story.draw(side);
    }

    fn draw_list(&mut self, pane: Pane<'_>) {
        let page = pane.height.saturating_sub(2);
        self.selection.window(self.matching().len(), page);
        let title = match self.filter.as_str() {
            "" => "Type to filter".to_owned(),
            filter => format!("Filter: {filter}"),
        };
        let position = Span::styled(self.selection.position(), theme::QUIET);
        let inside = pane.panel(&title, [position]);
        // A row is an entry with its index, or else the heading of the entry's section.
        let (mut rows, mut section) = (Vec::new(), "");
        for (index, entry) in self.matching().into_iter().enumerate() {
            if std::mem::replace(&mut section, entry.section) != entry.section {
                rows.push((None, entry));
            }
            rows.push((Some(index), entry));
        }
        let selected = Some(self.selection.index);
        let place = rows.iter().position(|(index, _)| *index == selected);
        let first = place.unwrap_or(0).saturating_sub(page * 2 / 3);
        let first = first.min(rows.len().saturating_sub(page));
        let line = |&(index, entry): &(Option<usize>, &Entry)| {
            let (pointer, style) = match index {
                None => return Line::styled(format!(" {}", entry.section), theme::STRONG),
                _ if index == selected => ('▸', theme::CHOSEN),
                _ => (' ', theme::PLAIN),
            };
            let mark = match &entry.item {
                Item::Recording(path, _) if Some(path) == self.marked.as_ref() => '○',
                _ => ' ',
            };
            let text = printable(&format!("{:NAME_WIDTH$} {}", entry.name, entry.about()));
            let room = inside.width.saturating_sub(5 + entry.cost.len());
            let text = pad(&text, room);
            Line::styled(format!(" {pointer}{mark}{text} {} ", entry.cost), style)
        };
        inside.put_all(rows[first..].iter().map(line));
    }
}

fn draw_jobs(pane: Pane<'_>) {
    let mut rest = pane.panel("On your own programs, from the shell", []);
    for (job, line) in jobs::ON_YOUR_OWN {
        let line = Line::styled(format!("   {line}"), theme::GOOD);
        rest = rest.put_all([format!(" {job}").into(), line]);
    }
}
