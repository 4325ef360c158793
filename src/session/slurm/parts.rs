//! Reads the parts that an array's tasks write as the events of one run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Array;
use super::folder::{PartName, ShardFolder};
use crate::event::{Ending, Event, Header, Line, Reader, Record, TaskState};
use crate::failure::Failure;
use crate::plan::Plan;
use crate::session::merger::Merger;
use crate::session::transport::bootstrap;
use crate::{folders, text};

/// The controller is asked every tenth of the time so far, within these limits.
const QUERY_INTERVAL: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(15)];
/// NFS may show a file as it was this long ago.
const LONGEST_LAG: Duration = Duration::from_secs(65);
/// How often a controller that has never answered is asked, before the array's state is left unknown.
const MOST_UNANSWERED: u32 = 3;
/// Events about the array as a whole belong to no task's leg.
const NO_LEG: u32 = u32::MAX;

pub struct Parts {
    folder: ShardFolder,
    pub array: Option<Array>,
    merger: Merger,
    parts: BTreeMap<PartName, Part>,
    /// The tasks' states as Slurm last gave them, and the changes that are still to be passed on.
    tasks: BTreeMap<usize, TaskState>,
    changed_tasks: Vec<TaskState>,
    opened: Instant,
    queried: Instant,
    queue: Queue,
}

/// What Slurm last said of the array.
enum Queue {
    /// Slurm has not answered yet: how often it was asked, and the last error.
    Unknown(u32, Option<Failure>),
    Active,
    EndedAt(Instant),
}

struct Part {
    leg: u32,
    /// `None` once its closing line has been read.
    reader: Option<Reader<BufReader<SharedFile>>>,
}

/// A file that is opened anew for each read, since only that makes NFS show what another host has written.
struct SharedFile {
    path: PathBuf,
    offset: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = File::open(&self.path)?.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

impl Parts {
    /// On a host without Slurm, the run is read as it stands.
    pub fn open(folder: ShardFolder, header: &Header) -> Self {
        let now = Instant::now();
        let mut parts = Self {
            array: folder.latest_array(),
            folder,
            merger: Merger::new(Some(Plan::new(&header.outline, &[]).missing(0)), 0),
            parts: BTreeMap::new(),
            tasks: BTreeMap::new(),
            changed_tasks: Vec::new(),
            opened: now,
            queried: now,
            queue: Queue::Unknown(0, None),
        };
        parts.query();
        parts
    }

    pub fn may_be_in_queue(&self) -> bool {
        match self.queue {
            Queue::Unknown(..) => folders::find_program("squeue").is_some(),
            Queue::Active => true,
            Queue::EndedAt(_) => false,
        }
    }

    /// If the controller does not answer, what it last said stands.
    fn query(&mut self) {
        let answer = self.array.as_ref().map_or(Ok(Vec::new()), Array::states);
        self.queried = Instant::now();
        let tasks = match (answer, &mut self.queue) {
            (Ok(tasks), _) => tasks,
            (Err(failure), Queue::Unknown(asked, why)) => {
                (*asked, *why) = (*asked + 1, Some(failure));
                return;
            }
            (Err(_), _) => return,
        };
        self.queue = match self.queue {
            _ if tasks.iter().any(TaskState::is_active) => Queue::Active,
            Queue::EndedAt(time) => Queue::EndedAt(time),
            _ => Queue::EndedAt(self.queried),
        };
        // Slurm forgets a task some minutes after its end.
        let active = self.tasks.values().filter(|task| task.is_active());
        let mut now =
            BTreeMap::from_iter(active.map(|it| (it.target, TaskState::ended(it.target, "ended"))));
        now.extend(tasks.into_iter().map(|task| (task.target, task)));
        for (target, task) in now {
            if self.tasks.insert(target, task.clone()).as_ref() != Some(&task) {
                self.changed_tasks.push(task);
            }
        }
    }

