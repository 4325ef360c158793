//! `predict`: a recording's formulas, at other params.

use clap::Args;

use super::arguments::assignment;
use super::{Ending, print, write_out};
use crate::analysis::{Keep, Results, predict};
use crate::export::{json, json_fits, plain, without_secrets};
use crate::failure::{Failure, Result};
use crate::text::printable;
use crate::watch;

#[derive(Args)]
pub struct Arguments {
    /// A path, `last`, or DEST:path on another host
    recording: String,
    /// The value of a param to predict at; repeatable
    #[arg(long, value_name = "NAME=V", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Solve for the swept param at which a metric has this value
    #[arg(long, value_name = "METRIC=V", value_parser = assignment)]
    until: Option<(String, String)>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let run = watch::load(&arguments.recording, Keep::Results)?;
    let set = arguments.set.into_iter().collect();
    let predictions = predict::all(&run, &Results::of(&run), &set, arguments.until.as_ref())
        .map_err(Failure::Input)?;
    if arguments.json {
        let document = without_secrets(json_fits::predictions(&predictions), &[&run]);
        return write_out(|mut out| json::write(&document, &mut out));
    }
    let solutions = predictions.iter().filter_map(predict::Prediction::solution);
    let mut text = String::from_iter(solutions.map(|line| printable(&line) + "\n\n"));
    for table in predict::tables(&predictions) {
        text += &(plain::table(&table) + "\n");
    }
    for warning in predictions.iter().flat_map(predict::Prediction::warnings) {
        text += &format!("warning: {warning}\n");
    }
    text += "note: the intervals assume that the formulas hold there, which is less sure the further outside the data that is\n";
    print(&text)
}
