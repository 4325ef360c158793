//! The story and the tables, in Markdown.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::report::{Part, Report};
use crate::analysis::tables::{self, Table};
use crate::text::{printable, printable_lines};
use crate::workload::listing::Listing;

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "# {}", escape(&report.title()))?;
    let story: IndexSet<&str> = (report.parts.iter())
        .flat_map(|part| part.run.outline().about.split("\n\n"))
        .collect();
    for paragraph in story.into_iter().filter(|paragraph| !paragraph.is_empty()) {
        writeln!(out, "\n{}", escape(paragraph))?;
    }
    if let Some(overview) = report.overview() {
        table(&overview, "##", out)?;
    }
    for part in &report.parts {
        section(report, part, out)?;
    }
    report
        .listings()
        .iter()
        .try_for_each(|each| listing(each, out))
}

fn section(report: &Report<'_>, part: &Part<'_>, out: &mut impl Write) -> io::Result<()> {
    let level = if report.is_of_several() { "###" } else { "##" };
    if report.is_of_several() {
        writeln!(out, "\n## {}", escape(&part.label))?;
    }
    for lead in &part.results.leads {
        writeln!(out, "\n**{}**", escape(&lead.sentence))?;
    }
    list(&tables::facts(part.run, &part.results), out)?;
    let profiles = crate::analysis::profile::tables::brief(part.run);
    for each in report.tables(part).into_iter().chain(profiles) {
        table(&each, level, out)?;
    }
    if !part.results.warnings.is_empty() {
        writeln!(out, "\n{level} warnings")?;
        list(&part.results.warnings, out)?;
    }
    Ok(())
}

fn list(items: &[String], out: &mut impl Write) -> io::Result<()> {
    writeln!(out)?;
    items
        .iter()
        .try_for_each(|item| writeln!(out, "- {}", escape(item)))
}

pub fn table(table: &Table, level: &str, out: &mut impl Write) -> io::Result<()> {
    let names = table.columns.iter().map(|column| escape(&column.name));
    let rules = (table.columns.iter())
        .map(|column| if column.is_numeric { "---:" } else { "---" }.to_owned());
    let rows = (table.rows.iter()).map(|row| row.iter().map(|cell| escape(cell)).collect());
    writeln!(out, "\n{level} {}\n", escape(&table.title))?;
    ([names.collect(), rules.collect()].into_iter().chain(rows))
        .try_for_each(|cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | ")))
}

/// The fence is longer than any run of backticks in the code, which could otherwise end it.
fn listing(Listing { name, text }: &Listing, out: &mut impl Write) -> io::Result<()> {
    let longest = text
        .split(|c| c != '`')
        .map(str::len)
        .max()
        .unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    let code = printable_lines(&text.trim_end().replace('\t', "    "));
    writeln!(
        out,
        "\n## source: {}\n\n{fence}\n{code}\n{fence}",
        escape(name)
    )
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        match letter {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}
