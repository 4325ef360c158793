//! The columns of the process tables. Each is named by its term in the glossary.

use super::figures::Figures;
use super::moment::Moment;
use crate::units::{Micros, NOT_MEASURED, Unit, seconds, short_kib};

/// What a screen's process table is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Overview,
    Memory,
    Cpu,
}

impl Topic {
    /// The columns of growth appear once there is a mark to count it from.
    pub fn columns(self, moment: &Moment<'_>) -> &'static [Column] {
        let columns = [OVERVIEW, MEMORY, CPU][self as usize];
        let has_mark = moment.shown.is_some_and(|shown| shown.mark().is_some());
        let growth = columns.iter().position(|column| column.name == GROWTH.name);
        &columns[..growth.filter(|_| !has_mark).unwrap_or(columns.len())]
    }
}

#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub width: usize,
    pub value: Value,
    show: fn(f64) -> String,
    /// Whether an exited process's value is from its last reading, and may have grown after that.
    is_bound_at_exit: bool,
}

impl Column {
    pub fn text(&self, figures: &Figures) -> String {
        let is_bound = self.is_bound_at_exit && figures.has_exited;
        match (self.value)(figures).filter(|value| value.is_finite()) {
            Some(value) if is_bound => format!("≥{}", (self.show)(value)),
            Some(value) => (self.show)(value),
            None => NOT_MEASURED.to_owned(),
        }
    }

    const fn shown_as(mut self, width: usize, show: fn(f64) -> String) -> Self {
        (self.width, self.show) = (width, show);
        self
    }

    const fn bound_at_exit(mut self) -> Self {
        self.is_bound_at_exit = true;
        self
    }
}

type Value = fn(&Figures) -> Option<f64>;

const fn size(name: &'static str, value: Value) -> Column {
    Column {
        name,
        width: 6,
        value,
        show: |kib| short_kib(kib as u64),
        is_bound_at_exit: false,
    }
}

const fn percent(name: &'static str, value: Value) -> Column {
    size(name, value).shown_as(4, |percent| format!("{percent:.0}%"))
}

const fn count(name: &'static str, value: Value) -> Column {
    size(name, value).shown_as(0, |count| Unit::Plain.format(count.round()))
}

const fn growth(name: &'static str, value: Value) -> Column {
    size(name, value).shown_as(7, signed_kib)
}

const USER: Column = percent("usr", |it| Some(it.percent(it.recent.user)));
const SYSTEM: Column = percent("sys", |it| Some(it.percent(it.recent.system)));
const ANON: Column = size("RSan", |it| Some(it.memory?.anon as f64));
const SHMEM: Column = size("RSsh", |it| Some(it.memory?.shmem as f64));
const PSS: Column = size("PSS", |it| Some(it.pss()? as f64)).bound_at_exit();
const GROWTH: Column = growth("growth", |it| it.pss_growth);

pub fn duration(time: Micros) -> String {
    Unit::Seconds.format(seconds(time))
}

pub fn signed_kib(kib: f64) -> String {
    match kib {
        0.0 => "0".to_owned(),
        ..0.0 => format!("−{}", short_kib(-kib as u64)),
        _ => format!("+{}", short_kib(kib as u64)),
    }
}

pub const OVERVIEW: &[Column] = &[USER, SYSTEM, ANON, SHMEM, PSS, GROWTH];

pub const MEMORY: &[Column] = &[
    size("RES", |it| Some(it.memory?.resident() as f64)),
    ANON,
    SHMEM,
    size("RSfd", |it| Some(it.memory?.file as f64)),
    PSS,
    size("USS", |it| Some(it.share?.uss as f64)),
    size("PTE", |it| Some(it.memory?.page_tables as f64)),
    size("VIRT", |it| Some(it.memory?.virt as f64)),
    size("SHR", |it| Some(it.memory?.shareable() as f64)),
    size("RSlk", |it| Some(it.memory?.locked as f64)),
    size("SWAP", |it| Some(it.memory?.swap as f64)),
    size("USED", |it| {
        Some(it.memory?.resident() as f64 + it.memory?.swap as f64)
    }),
    size("CODE", |it| Some(it.memory?.code as f64)),
    size("DATA", |it| Some(it.memory?.data as f64)),
    GROWTH,
    growth("+RES", |it| it.resident_growth),
];

pub const CPU: &[Column] = &[
    USER,
    SYSTEM,
    size("time", |it| Some(it.activity?.cpu as f64))
        .shown_as(8, |time| duration(time as Micros))
        .bound_at_exit(),
    count("thr", |it| {
        Some(it.activity.filter(|_| !it.has_exited)?.threads.into())
    }),
    count("minflt/s", |it| Some(it.rate(it.recent.minor_faults))),
    count("majflt/s", |it| Some(it.rate(it.recent.major_faults))),
    count("csw/s", |it| Some(it.rate(it.recent.switches))),
];
