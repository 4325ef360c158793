//! The measuring side: runs trials under keepers, samples them, and tells of it all in events.

mod commands;
mod context;
mod events;
pub mod host;
pub mod keeper;
pub mod mark;
mod node;
mod proc;
pub mod profile;
mod run;
mod sampling;
mod trial;

pub use commands::{CommandQueue, CommandSender};
pub use context::Context;
pub use events::{EventWriter, Sink};
pub use node::{Access, NodeName};
pub use run::{Assignment, AttachTo, Attachment, Runner, process_name};
pub use sampling::Observer;
