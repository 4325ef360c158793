//! `export`: writes a recording in another format.

use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use itertools::Itertools;

use super::signals::EndingSignal;
use super::{Ending, say, write_out};
use crate::analysis::expect::marking;
use crate::analysis::run::Status;
use crate::analysis::{Run, warnings};
use crate::event::Outcome;
use crate::export::{self, Disclosure, Format, Redacted, Report};
use crate::failure::{Failure, Result};
use crate::{session, watch};

#[derive(Args)]
pub struct Arguments {
    /// A path, `last`, or DEST:path on another host; several make one report
    #[arg(required = true, value_name = "RECORDING")]
    recordings: Vec<String>,
    /// What to write [default: by the ending of FILE]
    #[arg(long, short, ignore_case = true)]
    format: Option<Format>,
    /// Where to write it [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only this chart, by its number or its metric (html, svg, png)
    #[arg(long, value_name = "WHICH")]
    chart: Option<String>,
    /// One table of these metrics, each with its interval (html, md, csv); repeatable
    #[arg(long, alias = "metrics", value_name = "M[,M…]", value_delimiter = ',')]
    metric: Vec<String>,
    /// One table of every claim for each value of this param, such as each submission (md, csv)
    #[arg(long, value_name = "PARAM", conflicts_with_all = ["metric", "source"])]
    claims_by: Option<String>,
    /// Include the workloads' source code (html, md)
    #[arg(long)]
    source: bool,
    #[command(flatten)]
    disclosure: Disclosure,
}

pub fn main(arguments: Arguments) -> Result<Ending> {
    let output = (arguments.output.clone()).filter(|path| path != Path::new("-"));
    let format = (arguments.format).or_else(|| by_ending(output.as_ref()?.to_str()?));
    let format = format.ok_or_else(|| {
        let cure = match output.as_deref().and_then(Path::extension) {
            Some(ending) if ending == "jsonl" => {
                "a recording is an ordinary file: copy it, or name it with `run --record FILE`"
            }
            _ => {
                "add --format with one of html, svg, png, md, csv, samples, json, perfetto, folded"
            }
        };
        Failure::Input(format!("which format? {cure}"))
    })?;
    arguments.check(format)?;
    if format == Format::Png && output.is_none() && std::io::stdout().is_terminal() {
        return Err(Failure::Input(
            "a terminal cannot show a PNG; add -o chart.png".to_owned(),
        ));
    }
    let load = |(number, typed): (usize, &String)| {
        let stem = Path::new(typed).file_stem().unwrap_or_default();
        let is_taken = |other: &String| Path::new(other).file_stem() == Some(stem);
        let name = match arguments.recordings[..number].iter().any(is_taken) {
            true => format!("{} #{}", stem.display(), number + 1),
            false => stem.display().to_string(),
        };
        let run = load(typed, format, output.as_deref())?;
        Ok((Redacted::new(run, arguments.disclosure), name))
    };
    let runs = arguments.recordings.iter().enumerate().map(load);
    let runs: Vec<(Redacted, String)> = runs.collect::<Result<_>>()?;
    let mut report = Report::of_several(&runs[0], &runs[1..]);
    report.has_source = arguments.source;
    (report.pick_metrics(arguments.metric)).map_err(Failure::Input)?;
    if let Some(chart) = &arguments.chart {
        report.pick_chart(chart).map_err(Failure::Input)?;
    }
    if let Some(param) = &arguments.claims_by {
        let [only] = &report.parts[..] else {
            return Err(Failure::Input(
                "--claims-by takes one recording; export each on its own".to_owned(),
            ));
        };
        let table = marking::table(only.run, &only.results, param).map_err(Failure::Input)?;
        report.only_table = Some(table);
    }
    match output {
        Some(path) => save(format, &report, &path),
        None => write_out(|out| format.write(&report, out)),
    }
}

impl Arguments {
    /// Refuses an option that this format would ignore.
    fn check(&self, format: Format) -> Result<()> {
        use Format::{Csv, Html, Md, Png, Svg};
        let is_one_table = format == Csv && !self.metric.is_empty();
        let options: [(&str, bool, &[Format]); _] = [
            ("--claims-by", self.claims_by.is_some(), &[Md, Csv]),
            ("--chart", self.chart.is_some(), &[Html, Svg, Png]),
            ("--metric", !self.metric.is_empty(), &[Html, Md, Csv]),
            ("--source", self.source, &[Html, Md]),
            (
                "a report of several recordings",
                self.recordings.len() > 1 && !is_one_table,
                &[Html, Md, Svg, Png],
            ),
        ];
        let misfit =
            (options.iter()).find(|(_, is_given, formats)| *is_given && !formats.contains(&format));
        Err(Failure::Input(match misfit {
            None => return Ok(()),
            Some(_) if format == Csv && self.recordings.len() > 1 && !is_one_table => {
                "a CSV file of several recordings needs --metric; name the metrics, or use one of html, md, svg, png".to_owned()
            }
            Some((option, _, formats)) => {
                let names = formats.iter().map(|it| it.extension()).join(", ");
                format!("{option} does not go with this format; use one of {names}")
            }
        }))
    }
}

fn load(name: &str, format: Format, output: Option<&Path>) -> Result<Run> {
    let recording = session::open(name)?;
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let replaced = output.and_then(identity);
    if replaced.is_some() && replaced == identity(recording.name.as_ref()) {
        let message = "the export would replace the recording itself; choose another name";
        return Err(Failure::Input(message.to_owned()));
    }
    let run = watch::fold(recording, format.keep())?;
    format.check(&run)?;
    for damage in warnings::damage(&run)
        .into_iter()
        .chain(run.surplus.warnings())
    {
        say(&format!("warning: {damage}"));
    }
    let has_result = (run.listed_trials()).any(|trial| trial.outcome() == Some(Outcome::Ok));
    if run.status != Status::Running && !has_result {
        say(
            "warning: no trial of this run succeeded, so it has no results; `spawnscope replay` shows why",
        );
    }
    Ok(run)
}

/// Signals are caught only where there is a temporary file to remove: a pipe may block for ever.
fn save(format: Format, report: &Report<'_>, path: &Path) -> Result<Ending> {
    let signal = (!export::is_stream(path)).then(EndingSignal::catch);
    let caught = || signal.as_ref()?.caught();
    let saved = format.save(report, path, || caught().is_some());
    match caught() {
        Some(signal) => Ok(Ending::Signal(signal)),
        None => saved.map(|()| Ending::Well),
    }
}

fn by_ending(name: &str) -> Option<Format> {
    let has_ending = |it: &Format| (name.to_lowercase()).ends_with(&format!(".{}", it.extension()));
    let fitting = Format::value_variants().iter().copied().filter(has_ending);
    fitting.max_by_key(|format| format.extension().len())
}
