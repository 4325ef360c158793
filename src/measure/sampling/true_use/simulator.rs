//! Drives the tracker with seeded histories of a tree in which every page is known.
//!
//! For more histories, and to see how often the range is tight:
//! `SPAWNSCOPE_HISTORIES=1000000 cargo test --release --bins simulator -- --nocapture`

use std::collections::HashMap;

use fastrand::Rng;

use super::{HostCounts, Reading, Snapshot, TrueUse};
use crate::event::{Bounds, Pid};
use crate::measure::proc::rollup::{ANON, ByKind, FILE, Rollup, SHMEM};

const HISTORIES: u64 = 3000;
const MOST_PROCESSES: usize = 6;
/// Every count of mappers divides this, so that shares are whole.
const PAGE: u64 = 840;
const PAGES_IN_HUGE_PAGE: usize = 8;
/// The pages of files have the first numbers, and those of shared memory the next.
const MAPPABLE: usize = 24;

#[derive(Clone, Default)]
struct Process {
    reading: Reading,
    parent: Pid,
    pages: ByKind<Vec<usize>>,
    is_zombie: bool,
    children_faulted: u64,
    /// Whether it has mapped or unmapped each kind since it was read: see rule 3.
    has_mapped: ByKind<bool>,
    has_unmapped: ByKind<bool>,
    has_forked: bool,
}

