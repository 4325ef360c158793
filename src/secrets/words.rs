//! The words of a shell line, each with its place.
//!
//! shlex gives no places, and refuses the open quote of a line that was cut.

use std::ops::Range;

/// Each word's place in the line, and its text without quotes.
pub fn split(line: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let mut letters = line.char_indices().peekable();
    std::iter::from_fn(move || {
        while letters.next_if(|(_, it)| it.is_whitespace()).is_some() {}
        let start = letters.peek()?.0;
        let (mut word, mut quote) = (String::new(), None);
        while let Some((at, letter)) = letters.next() {
            match (quote, letter) {
                (None, _) if letter.is_whitespace() => return Some((start..at, word)),
                (None, '\'' | '"') => quote = Some(letter),
                (Some(open), _) if open == letter => quote = None,
                (None | Some('"'), '\\') => word.extend(letters.next().map(|(_, it)| it)),
                _ => word.push(letter),
            }
        }
        Some((start..line.len(), word))
    })
}

/// Writes `new` in place of `word`, within the quotes that it was `written` in if they enclose it.
pub fn rewrite(written: &str, word: &str, new: &str) -> String {
    if written.contains(word) {
        written.replacen(word, new, 1)
    } else if new.contains(char::is_whitespace) {
        shlex::try_quote(new).unwrap_or_default().into_owned()
    } else {
        new.to_owned()
    }
}
