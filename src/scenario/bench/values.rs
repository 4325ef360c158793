//! Reading the values of hyperfine's flags.

use std::ffi::OsString;

use super::Environment;

/// One more than the limit on points, so that a longer scan is refused.
const LONGEST_SCAN: usize = 100_001;
const SHELLS: &str =
    "default none sh ash bash csh dash elvish fish ksh mksh nu osh pwsh tcsh xonsh yash zsh";

/// A shell follows hyperfine 1's `-S`. Hyperfine 2's stands alone, and a command may follow.
/// This turns the first kind into `--shell`.
pub fn spell_out_shell(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_bench = words.get(1).is_some_and(|word| word == "bench");
    for index in (2..words.len()).filter(|_| is_bench) {
        let next = words.get(index + 1).and_then(|word| word.to_str());
        if words[index] == "-S" && next.is_some_and(is_shell) {
            words[index] = "--shell".into();
        }
    }
    words
}

/// "bash" and "/bin/sh -e" name a shell; "bash script" and "sh -c 'a'" are commands.
fn is_shell(text: &str) -> bool {
    let words = shlex::split(text).unwrap_or_default();
    let Some((path, options)) = words.split_first() else {
        return false;
    };
    let name = path.rsplit('/').next().unwrap_or_default();
    SHELLS.split(' ').any(|shell| shell == name)
        && options.iter().enumerate().all(|(index, word)| {
            let is_option_value = index > 0 && options[index - 1].ends_with(['o', 'O']);
            word != "-c" && (word.starts_with(['-', '+']) || is_option_value)
        })
}

/// `\,` is a comma within a value, and `\\` a backslash.
pub fn list(text: &str) -> Vec<String> {
    let (mut values, mut value) = (Vec::new(), String::new());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            ',' => values.push(std::mem::take(&mut value)),
            '\\' => {
                value.push((letters.next_if(|next| matches!(next, ',' | '\\'))).unwrap_or('\\'))
            }
            letter => value.push(letter),
        }
    }
    values.push(value);
    values
}

/// Counts in decimal. A sum has as many places as the longer of its terms: 1, 1.5, 2.0.
pub fn scan(from: &str, to: &str, step: &str) -> Result<Vec<String>, String> {
    let places = |text: &str| text.split_once('.').map_or(0, |(_, digits)| digits.len());
    let most_places = places(from).max(places(to)).max(places(step));
    let scaled = |text: &str| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = format!("{whole}{fraction:0<width$}", width = most_places.min(19));
        (digits.parse::<i64>().ok().filter(|_| most_places < 19))
            .ok_or_else(|| format!("`{text}` is not a number; write -P and -D as in -P n 1 9 -D 2"))
    };
    let (first, last, increase) = (scaled(from)?, scaled(to)?, scaled(step)?);
    if last < first || increase <= 0 {
        return Err("-P counts upwards; give the lower end first, and a step above 0".to_owned());
    }
    let written = |number: i64| {
        let shown = places(from).max(if number == first { 0 } else { places(step) });
        let digits = format!("{:0width$}", number.unsigned_abs(), width = most_places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - most_places);
        let (sign, point) = (if number < 0 { "-" } else { "" }, ".".repeat(shown.min(1)));
        format!("{sign}{whole}{point}{}", &fraction[..shown])
    };
    let numbers = (first..=last).step_by(increase as usize);
    Ok(numbers.take(LONGEST_SCAN).map(written).collect())
}

pub fn environment(text: &str) -> Result<Environment, String> {
    let assignment = |word: String| {
        let (name, value) = word.split_once('=').filter(|(name, _)| !name.is_empty())?;
        Some((name.to_owned(), value.to_owned()))
    };
    (shlex::split(text).and_then(|words| words.into_iter().map(assignment).collect()))
        .ok_or_else(|| "write it as 'A=1 B=\"two words\"'".to_owned())
}

/// A file's name must have a slash, so that a misspelt word does not become a file.
pub fn output(text: &str) -> Result<String, String> {
    let is_known = ["null", "pipe", "inherit"].contains(&text) || text.contains('/');
    (is_known.then(|| text.to_owned())).ok_or(format!(
        "write null, pipe or inherit, or ./{text} for a file"
    ))
}

/// The value of a scenario's `exit_codes`.
pub fn exit_codes(text: &str) -> Result<String, String> {
    if matches!(text, "" | "all-non-zero") {
        return Ok("[\"any\"]".to_owned());
    }
    let codes = ["0"].into_iter().chain(text.split(','));
    let codes: Result<Vec<u8>, _> = codes.map(|word| word.trim().parse()).collect();
    (codes.map(|codes| format!("{codes:?}"))).map_err(|_| {
        format!("`{text}` is not a list of exit codes; write it as --ignore-failure=1,2")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_is_written_as_decimal_sums_are() {
        let of = |from, to, step| scan(from, to, step).map(|values| values.join(" "));
        assert_eq!(of("1", "2", "0.5").unwrap(), "1 1.5 2.0");
        assert_eq!(of("0.1", "0.35", "0.1").unwrap(), "0.1 0.2 0.3");
        assert_eq!(of("-0.5", "0.1", "0.25").unwrap(), "-0.5 -0.25 0.00");
        assert!(of("2", "1", "1").is_err() && of("1", "2", "0").is_err());
    }

    #[test]
    fn a_shell_is_told_from_a_command() {
        for shell in ["bash", "/bin/sh -e", "bash --norc -o pipefail", "none"] {
            assert!(is_shell(shell), "{shell}");
        }
        for command in [
            "ls",
            "sh run.sh",
            "bash -c true",
            "--warmup",
            "bash -e a.sh",
        ] {
            assert!(!is_shell(command), "{command}");
        }
    }
}
