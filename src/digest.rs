//! SHA-256, for cache keys, copied binaries and seals.

use sha2::{Digest, Sha256};

/// In hex, as `sha256sum` prints it for the parts one after another.
pub fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    parts.into_iter().for_each(|part| hasher.update(part));
    hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
