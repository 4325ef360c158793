//! The header files that an Erlang source includes, which travel and are recorded with it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;

/// The headers that `file` includes, directly or through another. All paths start from `folder`.
pub fn headers_of(file: &str, folder: &Path) -> Vec<String> {
    let source = Path::new(file);
    let mut found = IndexSet::from([source.to_owned()]);
    let mut next = 0;
    while let Some(including) = found.get_index(next).cloned() {
        let code = fs::read(folder.join(&including)).unwrap_or_default();
        for name in included_names(&String::from_utf8_lossy(&code)) {
            // The order in which `scope_compile.erl` has the compiler search.
            let candidates = [
                including.with_file_name(name),
                PathBuf::from(name),
                source.with_file_name(name),
                source.with_file_name("include").join(name),
                source.with_file_name("../include").join(name),
            ];
            let mut candidates = candidates.iter().map(|path| simplified(path));
            found.extend(candidates.find(|path| folder.join(path).is_file()));
        }
        next += 1;
    }
    let headers = found.iter().skip(1);
    headers.map(|path| path.display().to_string()).collect()
}

/// The names in `-include` and `-include_lib` lines.
fn included_names(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter_map(|line| {
        let directive = line.trim_start().strip_prefix('-')?.trim_start();
        directive.strip_prefix("include")?.split('"').nth(1)
    })
}

/// `src/../include/a.hrl` becomes `include/a.hrl`, which unpacks to the same place on another host.
pub(in crate::scenario) fn simplified(path: &Path) -> PathBuf {
    let mut simple = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if simple.file_name().is_some() => drop(simple.pop()),
            part => simple.push(part),
        }
    }
    simple
}
