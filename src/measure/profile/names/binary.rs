//! The symbols and unwind tables of one ELF file.

use std::fs::File;
use std::ops::Range;

use framehop::x86_64::UnwinderX86_64;
use framehop::{ExplicitModuleSectionInfo, Module, Unwinder};
use object::read::elf::{ElfFile64, ProgramHeader, Sym};
use object::{Endianness, Object, ObjectSection, ReadCache, elf};

use super::files::regular_file;
use super::go::GoTable;
use super::image;

pub type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<&'a File>>;

/// All its addresses are the file's own, so that every process that maps it shares one.
pub struct Binary {
    /// The executable segments: their place in the file, and their first address.
    segments: Vec<(Range<u64>, u64)>,
    symbols: Symbols,
    pub unwinder: UnwinderX86_64<Vec<u8>>,
    pub go: Option<GoTable>,
}

#[derive(Default)]
struct Symbols {
    /// By address, each with the offset of its name in `strings`.
    functions: Vec<(Range<u64>, usize)>,
    strings: Vec<u8>,
}

impl Binary {
    pub fn parse(file: &File) -> Option<Self> {
        let data = ReadCache::new(file);
        let file = Elf::parse(&data).ok()?;
        let endian = file.endian();
        let segments = (file.elf_program_headers().iter())
            .filter(|header| header.p_type(endian) == elf::PT_LOAD)
            .filter(|header| header.p_flags(endian).contains(elf::PF_X))
            .map(|header| {
                let (offset, size) = header.file_range(endian);
                (offset..offset.saturating_add(size), header.p_vaddr(endian))
            });
        let symbols = Symbols::full(&file)
            .or_else(|| Symbols::of_debug_file(file.build_id().ok()??))
            .or_else(|| Symbols::exported(&file));
        Some(Self {
            segments: segments.collect(),
            symbols: symbols.unwrap_or_default(),
            unwinder: unwinder(&file),
            go: go_table(&file),
        })
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (place, address) = (self.segments.iter()).find(|(place, _)| place.contains(&offset))?;
        address.checked_add(offset - place.start)
    }

    pub fn function_at(&self, address: u64) -> Option<String> {
        if let Some(name) = self.go.as_ref().and_then(|go| go.name_at(address)) {
            return Some(String::from_utf8_lossy(name).into_owned());
        }
        let Symbols { functions, strings } = &self.symbols;
        let after = functions.partition_point(|(range, _)| range.start <= address);
        let (_, name) = (functions[..after].last()).filter(|(range, _)| address < range.end)?;
        Some(demangle(&String::from_utf8_lossy(string(strings, *name))))
    }
}

/// A section's address and bytes.
fn section<'a>(file: &Elf<'a>, name: &str) -> Option<(u64, &'a [u8])> {
    let section = file.section_by_name(name)?;
    Some((section.address(), section.data().ok()?))
}

fn unwinder(file: &Elf<'_>) -> UnwinderX86_64<Vec<u8>> {
    let [header, frames] = match section(file, ".eh_frame") {
        Some(frames) => [section(file, ".eh_frame_hdr"), Some(frames)],
        None => image::unwind_tables(file).map_or([None; 2], |tables| tables.map(Some)),
    };
    let range = |(start, bytes): (u64, &[u8])| start..start.saturating_add(bytes.len() as u64);
    let sections = ExplicitModuleSectionInfo {
        eh_frame_svma: frames.map(range),
        eh_frame: frames.map(|(_, bytes)| bytes.to_vec()),
        eh_frame_hdr_svma: header.map(range),
        eh_frame_hdr: header.map(|(_, bytes)| bytes.to_vec()),
        ..ExplicitModuleSectionInfo::default()
    };
    let mut unwinder = UnwinderX86_64::new();
    unwinder.add_module(Module::new(String::new(), 0..u64::MAX, 0, sections));
    unwinder
}

