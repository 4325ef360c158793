//! The job of one task of a Slurm array: its share, less what it did before it was requeued.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader};

use crate::event::{Event, Line, Reader};
use crate::measure::Assignment;
use crate::session::slurm::{PartName, ShardFolder};
use crate::session::transport::protocol::{Folder, Job, RecordTo, Task};
use crate::units::micros;

pub fn job(folder: &ShardFolder, submission: u32) -> io::Result<Job> {
    let task = std::env::var("SLURM_ARRAY_TASK_ID")
        .ok()
        .and_then(|task| task.parse::<usize>().ok());
    let mut submitted = folder.submission(submission)?;
    let task = (task.filter(|&task| task < submitted.shares.len()))
        .ok_or_else(|| io::Error::other("this is no task of the array"))?;
    let header = Reader::new(BufReader::new(File::open(folder.recording())?))
        .header()
        .map_err(io::Error::other)?;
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
        let mut earlier = Reader::new(BufReader::new(File::open(folder.part_path(name))?));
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
    Ok(Job {
        target_index: task,
        start: submitted
            .start
            .saturating_add(micros(submitted.submitted.elapsed().unwrap_or_default())),
        assignment: Assignment {
            share: Some(share),
            ..Assignment::default()
        },
        record: Some(RecordTo::Existing(folder.part_path(name))),
        ..Job::new(header, Task::Scenario(Folder::Fresh))
    })
}
