//! Copy on write: children write to pages that they share with their parent.

use std::io;

use super::crew::{Crew, Gate, pace};
use super::{Harness, check};
use crate::catalogue::Args;
use crate::sys::mapping::{Mapping, Pages, page_size};

/// The writing stops this often for a PSS pass, which is too dear to be taken while it is timed.
const STAGES: usize = 2;

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (page, children) = (page_size(), args.count("children"));
    let pages = args.count("memory") / page;
    let written = pages * args.count("write_percent") / 100;
    let mut memory = Mapping::touched(pages * page, Pages::Private)?;
    let sum = |memory: &[u8]| memory.iter().step_by(page).map(|&it| it as usize).sum();
    harness.hold()?;

    let gates = (0..STAGES).map(|_| Ok((Gate::new()?, Gate::new()?)));
    let mut stages: Vec<_> = gates.collect::<io::Result<_>>()?;
    let stage_time = args.duration("duration") / STAGES as u32;
    let mut started = Gate::new()?;
    let (mut crew, _) = harness.timed(Some("fork"), |harness| {
        Crew::start(&mut harness.family, children, |_| {
            stages.iter_mut().for_each(|(start, _)| start.let_go());
            started.let_go();
            for (stage, (start, end)) in stages.iter_mut().enumerate() {
                let (first, beyond) = (written * stage / STAGES, written * (stage + 1) / STAGES);
                start.pass()?;
                let write = |index| write_to_shared_page(&mut memory[(first + index) * page]);
                pace(beyond - first, stage_time, write);
                end.let_go();
            }
            check("the sum of a child's pages", sum(&memory), pages + written)
        })
    })?;
    // A child that ran for the first time during the pass would spoil it.
    started.pass()?;
    harness.hold()?;
    for (stage, (start, end)) in stages.iter_mut().enumerate() {
        harness.timed_part("write", stage + 1 == STAGES, || {
            start.let_go();
            end.pass()
        })?;
        if written > 0 {
            harness.hold()?;
        }
    }
    crew.await_done()?;
    crew.dismiss(&mut harness.family)?;

    check("the sum of the parent's pages", sum(&memory), pages)?;
    harness.answer(children * written)?;
    let predicted = (pages + children * written) * page;
    harness.report(&[("predicted_pss_bytes", predicted as f64)])
}

/// The write that makes the kernel copy a page. It is not inlined, so that a profile names it.
#[inline(never)]
fn write_to_shared_page(byte: &mut u8) {
    *byte = 2;
}
