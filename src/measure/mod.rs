//! The measuring side: runs trials under the keeper, samples them, and tells of it all in events.

mod allowance;
mod attach;
mod bench;
pub mod host;
mod inbox;
mod journal;
pub mod keeper;
mod limit;
mod observer;
mod output;
mod plan;
mod probe;
mod pss;
mod runner;
mod sampler;
mod tree;
mod trial;
mod window;

pub use attach::{Attachment, describe_process};
pub use inbox::{Inbox, Postbox};
pub use journal::{Journal, Sink};
pub use observer::Observer;
pub use runner::Runner;
