//! The words of a watched command line that an export may show.
//!
//! Any other word becomes a number in angle brackets. Equal words get the same number, so that
//! processes can be told apart, and the number says nothing of the word.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use itertools::Itertools;

use crate::event::Header;
use crate::secrets::MASK;

/// What separates the parts of a word, as in `host:80` or `(a|b)`.
const SEPARATORS: &str = "=:,;'\"`\\()[]{}<>|&$…";
/// A longer number is an identifier, such as that of a payment card.
const MOST_DIGITS: usize = 15;
const UNITS: [&str; 17] = [
    "", "%", "b", "k", "m", "g", "t", "kb", "mb", "gb", "kib", "mib", "gib", "s", "ms", "us", "h",
];
/// Options that begin with `-p` and are not a password glued to it.
const OPTIONS_WITH_P: &str = "-pa -pz -pie -pid -path -pipe -port -print -prune -prefix -plugin \
    -plugin-opt -pthread -pedantic -progname -password -proto_dist";
/// The words with which servers say in a title what a process is for.
const ROLES: &str = "master main worker process cache manager loader pool cluster listener \
    logger background writer walwriter checkpointer autovacuum launcher logical replication \
    startup archiver io idle is shutting down";

#[derive(Default)]
pub struct AllowList {
    in_scenario: HashSet<String>,
    /// Where relative paths start from.
    folder: PathBuf,
    files: HashMap<String, bool>,
    hidden: HashMap<String, usize>,
}

impl AllowList {
    /// The header's secrets must have been masked.
    pub fn new(header: &Header) -> Self {
        let params = (header.outline.points.iter()).flat_map(|point| point.params.values());
        let texts = (header.source.iter().map(|source| source.text.clone()))
            .chain(params.map(ToString::to_string));
        let mut in_scenario = HashSet::new();
        for text in texts {
            in_scenario.extend(text.split(is_separator).map(str::to_owned));
        }
        let folder = header.source.as_ref().map(|source| source.folder.clone());
        Self {
            in_scenario,
            folder: folder.unwrap_or_default(),
            ..Default::default()
        }
    }

    /// `program` is the kernel's name for the process, which every export shows.
    pub fn filter(&mut self, program: &str, line: &str) -> String {
        let is_title = line.split(' ').next().is_some_and(|it| it.ends_with(':'));
        let filter = |(index, quoted): (usize, &str)| {
            let word = quoted.trim_matches(['\'', '"']);
            let name = word.rsplit('/').next().unwrap_or_default();
            let is_program = name == program || index == 0 && is_program(program, word);
            match is_program || is_title && ROLES.split(' ').contains(&word) {
                true => quoted.to_owned(),
                false => quoted.replacen(word, &self.argument(word), 1),
            }
        };
        line.split(' ').enumerate().map(filter).join(" ")
    }

    fn argument(&mut self, word: &str) -> String {
        if self.allows(word) {
            return word.to_owned();
        }
        let (name, value) = word.split_at(name_length(word));
        if self.allows(value) {
            return word.to_owned();
        }
        let next = self.hidden.len() + 1;
        let number = self.hidden.entry(value.to_owned()).or_insert(next);
        format!("{name}<{number}>")
    }

    fn allows(&mut self, word: &str) -> bool {
        let is_known = |part: &str| {
            ["", "-", "--", MASK].contains(&part)
                || is_number(part)
                || self.in_scenario.contains(part)
        };
        let unknown = Vec::from_iter(word.split(is_separator).filter(|part| !is_known(part)));
        unknown.into_iter().all(|part| self.is_file(part)) || self.is_file(word)
    }

    fn is_file(&mut self, path: &str) -> bool {
        let known = self.files.entry(path.to_owned());
        *known.or_insert_with(|| self.folder.join(path).exists())
    }
}

fn is_separator(letter: char) -> bool {
    letter.is_whitespace() || SEPARATORS.contains(letter)
}

/// Whether a line's first word is a program, and not the start of some title.
fn is_program(name: &str, word: &str) -> bool {
    let is_plain = !word.trim_end_matches(':').contains(is_separator);
    is_plain && (word.contains(name) || word.starts_with('/') || which::which(word).is_ok())
}

fn is_number(word: &str) -> bool {
    let unit = word.trim_start_matches(|it: char| it.is_ascii_digit() || "+-.".contains(it));
    (1..=MOST_DIGITS).contains(&word.matches(|it: char| it.is_ascii_digit()).count())
        && UNITS.contains(&unit.to_lowercase().as_str())
}

/// How much of the word is the name of an option or variable: `--out=` of `--out=x`, `-I` of `-Ix/y`.
fn name_length(word: &str) -> usize {
    let bare = word.trim_start_matches(['-', '+']);
    let dashes = word.len() - bare.len();
    let name = bare.split('=').next().unwrap_or_default();
    let through_name = word.len().min(dashes + name.len() + 1);
    let is_made_of = |text: &str, class: fn(&char) -> bool| {
        (text.chars()).all(|it| class(&it) || "_-.".contains(it))
    };
    // Base64 may end in `=`, but has nothing after it.
    let has_value = !word[through_name..].trim_matches('=').is_empty();
    let is_one_case = is_made_of(name, char::is_ascii_lowercase)
        || is_made_of(name, |it| it.is_ascii_uppercase() || it.is_ascii_digit());
    match dashes {
        _ if !bare.starts_with(|it: char| it.is_ascii_alphabetic()) => 0,
        0 if has_value && is_one_case => through_name,
        0 => 0,
        1 if word.starts_with("-p")
            && !OPTIONS_WITH_P.split(' ').contains(&&word[..=name.len()]) =>
        {
            2
        }
        1 if is_made_of(&name[1..], char::is_ascii_lowercase) => through_name,
        // As in `-Xmx512m` and `+SDcpu`.
        1 => match bare.find(|it: char| !it.is_ascii_alphabetic()) {
            Some(letters @ ..=3) if is_number(&bare[letters..]) => word.len(),
            None if bare.len() <= 5 => word.len(),
            _ => 2,
        },
        _ if is_made_of(name, char::is_ascii_alphanumeric) => through_name,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(program: &str, line: &str) -> String {
        let mut list = AllowList {
            in_scenario: ["known".to_owned()].into(),
            folder: env!("CARGO_MANIFEST_DIR").into(),
            ..Default::default()
        };
        list.filter(program, line)
    }

    #[test]
    fn programs_options_numbers_files_and_the_scenarios_words_are_shown() {
        for line in [
            "/opt/elsewhere/app -j4 -O2 -xzf -Xmx512m +S 2:2 -noshell -pthread -- -",
            "app --bind 127.0.0.1:8000 --in=Cargo.toml -Isrc --size=4GiB MODE=known",
            "sh /opt/elsewhere/app 'known src/main.rs' --password=***",
            "app: worker process 3",
        ] {
            assert_eq!(filtered("app", line), line);
        }
    }

    #[test]
    fn other_words_are_numbered_so_that_equal_ones_can_be_seen() {
        for (line, shown) in [
            (
                "app one two --name=one 'two'",
                "app <1> <2> --name=<1> '<2>'",
            ),
            ("app -phunter -aHunter2 -xhunter2", "app -p<1> -a<2> -x<3>"),
            (
                "app DSN=known:x aHVudA== 4111111111111111",
                "app DSN=<1> <2> <3>",
            ),
            ("app src/no-such-file worker -é", "app <1> <2> <3>"),
            ("hunter2 app: worker", "<1> <2> <3>"),
        ] {
            assert_eq!(filtered("app", line), shown);
        }
    }
}
