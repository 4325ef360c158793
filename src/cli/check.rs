//! `check`.

use clap::Args;

use super::arguments::OverrideOptions;
use super::{Ending, print};
use crate::analysis::tables::Table;
use crate::export::plain;
use crate::failure::Result;
use crate::scenario::source;
use crate::text::count;
use crate::units::{SECOND, Unit, clock};

const MOST_POINTS_SHOWN: usize = 200;

#[derive(Args)]
pub struct Arguments {
    /// A path, or a bundled scenario's name
    scenario: String,
    #[command(flatten)]
    overrides: OverrideOptions,
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let scenario = source::load(
        &mut source::find(&arguments.scenario)?,
        &arguments.overrides.overrides(),
    )?;
    let (outline, settings) = (&scenario.outline, &scenario.settings);
    let rows = outline
        .points
        .iter()
        .zip(&scenario.recipes)
        .take(MOST_POINTS_SHOWN)
        .map(|(point, recipe)| {
            let memory = Some(recipe.needs().bytes)
                .filter(|bytes| *bytes > 1e6)
                .map(|bytes| Unit::Bytes.format(bytes));
            let command = recipe
                .commands()
                .pop()
                .filter(|_| recipe.builtin().is_none());
            vec![
                point.workload.clone(),
                outline.describe(&point.params),
                settings.repeats.to_string(),
                memory.unwrap_or_default(),
                command.unwrap_or_default(),
            ]
        });
    let mut text = plain::table(&Table::new(
        outline.title.clone(),
        &["workload", "params", ">trials", ">memory", "runs"],
        rows,
    ));
    if let Some(more @ 1..) = outline.points.len().checked_sub(MOST_POINTS_SHOWN) {
        text += &format!("  and {} more\n", count(more, "point"));
    }
    text += &format!(
        "\n{}: {} × {}, after {} of each workload",
        count(scenario.trial_count(), "trial"),
        count(outline.points.len(), "point"),
        count(settings.repeats as usize, "repeat"),
        count(settings.warmup as usize, "warm-up")
    );
    if let seconds @ 1.0.. = scenario.least_seconds() {
        text += &format!(
            "; it will take {} or more",
            clock((seconds * SECOND as f64) as u64)
        );
    }
    for curve in &outline.curves {
        text += &format!("\ncurve: {} over {}", curve.y, curve.x);
    }
    print(&format!(
        "{text}\n{}; no mistakes\n",
        count(outline.expectations.len(), "expectation")
    ))
}
