//! One process's `smaps_rollup`, in KiB.

use crate::event::Bounds;
use crate::sys::procfs::{fields, number};

/// One value for each kind of page.
pub type ByKind<T> = [T; 3];
pub const ANON: usize = 0;
pub const FILE: usize = 1;
pub const SHMEM: usize = 2;

#[derive(Debug, Clone, Copy, Default)]
pub struct Rollup {
    pub rss: u64,
    pub pss: u64,
    pub uss: u64,
    pub anon: u64,
    /// RSsh, which only `status` has.
    pub shmem: u64,
    /// Linux 5.3 is the first to give this.
    pub pss_by_kind: Option<ByKind<u64>>,
    pub private_hugetlb: u64,
    pub shared_hugetlb: u64,
    pub swap_pss: u64,
    pub lazy_free: u64,
}

impl Rollup {
    /// Adds up `smaps` as well. `None` for an address space that has gone.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut rollup = Self::default();
        for (key, value) in fields(text) {
            let field = match key {
                b"Rss" => &mut rollup.rss,
                b"Pss" => &mut rollup.pss,
                b"Pss_Anon" => &mut rollup.pss_by_kind.get_or_insert_default()[ANON],
                b"Pss_File" => &mut rollup.pss_by_kind.get_or_insert_default()[FILE],
                b"Pss_Shmem" => &mut rollup.pss_by_kind.get_or_insert_default()[SHMEM],
                b"Anonymous" => &mut rollup.anon,
                b"Private_Clean" | b"Private_Dirty" => &mut rollup.uss,
                b"Private_Hugetlb" => &mut rollup.private_hugetlb,
                b"Shared_Hugetlb" => &mut rollup.shared_hugetlb,
                b"SwapPss" => &mut rollup.swap_pss,
                b"LazyFree" => &mut rollup.lazy_free,
                _ => continue,
            };
            *field += number(value);
        }
        (rollup.rss > 0).then_some(rollup)
    }

    /// The PSS of each kind: exact, or on an old kernel as far as the other figures tell.
    pub fn shares(&self, may_share_anon: bool) -> ByKind<Bounds> {
        if let Some(by_kind) = self.pss_by_kind {
            return by_kind.map(Bounds::exactly);
        }
        let (mapped, high) = (self.rss.saturating_sub(self.anon), self.anon.min(self.pss));
        let low = match may_share_anon {
            true => self.pss.saturating_sub(mapped).min(high),
            false => high,
        };
        let beside = |other: u64| Bounds {
            low: (self.pss - high).saturating_sub(other),
            high: (self.pss - low).min(mapped.saturating_sub(other)),
        };
        let files = mapped.saturating_sub(self.shmem);
        [Bounds { low, high }, beside(self.shmem), beside(files)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mappings_of_an_old_kernel_add_up_to_a_rollup() {
        let mapping = "7f00-7f10 rw-p 00000000 00:00 0\nRss: 12 kB\nPss: 8 kB\nSwapPss: 2 kB\n\
                       Private_Hugetlb: 2048 kB\n";
        let sum = Rollup::parse(mapping.repeat(3).as_bytes()).unwrap();
        assert_eq!((sum.rss, sum.pss, sum.pss_by_kind), (36, 24, None));
        assert_eq!((sum.swap_pss, sum.private_hugetlb), (6, 6144));
    }
}
