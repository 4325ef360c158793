//! Putting params into a shell line as text, and not as code.
//!
//! A value made of harmless characters is written in place. Any other travels in a variable, whose
//! content the shell never parses; the quoting around its placeholder only decides how the
//! variable must be quoted to stay one word.

use super::template::{self, Piece};
use crate::event::Params;
use crate::scenario::checking::limits::LONGEST_SHELL_LINE;
use crate::scenario::text::{Node, Read, Section};

/// How a scenario's shell lines are read and run.
#[derive(Debug, Clone)]
pub struct Dialect {
    shell: Vec<String>,
    /// Values are put in before a line is parsed, as `bench` promises.
    pub params_are_code: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ShellLine {
    /// The program and the options that `-c` follows; empty for `sh`.
    pub shell: Vec<String>,
    pub line: String,
    pub variables: Vec<(String, String)>,
}

impl Dialect {
    pub(in crate::scenario) fn read(run: &Section<'_>) -> Self {
        let shell = run.parse("shell", |text| {
            let words = shlex::split(text).filter(|words| !words.is_empty());
            words.ok_or(format!("`{text}` is not a shell; name one, such as bash"))
        });
        Self {
            shell: shell.unwrap_or_default(),
            params_are_code: run.get("params_as_code", Node::flag).unwrap_or(false),
        }
    }

    pub(in crate::scenario) fn line(&self, node: &Node, params: &Params) -> Read<ShellLine> {
        let expanded = node.parse(|text| match self.params_are_code {
            true => ShellLine::expand(&template::expand(text, params), &Params::new()),
            false => ShellLine::expand(text, params),
        });
        let shell = self.shell.clone();
        Ok(ShellLine { shell, ..expanded? })
    }
}

impl ShellLine {
    fn expand(text: &str, params: &Params) -> Result<Self, String> {
        let mut expanded = Self::default();
        let mut pieces = template::pieces(text, params).into_iter().peekable();
        while let Some(piece) = pieces.next() {
            let precedes_redirection =
                matches!(pieces.peek(), Some(Piece::Literal(next)) if next.starts_with(['<', '>']));
            match piece {
                Piece::Literal(text) => expanded.line.push_str(text),
                Piece::Placeholder(value) => {
                    expanded.insert(value.to_string(), precedes_redirection)?
                }
            }
            if expanded.line.len() > LONGEST_SHELL_LINE {
                return Err("with its params put in, this line is over 128 KiB, which is Linux's limit; move it into a script".to_owned());
            }
        }
        Ok(expanded)
    }

