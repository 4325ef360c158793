//! What is sent to a host that has no spawnscope: this binary, and the libraries that it is linked to.

use std::path::Path;
use std::process::Command;

use crate::failure::{Failure, Result};
use crate::{digest, sys};

const PROGRAM: &str = "spawnscope";

pub struct PayloadFile {
    pub name: String,
    pub content: Vec<u8>,
}

impl PayloadFile {
    fn read(name: &str, path: &Path) -> Result<Self> {
        let action = format!("read {} to copy it", path.display());
        let trouble = |error| Failure::cannot(action, &error, "check its permissions");
        Ok(Self {
            name: name.to_owned(),
            content: std::fs::read(path).map_err(trouble)?,
        })
    }

    pub fn hash(&self) -> String {
        digest::sha256([&self.content[..]])
    }
}

pub struct Payload {
    pub program: PayloadFile,
    /// The dynamic loader comes first. A static binary has none.
    pub libraries: Vec<PayloadFile>,
    /// Whether the user has built it for another architecture.
    pub is_foreign: bool,
}

impl Payload {
    /// This binary, unless the user has named a `foreign` one.
    pub fn new(foreign: Option<&Path>) -> Result<Self> {
        // The loader then lists the libraries, as for ldd. A static binary prints its version.
        let mut listing = Command::new(sys::OWN_BINARY);
        listing.arg("--version").env_remove("LD_PRELOAD");
        let output = listing.env("LD_TRACE_LOADED_OBJECTS", "1").output();
        let listing = output.map(|output| output.stdout).unwrap_or_default();
        let listing = String::from_utf8_lossy(&listing);
        let mut paths = Vec::from_iter(listing.lines().filter_map(|line| {
            let path = Path::new(line.rsplit_once(" (")?.0.rsplit("=> ").next()?.trim());
            Some((path.file_name()?.to_str()?, path)).filter(|_| path.is_absolute())
        }));
        paths.sort_by_key(|(name, _)| !name.starts_with("ld"));
        paths.retain(|_| foreign.is_none());
        let read = |(name, path)| PayloadFile::read(name, path);
        Ok(Self {
            program: read((PROGRAM, foreign.unwrap_or(sys::OWN_BINARY.as_ref())))?,
            libraries: paths.into_iter().map(read).collect::<Result<_>>()?,
            is_foreign: foreign.is_some(),
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &PayloadFile> {
        [&self.program].into_iter().chain(&self.libraries)
    }
}
