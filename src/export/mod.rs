//! A run in every format that leaves the program.

mod beam;
mod csv;
mod html;
pub mod hyperfine;
pub mod json;
pub mod json_fits;
mod lanes;
mod markdown;
mod perfetto;
pub mod plain;
mod png;
pub mod profile;
mod redaction;
mod report;
mod svg;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use redaction::{Disclosure, Redacted, without_secrets};
pub use report::Report;

use self::report::Part;
use self::svg::Drawing;
use crate::analysis::{Keep, Run};
use crate::failure::Failure;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    /// One self-contained page: story, charts, tables
    Html,
    /// The charts
    Svg,
    /// The charts, as an image
    Png,
    /// The tables, in Markdown
    #[value(alias = "markdown")]
    Md,
    /// A row for each trial
    Csv,
    /// CSV with a row for each sample of each process
    #[strum(serialize = "samples.csv")]
    Samples,
    /// The summary, as `run --json` prints it
    Json,
    /// Process lanes and counters, for the Perfetto viewer
    #[strum(serialize = "trace.json")]
    Perfetto,
    /// The profiles' stacks, for other flame graph viewers
    Folded,
}

impl Format {
    pub fn extension(self) -> &'static str {
        self.into()
    }

    /// How much of a run's timeline must be kept to write this format.
    pub fn keep(self) -> Keep {
        match self {
            Self::Md | Self::Csv | Self::Json | Self::Folded => Keep::Results,
            Self::Html | Self::Svg | Self::Png => Keep::Bounded,
            Self::Samples | Self::Perfetto => Keep::Everything,
        }
    }

    /// Fails if the run has nothing for this format.
    pub fn check(self, run: &Run) -> Result<(), Failure> {
        let cure = match run.header.is_attached() {
            _ if self != Self::Folded || !run.profiled.is_empty() => return Ok(()),
            true => "attach again with --profile",
            false => "run it with --profile, or press P in the UI",
        };
        Err(Failure::Input(format!("this run has no profile; {cure}")))
    }

    /// A format that holds only one run gets the report's first.
    pub fn write(self, report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
        let (mut out, Part { run, results, .. }) = (BufWriter::new(out), &report.parts[0]);
        match (self, &report.only_table) {
            (Self::Csv, Some(table)) => return csv::write_table(table, out),
            (_, Some(table)) => return markdown::table(table, "#", &mut out).and(out.flush()),
            (_, None) => {}
        }
        match self {
            Self::Html => html::write(report, &mut out),
            Self::Svg => svg::write_markup(&Drawing::of_report(report), &mut out),
            Self::Png => png::write(&Drawing::of_report(report), &mut out),
            Self::Md => markdown::write(report, &mut out),
            Self::Csv if !report.metrics.is_empty() => csv::write_metrics(report, &mut out),
            Self::Csv => csv::write_trials(run, &mut out),
            Self::Samples => csv::write_samples(run, &mut out),
            Self::Json => json::write_summary(run, results, &mut out),
            Self::Perfetto => perfetto::write(run, &mut out),
            Self::Folded => profile::write_folded(run, &mut out),
        }?;
        out.flush()
    }

    /// Writes beside the file and then renames, so that nobody ever reads half of it. Once
    /// `is_cancelled` holds, the next write fails and the temporary file is removed.
    pub fn save(
        self,
        report: &Report<'_>,
        path: &Path,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<(), Failure> {
        let save = || -> io::Result<()> {
            if is_stream(path) {
                return self.write(report, &mut File::options().write(true).open(path)?);
            }
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let folder = path.parent().unwrap_or(Path::new("/"));
            let draft = tempfile::Builder::new()
                .prefix(".spawnscope-")
                .permissions(PermissionsExt::from_mode(0o666))
                .tempfile_in(folder)?;
            let file = draft.as_file();
            self.write(report, &mut Cancellable { file, is_cancelled })?;
            Ok(draft.persist(&path).map(drop)?)
        };
        let action = format!("write {}", path.display());
        save().map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => Failure::Input(error.to_string()),
            _ => Failure::cannot(action, &error, "choose another place"),
        })
    }
}

/// A device or a pipe, which is written directly since it cannot be renamed over.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.is_file())
}

struct Cancellable<'a, F> {
    file: &'a File,
    is_cancelled: F,
}

impl<F: Fn() -> bool> Write for Cancellable<'_, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.is_cancelled)() {
            return Err(io::Error::other("cancelled"));
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
