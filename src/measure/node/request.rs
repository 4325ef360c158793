//! What the probe can be asked to do, on an attached or a launched node.

use eetf::{Binary, Term};

use super::terms::{atom, integer, tuple};
use crate::event::Inspect;

#[derive(Clone, Copy)]
pub enum Request {
    Scan,
    Inspect(Inspect),
    StartProfile,
    StopProfile,
}

impl Request {
    pub(super) fn term(self) -> Term {
        match self {
            Self::Scan => atom("scan"),
            Self::StartProfile => atom("start_profile"),
            Self::StopProfile => atom("stop_profile"),
            Self::Inspect(Inspect {
                os_pid,
                process: [number, serial],
                with_data,
            }) => tuple([
                atom("inspect"),
                integer(os_pid),
                Binary::from(format!("<0.{number}.{serial}>").into_bytes()).into(),
                atom(&with_data.to_string()),
            ]),
        }
    }

    /// The request as a launched node's channel takes it.
    pub fn payload(self) -> Vec<u8> {
        let mut payload = b"probe".to_vec();
        let _ = self.term().encode(&mut payload);
        payload
    }
}
