//! A run being folded from a session: what the headless mode and the UI both look at.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use crate::analysis::{Keep, Run};
use crate::event::Command;
use crate::failure::{Failure, Result};
use crate::session::{self, Recording, ResumePoint, Session};

/// How long to wait for a run's last events after telling it to stop. Closing its link stops it in any
/// case.
const STOP_PATIENCE: Duration = Duration::from_secs(20);

pub struct WatchedRun {
    pub run: Run,
    /// The names of the run's recordings.
    pub recordings: Vec<String>,
    /// Whether it was opened from a recording, and not started here.
    pub is_replay: bool,
    /// Whether it is an array that was submitted here, which goes on without us as a replayed run does.
    pub was_submitted: bool,
    /// `None` once no more events will come.
    pub session: Option<Session>,
}

impl WatchedRun {
    pub fn new(session: Session, keep: Keep) -> Self {
        Self {
            run: Run::new(session.header.clone(), keep),
            recordings: session.recordings.clone(),
            is_replay: session.is_followed,
            was_submitted: session.was_submitted,
            session: Some(session),
        }
    }

    /// Follows a recording that is still growing, and reads any other whole.
    pub fn replay(name: &str, keep: Keep) -> Result<Self> {
        let recording = session::open(name)?;
        if recording.is_growing {
            return Ok(Self::new(recording.follow()?, keep));
        }
        Ok(Self {
            recordings: vec![recording.name.clone()],
            ..Self::finished(fold(recording, keep)?)
        })
    }

    pub fn finished(run: Run) -> Self {
        Self {
            run,
            recordings: Vec::new(),
            is_replay: true,
            was_submitted: false,
            session: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.session.is_some()
    }

    /// Folds in the updates that have arrived, waiting at most `patience` for the first. Returns
    /// whether there were any.
    pub fn absorb(&mut self, patience: Duration) -> bool {
        let Some(Session { lines, .. }) = &self.session else {
            return false;
        };
        let mut next = lines.recv_timeout(patience);
        let has_any = !matches!(next, Err(RecvTimeoutError::Timeout));
        while let Ok(batch) = next {
            batch.into_iter().for_each(|line| self.run.read(line));
            next = lines.recv_timeout(Duration::ZERO);
        }
        if matches!(next, Err(RecvTimeoutError::Disconnected)) {
            self.run.close();
            self.session = None;
        }
        has_any
    }

    /// Stops a run that was started here, and waits for its last events. A followed one goes on.
    pub fn leave(&mut self) {
        if !self.is_replay
            && self
                .session
                .as_ref()
                .is_some_and(|it| it.send(Command::Stop))
        {
            let deadline = Instant::now() + STOP_PATIENCE;
            while self.absorb(deadline.saturating_duration_since(Instant::now())) {}
        }
        self.absorb(Duration::ZERO);
        if !self.is_replay {
            self.run.close();
        }
        self.session = None;
    }

    /// Adds the profile of one point to a run that is over, and to its recording.
    pub fn profile(&mut self, host: usize, point: usize) -> Result<()> {
        let progress = ResumePoint {
            only_profile: Some((host, point)),
            ..resume_point(&self.run)
        };
        let (name, header) = (self.recordings.first().cloned(), self.run.header.clone());
        self.session = Some(session::resume(name.as_deref(), header, progress, false)?);
        self.is_replay = false;
        Ok(())
    }

    /// Lets the run go on without us; from then on we only follow it.
    pub fn detach(&mut self) -> Result<()> {
        // An agent that cannot record stops as soon as nobody reads its link.
        if let Some(failure) = self.run.failures.last().filter(|_| !self.is_replay) {
            return Err(Failure::Missing(format!("not detached: {failure}")));
        }
        self.session.as_mut().map(Session::detach).transpose()?;
        self.is_replay = true;
        Ok(())
    }
}

pub fn resume_point(run: &Run) -> ResumePoint {
    ResumePoint {
        done: (0..run.hosts.len()).map(|host| run.done_on(host)).collect(),
        next_leg: (run.legs.keys().max()).map_or(0, |last| last.saturating_add(1)),
        end: run.end,
        only_profile: None,
    }
}

/// Folds what a recording holds now, without waiting for it to grow.
pub fn load(name: &str, keep: Keep) -> Result<Run> {
    fold(session::open(name)?, keep)
}

pub fn fold(recording: Recording, keep: Keep) -> Result<Run> {
    let mut run = Run::new(recording.header.clone(), keep);
    let is_growing = recording.is_growing;
    recording.read_all(|line| run.read(line))?;
    if !is_growing {
        run.close();
    }
    Ok(run)
}
