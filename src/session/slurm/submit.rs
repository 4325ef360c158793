//! Submitting the trials that a run lacks as a job array.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::folder::{ShardFolder, Submission};
use super::{Array, ROLE};
use crate::event::{Header, TaskState};
use crate::failure::{Failure, Result};
use crate::folders;
use crate::plan::{Done, Plan, share_out};
use crate::session::recording::read;
use crate::session::recording::recorder::Recorder;
use crate::session::transport::bootstrap;
use crate::session::transport::payload::Payload;
use crate::session::{RecordTo, Session};
use crate::units::Micros;

/// The options as words. Those that would undo the array are refused.
fn check(options: &str) -> Result<Vec<String>> {
    let words = shlex::split(options)
        .ok_or_else(|| Failure::Input("a quote in --slurm is not closed; close it".to_owned()))?;
    let own = ["-a", "--array", "--wrap", "--wait", "-W"];
    let is_ours = |word: &&String| own.contains(&word.split('=').next().unwrap_or_default());
    match words.iter().find(is_ours) {
        Some(word) => Err(Failure::Input(format!(
            "--slurm cannot have {word}, since spawnscope makes the array itself; remove it, and use --shards"
        ))),
        None => Ok(words),
    }
}

pub fn start(header: &Header, place: Option<&RecordTo>) -> Result<Session> {
    let recorder = Recorder::open(place, header)?;
    let unrecorded = "an array's results come back through its recording; leave out --no-record";
    let path = (recorder.path()).ok_or(Failure::Input(unrecorded.to_owned()))?;
    let shards = ShardFolder::of(path).0;
    let session = match shards.exists() {
        true => Err(Failure::Input(format!(
            "{} is left from another run; remove it, or choose another name",
            shards.display()
        ))),
        false => submit(header, path, &[], 0).inspect_err(|_| folders::remove_all(&shards)),
    };
    (session.inspect(|_| recorder.mark_as_last())).inspect_err(|_| recorder.discard())
}

/// `start` is where on the run's timeline this submission begins. The session delivers the whole
/// run, from its first submission on.
pub fn submit(header: &Header, recording: &Path, done: &[Done], start: Micros) -> Result<Session> {
    let options = check(header.slurm_options().unwrap_or_default())?;
    let recording = std::path::absolute(recording).unwrap_or_else(|_| recording.to_owned());
    let shards = &ShardFolder::of(&recording);
    let missing = Plan::new(&header.outline, done).missing(header.seed);
    if let Some(array) = shards.latest_array()
        && array.states()?.iter().any(TaskState::is_active)
    {
        return Err(Failure::Input(
            "this run's tasks are still in Slurm's queue; follow them with `spawnscope replay`"
                .to_owned(),
        ));
    }
    let submission = Submission {
        array: format!("spawnscope-{:08x}", fastrand::u32(..)),
        submitted: SystemTime::now(),
        start,
        shares: share_out(&missing, header.targets.len().min(missing.len())),
    };
    let (number, payload) = (shards.submissions(), Payload::new(None)?);
    prepare(shards, number, &submission, &payload).map_err(|error| {
        let cure = "use --record with a folder that all nodes share";
        Failure::cannot(format!("write in {}", shards.0.display()), &error, cure)
    })?;
    // Slurm reads `%` in a log's name as the start of a pattern.
    let log =
        ShardFolder(shards.0.to_string_lossy().replace('%', "%%").into()).log_path(number, "%a");
    let role = format!("{ROLE} {number}");
    let script = bootstrap::script(&role, &header.overrides.far_side, &payload, Some(&shards.0));
    let array = Array {
        name: submission.array,
        tasks: submission.shares.len(),
        cluster: None,
    };
    let script = format!("#!/bin/sh\n{script}");
    (array.submit(&options, &log, &script, &shards.receipt_path(number)))
        .inspect_err(|_| drop(std::fs::remove_file(shards.submission_path(number))))?;
    let mut session = read::open(&recording.to_string_lossy())?.follow()?;
    session.was_submitted = true;
    Ok(session)
}

/// The tasks run a copy, so that rebuilding spawnscope does not change a run that is in the queue.
fn prepare(
    shards: &ShardFolder,
    number: u32,
    submission: &Submission,
    payload: &Payload,
) -> io::Result<()> {
    let libraries = shards.0.join("spawnscope.lib");
    folders::create_private(&libraries)?;
    let files = payload.libraries.iter().map(|file| (&libraries, file));
    for (folder, file) in files.chain([(&shards.0, &payload.program)]) {
        let path = folder.join(&file.name);
        let _ = std::fs::remove_file(&path);
        ShardFolder::create(&path, &file.content, 0o700)?;
    }
    let text = serde_json::to_vec(submission)?;
    ShardFolder::create(&shards.submission_path(number), &text, 0o600)
}
