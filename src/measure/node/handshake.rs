//! The handshake of Erlang's distribution protocol, in the version that OTP 23 and later speak.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr as UnixAddress, UnixDatagram};

use eetf::Pid;

use super::cookie::{self, Cookie};
use super::epmd;
use super::name::NodeName;
use crate::failure::{Failure, Result, cause};

/// What OTP 26 and later demand, with small atoms and spawn requests. The lowest bit, PUBLISHED, is
/// clear, which makes us a hidden node.
const CAPABILITIES: u64 = 0x5_0307_4f94;
const MOST_AT_ONCE: u32 = 1000;

pub struct Introduced {
    pub stream: TcpStream,
    /// The one process that we pretend to have.
    pub own: Pid,
    pub name: NodeName,
    _name_lock: UnixDatagram,
}

/// `label` stands for the node in messages. With `wanted`, a node of another name is refused.
pub fn introduce(
    address: SocketAddr,
    label: &str,
    wanted: Option<&NodeName>,
    cookie: &Cookie,
) -> Result<Introduced> {
    let mut stream = epmd::connect(address).map_err(|error| {
        Failure::Missing(format!(
            "cannot connect to {label} at {address}: {}; check which address the node listens on, and any firewall",
            cause(&error)
        ))
    })?;
    let explain = |error: io::Error, hang_up: Failure| match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Failure::Missing(format!(
            "{label} did not answer within {} s: it is frozen or overloaded; check its state with `ps` on its machine, and try again",
            epmd::PATIENCE.as_secs()
        )),
        _ => hang_up,
    };
    let unknown = || {
        Failure::Missing(format!(
            "{label} broke off the handshake; attaching needs OTP 23 or later, and distribution without TLS"
        ))
    };
    let cannot = |error| Failure::cannot("begin the handshake", &error, "try again");
    let random = || getrandom::u32().map_err(|error| cannot(error.into()));
    // A creation tells apart the connections that have had one name. Those below 4 are reserved.
    let (challenge, creation) = (random()?, random()? | 4);
    let (own_name, _name_lock) = own_name().map_err(cannot)?;
    let hello = [
        &b"N"[..],
        &CAPABILITIES.to_be_bytes(),
        &creation.to_be_bytes(),
        &(own_name.len() as u16).to_be_bytes(),
        own_name.as_bytes(),
    ];
    let status = send(&mut stream, &hello).and_then(|()| receive(&mut stream));
    match &status.map_err(|error| explain(error, unknown()))?[..] {
        b"sok" | b"sok_simultaneous" => {}
        // The node has not noticed that the last holder of our name is gone.
        b"salive" => send(&mut stream, &[b"strue"]).map_err(|error| explain(error, unknown()))?,
        b"snot_allowed" => {
            return Err(Failure::Missing(format!(
                "{label} does not let us in: it admits only certain nodes (net_kernel:allow/1), or its OTP is older than 23; attach to its pid for the view from the OS"
            )));
        }
        _ => return Err(unknown()),
    }
    let offer = receive(&mut stream).map_err(|error| explain(error, unknown()))?;
    let (their_challenge, name) = read_offer(&offer).ok_or_else(unknown)?;
    if let Some(wanted) = wanted.filter(|wanted| !wanted.matches(&name)) {
        let kinds = match (name.kind(), wanted.kind()) {
            (Some(has), Some(given)) if has != given => {
                format!(", a {has} name, and {wanted} is a {given} one")
            }
            _ => format!(", not {wanted}"),
        };
        return Err(Failure::Input(format!(
            "the node calls itself {name}{kinds}; use `spawnscope attach {name}`"
        )));
    }
    let refused = || {
        Failure::Input(format!(
            "{name} refused the cookie from {}; {}",
            cookie.source,
            cookie::CURE
        ))
    };
    let proof = [
        &b"r"[..],
        &challenge.to_be_bytes(),
        &cookie.digest(their_challenge),
    ];
    let ack = send(&mut stream, &proof).and_then(|()| receive(&mut stream));
    let ack = ack.map_err(|error| explain(error, refused()))?;
    if ack.strip_prefix(b"a") != Some(&cookie.digest(challenge)) {
        return Err(refused());
    }
    Ok(Introduced {
        stream,
        own: Pid::new(own_name, 1, 0, creation),
        name,
        _name_lock,
    })
}

/// The node's challenge and name.
fn read_offer(offer: &[u8]) -> Option<(u32, NodeName)> {
    let (_capabilities, rest) = offer.strip_prefix(b"N")?.split_first_chunk::<8>()?;
    let (challenge, rest) = rest.split_first_chunk()?;
    let (_creation, rest) = rest.split_first_chunk::<4>()?;
    let (length, rest) = rest.split_first_chunk()?;
    let name = String::from_utf8_lossy(rest.get(..u16::from_be_bytes(*length).into())?);
    Some((u32::from_be_bytes(*challenge), NodeName::parse(&name)?))
}

/// A name stays in the node as an atom, so we take the first that no spawnscope on this machine
/// holds. The node could choose one for us, but loads `crypto` for that, which takes 50 ms.
fn own_name() -> io::Result<(String, UnixDatagram)> {
    // The node never connects back, so the host in our name is only for its log.
    let mut host = nix::unistd::gethostname()?.to_string_lossy().into_owned();
    host.retain(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'));
    let lock = |number| {
        let address = UnixAddress::from_abstract_name(format!("spawnscope-observer{number}"))?;
        let socket = UnixDatagram::bind_addr(&address)?;
        Ok((format!("observer{number}@spawnscope-{host}"), socket))
    };
    (2..=MOST_AT_ONCE).fold(lock(1), |taken, number| taken.or_else(|_| lock(number)))
}

fn send(stream: &mut TcpStream, parts: &[&[u8]]) -> io::Result<()> {
    let body = parts.concat();
    stream.write_all(&[&(body.len() as u16).to_be_bytes()[..], &body].concat())
}

fn receive(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut body = vec![0; u16::from_be_bytes(length).into()];
    stream.read_exact(&mut body).map(|()| body)
}
