//! The free loopback port that `{port}` stands for in one trial.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use crate::scenario::PORT_MARK;

/// The default is for a trial that has none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Port(pub Option<u16>);

impl Port {
    /// The kernel picks it, and does not soon pick it again.
    pub fn find_free() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        Ok(Self(Some(listener.local_addr()?.port())))
    }

    pub fn fill(self, text: &str) -> String {
        let filled = |port: u16| text.replace(PORT_MARK, &port.to_string());
        self.0.map_or_else(|| text.to_owned(), filled)
    }
}
