//! The handshake of Erlang's distribution protocol, in the version that OTP 23 and later speak.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

use super::cookie::{self, Cookie};
use super::epmd;
use super::name::NodeName;
use crate::failure::{Failure, Result, cause};

/// What OTP 26 and later demand, with small atoms and spawn requests. The lowest bit, PUBLISHED, is
/// clear, which makes us a hidden node.
const CAPABILITIES: u64 = 0x5_0307_4f94;
/// Has the node choose our name. A name is an atom, and the node reuses those that it has made.
const NAME_ME: u64 = 1 << 33;

pub struct Introduced {
    pub stream: TcpStream,
    pub own_name: String,
    /// Tells apart the connections that have had this name.
    pub creation: u32,
    pub name: NodeName,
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
    let challenge = random().map_err(|error| {
        Failure::Missing(format!("cannot read /dev/urandom: {}", cause(&error)))
    })?;
    // The node never connects back, so the host in our name is only for its log.
    let host = format!("spawnscope-{}", own_host());
    let hello = [
        &b"N"[..],
        &(CAPABILITIES | NAME_ME).to_be_bytes(),
        &[0; 4],
        &(host.len() as u16).to_be_bytes(),
        host.as_bytes(),
    ];
    let status = send(&mut stream, &hello).and_then(|()| receive(&mut stream));
    let (own_name, creation) = match &status.map_err(|error| explain(error, unknown()))?[..] {
        b"snot_allowed" => {
            return Err(Failure::Missing(format!(
                "{label} does not let us in: it admits only certain nodes (net_kernel:allow/1), or its OTP is older than 23; attach to its pid for the view from the OS"
            )));
        }
        status => read_naming(status).ok_or_else(unknown)?,
    };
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
        own_name,
        creation,
        name,
    })
}

/// The name and the creation that the node gives us.
fn read_naming(status: &[u8]) -> Option<(String, u32)> {
    let (length, rest) = status.strip_prefix(b"snamed:")?.split_first_chunk()?;
    let (name, rest) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
    let creation = u32::from_be_bytes(*rest.first_chunk()?);
    Some((String::from_utf8_lossy(name).into_owned(), creation))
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

fn own_host() -> String {
    let name = nix::unistd::gethostname().unwrap_or_default();
    let plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
    name.to_string_lossy().chars().filter(plain).collect()
}

fn random() -> io::Result<u32> {
    let mut bytes = [0; 4];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(u32::from_ne_bytes(bytes))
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
