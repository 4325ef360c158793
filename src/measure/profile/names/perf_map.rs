//! The names of code that is made at run time, from the `/tmp/perf-PID.map` that Erlang, Python,
//! Node and the JVM write when they are asked to.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use super::files::regular_file;
use super::{FunctionId, Functions, Symbolizer};
use crate::event::{FunctionKind, Pid};
use crate::measure::profile::status::Status;
use crate::sys;

const ERLANG_EMULATOR: &str = "beam.smp";
/// The modules whose built-in functions are named `module_function_arity` in C.
const NATIVE_MODULES: &str = "atomics binary code erts_debug erts_internal ets lists maps math \
    os persistent_term re string unicode";
/// V8 puts new code where old code was, so known addresses are read again too.
const REREAD_AFTER: Duration = Duration::from_millis(10);
/// A lookup goes through every ancestor's map, and a chain of forks can be thousands long.
const MOST_ANCESTORS: usize = 8;

#[derive(Default)]
pub struct PerfMap {
    pid: Pid,
    /// An older file is that of an earlier process with the same pid.
    born: Option<SystemTime>,
    /// A forked child runs the code that its parent had made, under the parent's names.
    parent: Option<Rc<RefCell<PerfMap>>>,
    ancestors: usize,
    location: Option<Location>,
    /// By first address, each with its end.
    entries: BTreeMap<u64, (u64, String)>,
    bytes_read: u64,
    /// On the monotonic clock.
    last_read: Duration,
    /// The functions of the entries that have been used, by first address.
    used: HashMap<u64, MadeCode>,
    /// Addresses that had no name when they were met.
    placeholders: HashMap<u64, FunctionId>,
}

/// The file as the process names it, which may be in another mount or pid namespace.
struct Location {
    /// Its `/tmp`, kept open since the JVM writes the file as it exits.
    folder: File,
    inner_pid: u64,
    owner: u64,
}

#[derive(Clone, Copy)]
pub struct MadeCode {
    /// `None` for a frame that is not worth showing.
    pub function: Option<FunctionId>,
    pub is_python: bool,
}

impl Location {
    fn of(pid: Pid) -> Option<Self> {
        let status = Status::of(pid);
        let folder = File::open(format!("/proc/{pid}/root/tmp")).or_else(|_| File::open("/tmp"));
        Some(Self {
            folder: folder.ok()?,
            inner_pid: status.numbers("NSpid").last().unwrap_or(pid as u64),
            owner: (status.number("Uid")).unwrap_or(nix::unistd::getuid().as_raw().into()),
        })
    }

    fn path(&self) -> PathBuf {
        let (folder, pid) = (self.folder.as_raw_fd(), self.inner_pid);
        format!("/proc/self/fd/{folder}/perf-{pid}.map").into()
    }
}

impl PerfMap {
    pub fn new(pid: Pid, born: Option<SystemTime>, parent: Option<Rc<RefCell<Self>>>) -> Self {
        let parent = parent.filter(|parent| parent.borrow().ancestors < MOST_ANCESTORS);
        Self {
            pid,
            born,
            ancestors: parent.as_ref().map_or(0, |it| it.borrow().ancestors + 1),
            parent,
            last_read: sys::now(),
            ..Self::default()
        }
    }

    pub fn code_at(&mut self, address: u64, functions: &mut Functions) -> MadeCode {
        if sys::now() > self.last_read + REREAD_AFTER {
            self.read_more();
        }
        let mut found = self.find(address, functions);
        if found.is_none() && !self.placeholders.contains_key(&address) {
            self.read_more();
            found = self.find(address, functions);
        }
        found.unwrap_or_else(|| {
            let placeholder = self.placeholders.entry(address);
            MadeCode {
                function: Some(*placeholder.or_insert_with(|| functions.add_placeholder())),
                is_python: false,
            }
        })
    }

    /// Gives the placeholders their names. Runtimes leave the file behind, so for a process that
    /// we started it is removed.
    pub fn close(&mut self, program: &str, is_ours: bool, symbolizer: &mut Symbolizer) {
        let functions = &mut symbolizer.functions;
        let has_file = self.read_more().is_some();
        for (address, placeholder) in std::mem::take(&mut self.placeholders) {
            let function = match self.find(address, functions) {
                Some(code) => code.function,
                None => {
                    if self.entries.is_empty() {
                        symbolizer.lacking_names.insert(program.to_owned());
                    }
                    Some(functions.add_unnamed("memory"))
                }
            };
            functions.resolve(placeholder, function);
        }
        if let Some(location) = self.location.take().filter(|_| is_ours && has_file) {
            let _ = std::fs::remove_file(location.path());
        }
    }

    fn find(&mut self, address: u64, functions: &mut Functions) -> Option<MadeCode> {
        let own = self.entries.range(..=address).next_back();
        let Some((start, (_, entry))) = own.filter(|(_, (end, _))| address < *end) else {
            return self.parent.as_ref()?.borrow_mut().find(address, functions);
        };
        Some(*self.used.entry(*start).or_insert_with(|| MadeCode {
            function: function(entry).map(|(name, kind)| functions.add(&name, kind)),
            is_python: entry.starts_with("py::"),
        }))
    }