    /// Asks Slurm if that is due. Whether more may come; read once more after a "no".
    pub fn goes_on(&mut self) -> bool {
        let [least, most] = QUERY_INTERVAL;
        if self.queried.elapsed() >= (self.opened.elapsed() / 10).clamp(least, most) {
            self.query();
        }
        let has_ended = |task: usize| {
            let latest = self.parts.iter().rfind(|(name, _)| name.task == task);
            latest.is_some_and(|(_, part)| part.reader.is_none())
        };
        let lags = |task: &TaskState| task.state == "completed" && !has_ended(task.target);
        match self.queue {
            _ if self.merger.is_complete() => {
                (self.tasks.values()).any(|task| task.is_active() && !has_ended(task.target))
            }
            Queue::Unknown(asked, _) => asked < MOST_UNANSWERED,
            Queue::Active => true,
            Queue::EndedAt(since) => self.tasks.values().any(lags) && since.elapsed() < LONGEST_LAG,
        }
    }

    /// Passes on the lines that have been written since the last call.
    pub fn read_new(&mut self, mut each: impl FnMut(Vec<Line>)) {
        for name in self.folder.parts() {
            let leg = self.parts.len() as u32;
            let path = self.folder.part_path(name);
            let part = self.parts.entry(name).or_insert_with(|| {
                let file = BufReader::with_capacity(64 << 10, SharedFile { path, offset: 0 });
                let reader = Some(Reader::new(file));
                Part { leg, reader }
            });
            while let Some(Ok(Some(mut lines))) = part.reader.as_mut().map(Reader::next_lines) {
                for line in &mut lines {
                    if let Line::Record(record) = line {
                        record.leg = part.leg;
                        (part.reader).take_if(|_| matches!(record.event, Event::End(_)));
                    }
                }
                let merged = lines.into_iter().filter_map(|it| self.merger.take(it));
                each(merged.collect());
            }
        }
        let changes = std::mem::take(&mut self.changed_tasks).into_iter();
        each(changes.map(|task| self.line(Event::Task(task))).collect());
    }

    /// The lines that close the run. The tasks' own failures are left out, since Slurm and the log
    /// tell more of the last attempt.
    pub fn close(&self) -> Vec<Line> {
        let missing = self.merger.missing.as_ref().map_or(0, |slots| slots.len());
        let (lacking, mut events) = (text::count(missing, "trial"), Vec::new());
        if missing == 0 {
            let active = self.tasks.values().filter(|task| task.is_active());
            events.extend(active.map(|it| Event::Task(TaskState::ended(it.target, "completed"))));
        } else {
            events.push(Event::Failure(Failure::Missing(match &self.queue {
                Queue::Unknown(_, Some(why)) => format!(
                    "the array lacks {lacking}, and it is unknown whether it is still running: {why}"
                ),
                _ => format!(
                    "the array ended without {lacking}{}; `spawnscope resume` submits what is missing",
                    self.why_unfinished().unwrap_or_default()
                ),
            })));
        }
        events.push(Event::End(Ending {
            complete: missing == 0,
            observer_cpu: 0,
        }));
        events.into_iter().map(|event| self.line(event)).collect()
    }

    /// What Slurm and the log say of the first task that did not complete, in brackets.
    fn why_unfinished(&self) -> Option<String> {
        let task = self.tasks.values().find(|task| task.state != "completed")?;
        let submission = self.folder.submissions().checked_sub(1)?;
        let said = match std::fs::read(self.folder.log_path(submission, &task.target.to_string())) {
            Ok(log) => bootstrap::explain_log(&String::from_utf8_lossy(&log)),
            Err(_) if task.state == "failed" => {
                Some("it wrote no log, so its node may not share the recording's folder".to_owned())
            }
            Err(_) => None,
        };
        let said = said.map(|line| format!(": {}", text::clip(&text::printable(&line), 300)));
        let said = said.unwrap_or_default();
        Some(format!(" (task {}: {}{said})", task.target, task.state))
    }

    fn line(&self, event: Event) -> Line {
        Line::Record(Record::new(NO_LEG, self.merger.latest, event))
    }
}
