//! The columns of the process tables. Each is named by its term in the glossary.

use super::moment::Figures;
use crate::units::{NOT_MEASURED, Unit, seconds, short_kib};

#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub width: usize,
    pub value: fn(&Figures) -> Option<f64>,
    show: fn(f64) -> String,
}

impl Column {
    pub fn text(&self, figures: &Figures) -> String {
        (self.value)(figures)
            .filter(|value| value.is_finite())
            .map_or(NOT_MEASURED.to_owned(), self.show)
    }
}

const fn size(name: &'static str, value: fn(&Figures) -> Option<f64>) -> Column {
    Column {
        name,
        width: 7,
        value,
        show: |kib| short_kib(kib as u64),
    }
}

const fn percent(name: &'static str, value: fn(&Figures) -> Option<f64>) -> Column {
    Column {
        name,
        width: 5,
        value,
        show: |percent| format!("{percent:.0}%"),
    }
}

const fn count(name: &'static str, value: fn(&Figures) -> Option<f64>) -> Column {
    Column {
        name,
        width: name.len() + 2,
        value,
        show: |count| Unit::Plain.format(count.round()),
    }
}

const USER: Column = percent("usr", |it| Some(it.percent(it.recent.user)));
const SYSTEM: Column = percent("sys", |it| Some(it.percent(it.recent.system)));
const ANON: Column = size("RSan", |it| Some(it.memory?.anon as f64));
const SHMEM: Column = size("RSsh", |it| Some(it.memory?.shmem as f64));
const PSS: Column = size("PSS", |it| Some(it.share?.pss as f64));

pub const OVERVIEW: &[Column] = &[USER, SYSTEM, ANON, SHMEM, PSS];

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
];

pub const CPU: &[Column] = &[
    USER,
    SYSTEM,
    Column {
        name: "time",
        width: 9,
        value: |it| Some(seconds(it.activity?.cpu)),
        show: |time| Unit::Seconds.format(time),
    },
    count("thr", |it| Some(it.activity?.threads.into())),
    count("minflt/s", |it| Some(it.rate(it.recent.minor_faults))),
    count("majflt/s", |it| Some(it.rate(it.recent.major_faults))),
    count("csw/s", |it| Some(it.rate(it.recent.switches))),
];
