//! The command line: the one place that prints errors and picks exit codes.

mod arguments;
mod attach;
mod bench;
mod check;
mod compare;
mod compile;
mod doctor;
mod export;
mod git;
mod hosts;
mod list;
mod new;
mod predict;
mod progress;
mod recordings;
mod repeat;
mod run;
mod show;
mod signals;
mod stdin;
mod subcommands;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::error::ContextKind;
use clap::{CommandFactory, Parser};

use self::subcommands::{Arguments, Subcommand};
use crate::export::plain;
use crate::failure::{Failure, Result, cause};
use crate::watch::WatchedRun;
use crate::{scenario, sys, text, tui};

/// The outcome of a subcommand that was not refused, which decides the exit status.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Well,
    /// A trial, an expectation or a gate failed.
    Failed,
    /// Something needed was missing, and the message has already been printed.
    Missing,
    /// A gate cannot tell a change from a difference between the machines.
    Undecided,
    Signal(i32),
}

pub fn main() -> ExitCode {
    sys::signals::survive_file_size_limit();
    let code = match parse().and_then(|given| given.map_or_else(show::picker, dispatch)) {
        Ok(Ending::Well) => 0,
        Ok(Ending::Failed) => 1,
        Ok(Ending::Missing) => 3,
        Ok(Ending::Undecided) => 4,
        Ok(Ending::Signal(signal)) => 128 + signal as u8,
        Err(failure) => {
            complain(&failure);
            match failure {
                Failure::Input(_) => 2,
                _ => 3,
            }
        }
    };
    ExitCode::from(code)
}

fn parse() -> Result<Option<Subcommand>> {
    let words = scenario::bench::spell_out_shell(std::env::args_os().collect());
    let error = match Arguments::try_parse_from(words) {
        Ok(arguments) => return Ok(arguments.subcommand),
        Err(error) => error,
    };
    let unknown = error.get(ContextKind::InvalidSubcommand);
    match unknown.map(ToString::to_string) {
        Some(name) if name.ends_with(".toml") || scenario::bundled::find(&name).is_some() => {
            Err(Failure::Input(format!(
                "`{name}` is a scenario, and needs a subcommand; try `spawnscope run {name}`"
            )))
        }
        _ => error.exit(),
    }
}

fn dispatch(subcommand: Subcommand) -> Result<Ending> {
    match subcommand {
        Subcommand::Run(arguments) => run::scenario(arguments),
        Subcommand::Exec(arguments) => run::command(arguments),
        Subcommand::Bench(arguments) => bench::main(*arguments),
        Subcommand::Attach(arguments) => attach::main(arguments),
        Subcommand::Replay { recording, display } => {
            display.show(WatchedRun::replay(&recording, display.keep())?)
        }
        Subcommand::Rerun(arguments) => repeat::rerun(arguments),
        Subcommand::Resume(arguments) => repeat::resume(arguments),
        Subcommand::Compare(arguments) => compare::main(arguments),
        Subcommand::Predict(arguments) => predict::main(arguments),
        Subcommand::Export(arguments) => export::main(arguments),
        // Outside a trial it does nothing, so that a script with marks also runs unmeasured.
        Subcommand::Mark { name } => {
            if !crate::measure::mark::request(&name)? {
                say("note: this is not inside a workload, so nothing was marked");
            }
            Ok(Ending::Well)
        }
        Subcommand::List => list::main(),
        Subcommand::Recordings(arguments) => recordings::main(arguments),
        Subcommand::New(arguments) => new::main(arguments),
        Subcommand::Check(arguments) => check::main(arguments),
        Subcommand::Doctor => doctor::main(),
        Subcommand::Schema => {
            write_out(|mut out| crate::export::json::write(&scenario::schema::schema(), &mut out))
        }
        Subcommand::Man => write_out(write_manual),
        Subcommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "spawnscope", &mut script);
            write_out(|out| out.write_all(&script))
        }
    }
}

/// Writes one manual page, with every subcommand's options in it.
fn write_manual(out: &mut dyn Write) -> io::Result<()> {
    let command = Arguments::command();
    clap_mangen::Man::new(command.clone()).render(out)?;
    for subcommand in (command.get_subcommands()).filter(|it| it.get_arguments().count() > 0) {
        let mut section = Vec::new();
        clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut section)?;
        let name = subcommand.get_name().to_uppercase();
        let heading = format!(".SH \"OPTIONS OF {name}\"");
        let section = String::from_utf8_lossy(&section).replace(".SH OPTIONS", &heading);
        out.write_all(section.as_bytes())?;
    }
    Ok(())
}

/// Writes to stdout. It is not an error if the reader has gone, as `head` or a closed terminal does.
fn write_out(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Ending> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let Err(error) = write(&mut out).and_then(|()| out.flush()) else {
        return Ok(Ending::Well);
    };
    let message = format!("cannot write the output: {}", cause(&error));
    match error.raw_os_error() == Some(libc::EIO) || error.kind() == io::ErrorKind::BrokenPipe {
        true => Ok(Ending::Well),
        false => Err(Failure::Missing(message)),
    }
}

fn print(text: &str) -> Result<Ending> {
    write_out(|out| out.write_all(for_people(text, io::stdout().is_terminal()).as_bytes()))
}

/// Prints a line to stderr. Unlike `eprintln!`, it does not panic if the terminal has gone.
fn say(text: &str) {
    let text = for_people(text, io::stderr().is_terminal());
    let _ = writeln!(io::stderr(), "{text}");
}

fn complain(failure: &Failure) {
    let text = format!("error: {failure}");
    // One of several lines quotes a file, and is laid out already.
    match text.contains('\n') {
        true => say(&text),
        false => say(fitted(text, io::stderr().is_terminal()).trim_end()),
    }
}

/// Wraps text to the terminal's width, since the terminal would break lines inside words.
fn fitted(text: String, is_terminal: bool) -> String {
    match crossterm::terminal::size() {
        Ok((columns @ 40.., _)) if is_terminal => plain::folded(&text, columns.into()),
        _ => text,
    }
}

fn for_people(text: &str, is_terminal: bool) -> String {
    let text = text::printable_lines(text);
    if is_terminal && !tui::Capabilities::from_environment().unicode {
        tui::spell_in_ascii(&text)
    } else {
        text
    }
}
