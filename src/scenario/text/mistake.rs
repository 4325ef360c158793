//! Mistakes in a scenario, and how they are shown.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

use crate::event::Source;
use crate::failure::Failure;

/// Mistakes beyond this many are dropped, to keep the report readable.
const MOST_SHOWN: usize = 30;

/// Where a key or value was written, so that a mistake can point at it.
#[derive(Debug, Clone, PartialEq)]
pub enum Location {
    /// A range of bytes in the scenario's text.
    File(Range<usize>),
    /// On the command line, such as `--set size=x`.
    Option(Arc<str>),
    Nowhere,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Mistake {
    pub place: Location,
    /// The cause, then after a semicolon the cure.
    pub message: String,
}

pub type Read<T> = Result<T, Mistake>;

impl Location {
    pub fn refuse<T>(&self, message: impl Into<String>) -> Read<T> {
        let (place, message) = (self.clone(), message.into());
        Err(Mistake { place, message })
    }
}

#[derive(Debug, Default)]
pub struct Mistakes(RefCell<Vec<Mistake>>);

impl Mistakes {
    pub fn add(&self, place: &Location, message: impl Into<String>) {
        self.keep::<()>(place.refuse(message));
    }

    /// A known mistake is not added again: a workload is read for each point, and repeats its mistakes.
    pub fn keep<T>(&self, result: Read<T>) -> Option<T> {
        let (Err(mistake), mut all) = (&result, self.0.borrow_mut()) else {
            return result.ok();
        };
        let is_in_file = matches!(mistake.place, Location::File(_));
        let is_known =
            |known: &Mistake| known == mistake || known.place == mistake.place && is_in_file;
        if all.len() < MOST_SHOWN && !all.iter().any(is_known) {
            all.push(mistake.clone());
        }
        None
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// The first mistake's message, for the one line that the UI's param editor has.
    pub fn first(&self) -> String {
        (self.0.borrow().first()).map_or_else(String::new, |mistake| mistake.message.clone())
    }

    /// A report of every mistake, each with its file, line and column, and the line's text.
    pub fn explain(self, source: &Source) -> Failure {
        let mut all = self.0.into_inner();
        all.sort_by_key(|mistake| match &mistake.place {
            Location::File(span) => span.start,
            _ => usize::MAX,
        });
        let reports = all.iter().map(|it| report(it, source)).join("\n\n");
        Failure::Input(reports.trim_start_matches("error: ").to_owned())
    }
}

fn report(Mistake { place, message }: &Mistake, source: &Source) -> String {
    let span = match place {
        Location::File(span) => span,
        Location::Option(option) => return format!("error: {option}: {message}"),
        Location::Nowhere => return format!("error: {}: {message}", source.name),
    };
    let text = &source.text;
    let start = text.floor_char_boundary(span.start);
    let line_end = start + text[start..].find('\n').unwrap_or(text.len() - start);
    let end = text.ceil_char_boundary(span.end.clamp(start, line_end));
    let snippet = Snippet::source(text)
        .path(&source.name)
        .annotation(AnnotationKind::Primary.span(start..end));
    Renderer::plain()
        .render(&[Group::with_title(Level::ERROR.primary_title(message)).element(snippet)])
}
