//! The process that measures: a job on stdin, a reply and then records on stdout.

mod listeners;
mod output;
mod shard;
mod workspace;

use std::ffi::OsString;
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use signal_hook::iterator::Signals;

use self::listeners::Listeners;
use self::output::{AgentOutput, Uplink};
use super::recording::control_file;
use super::recording::recorder::Recorder;
use super::slurm::ShardFolder;
use super::threads::in_background;
use super::transport::protocol::{self, Job, Reply, Task};
use crate::event::{Event, Leg, Pid, Stdin, Target, signal_name};
use crate::failure::{Failure, Result};
use crate::measure::{CommandQueue, EventWriter, Observer, Runner, host};
use crate::scenario::{Scenario, source};
use crate::sys::{self, descriptors, signals};

pub const ROLE: &str = "__agent";

pub fn serve() -> io::Result<()> {
    let job = protocol::read_line(&mut io::stdin().lock())?;
    // If the front has gone, stdin ends too, which closes the recording in good order.
    carry_out(&job, |answer| {
        drop(protocol::write_line(io::stdout(), &Reply::new(answer)))
    })
}

/// A task of a Slurm array has no front. Its arguments are the submission's number, and the folder.
pub fn serve_shard(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let submission = arguments.next().and_then(|it| it.to_str()?.parse().ok());
    let folder = ShardFolder(arguments.next().unwrap_or_default().into());
    let job = shard::job(&folder, submission.unwrap_or_default())?;
    let mut refusal = None;
    carry_out(&job, |answer| refusal = answer.err())?;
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
    let listeners = Listeners::new(commands.sender());
    let accepted = accept(job, &listeners, Signals::new(signals::ending())?);
    reply((accepted.as_ref().map(|(_, recorder, _)| recorder.name())).map_err(Failure::clone));
    let Ok((runner, recorder, uplink)) = accepted else {
        return Ok(());
    };

    let path = recorder.path().map(Path::to_owned);
    let mut output = AgentOutput::new(recorder, uplink, commands.sender());
    let events = EventWriter::new(&mut output, job.leg, job.start);
    let is_complete = measure(job, runner, events, commands);
    path.as_deref().inspect(|path| control_file::remove(path));
    let failure = (listeners.ended_by.get().filter(|_| !is_complete)).map(|&signal| {
        let cause = format!("the run was ended from outside, by {}", signal_name(signal));
        Event::Failure(Failure::CutShort(cause))
    });
    output.end(Vec::from_iter(failure), is_complete);
    Ok(())
}

/// Checks the job before it opens the recording, so that a refused job leaves no file.
fn accept(
    job: &Job,
    listeners: &Listeners,
    signals: Signals,
) -> Result<(Runner, Recorder, Option<Uplink>)> {
    host::check_kernel()?;
    let runner = prepare(job).map_err(|failure| with_far_cure(job, failure))?;
    // The keepers have noted the user's own limit by now, which is what workloads get.
    descriptors::set_soft_limit(descriptors::limits().1);
    let for_signals = listeners.clone();
    in_background(move || for_signals.listen_to_signals(signals))?;
    let is_shard = job.header.slurm_options().is_some();
    let uplink = (!is_shard && !job.is_detached).then(|| Uplink::new(io::stdout()));
    let uplink = uplink.transpose()?;

    let recorder = Recorder::open(job.record.as_ref(), &job.header)?;
    let (for_front, path) = (listeners.clone(), recorder.path().map(Path::to_owned));
    match path {
        _ if is_shard => return Ok((runner, recorder, None)),
        Some(path) if job.is_detached => listeners.detach(&path),
        _ => in_background(move || for_front.listen_to_front(path)).map(drop),
    }
    .inspect_err(|_| recorder.discard())?;
    recorder.mark_as_last();
    Ok((runner, recorder, uplink))
}

/// Neither ssh nor a batch job starts a login shell, where modules and version managers add to PATH.
fn with_far_cure(job: &Job, failure: Failure) -> Failure {
    let has_login = job.front.is_some() || job.header.overrides.far_side.setup.is_some();
    match failure {
        Failure::NotOnPath(message) if !has_login => Failure::Missing(format!(
            "{message}; if a login shell there finds it, pass a line such as --host-setup 'module load erlang'"
        )),
        failure => failure,
    }
}

fn prepare(job: &Job) -> Result<Runner> {
    let (header, task) = (&job.header, &job.task);
    if let Task::Attach(attachment) = task {
        let scenario = Scenario::attached(header.outline.clone(), &header.overrides);
        return Runner::attach(scenario, attachment);
    }
    let (source, mut scenario) = source::recorded(header)?;
    let (now, then) = (&scenario.outline, &header.outline);
    if now.points != then.points || now.spellings != then.spellings || now.repeats != then.repeats {
        return Err(Failure::Input(
            "the scenario no longer gives the recorded points; `spawnscope rerun` starts it afresh"
                .to_owned(),
        ));
    }
    let settings = &mut scenario.settings;
    let is_one_trial = (now.repeats, settings.warmup) == (1, 0) && now.precision.is_none();
    if is_one_trial && settings.ignores_piped_input() {
        let pipe = job.front.and_then(|(front, _)| piped_input_of(front));
        settings.stdin = pipe.or(settings.stdin.take());
    }
    Runner::new(scenario, workspace::choose(header, source, task)?)
}

/// The pipe stays open here for good, since a detached run outlives its front.
fn piped_input_of(front: Pid) -> Option<Stdin> {
    let input = descriptors::open_without_waiting(format!("/proc/{front}/fd/0").as_ref()).ok()?;
    input
        .metadata()
        .ok()?
        .file_type()
        .is_fifo()
        .then(|| Stdin::File {
            path: format!("/proc/{}/fd/{}", sys::own_pid(), input.into_raw_fd()).into(),
            offset: 0,
        })
}

/// Returns false if the run was interrupted.
fn measure(job: &Job, runner: Runner, mut events: EventWriter<'_>, commands: CommandQueue) -> bool {
    let (mut host, target) = (host::describe(), job.target_index);
    // Results name a host as the user did.
    if let Target::Ssh(name) = &job.target {
        host.name.clone_from(name);
    }
    host.cores = runner.cores();
    events.note(Event::Leg(Box::new(Leg { target, host })));
    let observer = Observer::new(job.front);
    runner.run(events, commands, observer, job.header.seed, &job.assignment)
}
