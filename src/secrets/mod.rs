//! Masking the passwords, tokens, cookies and keys in a command line.
//!
//! Secrets are known by the names before them, and no list of names is complete. Exports therefore
//! go further: see `export::redaction`.

mod names;
#[cfg(test)]
mod tests;
mod words;

use std::ops::Range;

pub use names::is_secret_name;

pub const MASK: &str = "***";
/// A shorter secret is not searched for in other text, where it would match by chance.
pub const SHORTEST_SECRET: usize = 6;

/// Masks the values of this process's secret-looking variables, which a workload inherits.
pub fn without_own_variables(text: &str) -> String {
    let secrets = std::env::vars_os().filter(|(name, value)| {
        value.len() >= SHORTEST_SECRET && is_secret_name(&name.to_string_lossy())
    });
    secrets.fold(text.to_owned(), |text, (_, value)| {
        text.replace(&*value.to_string_lossy(), MASK)
    })
}

/// Masks secrets, and remembers them so that they can be taken out of other text too.
#[derive(Default)]
pub struct Masker {
    pub found: Vec<String>,
}

/// What a word says about those that follow it.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Unknown,
    Secret,
    /// A header's value has several words, and `-setcookie` may have a node's name before the cookie.
    SecretsUntilOption,
    /// `user:password`.
    Login,
    Script,
}

impl Masker {
    /// Masks a program's arguments, the program included.
    pub fn arguments(&mut self, arguments: &[impl AsRef<str>]) -> Vec<String> {
        // A lone argument is a title that the process has written over its command line.
        let mut next = match arguments {
            [_] => Next::Script,
            _ => Next::Unknown,
        };
        let mut short_options: &[&str] = &[];
        let mask = |word: &str| {
            short_options = names::secret_short_options(word).unwrap_or(short_options);
            let expected = std::mem::replace(&mut next, announced_by(word, short_options));
            match expected {
                Next::Secret if word == "=" => {
                    next = Next::Secret;
                    word.to_owned()
                }
                Next::Secret if !word.starts_with("--") && next != Next::Secret => self.value(word),
                Next::SecretsUntilOption if !word.starts_with(['-', '+', '|', '&', ';']) => {
                    next = Next::SecretsUntilOption;
                    self.value(word)
                }
                Next::Secret if !word.starts_with('-') => self.value(word),
                Next::Login if word.contains(':') => self.login(word),
                Next::Script => self.line(word),
                _ => self.argument(word, short_options),
            }
        };
        arguments.iter().map(AsRef::as_ref).map(mask).collect()
    }

    /// Masks a shell line, or arguments with spaces between them. All else stays as it is written.
    pub fn line(&mut self, line: &str) -> String {
        let (places, words): (Vec<Range<usize>>, Vec<String>) = words::split(line).unzip();
        let masked = match &words[..] {
            [word] => vec![self.argument(word, &[])],
            words => self.arguments(words),
        };
        let mut line = line.to_owned();
        for ((place, word), masked) in places.into_iter().zip(words).zip(masked).rev() {
            if masked != word {
                let written = words::rewrite(&line[place.clone()], &word, &masked);
                line.replace_range(place, &written);
            }
        }
        line
    }

    /// Masks what stands where a secret would.
    pub fn value(&mut self, value: &str) -> String {
        if names::is_harmless_value(value) {
            return value.to_owned();
        }
        self.found.push(value.to_owned());
        MASK.to_owned()
    }

    fn argument(&mut self, word: &str, short_options: &[&str]) -> String {
        if let Some(option) = short_options.iter().find(|it| word.starts_with(**it)) {
            return self.after(word, option.len());
        }
        let login = ["--user=", "--proxy-user=", "-u"];
        if login.iter().any(|it| word.starts_with(it)) && word.contains(':') {
            return self.login(word);
        }
        let first = word.split(char::is_whitespace).next().unwrap_or_default();
        match value_start(first) {
            Some(start) => {
                let name = self.without_credentials(&word[..start]);
                name + &self.after(&word[start..], 0)
            }
            None if first.len() < word.len() => self.line(word),
            None => self.without_credentials(word),
        }
    }

    fn login(&mut self, word: &str) -> String {
        self.after(word, word.find(':').map_or(0, |colon| colon + 1))
    }

    /// Masks all from `start` on, but for the spaces that it begins with.
    fn after(&mut self, word: &str, start: usize) -> String {
        let value = word[start..].trim_start();
        word[..word.len() - value.len()].to_owned() + &self.value(value)
    }

    /// Masks the password of a URL, and a token that its form gives away.
    fn without_credentials(&mut self, word: &str) -> String {
        match password_in_url(word).or_else(|| names::token_in(word)) {
            Some(place) => {
                let (before, after) = (&word[..place.start], &word[place.end..]);
                format!("{before}{}{after}", self.value(&word[place]))
            }
            None => word.to_owned(),
        }
    }
}

fn announced_by(word: &str, short_options: &[&str]) -> Next {
    let is_option = word.starts_with('-');
    let is_name = word.chars().all(names::is_in_name);
    let is_variable = !word.contains(char::is_lowercase);
    match word {
        "-setcookie" => Next::SecretsUntilOption,
        "-u" | "-U" | "-A" | "-a" | "--user" | "--proxy-user" if !short_options.contains(&word) => {
            Next::Login
        }
        "-c" | "-ec" | "-lc" | "-xc" => Next::Script,
        _ if short_options.contains(&word) || word == "Bearer" => Next::Secret,
        _ if is_name && (is_option || is_variable) && is_secret_name(word) => Next::Secret,
        _ if word.ends_with(':') && value_start(word) == Some(word.len()) => {
            Next::SecretsUntilOption
        }
        _ => Next::Unknown,
    }
}

/// Where the value begins in `--password=X`, `?a=1&token=X`, `Authorization:X` or `{"secret":X}`.
fn value_start(word: &str) -> Option<usize> {
    word.match_indices(['=', ':']).find_map(|(at, separator)| {
        let before = word[..at].trim_end_matches(['"', '\'', '\\']);
        let lead = before.trim_end_matches(names::is_in_name);
        // What comes before the colon in `http://auth:8080` or `lib/auth:lib/base` is a place.
        let is_place =
            separator == ":" && (lead.ends_with(['/', '@']) || word[at..].starts_with("::"));
        (!is_place && is_secret_name(&before[lead.len()..])).then_some(at + 1)
    })
}

/// The password in `scheme://user:X@host` or `user:X@host`, or the token in `https://X@host`.
fn password_in_url(word: &str) -> Option<Range<usize>> {
    let start = word.find("://").map_or(0, |scheme| scheme + "://".len());
    // A line that was cut may have lost the `@`.
    let cut = word.find('…').filter(|_| start > 0);
    let end = word.rfind('@').or(cut).filter(|end| *end > start)?;
    let login = &word[start..end];
    match login.split_once(':') {
        Some((user, password)) => {
            let port = password
                .split_once('/')
                .map(|(port, _)| port.parse::<u16>());
            let is_login = !user.contains('/') && !matches!(port, Some(Ok(_)));
            is_login.then_some(end - password.len()..end)
        }
        None => {
            let is_token = word[..start].contains("http") && !login.contains('/');
            (is_token && Some(end) != cut).then_some(start..end)
        }
    }
}
