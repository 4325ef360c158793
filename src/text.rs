//! Making other people's text safe to show, and small pieces of English.

use itertools::Itertools;
use textwrap::core::Word;
use textwrap::wrap_algorithms::wrap_first_fit;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// One line that cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let is_bidi = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| match c {
            '\t' | '\n' => ' ',
            c if c.is_control() || is_bidi(c) => '?',
            c => c,
        })
        .collect()
}

/// As [`printable`], keeping line breaks.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).join("\n")
}

pub fn join(items: impl IntoIterator<Item: std::fmt::Display>, separator: &str) -> String {
    items.into_iter().join(separator)
}

/// The parts that are not empty, with spaces between them.
pub fn spaced(parts: [&str; 2]) -> String {
    parts.join(" ").trim().to_owned()
}

/// " (text)", or nothing.
pub fn aside(text: Option<String>) -> String {
    text.map_or_else(String::new, |text| format!(" ({text})"))
}

/// The text at most `columns` wide, ending in an ellipsis where it was cut.
pub fn clip(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < columns
    };
    text.chars()
        .take_while(fits)
        .chain((columns > 0).then_some('…'))
        .collect()
}

/// As [`clip`], but where that would cut off all that tells `text` from one of the `others`, the
/// part that they have in common gives way instead.
pub fn clip_where_alike(text: &str, others: &[&str], columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let common = |other: &&str| {
        let mut pairs = text
            .char_indices()
            .zip(other.chars().map(Some).chain([None]));
        pairs.find_map(|((at, ours), theirs)| (Some(ours) != theirs).then_some(at))
    };
    let difference = others.iter().filter_map(common).max().unwrap_or(0);
    let (alike, rest) = text.split_at(difference);
    if alike.width() + columns / 6 < columns {
        return clip(text, columns);
    }
    // The cut ends at the start of the word that differs, if that is near.
    let near = alike.floor_char_boundary(difference.saturating_sub(columns / 3));
    let word = alike[near..].rfind(' ').map_or(near, |space| near + space);
    let tail = clip(&format!("{}{rest}", &alike[word..]), columns * 2 / 3);
    let head = clip(text, columns - tail.width());
    head + &tail
}

/// The text clipped or filled to exactly `columns`.
pub fn pad(text: &str, columns: usize) -> String {
    let text = clip(text, columns);
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

pub fn pad_left(text: &str, columns: usize) -> String {
    format!("{}{text}", " ".repeat(columns.saturating_sub(text.width())))
}

/// Breaks at spaces; a word longer than a line is clipped.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let words = text.split_whitespace();
    let words = Vec::from_iter(words.map(|word| clip(word, columns) + " "));
    fill_lines(words.iter().map(String::as_str), [columns; 2])
}

/// Puts as many words on each line as fit. Each word brings the spaces that follow it. `columns` is
/// the width of the first line, and of the others.
pub fn fill_lines<'a>(words: impl Iterator<Item = &'a str>, columns: [usize; 2]) -> Vec<String> {
    let words: Vec<Word<'_>> = words.map(Word::from).collect();
    let lines = wrap_first_fit(&words, &columns.map(|width| width as f64));
    let join = |line: &[Word<'_>]| {
        let (last, others) = line.split_last()?;
        let spaced = others.iter().flat_map(|word| [word.word, word.whitespace]);
        Some(spaced.chain([last.word]).collect())
    };
    lines.into_iter().filter_map(join).collect()
}

/// "1 trial", "2 trials", "2 processes".
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

pub fn nearest<'a>(word: &str, valid: &[&'a str]) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&word, &name.to_lowercase());
    let best = valid
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    // Jaro-Winkler misses a slip in a short word.
    let is_one_slip = word.len() > 2 && strsim::osa_distance(&word, best) == 1;
    (likeness(best) > 0.78 || is_one_slip).then_some(best)
}

/// The cure for a misspelling: the nearest valid word, or else all of them.
pub fn suggestion(word: &str, valid: impl IntoIterator<Item: AsRef<str>>) -> String {
    let valid = Vec::from_iter(valid);
    let valid = Vec::from_iter(valid.iter().map(AsRef::as_ref));
    match nearest(word, &valid) {
        Some(name) => format!("did you mean `{name}`?"),
        None if valid.is_empty() => "there are none".to_owned(),
        None => format!("use one of {}", valid.join(", ")),
    }
}

/// "there is no param `szie`; did you mean `size`?"
pub fn unknown(what: &str, word: &str, valid: impl IntoIterator<Item: AsRef<str>>) -> String {
    format!("there is no {what} `{word}`; {}", suggestion(word, valid))
}

/// The words as a shell line.
pub fn shell_line(words: &[String]) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_bytes_never_pass() {
        assert_eq!(printable("a\x1b[2J\nb\u{9b}"), "a?[2J b?");
    }

    #[test]
    fn long_commands_are_cut_where_they_are_alike() {
        let flags = "-O2 -Wall -Wextra -Werror -fPIC -Iinclude -Ivendor/include";
        let [a, b] = ["parse.c -o x", "print.c -o x"].map(|it| format!("cc {flags} {it}"));
        let all = [a.as_str(), b.as_str(), "make"];
        let cut = all.map(|it| clip_where_alike(it, &all, 30));
        assert_eq!(
            cut,
            [
                "cc -O2 -Wall -We… parse.c -o x",
                "cc -O2 -Wall -We… print.c -o x",
                "make"
            ]
        );
        assert_eq!(clip_where_alike(&a, &[&a], 10), "cc -O2 -W…");
    }

    #[test]
    fn wide_and_combining_characters_keep_columns_aligned() {
        for text in ["日本語のテキスト", "e\u{301}e\u{301}", "plain text here"] {
            assert_eq!(pad(text, 6).width(), 6, "{text}");
        }
    }
}
