//! `check`: reports a scenario's mistakes, or lists the trials that it would run.

use std::path::Path;

use clap::Args;
use indexmap::IndexSet;

use super::arguments::OverrideOptions;
use super::signals::EndingSignal;
use super::{Ending, compile, print};
use crate::analysis::Keep;
use crate::analysis::forecast::{Forecast, History};
use crate::analysis::tables::Table;
use crate::event::{Precision, Source, Target};
use crate::export::plain;
use crate::failure::Result;
use crate::scenario::{Program, Role, Scenario, source};
use crate::session;
use crate::text::count;
use crate::units::{SECOND, Unit, clock, seconds};
use crate::{folders, watch};

const MOST_POINTS_SHOWN: usize = 200;
const MOST_RECORDINGS_SEARCHED: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// A path, or a bundled scenario's name
    scenario: String,
    #[command(flatten)]
    overrides: OverrideOptions,
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let mut source = source::find(&arguments.scenario)?;
    let scenario = source::load(&mut source, &arguments.overrides.overrides())?;
    let signal = EndingSignal::catch();
    let compiled = compile::compile(scenario.roles(), &scenario, &source);
    if let Some(signal) = signal.release() {
        return Ok(Ending::Signal(signal));
    }
    let compiler_notes = compiled?;
    let mut text = point_table(&scenario) + "\n" + &summary(&scenario, &source);
    let notes: IndexSet<String> = (scenario.recipes.iter())
        .filter(|recipe| recipe.setup.is_none() && recipe.prepare.is_none())
        .flat_map(|recipe| &recipe.roles)
        .filter_map(|role| missing_program(role, &source.folder))
        .chain(compiler_notes)
        .collect();
    text.extend(notes.iter().map(|note| format!("note: {note}\n")));
    print(&text)
}

fn point_table(scenario: &Scenario) -> String {
    let outline = &scenario.outline;
    let points = outline.points.iter().zip(&scenario.recipes);
    let rows = points.take(MOST_POINTS_SHOWN).map(|(point, recipe)| {
        let (bytes, role) = (recipe.needs().bytes, recipe.measured());
        let memory = (bytes > 1e6).then(|| Unit::Bytes.format(bytes));
        let command = role.builtin().is_none().then(|| role.command());
        vec![
            point.workload.clone(),
            outline.describe(&point.params),
            outline.repeats.to_string(),
            memory.unwrap_or_default(),
            command.unwrap_or_default(),
        ]
    });
    let columns = ["workload", "params", ">trials", ">memory", "runs"];
    let table = plain::table(&Table::new(&outline.title, &columns, rows));
    match outline.points.len().saturating_sub(MOST_POINTS_SHOWN) {
        0 => table,
        more => format!("{table}  and {} more\n", count(more, "point")),
    }
}

fn summary(scenario: &Scenario, source: &Source) -> String {
    let outline = &scenario.outline;
    let mut text = format!(
        "{}: {} × {}, after {} of each {}",
        count(scenario.trial_count(), "trial"),
        count(outline.points.len(), "point"),
        count(outline.repeats as usize, "repeat"),
        count(scenario.settings.warmup as usize, "warm-up"),
        ["workload", "point"][usize::from(outline.warms_each_point)]
    );
    if let Some(goal @ Precision { metric, .. }) = &outline.precision {
        let margin = Unit::Percent.format_round(100.0 * goal.margin);
        let time = Unit::Seconds.format_round(seconds(goal.max_time));
        text += &format!("; then more, until {metric} is within {margin} or {time} have passed");
    }
    if let Some(forecast) = forecast(scenario, source) {
        text += &format!("; by its last run, it will take {forecast}");
    } else if let least @ 1.0.. = scenario.least_seconds() {
        text += &format!(
            "; it will take {} or more, and often ten times that, until a recording of it gives a better estimate",
            clock((least * SECOND as f64) as u64)
        );
    }
    text.extend((outline.curves.iter()).map(|it| format!("\ncurve: {} over {}", it.y, it.x)));
    let expectations = count(outline.expectations.len(), "expectation");
    format!("{text}\n{expectations}; no mistakes in the file\n")
}

/// Forecasts the run's length from the newest local recording of this scenario that allows it.
fn forecast(scenario: &Scenario, source: &Source) -> Option<Forecast> {
    let stored = session::recordings()
        .into_iter()
        .take(MOST_RECORDINGS_SEARCHED);
    let paths = stored.map(|stored| stored.path.to_string_lossy().into_owned());
    let mut same = (["last".to_owned()].into_iter().chain(paths))
        .filter_map(|name| session::open(&name).ok())
        .filter(|it| !it.is_growing && it.header.targets == [Target::Local])
        .filter(|it| session::is_own(&it.header))
        .filter(|it| (it.header.source.as_ref()).is_some_and(|theirs| theirs.text == source.text));
    same.find_map(|recording| {
        let run = watch::fold(recording, Keep::Results).ok()?;
        History::of(&run).forecast(&scenario.outline, scenario.settings.warmup)
    })
}

/// A note if the role's program is not on this machine. It is not an error, since the scenario may be
/// meant for another host.
fn missing_program(role: &Role, folder: &Path) -> Option<String> {
    let Program::Command(words) = &role.program else {
        return None;
    };
    let (program, cwd) = (words.first()?, role.cwd.as_deref().unwrap_or_default());
    let has_own_path = role.env.iter().any(|(name, _)| name == "PATH");
    let is_there = match program.contains('/') {
        true => folder.join(cwd).join(program).is_file(),
        false => has_own_path || folders::find_program(program).is_some(),
    };
    (!is_there).then(|| format!("there is no program {program} here; build or install it, or add a `setup` line that does"))
}
