//! What the nodes of one trial share, to find and to trust each other.

use std::fs::File;
use std::io::{self, Read};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use tempfile::TempDir;

use crate::workload::Workspace;

/// These flags select `scope_dist.erl`. Without `-nocookie`, erl would read or create `~/.erlang.cookie`.
pub const FLAGS: [&str; 5] = [
    "-proto_dist",
    "scope",
    "-epmd_module",
    "scope_dist",
    "-nocookie",
];

pub struct Cluster {
    /// The cookie reaches the nodes only through their private channels.
    pub cookie: String,
    /// Where each node writes its port.
    pub folder: TempDir,
}

impl Cluster {
    pub fn new(workspace: &mut Workspace) -> io::Result<Self> {
        let mut secret = [0; 32];
        File::open("/dev/urandom")?.read_exact(&mut secret)?;
        Ok(Self {
            cookie: BASE64_URL_SAFE_NO_PAD.encode(secret),
            folder: tempfile::tempdir_in(workspace.scratch()?)?,
        })
    }
}
