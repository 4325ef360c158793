//! What is wrong with a node. Each rule is a file, whose `find` reads the node's history.

mod busy;
mod limit;
mod mailbox_growth;
mod memory_growth;
mod restarts;
pub mod stall;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::History;
use crate::analysis::Run;
use crate::event::{BeamProcess, NodeInfo};
use crate::text::printable;
use crate::units::{Micros, SECOND, clock};

/// The name of our own processes in a launched node.
const HARNESS: &str = "(spawnscope)";
const MOST_OF_A_KIND: usize = 5;
const MOST_EPISODES: usize = 100;
/// A finding that passes sooner than this is left out of the summary.
const SHORTEST_EPISODE: Micros = 5 * SECOND;
/// The slowest rule needs this long on a small node.
const TIME_TO_JUDGE: Micros = 15 * SECOND;

/// The most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Limit,
    MemoryGrowth,
    MailboxGrowth,
    Restarts,
    Stall,
    Busy,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// The name of the process, group, table or limit.
    pub subject: String,
    /// The evidence.
    pub sentence: String,
    /// What to look at next.
    pub next: &'static str,
}

impl Kind {
    fn about(self, subject: &str, sentence: String, next: &'static str) -> Finding {
        Finding {
            kind: self,
            subject: printable(subject),
            sentence: printable(&sentence),
            next,
        }
    }
}

/// What holds at the end of this history. Processes of one name make one finding.
pub fn find(history: History<'_>, node: &NodeInfo) -> Vec<Finding> {
    let rules = [
        limit::find(history),
        memory_growth::find(history),
        mailbox_growth::find(history),
        restarts::find(history),
        stall::find(history),
        busy::find(history, node),
    ];
    let distinct = rules.into_iter().flat_map(|findings| {
        let own = findings.into_iter().filter(|it| it.subject != HARNESS);
        own.unique_by(|it| it.subject.clone()).take(MOST_OF_A_KIND)
    });
    distinct.collect()
}

/// What to say beside the findings, or in their place.
pub fn remarks(history: History<'_>, has_none: bool) -> impl Iterator<Item = String> {
    let began = history.samples.first().map_or(history.now, |it| it.0);
    let verdict = match history.now - began < TIME_TO_JUDGE {
        true => "Nothing is wrong so far; growth takes about 15 s to tell.",
        false => "Nothing was found wrong.",
    };
    (has_none.then(|| verdict.to_owned()).into_iter()).chain(stall::hindrance(history))
}

fn label(process: &BeamProcess) -> String {
    format!("{} {}", process.name, process.pid)
}

/// A finding as it last stood, with the time for which it held.
#[derive(Debug, Clone)]
pub struct Episode {
    pub finding: Finding,
    pub since: Micros,
    /// `None` if it held at the node's last sample.
    pub until: Option<Micros>,
}

impl Episode {
    pub fn text(&self) -> String {
        let Finding { sentence, next, .. } = &self.finding;
        let past =
            (self.until).map(|end| format!("From {} to {}: ", clock(self.since), clock(end)));
        format!("{}{sentence} {next}", past.unwrap_or_default())
    }
}

/// All that has been found on one node, so that a summary also tells of trouble that has passed.
#[derive(Debug, Clone, Default)]
pub struct Episodes(IndexMap<(Kind, String), Episode>);

impl Episodes {
    pub fn update(&mut self, history: History<'_>, node: &NodeInfo) {
        for episode in self.0.values_mut() {
            episode.until.get_or_insert(history.now);
        }
        for finding in find(history, node) {
            let key = (finding.kind, finding.subject.clone());
            let since = self.0.shift_remove(&key).map_or(history.now, |it| it.since);
            let episode = Episode {
                finding,
                since,
                until: None,
            };
            self.0.insert(key, episode);
        }
        (self.0).retain(|_, it| (it.until).is_none_or(|end| end - it.since >= SHORTEST_EPISODE));
        self.0.drain(..self.0.len().saturating_sub(MOST_EPISODES));
    }
}

/// The episodes of every node of every trial, each once, and those that still hold first.
pub fn of_run(run: &Run) -> Vec<Episode> {
    let mut episodes = IndexMap::new();
    for role in run.trials.iter().flat_map(|trial| &trial.roles) {
        for mut episode in role.episodes.0.values().cloned() {
            let finding = &mut episode.finding;
            finding.sentence = role.qualify(&finding.sentence);
            episodes.insert((&role.name, finding.kind, finding.subject.clone()), episode);
        }
    }
    episodes.sort_by_cached_key(|_, it| (it.until.is_some(), it.finding.kind));
    episodes.into_values().collect()
}
