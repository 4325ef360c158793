//! The columns of the process tables. Each is named by its term in the glossary.

use super::figures::Figures;
use super::moment::Moment;
use crate::units::{NOT_MEASURED, Unit, seconds, short_kib};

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
    pub value: fn(&Figures) -> Option<f64>,
    show: fn(f64) -> String,
    /// The value is from an earlier reading, and may have grown since.
    is_a_bound: fn(&Figures) -> bool,
}

impl Column {
    pub fn text(&self, figures: &Figures) -> String {
        match (self.value)(figures).filter(|value| value.is_finite()) {
            Some(value) if (self.is_a_bound)(figures) => {
                format!("≥{}", (self.show)(value))
            }
            Some(value) => (self.show)(value),
            None => NOT_MEASURED.to_owned(),
        }
    }
}

const fn size(name: &'static str, value: fn(&Figures) -> Option<f64>) -> Column {
    Column {
        name,
        width: 6,
        value,
        show: |kib| short_kib(kib as u64),
        is_a_bound: |_| false,
    }
}

const fn share(name: &'static str, value: fn(&Figures) -> Option<f64>) -> Column {
    Column {
        is_a_bound: |it| it.has_exited,
        ..size(name, value)
    }
}

const fn percent(name: &'static str, value: fn(&Figures) -> Option<f64>) -> Column {
    Column {
        name,
        width: 4,
        value,
        show: |percent| format!("{percent:.0}%"),
        is_a_bound: |_| false,
    }
}

const fn count(name: &'static str, value: fn(&Figures) -> Option<f64>) -> Column {
    Column {
        name,
        width: 0,
        value,
        show: |count| Unit::Plain.format(count.round()),
        is_a_bound: |_| false,
    }
}

const USER: Column = percent("usr", |it| Some(it.percent(it.recent.user)));
const SYSTEM: Column = percent("sys", |it| Some(it.percent(it.recent.system)));
const ANON: Column = size("RSan", |it| Some(it.memory?.anon as f64));
const SHMEM: Column = size("RSsh", |it| Some(it.memory?.shmem as f64));
const PSS: Column = share("PSS", |it| {
    Some(it.share.map(|share| share.pss).or(it.peak_pss)? as f64)
});

const GROWTH: Column = Column {
    width: 7,
    show: signed_kib,
    ..share("growth", |it| it.pss_growth)
};
const RES_GROWTH: Column = Column {
    width: 7,
    show: signed_kib,
    ..size("+RES", |it| it.resident_growth)
};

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
    share("USS", |it| Some(it.share?.uss as f64)),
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
    RES_GROWTH,
];

pub const CPU: &[Column] = &[
    USER,
    SYSTEM,
    Column {
        name: "time",
        width: 8,
        value: |it| Some(seconds(it.activity?.cpu)),
        show: |time| Unit::Seconds.format(time),
        is_a_bound: |it| it.has_exited,
    },
    count("thr", |it| {
        Some(it.activity.filter(|_| !it.has_exited)?.threads.into())
    }),
    count("minflt/s", |it| Some(it.rate(it.recent.minor_faults))),
    count("majflt/s", |it| Some(it.rate(it.recent.major_faults))),
    count("csw/s", |it| Some(it.rate(it.recent.switches))),
];
