//! Asking a host's port mapper, epmd, where its nodes listen.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use indexmap::IndexMap;

use super::name::NodeName;
use crate::failure::{Failure, Result, cause};
use crate::text::join;

const DEFAULT_PORT: u16 = 4369;
const NAMES_REQUEST: [u8; 3] = [0, 1, b'n'];
const LONGEST_ANSWER: u64 = 1 << 20;
/// For connecting, and for each answer until a node has let us in.
pub const PATIENCE: Duration = Duration::from_secs(5);

pub fn port() -> Result<u16> {
    let Some(text) = std::env::var_os("ERL_EPMD_PORT").filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_PORT);
    };
    let port = text.to_str().and_then(|text| text.trim().parse().ok());
    port.ok_or_else(|| {
        Failure::Input("ERL_EPMD_PORT is not the number of a port; correct or unset it".to_owned())
    })
}

pub fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, PATIENCE)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Where a node listens. With `given_port`, no epmd is asked.
pub fn find(name: &NodeName, given_port: Option<u16>) -> Result<SocketAddr> {
    let host = name.host.as_deref().unwrap_or("localhost");
    let epmd_port = given_port.map_or_else(port, Ok)?;
    let addresses = (host, epmd_port).to_socket_addrs().map_err(|_| {
        Failure::Input(format!(
            "there is no host {host} to be found; give the name as `node()` prints it on the node"
        ))
    })?;
    // A node listens on IPv4 unless it was told otherwise.
    let mut addresses = Vec::from_iter(addresses);
    addresses.sort_by_key(SocketAddr::is_ipv6);
    if let Some(&address) = addresses.first().filter(|_| given_port.is_some()) {
        return Ok(address);
    }
    let mut answer = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in addresses {
        answer = answer.or_else(|_| Ok((address.ip(), registrations(address)?)));
    }
    let (ip, nodes) = answer.map_err(|error| match name.host {
        Some(_) => unreachable(host, epmd_port, &error),
        None => Failure::Input(format!(
            "no Erlang node is called {name}, since no epmd runs here; for any other program give its pid, as `pgrep -o {name}` prints it"
        )),
    })?;
    let port = nodes.get(&name.alive).ok_or_else(|| {
        let cure = match join(nodes.keys(), ", ").as_str() {
            "" => "its epmd knows of none, so start one with -sname or -name".to_owned(),
            known => format!("choose one of those that are: {known}"),
        };
        Failure::Input(format!(
            "no node called {} is running on {host}; {cure}",
            name.alive
        ))
    })?;
    Ok(SocketAddr::new(ip, *port))
}

pub fn unreachable(host: &str, port: u16, error: &io::Error) -> Failure {
    let cause = match error.kind() {
        io::ErrorKind::WouldBlock => "it timed out".to_owned(),
        _ => cause(error),
    };
    Failure::Missing(format!(
        "no epmd answers on port {port} of {host} ({cause}); check that the node is running with a name; set ERL_EPMD_PORT if its epmd has another port, or give --port if it has none"
    ))
}

/// The port of each node, by the part of its name before the `@`.
pub fn registrations(epmd: SocketAddr) -> io::Result<IndexMap<String, u16>> {
    let (mut stream, mut answer) = (connect(epmd)?, Vec::new());
    stream.write_all(&NAMES_REQUEST)?;
    stream.take(LONGEST_ANSWER).read_to_end(&mut answer)?;
    // epmd's own port comes first, and then a line for each node.
    let lines = answer.get(4..).ok_or(io::ErrorKind::UnexpectedEof)?;
    let registration = |line: &str| {
        let (alive, port) = line.strip_prefix("name ")?.rsplit_once(" at port ")?;
        Some((alive.to_owned(), port.parse().ok()?))
    };
    let lines = String::from_utf8_lossy(lines);
    Ok(lines.lines().filter_map(registration).collect())
}
