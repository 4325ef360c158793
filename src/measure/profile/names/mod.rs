//! From addresses to function names, and from registers to stacks.

mod binary;
mod files;
mod functions;
mod go;
mod image;
mod perf_map;
mod space;
mod unwind;

use std::collections::BTreeSet;

use framehop::x86_64::CacheX86_64;

pub use self::functions::{FunctionId, Functions};
pub use self::space::{Mapping, Space};
pub use self::unwind::{Position, Snapshot};

/// What all the processes of a trial share.
#[derive(Default)]
pub struct Symbolizer {
    pub functions: Functions,
    files: files::Files,
    unwind_rules: CacheX86_64,
    /// The programs that ran code which was compiled at run time, and gave it no names.
    pub lacking_names: BTreeSet<String>,
}
