//! The keys of a role that keeps running until it is stopped: when it is ready, and how to stop it.

use std::time::Duration;

use nix::sys::signal::Signal;

use super::role_keys::regex;
use crate::event::Params;
use crate::scenario::expansion::shell::Dialect;
use crate::scenario::expansion::template;
use crate::scenario::keys;
use crate::scenario::recipe::role::{Ready, Server};
use crate::scenario::text::{Node, Section};

/// The placeholder for a free loopback port.
pub const PORT: &str = "port";
/// What that expands to, until a trial has its port. A shell takes it as a plain word.
pub const PORT_MARK: &str = "__spawnscope_port__";

const DEFAULT_READY_TIMEOUT: Duration = Duration::from_secs(30);

const CONDITIONS: [&str; 4] = ["port", "output", "file", "shell"];

pub fn read(section: &Section<'_>, params: &Params, dialect: &Dialect) -> Server {
    let (ready, usual) = (section.section("ready", keys::READY), Server::default());
    Server {
        ready: ready.map(|ready| read_ready(&ready, params, dialect)),
        stop_signal: (section.parse("stop_signal", signal)).unwrap_or(usual.stop_signal),
        stop_grace: (section.get("stop_grace", Node::duration)).unwrap_or(usual.stop_grace),
    }
}

fn read_ready(ready: &Section<'_>, params: &Params, dialect: &Dialect) -> Ready {
    if !CONDITIONS.iter().any(|key| ready.has(key)) {
        let cure = "give a `port`, an `output` pattern, a `file` or a `shell` line, as in { port = \"{port}\" }";
        ready.complain("", format!("`ready` has no condition; {cure}"));
    }
    let text = |node: &Node| Ok(template::expand(&node.text()?, params));
    Ready {
        port: ready.get("port", |node| match text(node)? {
            port if port == PORT_MARK || port.parse::<u16>().is_ok_and(|port| port > 0) => Ok(port),
            port => node.refuse(format!(
                "`{port}` is not a port; write \"{{port}}\", or a number from 1 to 65535"
            )),
        }),
        output: ready.get("output", |node| {
            node.at(regex(&text(node)?)).and(text(node))
        }),
        file: ready.get("file", text),
        shell: ready.get("shell", |node| dialect.line(node, params)),
        timeout: (ready.get("timeout", Node::duration)).unwrap_or(DEFAULT_READY_TIMEOUT),
    }
}

/// "QUIT", "SIGQUIT", "quit" or 3.
fn signal(typed: &str) -> Result<i32, String> {
    let name = typed.trim().to_uppercase();
    let found = match name.parse::<i32>() {
        Ok(number) => Signal::try_from(number),
        Err(_) => format!("SIG{}", name.trim_start_matches("SIG")).parse(),
    };
    let cure = "use one such as \"TERM\", \"INT\" or \"QUIT\"";
    (found.map(|signal| signal as i32)).map_err(|_| format!("`{name}` is not a signal; {cure}"))
}
