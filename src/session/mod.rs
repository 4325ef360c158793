//! Where events come from: a run here, a run on other hosts, or a recording; and commands back.
//!
//! Every run is measured by an agent, a copy of this binary at the far end of a link. The front,
//! which draws, can therefore stall, die or leave without harming the measurements.
//!
//! - `front`: starts the agents of a run, and relays their events
//! - `agent`: the process that measures
//! - `merger`: the events of several hosts as one run
//! - `recording`: writing, finding, reading and signing recordings
//! - `slurm`: a run as a job array, whose tasks record in a shared folder
//! - `transport`: the links between processes and hosts, and what is said on them

mod agent;
mod front;
mod merger;
mod recording;
mod slurm;
mod threads;
mod transport;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub use front::{Request, ResumePoint, attach, resume, start};
pub use recording::read::{Recording, host_of, is_gone, open};
pub use recording::signature::is_own;
pub use recording::store::{Stored, delete, recordings, title_of};
pub use transport::protocol::RecordTo;

use self::recording::{control_file, server};
use self::transport::link::Link;
use crate::event::{Command, Header, Line};
use crate::failure::{Failure, Result, cause};
use crate::measure::keeper;
use crate::workload::native;

/// How long dropping a session waits for its agents to end their workloads.
const PATIENCE: Duration = Duration::from_millis(1500);
/// How long an agent gets to create its control file, which shows that it has detached.
const DETACH_PATIENCE: Duration = Duration::from_secs(5);

/// Where a session's reader threads put the run's lines. The run is over once all are dropped,
/// which is after the workloads are gone and the recording is flushed.
type LineSender = mpsc::Sender<Vec<Line>>;

/// A connection to a run. Dropping it stops the run, unless that is detached or only followed.
pub struct Session {
    pub header: Arc<Header>,
    pub lines: mpsc::Receiver<Vec<Line>>,
    /// Where the run is recorded: a path, or `DEST:path` for each detached host.
    pub recordings: Vec<String>,
    pub is_followed: bool,
    /// Whether this process submitted the array that it follows.
    pub was_submitted: bool,
    /// The followed array, which a stop cancels.
    array: Option<slurm::Array>,
    /// Each entry has the index of its target in the header.
    links: Vec<(usize, Arc<Link>)>,
    /// False for another host's recording whose run is not detached.
    links_take_commands: bool,
    /// A recording on this host whose detached run may take commands: see [`control_file`].
    controlled: Option<PathBuf>,
    /// Set when we end the links ourselves, so that their readers do not report them as lost.
    is_leaving: Arc<AtomicBool>,
}

impl Session {
    fn new(header: Arc<Header>) -> (Self, LineSender) {
        let (sender, lines) = mpsc::channel();
        let session = Self {
            header,
            lines,
            recordings: Vec::new(),
            is_followed: false,
            was_submitted: false,
            array: None,
            links: Vec::new(),
            links_take_commands: true,
            controlled: None,
            is_leaving: Arc::default(),
        };
        (session, sender)
    }

    /// Sends a command to every host, without blocking. False if none received it.
    pub fn send(&self, command: Command) -> bool {
        if command == Command::Stop && !self.is_followed {
            self.is_leaving.store(true, Ordering::SeqCst);
        }
        match (&self.array, command) {
            (Some(array), Command::Stop) => array.cancel().is_ok(),
            _ => self.send_where(|_| true, command),
        }
    }

    pub fn send_to(&self, target: usize, command: Command) -> bool {
        self.send_where(|index| index == target, command)
    }

    fn send_where(&self, is_meant: impl Fn(usize) -> bool, command: Command) -> bool {
        let links =
            (self.links.iter()).filter(|(target, _)| self.links_take_commands && is_meant(*target));
        let heard = links
            .filter(|(_, link)| link.send(&command).is_ok())
            .count();
        heard > 0 || (self.controlled.as_deref()).is_some_and(|it| control_file::send(it, command))
    }

    /// Lets the run go on without this process, which from now on only follows it.
    pub fn detach(&mut self) -> Result<()> {
        if self.is_followed || self.links.is_empty() {
            return Ok(());
        }
        if self.links.iter().any(|(_, link)| link.is_remote) {
            return Err(Failure::Input("a run on another host can be detached only from its start; run it with --host and --detach".to_owned()));
        }
        let Some(recording) = self.recordings.first().map(PathBuf::from) else {
            return Err(Failure::Input(
                "this run has no recording to come back to; run it without --no-record".to_owned(),
            ));
        };
        let not_detached = |why: &str| Err(Failure::Missing(format!("not detached: {why}")));
        if is_gone(&self.recordings[0], &self.header) {
            return not_detached(
                "the recording was deleted or moved; it is written again when the run ends",
            );
        }
        control_file::check_can_listen(&recording).or_else(|why| not_detached(&why.to_string()))?;
        if !self.send(Command::Detach) {
            return not_detached("the run has already ended");
        }
        // Letting go of the link stops a run whose agent has not detached.
        let deadline = Instant::now() + DETACH_PATIENCE;
        while !control_file::exists(&recording) {
            if Instant::now() > deadline {
                return not_detached("the measuring process did not answer; try again");
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        (self.is_followed, self.controlled) = (true, Some(recording));
        self.links.drain(..).for_each(|(_, link)| link.release());
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.is_leaving.store(true, Ordering::SeqCst);
        self.links.iter().for_each(|(_, link)| link.close());
        let deadline = Instant::now() + PATIENCE;
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let has_agents = !self.is_followed && !self.links.is_empty();
        while has_agents && self.lines.recv_timeout(time_left()).is_ok() {}
        self.links.drain(..).for_each(|(_, link)| link.release());
    }
}

/// Plays one of the binary's internal roles, if the command line names one.
pub fn serve_role() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let result = match arguments.next()?.to_str()? {
        agent::ROLE => agent::serve(),
        slurm::ROLE => agent::serve_shard(arguments),
        server::ROLE => server::serve(),
        keeper::ROLE => keeper::serve(arguments),
        native::ROLE => native::serve(&arguments.next().unwrap_or_default().to_string_lossy()),
        _ => return None,
    };
    let Err(error) = result else {
        return Some(ExitCode::SUCCESS);
    };
    // The reader of stderr may be gone, which would make `eprintln!` panic.
    let _ = writeln!(std::io::stderr(), "{}", cause(&error));
    Some(ExitCode::FAILURE)
}
