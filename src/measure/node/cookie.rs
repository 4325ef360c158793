//! The secret that lets us into a node. It can be neither printed nor serialised: only digests of it
//! leave this file.

use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};

use super::local;
use crate::event::Pid;
use crate::failure::{Failure, Result, cause};

pub const CURE: &str =
    "put the node's cookie in a file and name that with --cookie-file, or set RELEASE_COOKIE";
/// A cookie is an atom.
const LONGEST: usize = 255;

pub struct Cookie {
    secret: Vec<u8>,
    /// Where it was found, for messages.
    pub source: String,
}

impl Cookie {
    /// The cookies to try, in order: that of `file` alone, or else the node's own and then the user's.
    pub fn candidates(file: Option<&Path>, node: Option<Pid>) -> Result<Vec<Self>> {
        if let Some(file) = file {
            // The path is not repeated, in case the cookie itself was typed in its place.
            return Ok(vec![Self::read(file, "the file of --cookie-file")?]);
        }
        Ok(match (node.and_then(Self::of_node), Self::of_user()) {
            (Some(own), Ok(users)) if own.secret != users.secret => vec![own, users],
            (Some(own), _) => vec![own],
            (None, users) => vec![users?],
        })
    }

    fn of_user() -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        if let Some(secret) = variable("RELEASE_COOKIE") {
            return Self::new(&secret.into_vec(), "RELEASE_COOKIE");
        }
        let [home, config] = ["HOME", "XDG_CONFIG_HOME"].map(|it| variable(it).map(PathBuf::from));
        let file = file_in(home, config).ok_or_else(|| {
            Failure::Input(format!("there is no cookie in ~/.erlang.cookie; {CURE}"))
        })?;
        Self::read(&file, &file.to_string_lossy())
    }

    /// Only the node's own user and root get this. The node names its home itself, so a file there
    /// that is another user's is not read.
    fn of_node(pid: Pid) -> Option<Self> {
        let root = PathBuf::from(format!("/proc/{pid}/root"));
        root.read_link().ok()?;
        if let Some(secret) = local::flag(pid, "-setcookie") {
            return Self::new(secret.as_bytes(), "the node's -setcookie").ok();
        }
        let home = root.join(local::flag(pid, "-home")?.trim_start_matches('/'));
        let file = file_in(Some(home), None)?;
        let owner = |path: &Path| Some(path.metadata().ok()?.uid());
        let is_own = owner(&file)? == owner(root.parent()?)?;
        is_own.then(|| Self::read(&file, "the node's own .erlang.cookie").ok())?
    }

    fn read(file: &Path, source: &str) -> Result<Self> {
        let mut content = Vec::new();
        crate::sys::descriptors::open_without_waiting(file)
            .and_then(|file| file.take(4 * LONGEST as u64).read_to_end(&mut content))
            .map_err(|it| {
                Failure::Input(format!("cannot read {source}: {}; {CURE}", cause(&it)))
            })?;
        Self::new(&content, source)
    }

    fn new(content: &[u8], source: &str) -> Result<Self> {
        let secret = content.trim_ascii().to_vec();
        if secret.is_empty() || secret.len() > LONGEST || secret.contains(&b'\n') {
            return Err(Failure::Input(format!(
                "{source} does not hold a cookie, which is one line of at most {LONGEST} characters; {CURE}"
            )));
        }
        let source = source.to_owned();
        Ok(Self { secret, source })
    }

    /// The answer to a challenge in the handshake.
    pub fn digest(&self, challenge: u32) -> [u8; 16] {
        let digest = Md5::new_with_prefix(&self.secret).chain_update(challenge.to_string());
        digest.finalize().into()
    }
}

/// The places where erl looks.
fn file_in(home: Option<PathBuf>, config: Option<PathBuf>) -> Option<PathBuf> {
    let config = config.or_else(|| Some(home.as_ref()?.join(".config")));
    let folders = [home, config.map(|config| config.join("erlang"))];
    let mut files = folders.iter().flatten().map(|it| it.join(".erlang.cookie"));
    files.find(|file| file.exists())
}