    fn insert(&mut self, value: String, precedes_redirection: bool) -> Result<(), String> {
        // Written in place, even a harmless value could join its neighbour: `{n}>out`, or `$d{n}`.
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let would_join = (precedes_redirection && context_after(&self.line) == Context::Bare)
            || self.line.trim_end_matches(is_in_name).ends_with('$');
        if !would_join && is_plain_word(&value) {
            self.line.push_str(&value);
            return Ok(());
        }
        let name = format!("SPAWNSCOPE_PARAM_{}", self.variables.len() + 1);
        let reference = match context_after(&self.line) {
            Context::Bare => format!("\"${{{name}}}\""),
            Context::Double | Context::Document => format!("${{{name}}}"),
            Context::Single => format!("'\"${{{name}}}\"'"),
            Context::Arithmetic => Err(format!(
                "`{value}` is not a number, and stands in shell arithmetic; use a number"
            ))?,
            Context::QuotedDocument => Err(format!(
                "`{value}` cannot be put into a quoted here-document; take the quotes off its delimiter"
            ))?,
        };
        self.line.push_str(&reference);
        self.variables.push((name, value));
        Ok(())
    }
}

/// Whether a shell takes the text as one word, in any quoting.
fn is_plain_word(text: &str) -> bool {
    !text.is_empty() && (text.chars()).all(|c| c.is_ascii_alphanumeric() || "._-+/:".contains(c))
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Bare,
    Single,
    Double,
    Arithmetic,
    Document,
    QuotedDocument,
}

/// The kind of quoting that is open at the end of `line`.
fn context_after(line: &str) -> Context {
    use Context::*;
    let mut open: Vec<(Context, &str)> = Vec::new();
    let mut document: Option<(Context, &str)> = None;
    let mut rest = line;
    while let Some(next) = rest.chars().next() {
        let (context, closer) = open.last().copied().unwrap_or((Bare, ""));
        let before = &line[..line.len() - rest.len()];
        let starts_word = before.is_empty() || before.ends_with(char::is_whitespace);
        let mut length = next.len_utf8();
        let mut enter = |context, opener: &str, closer| {
            open.push((context, closer));
            length = opener.len();
        };
        match (context, next) {
            _ if !closer.is_empty() && rest.starts_with(closer) => {
                open.pop();
                length = closer.len();
            }
            (Single, _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, '$') if rest.starts_with("$((") => enter(Arithmetic, "$((", "))"),
            (_, '$') if rest.starts_with("$(") => enter(Bare, "$(", ")"),
            (_, '`') => enter(Bare, "`", "`"),
            (Bare | Arithmetic, '(') => enter(context, "(", ")"),
            (Bare, '\'') => enter(Single, "'", "'"),
            (Bare, '"') => enter(Double, "\"", "\""),
            (Bare, '#') if starts_word => length = rest.find('\n').unwrap_or(rest.len()),
            (Bare, '<') if rest.starts_with("<<") => {
                let mut words = rest[2..].trim_start_matches('-').split_whitespace();
                let word = words.next().unwrap_or_default();
                document = match word.trim_matches(['\'', '"', '\\']) {
                    delimiter if delimiter == word => Some((Document, delimiter)),
                    delimiter => Some((QuotedDocument, delimiter)),
                };
                length = 2;
            }
            (Bare, '\n') if let Some((kind, delimiter)) = document.take() => {
                let is_body = |line: &&str| line.trim() != delimiter || !line.ends_with('\n');
                let body = rest.split_inclusive('\n').take_while(is_body);
                length = body.map(str::len).sum::<usize>().max(1);
                if length == rest.len() {
                    return kind;
                }
            }
            _ => {}
        }
        rest = &rest[length..];
    }
    open.last().map_or(Bare, |(context, _)| *context)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Value;

    #[test]
    fn a_value_arrives_as_text_in_any_quoting() {
        let nasty = "a  b $(echo no) `echo no` 'q' \"d\" \\ * ;|&";
        let params = Params::from([("v".to_owned(), Value::Text(nasty.to_owned()))]);
        for line in [
            "printf %s {v}",
            "printf %s '{v}'",
            "printf %s \"{v}\"",
            "printf %s \"$(printf %s '{v}')\"",
            "# it's\nprintf %s {v}",
            "cat <<END\n{v}\nEND\n",
            ": <<END\nit's\nEND\nprintf %s {v}",
        ] {
            let shell = ShellLine::expand(line, &params).unwrap();
            let mut sh = std::process::Command::new("sh");
            let output = sh.args(["-c", &shell.line]).envs(shell.variables).output();
            let printed = String::from_utf8(output.unwrap().stdout).unwrap();
            assert_eq!(printed.trim_end(), nasty, "{line}");
        }
        let five = Params::from([("n".to_owned(), Value::Int(5))]);
        let shell = ShellLine::expand("seq {n}>out $d{n} {n}", &five);
        assert_eq!(
            shell.unwrap().line,
            r#"seq "${SPAWNSCOPE_PARAM_1}">out $d"${SPAWNSCOPE_PARAM_2}" 5"#
        );
        assert!(ShellLine::expand("echo $(( {v} + 1 ))", &params).is_err());
    }
}
