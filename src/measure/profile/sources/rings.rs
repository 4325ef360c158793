//! The perf events of a tree, and the rings that the kernel writes their records to.

use std::io;
use std::time::Duration;

use perf_event::data::{Record as Parsed, Sample, SampleRegsAbi};
use perf_event::events::Software;
use perf_event::{Builder, Clock, Counter, SampleFlag, Sampler};

use super::Wanted;
use crate::event::Pid;
use crate::measure::profile::names::{Mapping, Position, Snapshot};
use crate::measure::profile::thread::State;
use crate::sys;

/// So much of the stack is copied with a sample. Deeper frames are read from the process.
const STACK_BYTES: u32 = 16 << 10;
/// One page fault in so many comes with a stack, to find the function of a script that causes them.
const FAULTS_PER_STACK: u64 = 16;
const FAULT_STACK_BYTES: u32 = 4 << 10;
/// The registers are in the order of the kernel's `perf_event_x86_regs`.
const BP_SP_AND_IP: u64 = 0b111 << 6;
const ALL_STACK_RINGS: usize = 16 << 20;
const RING_BYTES: [usize; 2] = [128 << 10, 2 << 20];

const SWITCH_RECORD: u32 = 14;
/// Bits of a record's `misc`.
const IS_EXEC: u16 = 1 << 13;
const IS_SWITCH_OUT: u16 = 1 << 13;
const IS_PREEMPTED: u16 = 1 << 14;

pub enum Record {
    Sample(Snapshot),
    Sample32Bit,
    Fault { ip: u64, address: u64 },
    FaultStack(Snapshot),
    Switch(State),
    Fork { creator: Pid, pid: Pid },
    Rename(String),
    Exec(String),
    Map(Pid, Mapping),
    Exit,
    Lost(u64),
}

pub struct Stamped {
    /// On the monotonic clock.
    pub time: Duration,
    pub tid: Pid,
    pub record: Record,
}

impl Stamped {
    fn new(tid: u32, nanoseconds: u64, record: Record) -> Self {
        Self {
            time: Duration::from_nanos(nanoseconds),
            tid: tid as Pid,
            record,
        }
    }
}

#[derive(Clone, Copy)]
enum Event {
    /// Stacks by CPU time if they are wanted, and all that happens to threads and mappings.
    Main,
    Faults,
    FaultStacks,
}

/// A ring for each event and CPU: events that are inherited cannot have one for each thread.
pub struct Rings {
    rings: Vec<(Event, usize, Sampler)>,
    /// The events of the further threads of an attached tree, which write to the same rings.
    others: Vec<Counter>,
    wanted: Wanted,
    awaits_exec: bool,
}

/// About 1 kHz, but not in step with a timer of that rate, and slower where there are many cores
/// for the one thread that unwinds to keep up with.
pub fn sample_period() -> Duration {
    Duration::from_micros(1003) * (sys::cpus::allowed().len() as u32 / 8).clamp(1, 10)
}

impl Rings {
    /// Follows a thread and all that it starts, on every CPU of the host.
    pub fn open(tid: Pid, wanted: Wanted, awaits_exec: bool) -> io::Result<Self> {
        let mut rings = Self {
            rings: Vec::new(),
            others: Vec::new(),
            wanted,
            awaits_exec,
        };
        let ([least, most], cpus) = (RING_BYTES, sys::cpus::configured());
        let mut bytes = (ALL_STACK_RINGS / cpus.next_power_of_two()).clamp(least, most);
        // A user may lock only so much, and how much of that is left cannot be asked.
        while !rings.open_all(tid, cpus, bytes)? {
            rings.rings.clear();
            bytes /= 2;
            if bytes < least {
                return Err(io::Error::from_raw_os_error(libc::ENOMEM));
            }
        }
        Ok(rings)
    }

