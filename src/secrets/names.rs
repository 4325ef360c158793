//! The names and forms by which a secret is known.

use std::ops::Range;

/// A name that has one of these anywhere is a secret's.
const STEMS: [&str; 6] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "credential",
    "authorization",
];
/// A name that ends in one of these is a secret's, as in `X-Api-Token` or `requirepass`.
const ENDINGS: [&str; 10] = [
    "token",
    "cookie",
    "apikey",
    "accesskey",
    "privatekey",
    "requirepass",
    "storepass",
    "keypass",
    "sshpass",
    "masterauth",
];
/// These count only as the whole last part of a name, since `bypass` and `monkey` are no secrets.
const LAST_PARTS: [&str; 15] = [
    "key",
    "pass",
    "passin",
    "passout",
    "passcode",
    "pw",
    "pwd",
    "pin",
    "auth",
    "bearer",
    "jwt",
    "psk",
    "pat",
    "sig",
    "signature",
];
/// The last parts of names that say where a secret is, or what it is like.
const DESCRIPTIONS: [&str; 8] = [
    "file", "path", "dir", "stdin", "fd", "length", "name", "type",
];

/// Programs, and those of their one-letter options that take a secret.
const SHORT_OPTIONS: [(&[&str], &[&str]); 7] = [
    (&["mysql", "mariadb", "mongo", "sshpass", "7z"], &["-p"]),
    (&["redis-cli", "redis-benchmark", "valkey-"], &["-a"]),
    (&["ldap"], &["-w"]),
    (&["curl"], &["-b"]),
    (
        &["zip", "unzip", "sqlcmd", "mosquitto_", "ipmitool"],
        &["-P"],
    ),
    (&["openssl"], &["-K"]),
    (&["login"], &["-p"]),
];

/// How the tokens of some well-known services begin. `eyJ` begins a JSON Web Token.
const TOKEN_PREFIXES: [&str; 12] = [
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "sk-",
    "sk_live_",
    "AKIA",
    "AIza",
    "eyJ",
];
const SHORTEST_TOKEN: usize = 20;

pub fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.".contains(letter)
}

/// Whether an option, variable, header or field of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    if name == "PWD" || name.starts_with("--no-") {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let name = name.trim_end_matches(|it: char| !it.is_ascii_alphabetic());
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    !DESCRIPTIONS.contains(&last)
        && (STEMS.iter().any(|stem| name.contains(stem))
            || ENDINGS.iter().any(|ending| name.ends_with(ending))
            || LAST_PARTS.contains(&last))
}

/// `None` unless the word names a program that has such options.
pub fn secret_short_options(word: &str) -> Option<&'static [&'static str]> {
    let program = word.rsplit('/').next()?;
    let has_program = |names: &[&str]| names.iter().any(|name| program.starts_with(name));
    let (_, options) = SHORT_OPTIONS.iter().find(|(names, _)| has_program(names))?;
    Some(options)
}

/// Whether this is a setting, as in `sort --key=2`, or only stands for a secret: `$TOKEN`, `{token}`.
pub fn is_harmless_value(value: &str) -> bool {
    let is_small_number = value.len() < 3 && value.chars().all(|it| it.is_ascii_digit());
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        (name.trim_matches(['{', '}']).chars()).all(|it| it.is_ascii_uppercase() || it == '_')
    });
    let placeholder = value.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
    is_small_number
        || is_variable
        || placeholder
            .is_some_and(|name| name.chars().all(|it| it.is_ascii_lowercase() || it == '_'))
        || [
            "true",
            "false",
            "on",
            "off",
            "yes",
            "no",
            "none",
            super::MASK,
        ]
        .contains(&value)
}

pub fn token_in(word: &str) -> Option<Range<usize>> {
    let token = word.split(|it| !is_in_name(it)).find(|part| {
        part.len() >= SHORTEST_TOKEN && TOKEN_PREFIXES.iter().any(|it| part.starts_with(it))
    })?;
    word.find(token).map(|start| start..start + token.len())
}