#[derive(Default)]
struct World {
    random: Rng,
    /// Parents come before their children.
    processes: Vec<Process>,
    /// How many processes map each page, with one outside the tree for some files.
    mappers: Vec<u64>,
    host: HostCounts,
    last_pid: Pid,
    reaped_by_keeper: u64,
    /// Parents ignore SIGCHLD, so that the faults of their children are lost.
    discards_children: bool,
    splits_pss: bool,
    peak: u64,
    largest_process: u64,
    tracker: TrueUse,
    last_read: HashMap<Pid, u64>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut world = Self {
            mappers: Vec::from_iter((0..2 * MAPPABLE).map(|page| u64::from(page < MAPPABLE / 3))),
            discards_children: random.u8(..8) == 0,
            splits_pss: random.u8(..8) != 0,
            last_pid: 1,
            random,
            ..Self::default()
        };
        let mut root = Process::default();
        (root.reading.pid, root.reading.stack) = (1, 1);
        world.processes.push(root);
        world.host.pids = 1;
        world
    }

    fn pss(&self, process: &Process) -> ByKind<u64> {
        let of = |pages: &Vec<usize>| pages.iter().map(|&page| PAGE / self.mappers[page]).sum();
        process.pages.each_ref().map(of)
    }

    fn truth(&self) -> u64 {
        self.processes.iter().flat_map(|it| self.pss(it)).sum()
    }

    fn fault(&mut self, who: usize) {
        self.processes[who].reading.faulted += PAGE;
        self.host.faulted += PAGE;
    }

    fn new_page(&mut self) -> usize {
        self.mappers.push(1);
        self.mappers.len() - 1
    }

    fn release(&mut self, who: usize, kind: usize, count: usize) {
        let pages = &mut self.processes[who].pages[kind];
        self.random.shuffle(pages);
        for page in pages.drain(pages.len().saturating_sub(count)..) {
            self.mappers[page] -= 1;
        }
    }

    fn allocate(&mut self, who: usize, faults: usize, pages_each: usize) {
        for _ in 0..faults {
            self.fault(who);
            for _ in 0..pages_each {
                let page = self.new_page();
                self.processes[who].pages[ANON].push(page);
            }
        }
    }

    fn write(&mut self, who: usize, count: usize) {
        for index in 0..count.min(self.processes[who].pages[ANON].len()) {
            let page = self.processes[who].pages[ANON][index];
            if self.mappers[page] > 1 {
                self.mappers[page] -= 1;
                self.processes[who].pages[ANON][index] = self.new_page();
                self.fault(who);
            }
        }
    }

    fn map(&mut self, who: usize, kind: usize, count: usize) {
        for _ in 0..count {
            let page = (kind - FILE) * MAPPABLE + self.random.usize(..MAPPABLE);
            if !self.processes[who].pages[kind].contains(&page) {
                self.processes[who].pages[kind].push(page);
                self.mappers[page] += 1;
                self.fault(who);
            }
        }
        self.processes[who].has_mapped[kind] = true;
    }

    fn fork(&mut self, who: usize) {
        self.last_pid += 1;
        self.host.pids += 1;
        self.processes[who].has_forked = true;
        let parent = &self.processes[who];
        let mut child = Process {
            reading: Reading {
                pid: self.last_pid,
                stack: parent.reading.stack,
                is_forked: true,
                ..Reading::default()
            },
            parent: parent.reading.pid,
            ..Process::default()
        };
        child.pages[ANON] = parent.pages[ANON].clone();
        (child.pages[ANON].iter()).for_each(|&page| self.mappers[page] += 1);
        self.processes.push(child);
        self.fault(self.processes.len() - 1);
    }

    fn drop_address_space(&mut self, who: usize) {
        (0..3).for_each(|kind| self.release(who, kind, usize::MAX));
        let process = &mut self.processes[who];
        (process.has_mapped, process.has_unmapped) = Default::default();
        process.reading.high_water = 0;
    }

    fn exit(&mut self, who: usize) {
        self.drop_address_space(who);
        self.processes[who].is_zombie = true;
        let pid = self.processes[who].reading.pid;
        let orphans = self.processes.iter_mut().filter(|it| it.parent == pid);
        orphans.for_each(|orphan| orphan.parent = 0);
    }

    fn reap(&mut self, who: usize) {
        let child = self.processes.remove(who);
        let faulted = child.reading.faulted + child.children_faulted;
        match (self.processes.iter_mut()).find(|it| it.reading.pid == child.parent) {
            Some(_) if self.discards_children => {
                self.reaped_by_keeper += self.last_read.get(&child.reading.pid).unwrap_or(&0)
            }
            Some(parent) => {
                parent.children_faulted += faulted;
                parent.has_forked = true;
            }
            None => self.reaped_by_keeper += faulted,
        }
    }

    /// One process does one thing.
    fn step(&mut self) {
        let Some(who) = self.random.choice(0..self.processes.len()) else {
            return;
        };
        let most = self.random.choice([2, 10, 60]).unwrap();
        let (count, kind) = (self.random.usize(1..=most), self.random.usize(FILE..=SHMEM));
        let process = &self.processes[who];
        match self.random.u8(..20) {
            _ if process.is_zombie => self.reap(who),
            0..4 => self.allocate(who, count, 1),
            4 => {
                self.allocate(who, 1, PAGES_IN_HUGE_PAGE);
                self.host.huge_faulted += PAGE * PAGES_IN_HUGE_PAGE as u64;
            }
            5..8 => self.write(who, count),
            8..10 => self.release(who, ANON, count),
            10..12 if !process.has_unmapped[kind] => self.map(who, kind, count),
            12 if !process.has_mapped[kind] => {
                self.processes[who].has_unmapped[kind] = true;
                self.release(who, kind, count);
            }
            13..16 if self.processes.len() < MOST_PROCESSES => self.fork(who),
            16 => {
                self.drop_address_space(who);
                let reading = &mut self.processes[who].reading;
                (reading.stack, reading.is_forked) = (self.random.u64(2..), false);
                self.allocate(who, 1, 1);
            }
            17 => self.exit(who),
            _ => self.host.pids += 1,
        }
        for process in &mut self.processes {
            let resident = process.pages.iter().map(|it| it.len() as u64 * PAGE).sum();
            process.reading.high_water = process.reading.high_water.max(resident);
            self.largest_process = self.largest_process.max(resident);
        }
        self.peak = self.peak.max(self.truth());
    }

    fn steps(&mut self, most: usize) {
        (0..self.random.usize(..=most)).for_each(|_| self.step());
    }

    /// Calls `read` on each process in turn, with up to `steps` of the tree's between two.
    fn visit(&mut self, steps: usize, mut read: impl FnMut(&mut Self, usize)) {
        let mut last = 0;
        while let Some(who) = self.processes.iter().position(|it| it.reading.pid > last) {
            last = self.processes[who].reading.pid;
            read(self, who);
            self.steps(steps);
        }
    }

    fn sweep(&mut self, is_late: bool) -> Snapshot {
        let (mut readings, mut faulted) = (Vec::new(), self.reaped_by_keeper);
        self.visit(usize::from(is_late), |world, who| {
            let pid = world.processes[who].reading.pid;
            let has_child = world.processes.iter().any(|it| it.parent == pid);
            let process = &mut world.processes[who];
            let resident = process.pages.each_ref().map(|it| it.len() as u64 * PAGE);
            readings.push(Reading {
                resident: Some(resident).filter(|_| !process.is_zombie),
                is_parent: std::mem::replace(&mut process.has_forked, has_child) || has_child,
                ..process.reading
            });
            (process.has_mapped, process.has_unmapped) = Default::default();
            let with_children = process.reading.faulted + process.children_faulted;
            world.last_read.insert(pid, with_children);
            faulted += with_children;
        });
        let shared = self.mappers[MAPPABLE..2 * MAPPABLE].iter();
        let shmem = shared.filter(|&&mappers| mappers > 0).count() as u64 * PAGE;
        Snapshot {
            readings,
            faulted,
            may_lack_faults: self.discards_children,
            host: self.host,
            pages_in_huge_page: PAGES_IN_HUGE_PAGE as u64,
            host_holds: [None, None, Some(shmem).filter(|_| !is_late)],
            is_late,
            ..Snapshot::default()
        }
    }

    fn pass(&mut self, steps: usize) -> HashMap<Pid, Rollup> {
        let mut rollups = HashMap::new();
        self.visit(steps, |world, who| {
            let process = &world.processes[who];
            let (pss, size) = (
                world.pss(process),
                process.pages.each_ref().map(|it| it.len() as u64 * PAGE),
            );
            let rollup = Rollup {
                rss: size.iter().sum(),
                anon: size[ANON],
                shmem: size[SHMEM],
                pss: pss.iter().sum(),
                pss_by_kind: Some(pss).filter(|_| world.splits_pss),
                ..Rollup::default()
            };
            rollups.extend((!process.is_zombie).then_some((process.reading.pid, rollup)));
        });
        rollups
    }

    /// A sweep, and with `pass_steps` a pass. Checks the ranges after each.
    fn observe(&mut self, is_late: bool, pass_steps: Option<usize>, seed: u64) {
        let snapshot = self.sweep(is_late);
        self.tracker.update(&snapshot);
        self.check(is_late, seed);
        if let Some(steps) = pass_steps {
            let rollups = self.pass(steps);
            let after = self.sweep(is_late);
            self.tracker.add_pass(&rollups, &after, false);
            self.check(is_late, seed);
        }
    }

    /// A late sweep is of no one moment, and the peak's upper end waits for the next.
    fn check(&self, is_late: bool, seed: u64) {
        let (now, peak) = (
            self.tracker.now,
            self.tracker.peak.bounds(0, Bounds::UNKNOWN),
        );
        assert!(
            peak.low <= self.peak,
            "seed {seed}: {peak:?}, peak {}",
            self.peak
        );
        if !is_late {
            let truth = self.truth();
            assert!(holds(now, truth), "seed {seed}: {now:?}, truth {truth}");
            assert!(
                holds(peak, self.peak),
                "seed {seed}: {peak:?}, peak {}",
                self.peak
            );
        }
    }

    /// Ends the tree, and returns the range of its peak.
    fn finish(mut self, seed: u64) -> Bounds {
        while !self.processes.is_empty() {
            self.exit(0);
            self.reap(0);
        }
        self.observe(false, None, seed);
        let peak = self
            .tracker
            .peak
            .bounds(self.largest_process, self.largest_process);
        assert!(
            holds(peak, self.peak),
            "seed {seed}: {peak:?}, peak {}",
            self.peak
        );
        peak
    }
}

