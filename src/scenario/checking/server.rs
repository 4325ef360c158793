//! The keys of a role that keeps running until it is stopped: when it is ready, and how to stop it.

use std::time::Duration;

use nix::sys::signal::Signal;

use super::role_keys::regex;
use crate::event::Params;
use crate::scenario::expansion::shell::ShellLine;
use crate::scenario::expansion::template;
use crate::scenario::keys;
use crate::scenario::recipe::role::{Ready, Server};
use crate::scenario::text::document::{Node, Read, Section};

/// The placeholder for a free loopback port.
pub const PORT: &str = "port";
/// What that expands to, until a trial has its port. A shell takes it as a plain word.
pub const PORT_MARK: &str = "__spawnscope_port__";

const DEFAULT_READY_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_GRACE: Duration = Duration::from_secs(5);
const CONDITIONS: [&str; 4] = ["port", "output", "file", "shell"];

pub fn read(section: &Section<'_>, params: &Params) -> Server {
    let ready = section
        .node("ready")
        .map(|node| Section::new(node, keys::READY, section.mistakes));
    Server {
        ready: ready.map(|ready| read_ready(&ready, params)),
        stop_signal: section.get("stop_signal", signal).unwrap_or(libc::SIGTERM),
        stop_grace: section
            .get("stop_grace", Node::duration)
            .unwrap_or(DEFAULT_GRACE),
    }
}

fn read_ready(ready: &Section<'_>, params: &Params) -> Ready {
    if CONDITIONS.iter().all(|key| ready.node(key).is_none()) {
        let cure = "give a `port`, an `output` pattern, a `file` or a `shell` line, as in { port = \"{port}\" }";
        ready.complain("", format!("`ready` has no condition; {cure}"));
    }
    let text = |node: &Node| Ok(template::expand(&node.text()?, params));
    Ready {
        port: ready.get("port", |node| match text(node)? {
            port if port == PORT_MARK || port.parse::<u16>().is_ok_and(|port| port > 0) => Ok(port),
            port => Err((node.place).mistake(format!(
                "`{port}` is not a port; write \"{{port}}\", or a number from 1 to 65535"
            ))),
        }),
        output: ready.get("output", |node| {
            let pattern = text(node)?;
            node.at(regex(&pattern).map(|_| pattern))
        }),
        file: ready.get("file", text),
        shell: ready.get("shell", |node| {
            node.at(ShellLine::expand(&node.text()?, params))
        }),
        timeout: ready
            .get("timeout", Node::duration)
            .unwrap_or(DEFAULT_READY_TIMEOUT),
    }
}

/// "QUIT", "SIGQUIT", "quit" or 3.
fn signal(node: &Node) -> Read<i32> {
    let name = node.text()?.trim().to_uppercase();
    let found = match name.parse::<i32>() {
        Ok(number) => Signal::try_from(number),
        Err(_) => format!("SIG{}", name.trim_start_matches("SIG")).parse(),
    };
    (found.map(|signal| signal as i32)).map_err(|_| {
        (node.place).mistake(format!(
            "`{name}` is not a signal; use one such as \"TERM\", \"INT\" or \"QUIT\""
        ))
    })
}
