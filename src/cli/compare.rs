//! `compare`.

use clap::Args;
use indexmap::IndexSet;

use super::{Ending, print, say, write_out};
use crate::analysis::Keep;
use crate::analysis::compare::{self, Comparison, Gate, Pair, Passage, Ruling};
use crate::catalogue::metrics::WALL;
use crate::export::{json, plain, without_secrets};
use crate::failure::{Failure, Result};
use crate::text::printable;
use crate::units::parse_percent;
use crate::watch;

#[derive(Args)]
pub struct Arguments {
    /// A path, `last`, or DEST:path on another host
    old: String,
    /// The same, for the run to judge
    #[arg(required_unless_present = "along")]
    new: Option<String>,
    /// Within one recording, compare each value of this param with the one before it
    #[arg(long, value_name = "PARAM", conflicts_with = "new")]
    along: Option<String>,
    /// What to compare; repeatable
    #[arg(long, alias = "metrics", value_name = "M[,M…]", value_delimiter = ',', default_value = WALL.name)]
    metric: Vec<String>,
    /// Exit with 1 if some point is surely worse by more than this, such as 10%, fails more often, or has lost the metric; with 4 if that cannot be told
    #[arg(long, value_name = "PERCENT", value_parser = fraction)]
    fail_above: Option<f64>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

pub(super) fn fraction(text: &str) -> std::result::Result<f64, String> {
    (parse_percent(text).filter(|share| *share > -1.0))
        .ok_or_else(|| "write a percentage with its sign, such as 10%".to_owned())
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let load = |name: &String| watch::load(name, Keep::Results);
    let old = load(&arguments.old)?;
    let new = arguments.new.as_ref().map(load).transpose()?;
    let metrics: IndexSet<&str> = arguments.metric.iter().map(String::as_str).collect();
    let metrics = Vec::from_iter(metrics);
    let comparison = match &new {
        Some(new) => Comparison::new(&old, new, &metrics),
        None => Comparison::along(&old, &arguments.along.unwrap_or_default(), &metrics),
    };
    let comparison = comparison.map_err(Failure::Input)?;
    let new = new.as_ref().unwrap_or(&old);
    let gate = arguments.fail_above.map(|it| comparison.gate(it));
    if arguments.json {
        let document = without_secrets(json::comparison(&comparison, new, gate), &[new, &old]);
        write_out(|mut out| json::write(&document, &mut out))?;
    } else {
        print(&as_text(&comparison))?;
    }
    Ok(gate.map_or(Ending::Well, |gate| apply_gate(&comparison, gate)))
}

/// Says on stderr why the gate does not pass.
pub(super) fn apply_gate(comparison: &Comparison, gate: Gate) -> Ending {
    for pairs in &comparison.by_metric {
        explain_rulings(pairs, gate, comparison.by_metric.len() > 1);
    }
    if comparison.is_unfinished {
        say("the gate fails: the new run is not complete; `spawnscope resume` finishes it");
    }
    match comparison.passage(gate, &comparison.by_metric) {
        Passage::Passes => Ending::Well,
        Passage::CannotTell => Ending::Undecided,
        Passage::Fails => Ending::Failed,
    }
}

pub(super) fn as_text(comparison: &Comparison) -> String {
    let tables = (comparison.by_metric.iter()).map(|it| plain::table(&compare::table(it)) + "\n");
    let notes = comparison.notes.iter().map(|it| format!("note: {it}\n"));
    let differences = comparison.differences.iter().map(|difference| {
        let sentence = printable(&difference.sentence());
        format!("\n{sentence}\n{}", plain::table(&difference.table(5)))
    });
    tables.chain(notes).chain(differences).collect()
}

/// `pairs` are those of one metric.
fn explain_rulings(pairs: &[Pair], gate: Gate, names_metric: bool) {
    let metric = &pairs[0].change.metric;
    for Pair { label, change, .. } in pairs {
        let place = match names_metric {
            true => format!("{label} for {metric}"),
            false => label.clone(),
        };
        match change.ruling(gate) {
            Ruling::Passes => {}
            Ruling::Fails(reason) => say(&format!("the gate fails at {place}: {reason}")),
            Ruling::CannotTell(reason) => say(&format!(
                "the gate cannot tell at {place}: {reason}; {}",
                change.cure()
            )),
        }
    }
}
