//! The story and the tables, in Markdown.

use std::io::{self, Write};

use itertools::Itertools;

use super::report::{Part, Report};
use crate::analysis::answer::Remark;
use crate::analysis::tables::{self, Table};
use crate::text::{printable, printable_lines};
use crate::workload::listing::Listing;

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "# {}", escape(&report.title()))?;
    if report.is_of_several() {
        story(report, out)?;
    }
    for part in &report.parts {
        section(report, part, out)?;
    }
    (report.listings().iter()).try_for_each(|each| listing(each, out))
}

fn section(report: &Report<'_>, part: &Part<'_>, out: &mut impl Write) -> io::Result<()> {
    let level = if report.is_of_several() { "###" } else { "##" };
    if report.is_of_several() {
        writeln!(out, "\n## {}", escape(&part.label))?;
    }
    let answer = report.answer(part);
    for sentence in &answer.sentences {
        writeln!(out, "\n**{}**", escape(sentence))?;
    }
    remarks(&answer.remarks, out)?;
    writeln!(out, "\n{level} the run")?;
    if !report.is_of_several() {
        story(report, out)?;
    }
    list(tables::facts(part.run, &part.results).into_iter(), out)?;
    let profiles = crate::analysis::profile::tables::brief(part.run);
    for each in report.tables(part).into_iter().chain(profiles) {
        table(&each, level, out)?;
    }
    if !answer.other_warnings.is_empty() {
        writeln!(out, "\n{level} other warnings")?;
    }
    remarks(&answer.other_warnings, out)
}

/// What the runs are about, and the table that sets them side by side.
fn story(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    for paragraph in report.story() {
        writeln!(out, "\n{}", escape(paragraph))?;
    }
    report.overview().map_or(Ok(()), |it| table(&it, "##", out))
}

fn remarks(remarks: &[Remark], out: &mut impl Write) -> io::Result<()> {
    let item = |Remark { kind, text, detail }: &Remark| match detail.as_str() {
        "" => format!("{}: {text}", kind.name()),
        _ => format!("{}: {text}. {detail}", kind.name()),
    };
    list(remarks.iter().map(item), out)
}

fn list(items: impl Iterator<Item = String>, out: &mut impl Write) -> io::Result<()> {
    match items.map(|item| format!("- {}\n", escape(&item))).join("") {
        lines if lines.is_empty() => Ok(()),
        lines => write!(out, "\n{lines}"),
    }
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

fn listing(Listing { name, text }: &Listing, out: &mut impl Write) -> io::Result<()> {
    let (name, fence) = (escape(name), fence(text, 3));
    let code = printable_lines(&text.trim_end().replace('\t', "    "));
    writeln!(out, "\n## source: {name}\n\n{fence}\n{code}\n{fence}")
}

/// More backticks than the code has in a row, since those could otherwise end it.
pub fn fence(code: &str, least: usize) -> String {
    let runs = code.split(|c| c != '`').map(|run| run.len() + 1);
    "`".repeat(runs.fold(least, usize::max))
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
