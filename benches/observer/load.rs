//! What is watched. Each load is this program, started again.

use std::hint::black_box;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::Path;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, munmap};
use nix::unistd::{ForkResult, fork};

use crate::Result;
use crate::table::median;

pub const ROLE: &str = "__load";

/// A crowd ends by itself after this long, should the benchmark be killed.
const LONGEST_LIFE: Duration = Duration::from_secs(150);
/// Shorter than the interval between samples, so that every sample finds a change.
const STIR_EVERY: Duration = Duration::from_millis(60);
const PAGE: usize = 4096;

pub fn run(args: &[String]) -> Result<()> {
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["crowd", manner, count, flag] => crowd(manner, count.parse()?, Path::new(flag)),
        ["all-cores"] => all_cores(),
        ["mapping"] => mapping(),
        ["late-write"] => late_write(),
        _ => Err(format!("there is no load {args:?}").into()),
    }
}

/// Forks the children, creates the file `flag`, and lives until that is removed.
fn crowd(manner: &str, count: usize, flag: &Path) -> Result<()> {
    let (mut lifeline, held) = io::pipe()?;
    let start = Instant::now();
    for _ in 0..count {
        // SAFETY: a load has one thread, so the child may do anything.
        if let ForkResult::Child = unsafe { fork() }? {
            drop(held);
            match manner {
                "asleep" => drop(lifeline.read(&mut [0])),
                _ => {
                    nix::fcntl::fcntl(
                        &lifeline,
                        nix::fcntl::F_SETFL(nix::fcntl::OFlag::O_NONBLOCK),
                    )?;
                    while lifeline.read(&mut [0]).is_err() {
                        if manner == "busy" {
                            spin(1_000_000)
                        } else {
                            sleep(STIR_EVERY)
                        }
                    }
                }
            }
            return Ok(());
        }
    }
    std::fs::write(flag, "")?;
    while flag.exists() && start.elapsed() < LONGEST_LIFE {
        sleep(Duration::from_millis(50));
    }
    drop(held);
    while nix::sys::wait::wait().is_ok() {}
    Ok(())
}

fn spin(steps: u64) {
    black_box((0..black_box(steps)).fold(1_u64, |state, _| {
        (state ^ (state >> 7)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }));
}

fn all_cores() -> Result<()> {
    let cores = thread::available_parallelism()?.get();
    // The kernel's count of the wait for a core leaves out what a virtual machine's host takes.
    let times = || -> Option<[f64; 2]> {
        let line = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
        let mut times = line.split(' ').map(|time| time.parse().ok());
        Some([times.next()??, times.next()??])
    };
    let work = || {
        // New threads can share a core for a moment.
        spin(50_000_000);
        let [ran_before, waited_before] = times()?;
        spin(500_000_000);
        let [ran, waited] = times()?;
        Some(1.0 + (waited - waited_before) / (ran - ran_before))
    };
    let stretches: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .filter_map(|thread| thread.join().ok()?)
            .collect()
    });
    println!(
        "stretch={}",
        stretches.iter().sum::<f64>() / stretches.len() as f64
    );
    Ok(())
}

/// The time that the steps take, over what they would at the median pace of their neighbours.
/// A change in the machine's speed moves both, and a stall only the first.
fn stretch(steps: usize, mut step: impl FnMut() -> Result<()>) -> Result<f64> {
    const NEIGHBOURS: usize = 100;
    let (mut times, mut last) = (Vec::with_capacity(steps), Instant::now());
    for _ in 0..steps {
        step()?;
        let now = Instant::now();
        times.push((now - std::mem::replace(&mut last, now)).as_secs_f64());
    }
    let steady = times
        .chunks(NEIGHBOURS)
        .map(|times| median(times.to_vec()) * times.len() as f64);
    Ok(times.iter().sum::<f64>() / steady.sum::<f64>())
}

/// Four children share 200 MiB with their parent, rest, copy all of it, and hold that for 300 ms.
fn late_write() -> Result<()> {
    nix::sys::prctl::set_thp_disable(true)?;
    let mut block = vec![1_u8; 200 << 20];
    let ((mut all_written, writing), (mut released, held)) = (io::pipe()?, io::pipe()?);
    for _ in 0..4 {
        // SAFETY: a load has one thread, so the child may do anything.
        if let ForkResult::Child = unsafe { fork() }? {
            drop(held);
            sleep(Duration::from_secs(1));
            black_box(&mut block)
                .iter_mut()
                .step_by(PAGE)
                .for_each(|byte| *byte = 2);
            black_box(&block);
            drop(writing);
            return Ok(released.read(&mut [0]).map(drop)?);
        }
    }
    drop(writing);
    all_written.read_to_end(&mut Vec::new())?;
    sleep(Duration::from_millis(300));
    drop(held);
    while nix::sys::wait::wait().is_ok() {}
    Ok(())
}

/// Holds 2 GiB while it maps and unmaps, which needs the lock that a reader of PSS takes.
fn mapping() -> Result<()> {
    let map = |bytes: usize| -> Result<_> {
        let (access, flags) = (
            ProtFlags::PROT_READ | ProtFlags::PROT_WRITE,
            MapFlags::MAP_PRIVATE | MapFlags::MAP_POPULATE,
        );
        // SAFETY: a new mapping at an address of the kernel's choice overlaps nothing.
        Ok(unsafe { mmap_anonymous(None, NonZeroUsize::try_from(bytes)?, access, flags) }?)
    };
    // Huge pages would make PSS cheap to read.
    nix::sys::prctl::set_thp_disable(true)?;
    map(2 << 30)?;
    let stretch = stretch(60_000, || {
        let scratch = map(16 * PAGE)?;
        // SAFETY: nothing refers to the mapping just made.
        Ok(unsafe { munmap(scratch, 16 * PAGE) }?)
    })?;
    println!("stretch={stretch}");
    Ok(())
}
