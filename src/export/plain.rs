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
    let details = [tables::all(run, results), profile::tables::brief(run)];
    parts.extend(details.iter().flatten().map(table));
    parts.push(remarks(&answer.other_warnings));
    parts.retain(|part| !part.is_empty());
    let text = parts.join("\n");
    // The top of a long text scrolls out of sight, so its end has the answer too.
    match text.lines().count() > SCREENFUL && !answer.sentences.is_empty() {
        true => text + "\n" + &paragraph(&answer.sentences),
        false => text,
    }
}

/// Failures are left out: the run's go to stderr, and the trials' have a table.
fn remarks(remarks: &[Remark]) -> String {
    let mut text = String::new();
    let is_shown = |it: &&Remark| matches!(it.kind, Kind::Claim(_) | Kind::Warning);
    for remark in remarks.iter().filter(is_shown) {
        text += &format!("{}: {}\n", remark.kind.name(), printable(&remark.text));
        if !remark.detail.is_empty() {
            text += &format!("    {}\n", printable(&remark.detail));
        }
    }
    text
}

pub fn table(table: &Table) -> String {
    let lines = String::from_iter(lines(table).iter().map(|line| format!("  {line}\n")));
    format!("{}\n{lines}", printable(&table.title))
}

/// The heading and then the rows, in aligned columns.
pub fn lines(table: &Table) -> Vec<String> {
    let mut lines = vec![String::new(); 1 + table.rows.len()];
    for (index, column) in table.columns.iter().enumerate() {
        let cells = (table.rows.iter()).map(|row| printable(&row[index]));
        let cells = Vec::from_iter([printable(&column.name)].into_iter().chain(cells));
        let width = cells.iter().map(|it| it.width()).max().unwrap_or_default();
        let align = if column.is_numeric { pad_left } else { pad };
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &(align(&cell, width) + "  ");
        }
    }
    lines.iter().map(|it| it.trim_end().to_owned()).collect()
}

/// A line that is too long goes on below: under its last column, if that is prose with room.
pub fn folded(text: &str, columns: usize) -> String {
    let mut folded = String::new();
    for line in text.lines() {
        let last_column = line.rfind("  ").map_or(0, |gap| line[..gap].width() + 2);
        let indent = Some(last_column).filter(|it| (1..columns / 2).contains(it));
        let indent = indent.unwrap_or(4);
        let widths = [columns, columns.saturating_sub(indent)];
        let lines = fill_lines(words(line, indent), widths);
        folded += &lines.join(&format!("\n{:indent$}", ""));
        folded.push('\n');
    }
    folded
}

/// The pieces between which a line may break, each with the spaces after it. A figure stays with
/// its unit, and there is no break within the first `indent` columns.
fn words(line: &str, indent: usize) -> impl Iterator<Item = &str> {
    let ends = line.match_indices(' ').map(|(at, _)| at + 1);
    let ends = ends.filter(move |&end| {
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
        let folded = super::folded("it took about 1.50 ms", 19);
        assert_eq!(folded, "it took about\n    1.50 ms\n");
    }

    #[test]
    fn long_lines_break_between_words_and_keep_their_column() {
        let text = "short  row\n\n  holds  Total PSS is the pages that were written\n";
        assert_eq!(
            super::folded(text, 30),
            "short  row\n\n  holds  Total PSS is the\n         pages that were\n         written\n"
        );
    }
}
