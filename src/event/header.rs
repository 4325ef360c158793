//! A recording's first line: all that is needed to show the run, or to run it again.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Outline;
use crate::digest::sha256;
use crate::units::Micros;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The release that wrote it.
    pub spawnscope: String,
    /// RFC 3339, UTC.
    pub started: String,
    pub outline: Outline,
    pub seed: u64,
    pub targets: Vec<Target>,
    /// `None` for an attached tree, which cannot be run again.
    pub source: Option<Source>,
    pub overrides: Overrides,
    /// The Erlang node that was attached to by its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// `DIGEST.SIGNATURE`, which shows whose recording it is: see `session::recording::signature`.
    pub seal: Option<String>,
}

impl Header {
    /// Reads a recording's first line. A seal that is not for these very bytes is dropped.
    pub(super) fn parse(line: &[u8]) -> serde_json::Result<Self> {
        let mut header: Self = serde_json::from_slice(line)?;
        header.seal.take_if(|seal| !is_sealed_by(line, seal));
        Ok(header)
    }

    /// The digest of the line that this header is written as, with `null` for its seal.
    pub fn digest(&self) -> Option<String> {
        let unsealed = Self {
            seal: None,
            ..self.clone()
        };
        Some(sha256([&serde_json::to_vec(&unsealed).ok()?[..]]))
    }

    pub fn kind(&self) -> RunKind {
        (self.source.as_ref()).map_or(RunKind::Attach, |source| source.kind)
    }

    pub fn is_attached(&self) -> bool {
        self.kind() == RunKind::Attach
    }

    /// The scenario's name, or else the subcommand's.
    pub fn name(&self) -> &str {
        (self.source.as_ref()).map_or(self.kind().name(), |source| &source.name)
    }

    /// The options for sbatch, if the run is a job array.
    pub fn slurm_options(&self) -> Option<&str> {
        match self.targets.first()? {
            Target::Slurm(options) => Some(options),
            _ => None,
        }
    }
}

fn is_sealed_by(line: &[u8], seal: &str) -> bool {
    let (line, quoted) = (line.trim_ascii_end(), format!("\"{seal}\""));
    memchr::memmem::find(line, quoted.as_bytes()).is_some_and(|at| {
        let digest = sha256([&line[..at], b"null", &line[at + quoted.len()..]]);
        seal.starts_with(&format!("{digest}."))
    })
}

/// The subcommand that a run began with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunKind {
    #[default]
    Scenario,
    Exec,
    Bench,
    Attach,
}

impl RunKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// `exec` and `attach` watch the user's one real run, so they neither run a disturbed trial
    /// again nor add trials for a profile or a peak.
    pub fn may_add_trials(self) -> bool {
        matches!(self, Self::Scenario | Self::Bench)
    }
}

/// A scenario as it was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    #[serde(default)]
    pub kind: RunKind,
    /// The path as typed, or a bundled scenario's name.
    pub name: String,
    pub text: String,
    /// What relative paths start from.
    pub folder: PathBuf,
    pub files: Vec<SourceFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// The path as the scenario writes it.
    pub path: String,
    pub executable: bool,
    pub base64: String,
}

impl SourceFile {
    pub fn content(&self) -> std::io::Result<Vec<u8>> {
        (BASE64_STANDARD.decode(&self.base64)).map_err(std::io::Error::other)
    }

    pub fn text(&self) -> Option<String> {
        String::from_utf8(self.content().ok()?).ok()
    }
}

/// What the command line or the editor replaced in the scenario.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    /// Each param's values as typed.
    pub set: IndexMap<String, String>,
    pub repeats: Option<u32>,
    pub warmup: Option<u32>,
    pub timeout: Option<Micros>,
    pub erl: Option<String>,
    pub sample_every: Option<SampleRate>,
    pub pss: Option<PssRate>,
    pub command_lines: Option<bool>,
    pub stdin: Option<Stdin>,
    /// The interval that is asked for, as a share of the mean.
    pub precision: Option<f64>,
    pub max_time: Option<Micros>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub profile: bool,
    /// Whether the one run of `exec` or `attach` is stopped to count its system calls.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub syscalls: bool,
    /// Whether the targets share the trials out, where otherwise each runs them all.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spread: bool,
    #[serde(skip_serializing_if = "FarSide::is_unset")]
    pub far_side: FarSide,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<Revision>,
    /// By how much a revision may be worse than the one before it, as a share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_above: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    /// The name as typed, which is the value of the param `revision`.
    pub name: String,
    pub commit: String,
}

/// How spawnscope is started on other hosts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FarSide {
    /// A line for a login shell to run first.
    pub setup: Option<String>,
    /// The binary to run in place of a copy of this one.
    pub agent: Option<String>,
}

impl FarSide {
    fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SampleRate {
    Off,
    Every(Micros),
}

impl SampleRate {
    pub const DEFAULT: Self = Self::Every(100_000);
}

/// When PSS is read.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PssRate {
    Off,
    Auto,
    Every(Micros),
}

/// What every trial reads on standard input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stdin {
    File {
        path: PathBuf,
        offset: u64,
    },
    /// What was read from a pipe, or from a file that has to travel.
    Base64(String),
    /// spawnscope's own input was a pipe, which only the one trial of a local run can read.
    IgnoredPipe,
}

/// Where measuring happens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    #[default]
    Local,
    Ssh(String),
    Via(String),
    /// One task of a job array, with the options for sbatch.
    Slurm(String),
}

impl Target {
    pub fn name(&self) -> &str {
        match self {
            Self::Local => "this machine",
            Self::Ssh(name) | Self::Via(name) => name,
            Self::Slurm(_) => "Slurm",
        }
    }
}
