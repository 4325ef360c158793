//! The files that hold a tree's code. Each is opened when it is mapped, since it may be replaced
//! on disk afterwards, and parsed only once a stack leads into it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::binary::Binary;
use super::space::Mapping;
use super::{FunctionId, Functions, image, perf_map};
use crate::event::{FunctionKind, Pid};
use crate::sys::descriptors;

/// These act for their caller, which gets the blame for their time.
const SYSTEM_LIBRARIES: [&str; 6] = [
    "libc.so",
    "libc-",
    "libpthread",
    "ld-",
    "libstdc++",
    "[vdso]",
];
/// `mov $15, %rax; syscall`, to which every signal handler returns.
const SIGRETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];

/// An inode, with the time of its last change if it is still on disk.
type Version = (u64, Option<(i64, i64)>);

#[derive(Default)]
pub struct Files(HashMap<(Arc<str>, Version), Rc<CodeFile>>);

pub struct CodeFile {
    /// `None` if the file could not be had; its mapped image then stands in.
    on_disk: RefCell<Option<File>>,
    parsed: OnceCell<Option<(File, Binary)>>,
    /// By offset in the file.
    known: RefCell<HashMap<u64, Code>>,
}

/// What is at one address of a file.
#[derive(Clone, Copy)]
pub struct Code {
    pub function: FunctionId,
    /// The address as the file's own tables count it.
    pub address: u64,
    pub is_signal_return: bool,
}

impl Files {
    pub fn open(&mut self, pid: Pid, mapping: &Mapping) -> Rc<CodeFile> {
        let path = &mapping.path;
        let places = [
            path.to_string(),
            format!("/proc/{pid}/root{path}"),
            format!("/proc/{pid}/exe"),
        ];
        let found = places.iter().find_map(|place| {
            let about = std::fs::metadata(place).ok()?;
            (about.ino() == mapping.inode).then(|| (place, (about.mtime(), about.mtime_nsec())))
        });
        let version = (mapping.inode, found.map(|(_, changed)| changed));
        let file = self.0.entry((path.clone(), version)).or_insert_with(|| {
            Rc::new(CodeFile {
                on_disk: RefCell::new(found.and_then(|(place, _)| regular_file(place.as_ref()))),
                parsed: OnceCell::new(),
                known: RefCell::default(),
            })
        });
        file.clone()
    }
}

impl CodeFile {
    /// `None` if it is no ELF file, as a JIT's shared memory is not.
    pub fn code_at(
        &self,
        pid: Pid,
        mapping: &Mapping,
        address: u64,
        functions: &mut Functions,
    ) -> Option<(&Binary, Code)> {
        let (file, binary) = self
            .parsed
            .get_or_init(|| self.parse(pid, mapping))
            .as_ref()?;
        let offset = (address - mapping.range.start).wrapping_add(mapping.offset);
        let mut known = self.known.borrow_mut();
        let code = known.entry(offset).or_insert_with(|| {
            let address = binary.address_of(offset).unwrap_or(offset);
            // A return address is looked up by the byte before it.
            let mut next_bytes = [0; SIGRETURN.len()];
            let _ = file.read_at(&mut next_bytes, offset.wrapping_add(1));
            Code {
                function: function(binary.function_at(address), mapping.name(), functions),
                address,
                is_signal_return: next_bytes == SIGRETURN,
            }
        });
        Some((binary, *code))
    }

    fn parse(&self, pid: Pid, mapping: &Mapping) -> Option<(File, Binary)> {
        let file = (self.on_disk.take()).or_else(|| image::copy(pid, mapping))?;
        let binary = Binary::parse(&file)?;
        Some((file, binary))
    }
}

fn function(symbol: Option<String>, file: &str, functions: &mut Functions) -> FunctionId {
    let Some(symbol) = symbol else {
        return functions.add_unnamed(file);
    };
    match perf_map::erlang_built_in(&symbol, file) {
        Some(name) => functions.add(&name, FunctionKind::Erlang),
        None if SYSTEM_LIBRARIES.iter().any(|name| file.starts_with(name)) => {
            functions.add(&symbol, FunctionKind::Library)
        }
        None => functions.add(&symbol, FunctionKind::Native),
    }
}

/// Opening a device or a FIFO could have effects, or never return.
pub fn regular_file(path: &Path) -> Option<File> {
    path.is_file()
        .then(|| descriptors::open_without_waiting(path).ok())?
}
