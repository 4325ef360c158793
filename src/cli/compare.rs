//! `compare`.

use clap::Args;

use super::{Ending, print, say, write_out};
use crate::analysis::Keep;
use crate::analysis::compare::Comparison;
use crate::analysis::stats::CONFIDENCE;
use crate::export::{json, plain};
use crate::failure::{Failure, Result};
use crate::units::Unit;
use crate::watch;

#[derive(Args)]
pub struct Arguments {
    /// A path, `last`, or DEST:path on another host
    old: String,
    /// The same, for the run to judge
    new: String,
    /// What to compare
    #[arg(long, value_name = "M", default_value = "wall_s")]
    metric: String,
    /// Exit with 1 if some point is surely higher by more than this, such as 10%
    #[arg(long, value_name = "PERCENT", value_parser = fraction)]
    fail_above: Option<f64>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

fn fraction(text: &str) -> std::result::Result<f64, String> {
    let number = text
        .trim()
        .strip_suffix('%')
        .and_then(|number| number.trim().parse::<f64>().ok());
    number
        .filter(|number| number.is_finite() && *number > -100.0)
        .map(|number| number / 100.0)
        .ok_or_else(|| "write a percentage with its sign, such as 10%".to_owned())
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let (old, new) = (
        watch::load(&arguments.old, Keep::Results)?,
        watch::load(&arguments.new, Keep::Results)?,
    );
    let comparison = Comparison::new(&old, &new, &arguments.metric).map_err(Failure::Input)?;
    if arguments.json {
        write_out(|mut out| {
            json::write(
                &json::comparison(&comparison, &new, arguments.fail_above),
                &mut out,
            )
        })?;
    } else {
        print(
            &comparison
                .notes
                .iter()
                .fold(plain::table(&comparison.table()) + "\n", |text, note| {
                    format!("{text}note: {note}\n")
                }),
        )?;
    }
    let Some(threshold) = arguments.fail_above else {
        return Ok(Ending::Well);
    };
    let above = comparison.above(threshold);
    for pair in &above {
        let why = if pair.ratio.is_some() {
            format!(
                "more than {} higher",
                Unit::Percent.format_round(100.0 * threshold)
            )
        } else {
            pair.verdict().to_owned()
        };
        say(&format!("the gate fails at {}: {why}", pair.label));
    }
    if comparison.is_unfinished {
        say("the gate fails: the new run is not complete; `spawnscope resume` finishes it");
    } else if above.is_empty()
        && comparison.pairs.iter().all(|pair| {
            pair.ratio
                .and_then(|ratio| ratio.interval(CONFIDENCE))
                .is_none()
        })
    {
        say(
            "warning: no point has an interval, so the gate cannot fail; record both runs with --repeats 5 or more",
        );
    }
    Ok(if comparison.fails_gate(threshold) {
        Ending::Failed
    } else {
        Ending::Well
    })
}
