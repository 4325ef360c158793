//! What a recipe would run, in words, for someone who has to agree to it.

use itertools::Itertools;

use crate::scenario::{
    Argument, Beam, Call, Code, Entry, PORT_MARK, Program, Recipe, Role, ShellLine,
};
use crate::text::shell_line;

impl Recipe {
    /// Everything in it that can start a program or load code.
    pub fn commands(&self) -> Vec<String> {
        let around = [("setup", &self.setup), ("cleanup", &self.cleanup)];
        untimed(around).chain(self.trial_commands()).collect()
    }

    /// Those that run with each trial.
    pub fn trial_commands(&self) -> Vec<String> {
        let of_role = |role: &Role| {
            let name = role.name.as_ref().map(|name| format!("{name}: "));
            let probe = role.ready().and_then(|ready| ready.shell.as_ref());
            let probe = probe.map(|line| format!("ready: {}", shell(line)));
            std::iter::once(name.unwrap_or_default() + &role.command()).chain(probe)
        };
        let around = [("prepare", &self.prepare), ("conclude", &self.conclude)];
        let of_roles = self.roles.iter().flat_map(of_role);
        untimed(around).chain(of_roles).collect()
    }

    /// The phases that a role's own command begins, by `spawnscope mark NAME`.
    pub fn marked_phases(&self) -> Vec<String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        let commands = Vec::from_iter(self.roles.iter().map(Role::command));
        let words = commands.iter().flat_map(|it| it.split(|c| !is_plain(c)));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let marks = words.windows(2).filter(|pair| pair[0] == "mark");
        marks.map(|pair| pair[1].to_owned()).collect()
    }
}

fn untimed<'a>(lines: [(&'a str, &'a Option<ShellLine>); 2]) -> impl Iterator<Item = String> {
    (lines.into_iter()).filter_map(|(key, line)| Some(format!("{key}: {}", shell(line.as_ref()?))))
}

impl Role {
    pub fn command(&self) -> String {
        let mut line = assignments(&self.env);
        line += &match &self.program {
            Program::Native(builtin, _) => format!("the built-in fork workload {}", builtin.name),
            Program::Command(words) => shell_line(words),
            Program::Shell(line) => shell(line),
            Program::Beam(beam) => node(beam, self.is_peer()),
        };
        line.extend(self.stdin.iter().map(|file| format!(" < {file}")));
        line.extend(self.stdout.iter().map(|file| format!(" > {file}")));
        line.extend(self.cwd.iter().map(|folder| format!(" (in {folder})")));
        line.replace(PORT_MARK, "{port}")
    }
}

fn node(beam: &Beam, is_peer: bool) -> String {
    let mut words = vec![beam.erl.clone().unwrap_or("erl".to_owned())];
    words.extend_from_slice(&beam.flags);
    words.extend((beam.paths.iter()).flat_map(|path| ["-pa".to_owned(), path.clone()]));
    let own_code = beam.own_code().unwrap_or_default();
    let entry = match &beam.entry {
        Entry::Builtin(builtin, _) => format!("the built-in workload {}", builtin.name),
        Entry::Call(_) if is_peer => own_code,
        Entry::Call(it) => call(it, &own_code),
    };
    format!("{} with {entry}", shell_line(&words))
}

fn call(call: &Call, own_code: &str) -> String {
    let args = arguments(&call.args);
    match (&call.code, &call.function, &call.init) {
        (Code::Expression(code, Some(init)), ..) => {
            format!("the expression {code:?} after {init:?}")
        }
        (Code::Expression(code, None), ..) => format!("the expression {code:?}"),
        (_, Some(function), Some(init)) => format!("{own_code}, calling {function}({init}{args})"),
        (_, Some(function), None) => format!("{own_code}, calling {function}{args}"),
        (_, None, _) => format!("the script {own_code}{args}"),
    }
}

fn shell(line: &ShellLine) -> String {
    let code = match &line.shell[..] {
        [] => line.line.clone(),
        shell => shell_line(&[shell, &["-c".to_owned(), line.line.clone()]].concat()),
    };
    (assignments(&line.variables) + &code).replace(PORT_MARK, "{port}")
}

fn assignments(variables: &[(String, String)]) -> String {
    String::from_iter((variables.iter()).map(|(name, value)| format!("{name}={value:?} ")))
}

fn arguments(args: &[Argument]) -> String {
    let each = args.iter().map(|arg| match arg {
        Argument::Value(value) => serde_json::to_string(value).unwrap_or_default(),
        Argument::Atom(name) => name.clone(),
        Argument::List(items) => arguments(items),
    });
    format!("({})", each.format(", "))
}