fn go_table(file: &Elf<'_>) -> Option<GoTable> {
    /// The offset of `text` in the runtime's `moduledata`. With cgo, C code comes before it.
    const TEXT_FIELD: usize = 176;
    let (_, table) =
        section(file, ".gopclntab").or_else(|| section(file, ".data.rel.ro.gopclntab"))?;
    let of_module = section(file, ".go.module")
        .and_then(|(_, bytes)| bytes.get(TEXT_FIELD..)?.first_chunk().copied())
        .map(u64::from_le_bytes)
        .filter(|start| *start != 0);
    let text_start = of_module.or_else(|| Some(file.section_by_name(".text")?.address()))?;
    GoTable::new(table, text_start)
}

impl Symbols {
    fn full(file: &Elf<'_>) -> Option<Self> {
        let (_, strings) = section(file, ".strtab")?;
        Self::read(file.endian(), file.elf_symbol_table().symbols(), strings)
    }

    fn exported(file: &Elf<'_>) -> Option<Self> {
        let (table, strings) = match section(file, ".dynstr") {
            Some((_, strings)) => (file.elf_dynamic_symbol_table().symbols(), strings),
            None => image::dynamic_symbols(file)?,
        };
        Self::read(file.endian(), table, strings)
    }

    /// Where distributions install the symbols that they have stripped.
    fn of_debug_file(build_id: &[u8]) -> Option<Self> {
        let hex: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        let (folder, name) = hex.split_at_checked(2)?;
        let path = format!("/usr/lib/debug/.build-id/{folder}/{name}.debug");
        let file = regular_file(path.as_ref())?;
        Self::full(&Elf::parse(&ReadCache::new(&file)).ok()?)
    }

    fn read(endian: Endianness, table: &[elf::Sym64<Endianness>], strings: &[u8]) -> Option<Self> {
        let mut functions: Vec<_> = (table.iter())
            .filter(|symbol| symbol.st_type() == elf::STT_FUNC && symbol.st_size(endian) > 0)
            .filter(|symbol| !symbol.is_undefined(endian))
            .map(|symbol| {
                let start = symbol.st_value(endian);
                let end = start.saturating_add(symbol.st_size(endian));
                (start..end, symbol.st_name(endian) as usize)
            })
            .collect();
        // A function's shortest name is the familiar one: not __libc_malloc.
        functions.sort_unstable_by(|(one, name), (other, alias)| {
            let length = |name| string(strings, name).len();
            (one.start.cmp(&other.start)).then_with(|| length(*name).cmp(&length(*alias)))
        });
        functions.dedup_by_key(|(range, _)| range.start);
        (!functions.is_empty()).then(|| Self {
            functions,
            strings: strings.to_vec(),
        })
    }
}

fn string(strings: &[u8], offset: usize) -> &[u8] {
    let rest = strings.get(offset..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}

/// Without parameters, hashes and the compiler's suffixes, so that a function has one name.
fn demangle(symbol: &str) -> String {
    const SUFFIXES: [&str; 6] = [
        ".cold",
        ".part.",
        ".isra.",
        ".constprop.",
        ".lto_priv.",
        "@",
    ];
    let ends = SUFFIXES.iter().filter_map(|suffix| symbol.find(suffix));
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    let symbol = &symbol[..ends.min().unwrap_or(symbol.len())];
    let options = cpp_demangle::DemangleOptions::new()
        .no_params()
        .no_return_type();
    let cpp = symbol.starts_with("_Z").then(|| {
        let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
        parsed.demangle_with_options(&options).ok()
    });
    cpp.flatten().unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_are_demangled_and_lose_their_suffixes() {
        assert_eq!(
            demangle("_ZN5shape6Circle4areaEi.cold"),
            "shape::Circle::area"
        );
        assert_eq!(demangle("_ZN4demo4work17h0123456789abcdefE"), "demo::work");
        assert_eq!(demangle("heavy.constprop.0"), "heavy");
        assert_eq!(demangle("f"), "f");
    }
}
