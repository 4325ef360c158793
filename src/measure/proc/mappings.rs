//! One process's `smaps`, added up by the name of each mapping.

use std::io::{self, BufRead};

use indexmap::IndexMap;

use crate::event::MappingSize;
use crate::sys::procfs::number;

/// Beyond this many names, the smallest are added up as [`REST`].
const MOST_NAMES: usize = 256;
const REST: &str = "[smaller mappings]";

/// Only the names that have something resident. The file is read in pieces, since it has about
/// 1 KiB for each mapping.
pub fn read(mut file: impl BufRead) -> io::Result<IndexMap<String, MappingSize>> {
    let mut sizes: IndexMap<String, MappingSize> = IndexMap::new();
    let (mut line, mut current) = (Vec::new(), None);
    while file.read_until(b'\n', &mut line)? > 0 {
        // A mapping's first line starts with its address, and each of its fields with a capital.
        if !line[0].is_ascii_uppercase() {
            let name = name(&String::from_utf8_lossy(&line));
            current = Some(sizes.entry(name).or_default());
        } else if let (Some(size), Some(colon)) = (&mut current, memchr::memchr(b':', &line)) {
            match &line[..colon] {
                b"Rss" => size.resident += number(&line),
                b"Pss" => size.pss += number(&line),
                b"Private_Clean" | b"Private_Dirty" => size.private += number(&line),
                _ => {}
            }
        }
        line.clear();
    }
    sizes.retain(|_, size| size.resident > 0);
    if sizes.len() > MOST_NAMES {
        sizes.sort_by(|_, a, _, b| b.resident.cmp(&a.resident));
        let smallest = sizes.drain(MOST_NAMES - 1..).map(|(_, size)| size);
        let rest = smallest.fold(MappingSize::default(), |sum, size| sum + size);
        sizes.insert(REST.to_owned(), rest);
    }
    Ok(sizes)
}

/// From a line of address, permissions, offset, device, inode and path. Shared segments have no
/// path of their own, so the inode tells them apart, and is the same in every process.
fn name(line: &str) -> String {
    let mut fields = line.splitn(6, ' ').skip(4);
    let inode = fields.next().unwrap_or_default();
    match fields.next().unwrap_or_default().trim() {
        "" => "[anonymous]".to_owned(),
        "/dev/zero (deleted)" => format!("[shared {inode}]"),
        path if path.starts_with("/SYSV") => format!("[System V {inode}]"),
        path if path.starts_with("/memfd:") => {
            format!("[{} {inode}]", path[1..].trim_end_matches(" (deleted)"))
        }
        path => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mapping(inode: usize, path: &str) -> String {
        format!(
            "7f00-7f10 rw-p 00000000 00:01 {inode}    {path}\nSize: 64 kB\nRss: 12 kB\nPss: 8 kB\n\
             Pss_Dirty: 8 kB\nPrivate_Dirty: 4 kB\nVmFlags: rd wr\n"
        )
    }

    #[test]
    fn mappings_of_one_name_add_up_and_shared_segments_stay_apart() {
        let zero = "/dev/zero (deleted)";
        let text = [(0, ""), (5, "/a b.so"), (0, ""), (7, zero), (8, zero)]
            .map(|(inode, path)| mapping(inode, path));
        let sizes = read(text.concat().as_bytes()).unwrap();
        assert_eq!(
            Vec::from_iter(sizes.keys()),
            ["[anonymous]", "/a b.so", "[shared 7]", "[shared 8]"]
        );
        let size = sizes[0];
        assert_eq!((size.resident, size.pss, size.private), (24, 16, 8));
    }

    #[test]
    fn very_many_names_keep_their_total() {
        let text = String::from_iter((0..1000).map(|file| mapping(file, &format!("/{file}"))));
        let sizes = read(text.as_bytes()).unwrap();
        assert_eq!(sizes.len(), MOST_NAMES);
        assert_eq!(sizes.values().map(|size| size.pss).sum::<u64>(), 8000);
    }
}
