//! The results as plain text, for a terminal's scrollback or a log.

use unicode_width::UnicodeWidthStr;

use crate::analysis::answer::{Answer, Kind, Remark};
use crate::analysis::tables::{self, Table};
use crate::analysis::{Results, Run, profile};
use crate::plot::Figure;
use crate::text::{fill_lines, pad, pad_left, printable};

/// The lines of a small terminal.
const SCREENFUL: usize = 24;

/// `chart` draws a figure as text.
pub fn report(run: &Run, results: &Results, chart: impl Fn(&Figure) -> String) -> String {
    let paragraph =
        |lines: &[String]| String::from_iter(lines.iter().map(|it| printable(it) + "\n"));
    let answer = Answer::of(run, results, &[]);
    let mut parts = vec![
        printable(&run.outline().title) + "\n" + &paragraph(&tables::facts(run, results)),
        paragraph(&answer.sentences),
        remarks(&answer.remarks),
        answer.chart.as_ref().map(chart).unwrap_or_default(),
    ];
    let details = tables::all(run, results).into_iter();
    parts.extend(
        details
            .chain(profile::tables::brief(run))
            .map(|it| table(&it)),
    );
    parts.push(remarks(&answer.other_warnings));
    parts.retain(|part| !part.is_empty());
    let text = parts.join("\n");
    // The top of a long text scrolls out of sight, so its end has the answer too.
    match text.lines().count() > SCREENFUL && !answer.sentences.is_empty() {
        true => text + "\n" + &paragraph(&answer.sentences),
        false => text,
    }
}

/// The run's own errors are left out, since they go to stderr.
fn remarks(remarks: &[Remark]) -> String {
    let mut text = String::new();
    for remark in remarks.iter().filter(|it| it.kind != Kind::Error) {
        text += &format!("{}: {}\n", remark.kind.name(), printable(&remark.text));
        if !remark.detail.is_empty() {
            text += &format!("    {}\n", printable(&remark.detail));
        }
    }
    text
}

pub fn table(table: &Table) -> String {
    lines(table)
        .iter()
        .fold(printable(&table.title) + "\n", |text, line| {
            text + "  " + line + "\n"
        })
}

/// The heading and then the rows, in aligned columns.
pub fn lines(table: &Table) -> Vec<String> {
    let heading: Vec<String> = table
        .columns
        .iter()
        .map(|column| column.name.clone())
        .collect();
    let rows: Vec<Vec<String>> = [&heading]
        .into_iter()
        .chain(&table.rows)
        .map(|row| row.iter().map(|cell| printable(cell)).collect())
        .collect();
    let widths: Vec<usize> = (0..heading.len())
        .map(|column| {
            rows.iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or_default()
        })
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .zip(&table.columns)
            .map(|((cell, &width), column)| {
                if column.is_numeric {
                    pad_left(cell, width)
                } else {
                    pad(cell, width)
                }
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// A line that is too long goes on below: under its last column, if that is prose with room.
pub fn folded(text: &str, columns: usize) -> String {
    let mut folded = String::new();
    for line in text.lines() {
        let last_column = line.rfind("  ").map_or(0, |gap| line[..gap].width() + 2);
        let indent = if (1..columns / 2).contains(&last_column) {
            last_column
        } else {
            4
        };
        let lines = fill_lines(
            words(line, indent),
            [columns, columns.saturating_sub(indent)],
        );
        folded += &lines.join(&format!("\n{:indent$}", ""));
        folded.push('\n');
    }
    folded
}

/// The pieces between which a line may break, each with the spaces after it. A figure stays with
/// its unit, and there is no break within the first `indent` columns.
fn words(line: &str, indent: usize) -> impl Iterator<Item = &str> {
    let ends = line
        .match_indices(' ')
        .map(|(at, _)| at + 1)
        .filter(move |&end| {
            let follows_figure = line[..end - 1].ends_with(|c: char| c.is_ascii_digit());
            !follows_figure && !line[end..].starts_with(' ') && end < line.len()
        });
    let mut start = 0;
    ends.skip_while(move |&end| line[..end].width() <= indent)
        .chain([line.len()])
        .map(move |end| &line[std::mem::replace(&mut start, end)..end])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_figure_keeps_its_unit() {
        assert_eq!(
            super::folded("it took about 1.50 ms", 19),
            "it took about\n    1.50 ms\n"
        );
    }

    #[test]
    fn long_lines_break_between_words_and_keep_their_column() {
        assert_eq!(
            super::folded(
                "short  row\n\n  holds  Total PSS is the pages that were written\n",
                30
            ),
            "short  row\n\n  holds  Total PSS is the\n         pages that were\n         written\n"
        );
    }
}
