//! The table that Go keeps for its own tracebacks (`pclntab`, as of Go 1.18). It survives
//! stripping, and has each function's name and the size of its frame at each instruction.

const MAGIC_NUMBERS: [u32; 2] = [0xffff_fff0, 0xffff_fff1];

/// The header's words, after its first eight bytes.
#[derive(Clone, Copy)]
enum Header {
    FunctionCount = 0,
    TextStart = 2,
    Names = 3,
    ValueTables = 6,
    Functions = 7,
}

/// Offsets in a function's record.
const NAME_FIELD: usize = 4;
const FRAME_SIZES_FIELD: usize = 16;

pub struct GoTable {
    bytes: Vec<u8>,
    text_start: u64,
}

impl GoTable {
    /// Since Go 1.26 the header no longer says where the code begins; `text_start` then does.
    pub fn new(bytes: &[u8], text_start: u64) -> Option<Self> {
        let mut table = Self {
            bytes: bytes.to_vec(),
            text_start,
        };
        MAGIC_NUMBERS.contains(&table.u32_at(0)?).then_some(())?;
        if let start @ 1.. = table.header(Header::TextStart)? {
            table.text_start = start as u64;
        }
        Some(table)
    }

    pub fn name_at(&self, address: u64) -> Option<&[u8]> {
        let (record, _) = self.function_at(address)?;
        let name = self.table_of(record, NAME_FIELD, Header::Names)?;
        name.split(|byte| *byte == 0).next()
    }

    /// The distance from the stack pointer to the return address.
    pub fn frame_size_at(&self, address: u64) -> Option<u64> {
        let (record, distance) = self.function_at(address)?;
        let mut steps = (self.table_of(record, FRAME_SIZES_FIELD, Header::ValueTables)?).iter();
        let (mut size, mut covered) = (-1_i64, 0);
        while covered <= distance {
            let zigzag = varint(&mut steps).filter(|change| *change != 0)?;
            size += i64::from(zigzag >> 1) ^ -i64::from(zigzag & 1);
            covered = covered.checked_add(varint(&mut steps)?)?;
        }
        size.try_into().ok()
    }

    /// The offset of the function's record, and how far into the function the address is.
    fn function_at(&self, address: u64) -> Option<(usize, u32)> {
        let offset = u32::try_from(address.checked_sub(self.text_start)?).ok()?;
        let start = self.header(Header::Functions)?;
        let count = self.header(Header::FunctionCount)?;
        let (words, _) = self.bytes.get(start..)?.as_chunks::<4>();
        // One more entry marks the end of the last function.
        let entries = words.as_chunks::<2>().0.get(..=count)?;
        let after = entries.partition_point(|[entry, _]| u32::from_le_bytes(*entry) <= offset);
        let [entry, record] =
            (entries[..count].get(after.checked_sub(1)?)?).map(u32::from_le_bytes);
        Some((start + record as usize, offset.checked_sub(entry)?))
    }

    /// The part of a table that a field of a function's record points to.
    fn table_of(&self, record: usize, field: usize, table: Header) -> Option<&[u8]> {
        let whole = self.bytes.get(self.header(table)?..)?;
        whole.get(self.u32_at(record + field)? as usize..)
    }

    fn header(&self, word: Header) -> Option<usize> {
        let bytes = self.bytes.get(8 + 8 * word as usize..)?.first_chunk()?;
        Some(u64::from_le_bytes(*bytes) as usize)
    }

    fn u32_at(&self, offset: usize) -> Option<u32> {
        Some(u32::from_le_bytes(
            *self.bytes.get(offset..)?.first_chunk()?,
        ))
    }
}

fn varint(bytes: &mut std::slice::Iter<'_, u8>) -> Option<u32> {
    let mut value = 0;
    for (byte, shift) in bytes.zip((0..32).step_by(7)) {
        value |= u32::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}
