//! Copy on write: children write to pages that they share with their parent.

use std::io;

use super::crew::{Crew, await_close, pace};
use super::{Trial, check};
use crate::catalogue::Args;
use crate::sys::mapping::{Mapping, Pages, page_size};

pub fn run(trial: &mut Trial, args: &Args) -> io::Result<()> {
    let (page, children) = (page_size(), args.count("children"));
    let pages = args.count("memory") / page;
    let written = pages * args.count("write_percent") / 100;
    let mut memory = Mapping::<u8>::new(pages * page, Pages::Private)?;
    memory.iter_mut().step_by(page).for_each(|byte| *byte = 1);
    let sum = |memory: &[u8]| {
        memory
            .iter()
            .step_by(page)
            .map(|&byte| usize::from(byte))
            .sum::<usize>()
    };
    trial.hold()?;

    let (mut held, hold) = io::pipe()?;
    let mut hold = Some(hold);
    let (mut crew, _) = trial.timed(Some("fork"), |trial| {
        Crew::start(&mut trial.family, children, |_| {
            hold.take();
            await_close(&mut held)?;
            pace(written, args.duration("duration"), |index| {
                memory[index * page] = 2
            });
            check("the sum of a child's pages", sum(&memory), pages + written)
        })
    })?;
    trial.hold()?;
    trial.timed(Some("write"), |_| {
        drop(hold);
        crew.await_done()
    })?;
    trial.hold()?;
    crew.dismiss(&mut trial.family)?;

    check("the sum of the parent's pages", sum(&memory), pages)?;
    trial.answer(children * written)?;
    trial.report(&[(
        "predicted_pss_bytes",
        ((pages + children * written) * page) as f64,
    )])
}
