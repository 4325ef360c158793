//! Tells this user's recordings from a stranger's, whose commands must not run unasked.
//!
//! A name or a host in the header could be written by anyone; a digest with a private key cannot.
//! The seal signs the digest of the header's line. The reader has already held that digest against
//! the bytes, so a seal still holds after the header has been sent on or has gained a field.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::event::Header;
use crate::{digest, folders};

const KEY_FILE: &str = "key";
const KEY_BYTES: u64 = 32;

/// The value for the header's `seal` field. `None` if no key can be stored; the recording then counts
/// as a stranger's.
pub fn sign(header: &Header) -> Option<String> {
    let folder = folders::data()?;
    if !folder.join(KEY_FILE).exists() {
        // This fails if another run creates the key first, and then that key is used.
        let _ = create_key(&folder);
    }
    seal_of(&header.digest()?)
}

pub fn is_own(header: &Header) -> bool {
    let digest = header.seal.as_ref().and_then(|seal| seal.split_once('.'));
    digest.is_some_and(|(digest, _)| seal_of(digest) == header.seal)
}

fn seal_of(digest: &str) -> Option<String> {
    let signature = digest::hmac_sha256(&read_key()?, digest.as_bytes())?;
    Some(format!("{digest}.{signature}"))
}

fn read_key() -> Option<Vec<u8>> {
    let key = fs::read(folders::data()?.join(KEY_FILE)).ok();
    key.filter(|key| key.len() as u64 == KEY_BYTES)
}

fn create_key(folder: &Path) -> io::Result<()> {
    folders::create_private(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open("/dev/urandom")?.take(KEY_BYTES), &mut draft)?;
    draft.persist_noclobber(folder.join(KEY_FILE))?;
    Ok(())
}
