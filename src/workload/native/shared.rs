//! Many readers of one shared mapping, and what the host's own figures make of it.

use std::io;

use super::crew::{Crew, pace};
use super::{Harness, check};
use crate::catalogue::Args;
use crate::event::HostMemory;
use crate::sys::mapping::{Mapping, Pages, page_size};

use crate::units::KIB;

const PAGE_TABLE_ENTRY: usize = 8;

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (page, processes) = (page_size(), args.count("processes"));
    let pages = args.count("memory") / page;
    let host = || std::fs::read("/proc/meminfo").map(|text| HostMemory::parse(&text));
    let before = host()?;
    let memory = Mapping::touched(pages * page, Pages::Shared)?;
    harness.hold()?;

    let read = |_| {
        let mut sum = 0;
        pace(pages, args.duration("duration"), |index| {
            sum += usize::from(memory[index * page])
        });
        check("the sum of the pages", sum, pages)
    };
    let (mut crew, _) = harness.timed(Some("fork"), |harness| {
        Crew::start(&mut harness.family, processes - 1, read)
    })?;
    harness.timed(Some("read"), |_| read(0).and_then(|()| crew.await_done()))?;
    harness.hold()?;
    let after = host()?;
    crew.dismiss(&mut harness.family)?;

    let rise = |figure: fn(&HostMemory) -> u64| {
        (figure(&after) as f64 - figure(&before) as f64) * KIB as f64
    };
    let page_tables = pages * processes * PAGE_TABLE_ENTRY;
    harness.answer(pages)?;
    harness.report(&[
        ("host_shmem_bytes", rise(|host| host.shmem)),
        ("host_cache_bytes", rise(|host| host.cache)),
        ("host_used_bytes", rise(HostMemory::unavailable)),
        ("host_classic_used_bytes", rise(HostMemory::classic_used)),
        ("host_page_tables_bytes", rise(|host| host.page_tables)),
        ("predicted_page_tables_bytes", page_tables as f64),
    ])
}
