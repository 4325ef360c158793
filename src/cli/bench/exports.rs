//! The files that `bench` writes: its scenario, and its results in hyperfine's shapes.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::{say, write_out};
use crate::event::{Overrides, Source};
use crate::export::hyperfine::Benchmarks;
use crate::failure::{Failure, Result, cause};
use crate::scenario::edit;

#[derive(Args)]
#[command(next_help_heading = "Files to write")]
pub struct Exports {
    /// Also write the scenario to this new file, for `spawnscope run`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the results as hyperfine's JSON; - is standard output
    #[arg(long, value_name = "FILE", conflicts_with = "detach")]
    export_json: Option<PathBuf>,
    /// Write the first metric as hyperfine's Markdown table
    #[arg(long, value_name = "FILE", conflicts_with = "detach")]
    export_markdown: Option<PathBuf>,
}

impl Exports {
    /// Saves the scenario, and makes sure that the results will not be lost for want of a place.
    pub fn prepare(&self, source: &Source, overrides: &Overrides) -> Result<()> {
        for path in self.export_json.iter().chain(&self.export_markdown) {
            let checked = match path.parent() {
                _ if path == Path::new("-") => Ok(()),
                _ if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
                Some(folder) if !path.exists() => tempfile::tempfile_in(folder.join(".")).map(drop),
                _ => nix::unistd::access(path, nix::unistd::AccessFlags::W_OK).map_err(Into::into),
            };
            checked.map_err(|error| Failure::Input(cannot_write(path, &error)))?;
        }
        let Some(path) = &self.save else {
            return Ok(());
        };
        let text = edit::apply(&source.text, overrides).unwrap_or_else(|| source.text.clone());
        (File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())))
            .map_err(|error| Failure::Input(cannot_write(path, &error)))?;
        let caveat = match path.canonicalize() {
            Ok(path) if path.parent() == Some(&source.folder) => "",
            _ => ", in that file's folder",
        };
        let name = path.display();
        say(&format!(
            "saved {name}; `spawnscope run` runs it again{caveat}"
        ));
        Ok(())
    }

    pub fn write<'a>(&self, results: impl Fn() -> Benchmarks<'a>) -> Result<()> {
        let json = (self.export_json.iter()).map(|path| (path, results().json()));
        let markdown = (self.export_markdown.iter()).map(|path| (path, results().markdown()));
        json.chain(markdown).try_for_each(|(path, text)| {
            if path == Path::new("-") {
                return write_out(|out| out.write_all(text.as_bytes())).map(drop);
            }
            std::fs::write(path, text).map_err(|error| Failure::Missing(cannot_write(path, &error)))
        })
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    let (name, cause) = (path.display(), cause(error));
    format!("cannot write {name}: {cause}; choose another name")
}
