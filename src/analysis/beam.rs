//! An Erlang node's processes and ETS tables, in order and as text.

use indexmap::IndexSet;

use super::tables::Table;
use crate::event::{BeamProcess, BeamSample, EtsTable};
use crate::units::{Micros, NOT_MEASURED, Unit, bytes};

const PROCESSES_IN_SUMMARY: usize = 12;
const TABLES_IN_SUMMARY: usize = 5;
/// A shorter mailbox may be a passing burst.
const LEAST_BACKLOG: u64 = 100;

/// A figure that the processes can be sorted by.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Figure {
    Memory,
    Binaries,
    Mailbox,
    Growth,
    Reductions,
}

impl Figure {
    pub const ALL: [Self; 5] = [
        Self::Memory,
        Self::Binaries,
        Self::Mailbox,
        Self::Growth,
        Self::Reductions,
    ];

    pub fn heading(self) -> &'static str {
        ["memory", "binaries", "mailbox", "growth/s", "reds"][self as usize]
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Binaries => "binaries held",
            Self::Growth => "mailbox growth",
            Self::Reductions => "reductions",
            _ => self.heading(),
        }
    }

    fn of(self, process: &BeamProcess) -> Option<f64> {
        match self {
            Self::Memory => Some(process.memory as f64),
            Self::Binaries => process.binaries.map(|bytes| bytes as f64),
            Self::Mailbox => Some(process.mailbox as f64),
            Self::Growth => process.mailbox_growth,
            Self::Reductions => Some(process.reductions as f64),
        }
    }

    pub fn text(self, process: &BeamProcess) -> String {
        match (self, self.of(process)) {
            (_, None) => NOT_MEASURED.to_owned(),
            (Self::Memory, _) if process.is_memory_a_bound => {
                format!("≥ {}", bytes(process.memory))
            }
            (Self::Memory | Self::Binaries, Some(amount)) => bytes(amount as u64),
            (Self::Growth, Some(rate)) if rate > 0.0 => format!("+{}", Unit::Plain.format(rate)),
            (_, Some(number)) => Unit::Plain.format(number),
        }
    }

    /// The indices of the processes, with the largest figure first.
    fn ranking(self, processes: &[BeamProcess]) -> Vec<usize> {
        let figure = |&index: &usize| self.of(&processes[index]).unwrap_or_default();
        let mut order = Vec::from_iter(0..processes.len());
        order.sort_by(|a, b| figure(b).total_cmp(&figure(a)));
        order
    }
}

/// The latest of a node's samples that lists processes and tables.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pub time: Micros,
    sample: &'a BeamSample,
}

impl<'a> Listing<'a> {
    pub fn latest(samples: &'a [(Micros, BeamSample)]) -> Option<Self> {
        let (time, sample) = samples.iter().rfind(|(_, sample)| sample.top.is_some())?;
        Some(Self {
            time: *time,
            sample,
        })
    }

    /// With no figure to sort by, the leaders of each take turns, so that a short list has them all.
    pub fn processes(&self, by: Option<Figure>) -> Vec<&'a BeamProcess> {
        let all = self.sample.top.as_deref().unwrap_or_default();
        let order = by.map_or_else(|| in_turn(all), |figure| figure.ranking(all));
        order.into_iter().map(|index| &all[index]).collect()
    }

    pub fn tables(&self) -> &'a [EtsTable] {
        &self.sample.tables
    }

    pub fn scanned(&self) -> Option<f64> {
        self.sample.scanned
    }

    /// The leading processes and the largest tables.
    pub fn summary(self) -> [Table; 2] {
        let row = |process: &BeamProcess| {
            let figures = Figure::ALL.map(|figure| figure.text(process));
            [
                vec![process.pid.clone(), process.name.clone()],
                figures.into(),
            ]
            .concat()
        };
        let mut columns = vec!["pid".to_owned(), "name".to_owned()];
        columns.extend(Figure::ALL.map(|figure| format!(">{}", figure.heading())));
        let mut title = "the largest and busiest Erlang processes".to_owned();
        title.extend(self.progress().map(|text| format!("; {text}")));
        let processes = self.processes(None).into_iter().take(PROCESSES_IN_SUMMARY);
        [
            Table::new(title, &columns, processes.map(row)),
            self.ets_tables(TABLES_IN_SUMMARY),
        ]
    }

    pub fn ets_tables(&self, most: usize) -> Table {
        let rows = self.tables().iter().take(most).map(|table| {
            vec![
                table.name.clone(),
                table.owner.clone(),
                table.kind.clone(),
                Unit::Plain.format(table.rows as f64),
                bytes(table.memory),
            ]
        });
        let columns = ["name", "owner", "type", ">rows", ">memory"];
        Table::new("largest ETS tables", &columns, rows)
    }

    /// A sentence on the longest mailbox that is growing.
    pub fn backlog(&self) -> Option<String> {
        let mut longest = self.processes(Some(Figure::Mailbox)).into_iter();
        let process =
            longest.find(|it| it.mailbox >= LEAST_BACKLOG && it.mailbox_growth > Some(0.0))?;
        Some(format!(
            "The mailbox of {} {} holds {} messages, and grows by {} a second.",
            process.name,
            process.pid,
            Figure::Mailbox.text(process),
            Unit::Plain.format(process.mailbox_growth?)
        ))
    }

    /// Such as "40% scanned", until every process has been read in full.
    pub fn progress(&self) -> Option<String> {
        let share = self.scanned().filter(|share| *share < 1.0)?;
        Some(format!("{}% scanned in full", (100.0 * share).floor()))
    }
}

fn in_turn(processes: &[BeamProcess]) -> Vec<usize> {
    let rankings = Figure::ALL.map(|figure| {
        let mut ranking = figure.ranking(processes);
        ranking.retain(|&index| figure.of(&processes[index]) > Some(0.0));
        ranking
    });
    let of_rank = |rank| {
        rankings
            .iter()
            .filter_map(move |it: &Vec<usize>| it.get(rank).copied())
    };
    let order: IndexSet<usize> = (0..processes.len()).flat_map(of_rank).collect();
    order.into_iter().collect()
}