    /// False if the rings do not fit.
    fn open_all(&mut self, tid: Pid, cpus: usize, bytes: usize) -> io::Result<bool> {
        let of_faults = [(Event::Faults, bytes / 2), (Event::FaultStacks, bytes / 2)];
        let of_faults = of_faults.into_iter().filter(|_| self.wanted.faults);
        for (event, bytes) in Vec::from_iter(of_faults.chain([(Event::Main, bytes)])) {
            for cpu in 0..cpus {
                match self.counter(event, tid, cpu).map(|it| it.sampled(bytes)) {
                    Ok(Ok(ring)) => self.rings.push((event, cpu, ring)),
                    Ok(Err(_)) => return Ok(false),
                    // That CPU is offline.
                    Err(error) if error.raw_os_error() == Some(libc::ENODEV) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(true)
    }

    pub fn add_thread(&mut self, tid: Pid) -> io::Result<()> {
        let redirected = self.rings.iter().map(|(event, cpu, ring)| {
            let counter = self.counter(*event, tid, *cpu)?;
            sys::perf::redirect(&counter, ring).map(|()| counter)
        });
        let counters: Vec<Counter> = redirected.collect::<io::Result<_>>()?;
        self.others.extend(counters);
        Ok(())
    }

    fn counter(&self, event: Event, tid: Pid, cpu: usize) -> io::Result<Counter> {
        let Wanted { times, faults, .. } = self.wanted;
        let with_stack = SampleFlag::REGS_USER | SampleFlag::STACK_USER | SampleFlag::CALLCHAIN;
        let mut builder = Builder::new(match event {
            Event::Main if times => Software::CPU_CLOCK,
            Event::Main => Software::DUMMY,
            Event::Faults | Event::FaultStacks => Software::PAGE_FAULTS,
        });
        match event {
            Event::Main => builder
                .sample_period(sample_period().as_nanos() as u64)
                .sample(with_stack)
                .sample_regs_user(BP_SP_AND_IP)
                .sample_stack_user(STACK_BYTES)
                .context_switch(times)
                .task(true)
                .comm(true)
                .comm_exec(true)
                .mmap(true)
                .mmap2(true)
                .mmap_data(faults),
            Event::Faults => builder
                .sample_period(1)
                .sample(SampleFlag::IP | SampleFlag::ADDR),
            Event::FaultStacks => builder
                .sample_period(FAULTS_PER_STACK)
                .sample(with_stack)
                .sample_regs_user(BP_SP_AND_IP)
                .sample_stack_user(FAULT_STACK_BYTES),
        };
        builder
            .sample(SampleFlag::TID | SampleFlag::TIME)
            .sample_id_all(true)
            .clockid(Clock::MONOTONIC)
            .exclude_callchain_kernel(true)
            .observe_pid(tid)
            .one_cpu(cpu)
            .inherit(true)
            .enabled(!self.awaits_exec)
            .enable_on_exec(self.awaits_exec)
            .build()
    }

    /// Each ring's records are in order, but the rings follow one another.
    pub fn drain(&mut self, records: &mut Vec<Stamped>) {
        for (event, _, ring) in &mut self.rings {
            while let Some(record) = ring.next_record() {
                records.extend(translate(*event, &record));
            }
        }
    }
}

fn translate(event: Event, raw: &perf_event::Record<'_>) -> Option<Stamped> {
    let misc = raw.misc();
    // The crate does not parse these, which have no more than their header and stamp.
    if raw.ty() == SWITCH_RECORD {
        let state = match (misc & IS_SWITCH_OUT != 0, misc & IS_PREEMPTED != 0) {
            (false, _) => State::Running,
            (true, true) => State::Ready,
            (true, false) => State::Asleep(None),
        };
        let (tid, time) = stamp(&raw.to_contiguous())?;
        return Some(Stamped::new(tid, time, Record::Switch(state)));
    }
    let parsed = raw.parse_record().ok()?;
    let (mut tid, time) = match &parsed {
        Parsed::Sample(sample) => (sample.tid()?, sample.time()?),
        _ => stamp(&raw.to_contiguous())?,
    };
    let record = match parsed {
        Parsed::Sample(sample) => match (event, snapshot(&sample)) {
            (Event::Main, snapshot) => snapshot.map_or(Record::Sample32Bit, Record::Sample),
            (Event::FaultStacks, snapshot) => Record::FaultStack(snapshot?),
            (Event::Faults, _) => Record::Fault {
                ip: sample.ip()?,
                address: sample.addr()?,
            },
        },
        Parsed::Fork(fork) => {
            tid = fork.tid;
            Record::Fork {
                creator: fork.ptid as Pid,
                pid: fork.pid as Pid,
            }
        }
        Parsed::Comm(comm) => {
            tid = comm.tid;
            let name = String::from_utf8_lossy(&comm.comm).into_owned();
            match misc & IS_EXEC {
                0 => Record::Rename(name),
                _ => Record::Exec(name),
            }
        }
        Parsed::Mmap2(map) => {
            let mapping = Mapping {
                range: map.addr..map.addr.checked_add(map.len)?,
                is_code: map.prot as i32 & libc::PROT_EXEC != 0,
                offset: map.pgoff,
                inode: map.ino().unwrap_or_default(),
                path: String::from_utf8_lossy(&map.filename).into(),
            };
            Record::Map(map.pid as Pid, mapping)
        }
        Parsed::Exit(_) => Record::Exit,
        // A fault whose stack is lost is still counted.
        Parsed::Lost(lost) if !matches!(event, Event::FaultStacks) => Record::Lost(lost.lost),
        _ => return None,
    };
    Some(Stamped::new(tid, time, record))
}

/// Every record but a sample ends with its thread and its time.
fn stamp(bytes: &[u8]) -> Option<(u32, u64)> {
    let (rest, time) = bytes.split_last_chunk()?;
    Some((
        u32::from_ne_bytes(*rest.last_chunk()?),
        u64::from_ne_bytes(*time),
    ))
}

fn snapshot(sample: &Sample<'_>) -> Option<Snapshot> {
    let registers = (sample.regs_user()).filter(|it| it.abi == SampleRegsAbi::ABI_64)?;
    let [bp, sp, ip] = *registers.regs.first_chunk()?;
    Some(Snapshot {
        at: Position { ip, sp, bp },
        stack: sample.stack_user()?.to_vec(),
        chain: sample.callchain()?.to_vec(),
    })
}
