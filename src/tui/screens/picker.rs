//! The first screen: bundled scenarios, scenario files in this folder and past recordings, each with
//! its description.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use crate::catalogue::jobs;
use crate::event::{Outline, Overrides};
use crate::failure::Result;
use crate::scenario::{Scenario, bundled, source};
use crate::text::{count, pad, printable};
use crate::tui::theme;
use crate::tui::widgets::selection::Selection;
use crate::tui::widgets::{empty_panel, panel, put_all, split_bottom, wrapped};
use crate::units::{KIB, bytes, short_kib};
use crate::workload::beam::{INSTALL_ELIXIR, INSTALL_ERLANG};
use crate::{folders, session};

/// The list has room for a name, a question and a duration.
const LIST_WIDTH: u16 = 74;
const NAME_WIDTH: usize = 17;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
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
struct Story {
    title: String,
    about: String,
    /// Pairs of a name and its values.
    facts: Vec<(String, String)>,
    problem: String,
}

pub struct Picker {
    pub filter: String,
    pub selection: Selection,
    /// A recording to overlay on the next one opened.
    pub marked: Option<PathBuf>,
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
            filter: String::new(),
            selection: Selection::at(0, bundled::ALL.len()),
            marked: None,
            entries: entries.collect(),
            story: None,
        }
    }

    /// Looks again for scenario files and recordings.
    pub fn refresh(&mut self) {
        let is_scenario = |name: &String| {
            name.ends_with(".toml")
                && source::find(name).is_ok_and(|source| source.text.contains("workload"))
        };
        let files = std::fs::read_dir(".").into_iter().flatten().flatten();
        let mut names: Vec<String> = files
            .filter(|file| file.path().is_file())
            .filter_map(|file| file.file_name().into_string().ok())
            .filter(is_scenario)
            .collect();
        names.sort();
        self.entries.truncate(bundled::ALL.len());
        self.entries.extend(names.into_iter().map(|name| Entry {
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

    pub fn selected(&self) -> Option<Item> {
        let matching = self.matching();
        let entry = matching.get(self.selection.index).or(matching.last())?;
        Some(entry.item.clone())
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect) {
        let (list, side) = if area.width >= 2 * LIST_WIDTH {
            let widths = [Constraint::Length(LIST_WIDTH), Constraint::Fill(1)];
            let [list, side] = Layout::horizontal(widths).areas(area);
            let (side, below) = split_bottom(side, 2 * jobs::ON_YOUR_OWN.len() + 2);
            draw_jobs(buffer, below);
            (list, side)
        } else {
            split_bottom(area, usize::from(area.height / 2).min(12))
        };
        self.draw_list(buffer, list);
        let Some(item) = self.selected() else {
            let cure = "Nothing matches; Esc clears the filter.";
            return empty_panel(buffer, side, "Nothing found", cure);
        };
        self.story.take_if(|(known, _)| *known != item);
        let (_, story) = (self.story).get_or_insert_with(|| (item.clone(), Story::of(&item)));
        story.draw(buffer, side);
    }

    fn draw_list(&mut self, buffer: &mut Buffer, area: Rect) {
        let page = usize::from(area.height).saturating_sub(2);
        self.selection.window(self.matching().len(), page);
        let title = match self.filter.as_str() {
            "" => "Type to filter".to_owned(),
            filter => format!("Filter: {filter}"),
        };
        let position = Span::styled(self.selection.position(), theme::QUIET);
        let inside = panel(buffer, area, &title, vec![position]);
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
            let room = usize::from(inside.width).saturating_sub(5 + entry.cost.len());
            Line::styled(
                format!(" {pointer}{mark}{} {} ", pad(&text, room), entry.cost),
                style,
            )
        };
        put_all(buffer, inside, rows[first..].iter().map(line));
    }
}

fn draw_jobs(buffer: &mut Buffer, area: Rect) {
    let title = "On your own programs, from the shell";
    let inside = panel(buffer, area, title, Vec::new());
    let lines = jobs::ON_YOUR_OWN.iter().flat_map(|(job, line)| {
        [
            Line::raw(format!(" {job}")),
            Line::styled(format!("   {line}"), theme::GOOD),
        ]
    });
    put_all(buffer, inside, lines);
}

impl Story {
    fn of(item: &Item) -> Self {
        let story = match item {
            Item::Scenario(name) => Self::of_scenario(name),
            Item::Recording(path, size) => Self::of_recording(path, *size),
        };
        story.unwrap_or_else(|failure| Self {
            title: "This cannot be opened".to_owned(),
            problem: failure.to_string(),
            ..Self::default()
        })
    }

    fn new(outline: &Outline, mut facts: Vec<(String, String)>) -> Self {
        let points = count(outline.points.len(), "point");
        let repeats = count(outline.repeats as usize, "repeat");
        facts.push(("trials".to_owned(), format!("{points} × {repeats}")));
        Self {
            title: outline.title.clone(),
            about: outline.about.clone(),
            facts,
            problem: String::new(),
        }
    }

    fn of_scenario(name: &str) -> Result<Self> {
        let source = source::find(name)?;
        let scenario = Scenario::read(&source, &Overrides::default())
            .map_err(|mistakes| mistakes.explain(&source))?;
        let mut story = Self::new(&scenario.outline, Vec::from_iter(scenario.params.clone()));
        let mut needs = Vec::new();
        let programs = [
            (scenario.needs_erlang(), "erl", INSTALL_ERLANG),
            (scenario.needs_elixir(), "elixir", INSTALL_ELIXIR),
        ];
        for (_, program, install) in programs.into_iter().filter(|(is_needed, ..)| *is_needed) {
            needs.push(program.to_owned());
            if story.problem.is_empty() && folders::find_program(program).is_none() {
                story.problem = format!("{program} is not installed: {install}");
            }
        }
        let sizes = scenario.recipes.iter().map(|it| it.needs().bytes as u64);
        if let Some(most) = sizes.max().filter(|most| *most > 1 << 20) {
            needs.push(format!("{} of memory", bytes(most)));
        }
        if !needs.is_empty() {
            story.facts.push(("needs".to_owned(), needs.join(", ")));
        }
        Ok(story)
    }

    fn of_recording(path: &Path, size: u64) -> Result<Self> {
        let recording = session::open(&path.to_string_lossy())?;
        let mut started = recording.header.started.clone();
        started.extend(recording.is_growing.then_some(", still running"));
        let facts = vec![
            ("started".to_owned(), started),
            ("size".to_owned(), bytes(size)),
        ];
        let mut story = Self::new(&recording.header.outline, facts);
        story.facts.extend(recording.header.overrides.set.clone());
        Ok(story)
    }

    fn draw(&self, buffer: &mut Buffer, area: Rect) {
        let inside = panel(buffer, area, &self.title, Vec::new()).inner(Margin::new(1, 0));
        let facts = self.facts.iter();
        let mut foot = if inside.height < 16 {
            let pairs = Vec::from_iter(facts.map(|(name, values)| format!("{name} {values}")));
            wrapped(&pairs.join("; "), inside.width, theme::ACCENT)
        } else {
            let width = facts
                .clone()
                .map(|(name, _)| name.len())
                .fold(0, usize::max)
                .min(16)
                + 2;
            facts
                .map(|(name, values)| {
                    Span::styled(pad(name, width), theme::ACCENT) + Span::raw(values)
                })
                .collect()
        };
        for line in self.problem.lines() {
            foot.extend(wrapped(line, inside.width, theme::DOUBT));
        }
        let mut about = Vec::new();
        for paragraph in self.about.split("\n\n").filter(|text| !text.is_empty()) {
            about.extend(wrapped(paragraph, inside.width, theme::PLAIN));
            about.push(Line::default());
        }
        // When room is short, the description is cut and the facts are kept.
        about.truncate(usize::from(inside.height).saturating_sub(foot.len()));
        put_all(buffer, inside, about.into_iter().chain(foot));
    }
}
