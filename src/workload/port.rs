//! The free loopback port that `{port}` stands for in one trial.

use std::net::{Ipv4Addr, TcpListener};

use crate::failure::cause;
use crate::scenario::PORT_MARK;

/// The default is for a trial that has none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Port(pub Option<u16>);

impl Port {
    /// The kernel picks it, and does not soon pick it again.
    pub fn find_free() -> Result<Self, String> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
        address.map(|it| Self(Some(it.port()))).map_err(|error| {
            let cure = "bring the loopback interface up";
            format!(
                "there is no free port on 127.0.0.1: {}; {cure}",
                cause(&error)
            )
        })
    }

    pub fn fill(self, text: &str) -> String {
        let filled = |port: u16| text.replace(PORT_MARK, &port.to_string());
        self.0.map_or_else(|| text.to_owned(), filled)
    }
}
