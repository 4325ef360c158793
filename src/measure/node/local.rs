//! Matching an Erlang node with its process on this machine, through /proc.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use indexmap::IndexMap;

use super::epmd;
use crate::event::Pid;
use crate::failure::{Failure, Result};
use crate::sys::procfs;

/// The state of a listening socket in /proc/net/tcp.
const LISTENING: &str = "0A";
/// The settings that fix a node's port, as a release without epmd has one.
const PORT_FLAGS: [&str; 3] = [
    "-erl_epmd_port",
    "erl_epmd_node_listen_port",
    "inet_dist_listen_min",
];

pub fn is_beam(pid: Pid) -> bool {
    let name = fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    // A release may rename the emulator, but erl always gives it these flags.
    let has = |name| flag(pid, name).is_some();
    name.starts_with("beam.") || has("-root") && has("-bindir")
}

/// The distribution port of the node that a process runs. No other port of it is ever tried.
pub fn find_node(pid: Pid, given_port: Option<u16>) -> Result<SocketAddr> {
    let unnamed = || {
        Failure::Input(format!(
            "process {pid} is not a named node; start it with -sname or -name"
        ))
    };
    let (own, alive) = (listeners_of(pid), alive_name(pid));
    if own.as_ref().map_or(alive.is_none(), Vec::is_empty) {
        return Err(unnamed());
    }
    let is_readable = own.is_some();
    let candidates = own.unwrap_or_else(|| listeners().into_values().collect());
    let at = |port| candidates.iter().copied().find(|it| it.port() == port);
    let port_flag = |name| flag(pid, name)?.parse::<u16>().ok();
    if let Some(port) = given_port {
        let refusal = format!("process {pid} does not listen on port {port}; correct --port");
        return at(port).ok_or(Failure::Input(refusal));
    }
    if let Some(address) = PORT_FLAGS.into_iter().find_map(|name| at(port_flag(name)?)) {
        return Ok(address);
    }
    let epmd_port = port_flag("-epmd_port").map_or_else(epmd::port, Ok)?;
    let nodes = epmd::registrations((Ipv4Addr::LOCALHOST, epmd_port).into());
    let mut known =
        (nodes.iter().flatten()).filter(|it| is_readable || alive.as_ref() == Some(it.0));
    match (known.find_map(|(_, port)| at(*port)), &alive, &nodes) {
        (Some(address), ..) => Ok(address),
        (_, None, _) => Err(unnamed()),
        (_, _, Err(error)) => Err(epmd::unreachable("this machine", epmd_port, error)),
        (_, Some(alive), _) => Err(Failure::Missing(format!(
            "the epmd on port {epmd_port} does not know the node {alive}; give its port with --port, or if it is in a container, run spawnscope there"
        ))),
    }
}

/// The node that listens on this port, if its process is ours to look into.
pub fn node_at(port: u16) -> Option<Pid> {
    let pids = procfs::ids_in("/proc").into_iter();
    (pids.filter(|pid| is_beam(*pid))).find(|pid| listens_on(*pid, port) == Some(true))
}

/// Whether this process is the node at that port. A node in a container, or behind a tunnel, tells a
/// pid that means something else here.
pub fn is_node(pid: Pid, port: u16, name: &str) -> bool {
    listens_on(pid, port).unwrap_or_else(|| alive_name(pid).as_deref() == name.split('@').next())
}

fn listens_on(pid: Pid, port: u16) -> Option<bool> {
    Some((listeners_of(pid)?.iter()).any(|it| it.port() == port))
}

/// The arguments before the first `--`. Those after it may hold the cookie.
pub fn emulator_flags(pid: Pid) -> Vec<String> {
    let words = arguments(pid);
    let end = words.iter().position(|word| word == "--");
    Vec::from(words.get(1..end.unwrap_or(0)).unwrap_or_default())
}

fn arguments(pid: Pid) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = line.split(|&byte| byte == 0);
    Vec::from_iter(words.map(|word| String::from_utf8_lossy(word).into_owned()))
}

pub fn flag(pid: Pid, name: &str) -> Option<String> {
    let mut words = arguments(pid).into_iter();
    words.find(|word| word == name).and_then(|_| words.next())
}

/// `None` also for a node that was named after its boot.
fn alive_name(pid: Pid) -> Option<String> {
    let name = flag(pid, "-sname").or_else(|| flag(pid, "-name"))?;
    name.split('@').next().map(str::to_owned)
}

/// `None` for another user's process, whose descriptors are hidden.
fn listeners_of(pid: Pid) -> Option<Vec<SocketAddr>> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    let links = Vec::from_iter(descriptors.flat_map(|it| fs::read_link(it.path())));
    let own = (listeners().into_iter()).filter(|(link, _)| links.contains(link));
    (!links.is_empty()).then(|| own.map(|(_, address)| address).collect())
}

/// The address of each listening socket, by what its descriptors link to in /proc.
fn listeners() -> IndexMap<PathBuf, SocketAddr> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs::read_to_string);
    let lines = tables.iter().flatten().flat_map(|table| table.lines());
    lines.filter_map(listener).collect()
}

/// A socket that listens on every address is reached through loopback.
fn listener(line: &str) -> Option<(PathBuf, SocketAddr)> {
    let fields = Vec::from_iter(line.split_whitespace());
    let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else {
        return None;
    };
    let (ip, port) = local.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..ip.len()).step_by(8) {
        let word = u32::from_str_radix(ip.get(start..start + 8)?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }
    let ip: IpAddr = match <[u8; 4]>::try_from(bytes) {
        Ok([0, 0, 0, 0]) => Ipv4Addr::LOCALHOST.into(),
        Ok(four) => four.into(),
        Err(bytes) if bytes.iter().all(|&byte| byte == 0) => Ipv6Addr::LOCALHOST.into(),
        Err(bytes) => <[u8; 16]>::try_from(bytes).ok()?.into(),
    };
    let address = SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?);
    Some((format!("socket:[{inode}]").into(), address))
}