fn holds(bounds: Bounds, truth: u64) -> bool {
    (bounds.low..=bounds.high).contains(&truth)
}

/// The share of histories whose peak is a figure.
fn tight_share(name: &str, observe: impl Fn(&mut World, u64)) -> f64 {
    let count = std::env::var("SPAWNSCOPE_HISTORIES").map_or(HISTORIES, |it| it.parse().unwrap());
    let is_tight = |&seed: &u64| {
        let mut world = World::new(seed);
        (0..world.random.usize(1..30)).for_each(|_| observe(&mut world, seed));
        world.finish(seed).is_tight()
    };
    let share = (0..count).filter(is_tight).count() as f64 / count as f64;
    println!("{name}: {:.1}% of {count} peaks are figures", 100.0 * share);
    share
}

#[test]
fn the_range_holds_the_truth_however_the_tree_is_read() {
    let share = tight_share("sparse and late readings", |world, seed| {
        world.steps(6);
        let is_late = world.random.u8(..4) == 0;
        let pass_steps = world.random.choice([None, None, Some(0), Some(2)]).unwrap();
        world.observe(is_late, pass_steps, seed);
    });
    assert!(share > 0.1, "{share}");
}

#[test]
fn a_tree_that_is_read_after_each_step_gets_a_figure() {
    let share = tight_share("a reading after each step", |world, seed| {
        world.step();
        world.observe(false, Some(0), seed);
    });
    assert!(share > 0.6, "{share}");
}
