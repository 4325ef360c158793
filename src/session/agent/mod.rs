//! The process that measures: a job on stdin, a reply and then records on stdout.

mod listeners;
mod output;
mod send_queue;
mod shard;
mod workspace;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use signal_hook::iterator::Signals;

use self::listeners::Listeners;
use self::output::AgentOutput;
use self::send_queue::SendQueue;
use super::recording::control_file;
use super::recording::recorder::Recorder;
use super::slurm::ShardFolder;
use super::threads::in_background;
use super::transport::protocol::{self, Folder, Job, Reply, Task};
use crate::event::{Event, Header, Leg, signal_name};
use crate::failure::{Failure, Result};
use crate::measure::{Assignment, Attached, CommandQueue, EventWriter, Observer, Runner, host};
use crate::scenario::Scenario;
use crate::sys::{self, descriptors, signals};

pub const ROLE: &str = "__agent";

enum Work {
    Run(Box<Runner>),
    Attach(Box<Attached>),
}

pub fn serve() -> io::Result<()> {
    let job = protocol::read_line(&mut io::stdin().lock())?;
    // If the front has gone, stdin ends too, which closes the recording in good order.
    carry_out(&job, |answer| {
        drop(protocol::write_line(io::stdout(), &Reply::new(answer)))
    })
}

/// A task of a Slurm array has no front. Its arguments are the folder, and the submission's number.
pub fn serve_shard(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let folder = ShardFolder(arguments.next().unwrap_or_default().into());
    let submission = arguments
        .next()
        .and_then(|number| number.to_str()?.parse().ok());
    let mut refusal = None;
    carry_out(
        &shard::job(&folder, submission.unwrap_or_default())?,
        |answer| refusal = answer.err(),
    )?;
    refusal.map_or(Ok(()), |refusal| Err(io::Error::other(refusal.to_string())))
}

/// `reply` gets the recording's path, or why the job is refused.
fn carry_out(job: &Job, reply: impl FnOnce(Result<Option<String>>)) -> io::Result<()> {
    sys::set_name("scope-agent");
    // A session of its own keeps the terminal's signals away: the front decides what Ctrl-C and a
    // hang-up mean.
    let _ = nix::unistd::setsid();
    signals::survive_file_size_limit();
    let commands = CommandQueue::new()?;
    let (listeners, queue) = (
        Listeners::new(commands.sender()),
        Arc::<SendQueue>::default(),
    );
    let (work, recorder) = match accept(job, &listeners, &queue, Signals::new(signals::ending())?) {
        Ok(accepted) => accepted,
        Err(refusal) => {
            reply(Err(refusal));
            return Ok(());
        }
    };
    let path = recorder.path().map(Path::to_owned);
    reply(Ok(path
        .as_ref()
        .map(|path| path.to_string_lossy().into_owned())));

    let mut output = AgentOutput::new(recorder, queue, commands.sender());
    let is_complete = measure(
        job,
        work,
        EventWriter::new(&mut output, job.leg, job.start),
        commands,
    );
    if let Some(path) = &path {
        control_file::remove(path);
    }
    if let Some(signal) = listeners.ended_by().filter(|_| !is_complete) {
        output.note(Event::Failure(Failure::Missing(format!(
            "the run was ended from outside, by {}; `spawnscope resume` finishes it",
            signal_name(signal)
        ))));
    }
    output.end(is_complete);
    Ok(())
}

/// Checks the job before it opens the recording, so that a refused job leaves no file.
fn accept(
    job: &Job,
    listeners: &Listeners,
    queue: &Arc<SendQueue>,
    signals: Signals,
) -> Result<(Work, Recorder)> {
    host::check_kernel()?;
    let work = match &job.task {
        Task::Attach(attachment) => Work::Attach(Box::new(attachment.connect()?)),
        Task::Scenario(folder) => {
            prepare(&job.header, *folder).map_err(|failure| with_far_cure(job, failure))?
        }
    };
    // Raised only after the keeper has started, since the workloads inherit the keeper's limits.
    descriptors::set_soft_limit(descriptors::limits().1);
    let (for_signals, for_sending) = (listeners.clone(), queue.clone());
    in_background(move || for_signals.listen_to_signals(signals))?;
    in_background(move || for_sending.write_to_stdout())?;

    let recorder = Recorder::open(job.record.as_ref(), &job.header)?;
    if job.header.slurm_options().is_some() {
        queue.abandon();
        return Ok((work, recorder));
    }
    let (for_front, path) = (listeners.clone(), recorder.path().map(Path::to_owned));
    let listening = match path {
        Some(path) if job.is_detached => listeners.detach(&path).map(|()| queue.abandon()),
        _ => in_background(move || for_front.listen_to_front(path)),
    };
    match listening {
        Ok(()) => recorder.mark_as_last(),
        Err(_) => recorder.discard(),
    }
    listening.map(|()| (work, recorder))
}

/// Neither ssh nor a batch job starts a login shell, where modules and version managers add to PATH.
fn with_far_cure(job: &Job, failure: Failure) -> Failure {
    match failure {
        Failure::Missing(message)
            if job.front.is_none()
                && message.contains("not on PATH")
                && job.header.overrides.far_side.setup.is_none() =>
        {
            Failure::Missing(format!(
                "{message}; if a login shell there finds it, pass a line such as --host-setup 'module load erlang'"
            ))
        }
        failure => failure,
    }
}

fn prepare(header: &Header, folder: Folder) -> Result<Work> {
    let source = header.source.as_ref().ok_or_else(|| Failure::Input("this recording is of an attached process, so it has no scenario; use `spawnscope attach` again".to_owned()))?;
    let scenario =
        Scenario::read(source, &header.overrides).map_err(|mistakes| mistakes.explain(source))?;
    if scenario.outline.points != header.outline.points
        || scenario.outline.spellings != header.outline.spellings
        || scenario.outline.repeats != header.outline.repeats
    {
        return Err(Failure::Input(
            "the scenario no longer gives the recorded points; `spawnscope rerun` starts it afresh"
                .to_owned(),
        ));
    }
    let workspace = workspace::choose(header, source, folder)?;
    Runner::new(scenario, workspace).map(|runner| Work::Run(Box::new(runner)))
}

/// Runs the trials, or watches the attached tree. Returns false if that was interrupted.
fn measure(job: &Job, work: Work, mut events: EventWriter<'_>, commands: CommandQueue) -> bool {
    let mut host = host::describe();
    host.name = job.host_name.clone().unwrap_or(host.name);
    if let Work::Run(runner) = &work {
        host.cores = runner.cores();
    }
    events.note(Event::Leg(Box::new(Leg {
        target: job.target,
        host,
    })));
    let observer = Observer::new(job.front);
    match work {
        Work::Run(runner) => {
            let assignment = Assignment {
                seed: job.header.seed,
                done: &job.done,
                only_profile: job.only_profile,
                share: job.share.as_deref(),
                stands_by: job.share.is_some() && job.header.slurm_options().is_none(),
            };
            runner.run(events, commands, observer, &assignment)
        }
        Work::Attach(attached) => {
            attached.watch(events, commands, observer);
            true
        }
    }
}
