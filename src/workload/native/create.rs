//! The cost of creating a process or a thread, by the size of the parent.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use super::family::creation_error;
use super::{Harness, check};
use crate::catalogue::Args;
use crate::folders::find_program;
use crate::sys::create;
use crate::sys::mapping::{Mapping, Pages};
use crate::sys::wait::{self, WaitFor};

pub fn run(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let pages = match args.choice("pages") {
        "huge" => Pages::Huge,
        "shared" => Pages::Shared,
        _ => Pages::Private,
    };
    let _memory = Mapping::touched(args.count("memory"), pages)?;
    harness.hold()?;

    let method = args.choice("method");
    let program = find_program("true").unwrap_or("/bin/true".into());
    let program = CString::new(program.into_os_string().into_vec())?;
    let mut stack = [0; 1024];
    let (mut creating, mut calls) = (Duration::ZERO, 0_u64);
    let cycle = harness.repeated(None, |family| {
        let start = Instant::now();
        calls += 1;
        let child = match method {
            "fork" => family.forker.fork(|| 0),
            "vfork" => create::vfork(&mut stack),
            "posix-spawn" => create::posix_spawn(&program),
            _ => return create::thread(|| creating += start.elapsed()).map_err(creation_error),
        };
        creating += start.elapsed();
        let (status, _) = wait::reap(child.map_err(creation_error)?, WaitFor::Ending)?;
        check("the child's status", status, Default::default())
    })?;
    harness.report(&[
        ("create_s", creating.as_secs_f64() / calls as f64),
        ("cycle_s", cycle),
    ])
}
