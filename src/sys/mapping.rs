//! Anonymous memory from mmap(2), private or shared with forked children.

use std::io;
use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64};

use nix::sys::mman::{MapFlags, MmapAdvise, ProtFlags, madvise, mmap_anonymous, mprotect, munmap};
use nix::unistd::SysconfVar;

/// # Safety
/// Every bit pattern must be a valid value, and the type must need no drop.
pub unsafe trait Plain {}
// SAFETY: a number.
unsafe impl Plain for u8 {}
// SAFETY: a number.
unsafe impl Plain for f64 {}

// SAFETY: laid out as a number.
unsafe impl Plain for AtomicU32 {}
// SAFETY: laid out as a number.
unsafe impl Plain for AtomicU64 {}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pages {
    Private,
    /// Private, in transparent huge pages where the kernel allows.
    Huge,
    /// Processes must write disjoint parts, or use atomics.
    Shared,
}

pub struct Mapping<T: Plain> {
    start: NonNull<T>,
    bytes: NonZeroUsize,
    length: usize,
}

pub fn page_size() -> usize {
    super::sysconf(SysconfVar::PAGE_SIZE, 4096)
}

impl<T: Plain> Mapping<T> {
    /// `length` zeroes, of which no page is resident until it is touched.
    pub fn new(length: usize, pages: Pages) -> io::Result<Self> {
        let bytes = (length.checked_mul(size_of::<T>())).ok_or(io::ErrorKind::OutOfMemory)?;
        let bytes = NonZeroUsize::new(bytes).unwrap_or(NonZeroUsize::MIN);
        let (sharing, advice) = match pages {
            Pages::Private => (MapFlags::MAP_PRIVATE, MmapAdvise::MADV_NOHUGEPAGE),
            Pages::Huge => (MapFlags::MAP_PRIVATE, MmapAdvise::MADV_HUGEPAGE),
            Pages::Shared => (MapFlags::MAP_SHARED, MmapAdvise::MADV_NOHUGEPAGE),
        };
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: the kernel picks the address, so no existing memory is affected, and the advice
        // changes no contents. A kernel without huge pages refuses the advice, which is harmless.
        let start = unsafe {
            let start = mmap_anonymous(None, bytes, access, sharing | MapFlags::MAP_NORESERVE)?;
            let _ = madvise(start, bytes.get(), advice);
            start.cast()
        };
        Ok(Self {
            start,
            bytes,
            length,
        })
    }
}

impl Mapping<u8> {
    /// Memory that is resident, since a 1 has been written at the start of each page.
    pub fn touched(bytes: usize, pages: Pages) -> io::Result<Self> {
        let mut memory = Self::new(bytes, pages)?;
        (memory.iter_mut().step_by(page_size())).for_each(|byte| *byte = 1);
        Ok(memory)
    }
}

impl Mapping<f64> {
    /// The numbers, which the kernel now guards against writes; they stay mapped until exit.
    pub fn into_read_only(self) -> io::Result<&'static [f64]> {
        let mapping = Box::leak(Box::new(self));
        let (start, bytes) = (mapping.start.cast(), mapping.bytes.get());
        // SAFETY: the range is this mapping, to which only a shared reference is left.
        unsafe { mprotect(start, bytes, ProtFlags::PROT_READ) }?;
        Ok(mapping)
    }
}

impl<T: Plain> Deref for Mapping<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, holds `length` items, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl<T: Plain> DerefMut for Mapping<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and `self` is borrowed alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

impl<T: Plain> Drop for Mapping<T> {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping, and no borrow of it outlives `self`.
        let _ = unsafe { munmap(self.start.cast(), self.bytes.get()) };
    }
}
