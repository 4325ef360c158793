//! What the picker says about the selected scenario or recording.

use std::path::Path;

use ratatui::text::{Line, Span};

use super::Item;
use crate::event::{Outline, Overrides};
use crate::failure::Result;
use crate::scenario::{Scenario, source};
use crate::text::{count, join, pad};
use crate::tui::theme;
use crate::tui::widgets::{Pane, wrapped};
use crate::units::bytes;
use crate::workload::beam::{INSTALL_ELIXIR, INSTALL_ERLANG};
use crate::{folders, session};

#[derive(Default)]
pub struct Story {
    title: String,
    about: String,
    /// Pairs of a name and its values.
    facts: Vec<(String, String)>,
    problem: String,
}

impl Story {
    pub fn of(item: &Item) -> Self {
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
        let growing = recording.is_growing.then_some(", still running");
        let started = recording.header.started.clone() + growing.unwrap_or_default();
        let facts = vec![("started".into(), started), ("size".into(), bytes(size))];
        let mut story = Self::new(&recording.header.outline, facts);
        story.facts.extend(recording.header.overrides.set.clone());
        Ok(story)
    }

    pub fn draw(&self, pane: Pane<'_>) {
        let inside = pane.panel(&self.title, []).inner(1, 0);
        let facts = self.facts.iter();
        let mut foot = if inside.height < 16 {
            let pairs = facts.map(|(name, values)| format!("{name} {values}"));
            wrapped(&join(pairs, "; "), inside.width, theme::ACCENT)
        } else {
            let longest = facts.clone().map(|it| it.0.len()).fold(0, usize::max);
            let name = |name| Span::styled(pad(name, longest.min(16) + 2), theme::ACCENT);
            Vec::from_iter(facts.map(|it| name(&it.0) + Span::raw(&it.1)))
        };
        for line in self.problem.lines() {
            foot.extend(wrapped(line, inside.width, theme::WARNING));
        }
        let mut about = Vec::new();
        for paragraph in self.about.split("\n\n").filter(|text| !text.is_empty()) {
            about.extend(wrapped(paragraph, inside.width, theme::PLAIN));
            about.push(Line::default());
        }
        // When room is short, the description is cut and the facts are kept.
        about.truncate(inside.height.saturating_sub(foot.len()));
        inside.put_all(about.into_iter().chain(foot));
    }
}
