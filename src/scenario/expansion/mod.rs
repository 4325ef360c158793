//! Step 4: sweeping the params into points, and putting each point's values into its roles.

pub mod peers;
pub mod range;
pub mod role_for_point;
pub mod shell;
pub mod sweep;
pub mod template;
pub mod workloads;
