//! Reading /proc without allocating: the sampler does it thousands of times a second.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// A buffer that is reused from file to file.
pub struct Buffer(Vec<u8>);

impl Default for Buffer {
    fn default() -> Self {
        Self(vec![0; 8192])
    }
}

impl Buffer {
    /// Reads a file that the kernel writes in one piece, so that one system call is enough.
    pub fn read(&mut self, file: &File) -> io::Result<&[u8]> {
        loop {
            match file.read_at(&mut self.0, 0)? {
                length if length < self.0.len() => return Ok(&self.0[..length]),
                length => self.0.resize(length * 2, 0),
            }
        }
    }

    /// Reads a file that comes a page at a time.
    pub fn read_whole(&mut self, file: &File) -> io::Result<&[u8]> {
        let mut length = 0;
        loop {
            if length == self.0.len() {
                self.0.resize(length * 2, 0);
            }
            match file.read_at(&mut self.0[length..], length as u64)? {
                0 => return Ok(&self.0[..length]),
                more => length += more,
            }
        }
    }

    pub fn read_path(&mut self, path: impl AsRef<Path>) -> io::Result<&[u8]> {
        self.read(&File::open(path)?)
    }
}

/// The first run of digits.
pub fn number(text: &[u8]) -> u64 {
    let digits = text
        .iter()
        .skip_while(|byte| !byte.is_ascii_digit())
        .take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |sum: u64, digit| {
        sum.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'))
    })
}

/// The numbers of a line such as that of schedstat.
pub fn numbers(line: &[u8]) -> impl Iterator<Item = u64> {
    line.split(|&byte| byte == b' ').map(number)
}

/// The `Key: value` lines of status, meminfo and smaps_rollup.
pub fn fields(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).filter_map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        let colon = line.iter().position(|&byte| byte == b':')?;
        Some((&line[..colon], &line[colon + 1..]))
    })
}

/// The entries of a folder that are numbers: processes, or threads.
pub fn ids_in(folder: impl AsRef<Path>) -> Vec<i32> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}
