//! An ELF file as far as it is mapped, for one that is not on disk: the vdso, or a library that
//! was upgraded under a running server. It lacks section headers, so its tables are found as the
//! loader finds them.

use std::fs::File;
use std::os::unix::fs::FileExt;

use nix::sys::memfd::{MFdFlags, memfd_create};
use object::read::elf::{Dyn, ProgramHeader};
use object::{Endianness, elf};

use super::binary::Elf;
use super::space::Mapping;
use crate::event::Pid;

const VDSO: &str = "[vdso]";
const LARGEST_PART: u64 = 512 << 20;

pub fn copy(pid: Pid, mapping: &Mapping) -> Option<File> {
    // Every process has the same vdso, and ours cannot have ended.
    let pid = match &*mapping.path {
        VDSO => crate::sys::own_pid(),
        _ => pid,
    };
    let memory = File::open(format!("/proc/{pid}/mem")).ok()?;
    let mut parts = Mapping::read_all(pid);
    parts.retain(|part| part.inode == mapping.inode && part.name() == mapping.name());
    let mut magic = [0; 4];
    let head = parts.iter().find(|part| part.offset == 0)?;
    memory.read_exact_at(&mut magic, head.range.start).ok()?;
    (magic == elf::ELFMAG).then_some(())?;

    let image = File::from(memfd_create("image", MFdFlags::MFD_CLOEXEC).ok()?);
    for Mapping { range, offset, .. } in parts {
        let mut bytes = vec![0; (range.end - range.start).min(LARGEST_PART) as usize];
        let length = memory.read_at(&mut bytes, range.start).unwrap_or(0);
        image.write_all_at(&bytes[..length], offset).ok()?;
    }
    // Without this, the parser would look for the section headers, which were never mapped.
    const SECTION_HEADERS_FIELD: u64 = 0x28;
    image.write_all_at(&[0; 8], SECTION_HEADERS_FIELD).ok()?;
    Some(image)
}

/// The bytes from one of the file's addresses to the end of their segment.
fn bytes_from<'a>(file: &Elf<'a>, address: u64) -> Option<&'a [u8]> {
    let endian = file.endian();
    let mut loaded =
        (file.elf_program_headers().iter()).filter(|it| it.p_type(endian) == elf::PT_LOAD);
    loaded.find_map(|segment| {
        let skipped = address.checked_sub(segment.p_vaddr(endian))?;
        (skipped < segment.p_filesz(endian)).then_some(())?;
        (segment.data(endian, file.data()).ok()?).get(skipped as usize..)
    })
}

/// The address and the bytes of `.eh_frame_hdr`, and then of `.eh_frame`.
pub fn unwind_tables<'a>(file: &Elf<'a>) -> Option<[(u64, &'a [u8]); 2]> {
    const RELATIVE_32_BITS: u8 = 0x1b;
    let endian = file.endian();
    let mut segments = file.elf_program_headers().iter();
    let segment = segments.find(|it| it.p_type(endian) == elf::PT_GNU_EH_FRAME)?;
    let address = segment.p_vaddr(endian);
    let header = segment.data(endian, file.data()).ok()?;
    let &[_, RELATIVE_32_BITS, _, _, a, b, c, d, ..] = header else {
        return None;
    };
    let frames =
        (address.wrapping_add(4)).wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
    Some([(address, header), (frames, bytes_from(file, frames)?)])
}

/// The exported symbols and their strings, which linkers put side by side.
pub fn dynamic_symbols<'a>(file: &Elf<'a>) -> Option<(&'a [elf::Sym64<Endianness>], &'a [u8])> {
    let endian = file.endian();
    let segments = file.elf_program_headers();
    let entries = (segments.iter()).find_map(|it| it.dynamic(endian, file.data()).ok()?)?;
    let value = |tag| {
        let entry = entries.iter().find(|entry| entry.d_tag(endian) == tag)?;
        Some(entry.d_val(endian))
    };
    let (symbols, strings) = (value(elf::DT_SYMTAB)?, value(elf::DT_STRTAB)?);
    let length = strings.checked_sub(symbols)? as usize;
    // glibc's loader has added the load address to both. That is a whole number of pages, so the
    // table is at the first page where an empty symbol and then an empty string are found.
    const PAGE: u64 = 4096;
    const SYMBOL_BYTES: usize = size_of::<elf::Sym64<Endianness>>();
    let first = segments
        .iter()
        .find(|it| it.p_type(endian) == elf::PT_LOAD)?;
    let start = first.p_vaddr(endian) / PAGE * PAGE + symbols % PAGE;
    let candidates = (0..=first.p_filesz(endian) / PAGE).map(|page| start + page * PAGE);
    let bytes = candidates
        .filter_map(|address| bytes_from(file, address))
        .find(|bytes| bytes.starts_with(&[0; SYMBOL_BYTES]) && bytes.get(length) == Some(&0))?;
    let (table, strings) = bytes.split_at(length);
    let table = object::pod::slice_from_bytes(table, length / SYMBOL_BYTES).ok()?;
    Some((table.0, strings.get(..value(elf::DT_STRSZ)? as usize)?))
}
