//! The job of one task of a Slurm array: its share, less what it did before it was requeued.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader};

use crate::event::{Event, Line, Reader};
use crate::measure::Assignment;
use crate::session::slurm::{PartName, ShardFolder};
use crate::session::transport::protocol::{Job, RecordTo};
use crate::units::micros;

pub fn job(folder: &ShardFolder, submission: u32) -> io::Result<Job> {
    let task = std::env::var("SLURM_ARRAY_TASK_ID").unwrap_or_default();
    let mut submitted = folder.submission(submission)?;
    let task = task.parse().ok().filter(|&it| it < submitted.shares.len());
    let task = task.ok_or_else(|| io::Error::other("this is no task of the array"))?;
    let read = |path| File::open(path).map(|file| Reader::new(BufReader::new(file)));
    let header = read(folder.recording())?.header();
    let mut name = PartName {
        submission,
        task,
        attempt: 0,
    };
    let mut done = HashSet::new();
    // Creating a file asks the server, where a listing of the folder could be out of date.
    while let Err(error) = ShardFolder::create(&folder.part_path(name), b"\n", 0o600) {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        let mut earlier = read(folder.part_path(name))?;
        while let Some(line) = earlier.next_line()? {
            if let Line::Record(record) = line
                && let Event::TrialEnd(result) = record.event
            {
                done.extend(result.filled_slot());
            }
        }
        name.attempt += 1;
    }
    let mut share = submitted.shares.swap_remove(task);
    share.retain(|slot| !done.contains(slot));
    let waited = micros(submitted.submitted.elapsed().unwrap_or_default());
    Ok(Job {
        target_index: task,
        start: submitted.start.saturating_add(waited),
        header: header.map_err(io::Error::other)?,
        assignment: Assignment {
            share: Some(share),
            ..Assignment::default()
        },
        record: Some(RecordTo::Existing(folder.part_path(name))),
        ..Job::default()
    })
}
