//! Telling whether a command line needs a shell.

/// The words that only a shell can run.
const BUILT_IN: &str = "! . : alias bg break case cd command continue eval exec exit export fg for \
    getopts hash if jobs read readonly return set shift source times trap type ulimit umask \
    unalias unset until wait while";

/// False only if splitting the line into words and executing them does what `sh` would.
pub fn needs_shell(line: &str) -> bool {
    let Some(program) = shlex::split(line).and_then(|words| words.into_iter().next()) else {
        return true;
    };
    program.contains('=') || BUILT_IN.split(' ').any(|word| word == program) || has_syntax(line)
}

fn has_syntax(line: &str) -> bool {
    let (mut letters, mut quote) = (line.chars(), None);
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(letters.next()),
            (_, '$' | '`') => return true,
            (None, '\'' | '"') => quote = Some(letter),
            (None, _) if "|&;<>()*?[{~#\n".contains(letter) => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::needs_shell;

    #[test]
    fn only_unquoted_syntax_and_built_in_words_need_a_shell() {
        for line in [
            "true",
            "grep 'a|$b' \"c *\" d\\;",
            "dd if=/dev/zero count=1",
        ] {
            assert!(!needs_shell(line), "{line}");
        }
        for line in [
            "a | b", "ls *", "a \"$b\"", "A=1 b", "exit 3", "ls ~", "a\nb", "'a",
        ] {
            assert!(needs_shell(line), "{line}");
        }
    }
}
