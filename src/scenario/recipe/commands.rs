//! What a recipe would run, in words, for someone who has to agree to it.

use crate::scenario::{Entry, Expression, PORT_MARK, Program, Recipe, Role, ShellLine};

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
            [name.unwrap_or_default() + &role.command()]
                .into_iter()
                .chain(probe)
        };
        let around = [("prepare", &self.prepare), ("conclude", &self.conclude)];
        untimed(around)
            .chain(self.roles.iter().flat_map(of_role))
            .collect()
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
        let mut main = assignments(&self.env)
            + &match &self.program {
                Program::Native(builtin, _) => {
                    format!("the built-in fork workload {}", builtin.name)
                }
                Program::Command(words) => quoted(words),
                Program::Shell(line) => shell(line),
                Program::Beam(beam) => {
                    let paths = beam
                        .paths
                        .iter()
                        .flat_map(|path| ["-pa".to_owned(), path.clone()]);
                    let words: Vec<String> = [beam.erl.clone().unwrap_or_else(|| "erl".to_owned())]
                        .into_iter()
                        .chain(beam.flags.clone())
                        .chain(paths)
                        .collect();
                    let code = beam.own_code().unwrap_or_default();
                    let entry = match &beam.entry {
                        Entry::Builtin(builtin, _) => {
                            format!("the built-in workload {}", builtin.name)
                        }
                        _ if self.is_peer() => code,
                        Entry::Erlang { call, args, .. }
                        | Entry::Project { call, args }
                        | Entry::Elixir {
                            call: Some(call),
                            args,
                            ..
                        } => match &beam.init {
                            Some(init) => {
                                format!("{code}, calling {call}({init}{})", arguments(args))
                            }
                            None => format!("{code}, calling {call}{}", arguments(args)),
                        },
                        Entry::Expression(Expression { code, init, .. }) => match init.as_str() {
                            "" => format!("the expression {code:?}"),
                            init => format!("the expression {code:?} after {init:?}"),
                        },
                        Entry::Elixir { args, .. } => {
                            format!("the script {code}{}", arguments(args))
                        }
                    };
                    format!("{} with {entry}", quoted(&words))
                }
            };
        main.extend(
            self.stdin
                .iter()
                .map(|file| format!(" < {file}"))
                .chain(self.cwd.iter().map(|folder| format!(" (in {folder})"))),
        );
        main.replace(PORT_MARK, "{port}")
    }
}

fn shell(line: &ShellLine) -> String {
    (assignments(&line.variables) + &line.line).replace(PORT_MARK, "{port}")
}

fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| format!("{words:?}"))
}

fn assignments(variables: &[(String, String)]) -> String {
    variables.iter().fold(String::new(), |all, (name, value)| {
        format!("{all}{name}={value:?} ")
    })
}

fn arguments(args: &[crate::scenario::Argument]) -> String {
    let each = args.iter().map(|arg| match arg {
        crate::scenario::Argument::Value(value) => serde_json::to_string(value).unwrap_or_default(),
        crate::scenario::Argument::Atom(name) => name.clone(),
        crate::scenario::Argument::List(items) => arguments(items),
    });
    format!("({})", each.collect::<Vec<_>>().join(", "))
}