    fn read_more(&mut self) -> Option<()> {
        self.last_read = sys::now();
        if let Some(parent) = &self.parent {
            parent.borrow_mut().read_more();
        }
        if self.location.is_none() {
            self.location = Location::of(self.pid);
        }
        let location = self.location.as_ref()?;
        let mut file = regular_file(&location.path())?;
        let about = file.metadata().ok()?;
        // Anyone can write to /tmp.
        let is_trusted = [location.owner, 0].contains(&about.uid().into());
        (is_trusted && Some(about.modified().ok()?) >= self.born).then_some(())?;
        file.seek(SeekFrom::Start(self.bytes_read)).ok()?;
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.bytes_read += line.len() as u64;
            self.add(String::from_utf8_lossy(&line).trim_end());
            line.clear();
        }
        Some(())
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let mut fields = line.splitn(3, ' ');
        let mut number = || u64::from_str_radix(fields.next()?.trim_start_matches("0x"), 16).ok();
        let (start, size) = (number()?, number().filter(|size| *size > 0)?);
        let (end, name) = (start.checked_add(size)?, fields.next()?);
        let replaced = Vec::from_iter(self.entries.range(start..end).map(|(start, _)| *start));
        for start in replaced {
            self.entries.remove(&start);
            self.used.remove(&start);
        }
        self.entries.insert(start, (end, name.to_owned()));
        Some(())
    }
}

/// `None` for the stubs that Erlang's JIT shares between functions, which say nothing.
fn function(entry: &str) -> Option<(String, FunctionKind)> {
    let script = python(entry).or_else(|| javascript(entry));
    if let Some(name) = script.or_else(|| java(entry)) {
        return Some((name, FunctionKind::Script));
    }
    let name = entry
        .trim_start_matches('$')
        .trim_end_matches("-CodeInfoPrologue");
    if name.starts_with("global::") || name.ends_with("::codeHeader") {
        return None;
    }
    Some(match erlang(name) {
        Some(name) => (name, FunctionKind::Erlang),
        None => (name.to_owned(), FunctionKind::Native),
    })
}

fn in_file(name: &str, path: &str) -> String {
    format!("{name} ({})", path.rsplit('/').next().unwrap_or(path))
}

fn python(entry: &str) -> Option<String> {
    let (name, path) = entry.strip_prefix("py::")?.split_once(':')?;
    Some(in_file(name, path))
}

/// V8 has an entry for each tier of a function, which a sign before the name tells apart.
fn javascript(entry: &str) -> Option<String> {
    let (tag, rest) = entry.split_once(':')?;
    let is_function = ["JS", "LazyCompile", "Function", "Script", "Eval"].contains(&tag);
    let rest = rest.trim_start_matches(['~', '^', '+', '*', '\'']);
    let (name, place) = rest.split_once(' ').filter(|_| is_function)?;
    let without_column = place.rsplit_once(':').map_or(place, |(line, _)| line);
    let name = if name.is_empty() { "anonymous" } else { name };
    Some(in_file(name, without_column))
}

fn java(entry: &str) -> Option<String> {
    let (head, _parameters) = entry.strip_suffix(')')?.split_once('(')?;
    let (_result, name) = head.split_once(' ')?;
    name.contains('.').then(|| name.to_owned())
}

fn erlang(entry: &str) -> Option<String> {
    entry.rsplit_once('/')?.1.parse::<u8>().ok()?;
    let (module, function) = entry.split_once(':')?;
    Some(match module.trim_matches('\'').strip_prefix("Elixir.") {
        Some(module) => format!("{module}.{}", function.replace('\'', "")),
        None => entry.to_owned(),
    })
}

/// `lists:member/2` for the emulator's `lists_member_2`.
pub fn erlang_built_in(symbol: &str, file: &str) -> Option<String> {
    (file == ERLANG_EMULATOR).then_some(())?;
    let (name, arity) = symbol.rsplit_once('_')?;
    arity.parse::<u8>().ok().filter(|arity| *arity <= 4)?;
    let in_module = (NATIVE_MODULES.split_whitespace())
        .find_map(|module| Some((module, name.strip_prefix(module)?.strip_prefix('_')?)))
        .filter(|(_, function)| !function.starts_with("to_") && *function != "part");
    match (in_module, name) {
        (Some((module, function)), _) => Some(format!("{module}:{function}/{arity}")),
        (_, "ebif_plusplus") => Some("erlang:'++'/2".to_owned()),
        (_, "ebif_minusminus") => Some("erlang:'--'/2".to_owned()),
        (_, "ebif_bang") => Some("erlang:'!'/2".to_owned()),
        _ if name.starts_with("erts_") || name.starts_with("ebif_") => None,
        _ => Some(format!("erlang:{name}/{arity}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_are_written_as_their_language_does() {
        for (entry, name) in [
            ("$lists:seq/2-CodeInfoPrologue", "lists:seq/2"),
            ("$'Elixir.Enum':'all?'/1", "Enum.all?/1"),
            ("py::Shop.add:/srv/shop.py", "Shop.add (shop.py)"),
            ("JS:*add /srv/shop.js:12:3", "add (shop.js:12)"),
            ("LazyCompile:~ /srv/shop.js:1:1", "anonymous (shop.js:1)"),
            ("long a.Shop.add(int, java.lang.String)", "a.Shop.add"),
            ("StubRoutines (1)", "StubRoutines (1)"),
        ] {
            assert_eq!(function(entry).unwrap().0, name);
        }
        assert_eq!(function("$global::call_bif_shared"), None);
        let built_in = |symbol| erlang_built_in(symbol, ERLANG_EMULATOR);
        assert_eq!(built_in("lists_member_2").unwrap(), "lists:member/2");
        assert_eq!(
            built_in("binary_to_term_1").unwrap(),
            "erlang:binary_to_term/1"
        );
        assert_eq!(built_in("erts_schedule"), None);
    }
}
