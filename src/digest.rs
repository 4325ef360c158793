//! SHA-256 for cache keys and copied binaries, and its HMAC for signing recordings.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// The digest in hex, as `sha256sum` prints it for the parts one after another.
pub fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    parts.into_iter().for_each(|part| hasher.update(part));
    hex(&hasher.finalize())
}

/// The signature in hex.
pub fn hmac_sha256(key: &[u8], message: &[u8]) -> Option<String> {
    let hmac = Hmac::<Sha256>::new_from_slice(key).ok()?;
    Some(hex(&hmac.chain_update(message).finalize().into_bytes()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
