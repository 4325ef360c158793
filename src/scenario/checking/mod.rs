//! Step 3: checking what does not depend on a point: `[run]`, the keys of each role, and curves.

pub mod curves;
pub mod limits;
pub mod precision;
pub mod quantity;
pub mod rates;
pub mod role_keys;
pub mod server;
pub mod settings;
