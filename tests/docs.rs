//! The examples in the reference run as they are printed, and the manual's links lead somewhere.

use std::path::Path;

use regex::Regex;

use crate::support::summary::metric;
use crate::support::{Sandbox, items, number};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The text of a page, by its path from the top of the repository.
pub fn page(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// Each fenced block's language and text.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
}

/// A source block starts with a comment that names its file.
fn file_name(code: &str) -> Option<&str> {
    let comment = code
        .lines()
        .next()
        .filter(|line| line.starts_with(['#', '%', '/']))?;
    comment.split([' ', ':', ',']).find(|word| {
        [".c", ".erl", ".exs", ".ex", ".py", ".sh", ".toml"]
            .iter()
            .any(|ending| word.ends_with(ending))
    })
}

pub fn save_files(page: &str, sandbox: &Sandbox) {
    for (_, code) in blocks(page) {
        if let Some(name) = file_name(code) {
            sandbox.write(name, format!("{code}\n"));
        }
    }
}

/// Runs each scenario on a page once, and returns the summaries.
fn run_examples(path: &str, sandbox: &Sandbox) -> Vec<serde_json::Value> {
    let text = page(path);
    save_files(&text, sandbox);
    blocks(&text)
        .filter(|(language, _)| *language == "toml")
        .map(|(_, scenario)| sandbox.once(scenario))
        .collect()
}

#[test]
fn the_smallest_scenario_runs() {
    assert_eq!(run_examples("docs/scenarios.md", &Sandbox::new()).len(), 1);
}

#[test]
#[ignore = "needs gunicorn and wrk"]
fn the_examples_of_a_service_and_of_marks_run() {
    let sandbox = Sandbox::new();
    sandbox.run(&["new", "server"]).exits(0);
    assert_eq!(run_examples("docs/servers.md", &sandbox).len(), 2);
    sandbox.wait_until_empty();
}

#[test]
#[ignore = "needs erl"]
fn the_example_of_peers_gathers_from_both() {
    let summaries = run_examples("docs/erlang.md", &Sandbox::new());
    for trial in items(&summaries[0]["trials"]) {
        let size = number(&trial["params"]["size"]);
        assert_eq!(metric(trial, "gathered_bytes"), 2.0 * size);
    }
}

/// The anchor that Markdown viewers give to a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    words
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let pages = glob::glob(&format!("{ROOT}/docs/**/*.md")).unwrap();
    let readme = Path::new(ROOT).join("README.md");
    let mut links = 0;
    for path in pages.map(Result::unwrap).chain([readme]) {
        for found in link.captures_iter(&page(&path)) {
            let target = match &found[1] {
                "" => path.clone(),
                name => path.with_file_name(name),
            };
            let has_heading = |wanted: regex::Match| {
                (page(&target).lines())
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            let is_there = target.is_file() && found.get(2).is_none_or(has_heading);
            assert!(is_there, "{} in {}", &found[0], path.display());
            links += 1;
        }
    }
    assert!(links > 0);
}
