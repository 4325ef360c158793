//! Starting a run: its header, who records it, and an agent on each target.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant, SystemTime};

use super::job::{Folder, Job, Place, Task, VERSION};
use super::link::{Link, Output};
use super::recording::Address;
use super::relay::{Relay, Tributary, blame};
use super::store::Recorder;
use super::{Deliver, Destination, Session, Update, agent, in_background, lock, remote, seal};
use crate::event::{FORMAT, Header, Outline, Overrides, Point, Slot, Source, Target};
use crate::failure::{Failure, Result};
use crate::measure::{Attachment, describe_process};
use crate::scenario::Scenario;
use crate::sys::{self, CpuClock, signals};
use crate::units::Micros;

#[derive(Clone)]
pub struct Request {
    /// Has passed `scenario::source::load`.
    pub source: Source,
    pub overrides: Overrides,
    pub targets: Vec<Target>,
    pub record: Destination,
    pub detach: bool,
    /// Replaces the scenario's own.
    pub seed: Option<u64>,
    /// Otherwise the files are unpacked in a fresh folder, as they always are on another host.
    pub in_place: bool,
}

/// How far a recording has come.
#[derive(Default)]
pub struct Progress {
    /// Each with the index of its target.
    pub done: Vec<(usize, Slot)>,
    pub next_leg: u32,
    pub end: Micros,
}

pub fn start(request: Request, deliver: Deliver) -> Result<Session> {
    let Request {
        source,
        overrides,
        mut targets,
        record,
        detach,
        seed,
        in_place,
    } = request;
    if targets.is_empty() {
        targets.push(Target::Local);
    }
    targets.iter().try_for_each(remote::check)?;
    let scenario =
        Scenario::read(&source, &overrides).map_err(|mistakes| mistakes.explain(&source))?;
    let seed = seed
        .or(scenario.settings.seed)
        .unwrap_or_else(|| fastrand::u32(..).into());
    let mut header = Header {
        seed,
        targets,
        source: Some(source),
        overrides,
        ..new_header(scenario.outline)
    };
    let place = place_of(record);
    header.seal = place.as_ref().and_then(|_| seal::seal(&header));
    let job_for = |target: &Target| {
        new_job(
            &header,
            target,
            Task::Scenario(if in_place && *target == Target::Local {
                Folder::InPlace
            } else {
                Folder::Fresh
            }),
        )
    };
    let jobs = header
        .targets
        .iter()
        .enumerate()
        .map(|(index, target)| {
            (
                target.clone(),
                Job {
                    target: index,
                    ..job_for(target)
                },
            )
        })
        .collect();
    if detach {
        start_detached(header, jobs, place, &deliver)
    } else {
        run(Arc::new(header), jobs, place, &Progress::default(), deliver)
    }
}

pub fn attach(attachment: Attachment, record: Destination, deliver: Deliver) -> Result<Session> {
    let name = describe_process(attachment.pid)?;
    let title = format!("{name} (pid {})", attachment.pid);
    let header = new_header(Outline {
        title,
        repeats: 1,
        points: vec![Point {
            workload: name,
            ..Point::default()
        }],
        ..Outline::default()
    });
    let jobs = vec![(
        Target::Local,
        new_job(&header, &Target::Local, Task::Attach(attachment)),
    )];
    run(
        Arc::new(header),
        jobs,
        place_of(record),
        &Progress::default(),
        deliver,
    )
}

/// Runs the trials that the recording lacks, and adds them to it.
pub fn resume(
    name: &str,
    header: Arc<Header>,
    progress: Progress,
    deliver: Deliver,
) -> Result<Session> {
    let (path, targets) = match Address::of(name)? {
        Address::Here(path) => (path, header.targets.clone()),
        Address::There(host, path) if header.targets == [Target::Local] => {
            (PathBuf::from(path), vec![Target::Ssh(host)])
        }
        Address::There(host, _) => {
            return Err(Failure::Input(format!(
                "{name} was itself run on other hosts; log in to {host} and resume it there"
            )));
        }
    };
    targets.iter().try_for_each(remote::check)?;
    let job_for = |(index, target): (usize, Target)| {
        let folder = if header.targets[index] == Target::Local {
            Folder::InPlaceIfOwn
        } else {
            Folder::Fresh
        };
        let done = progress
            .done
            .iter()
            .filter(|(on, slot)| *on == index && slot.repeat.is_some())
            .map(|(_, slot)| *slot)
            .collect();
        let job = Job {
            target: index,
            done,
            ..new_job(&header, &target, Task::Scenario(folder))
        };
        (target, job)
    };
    let mut jobs: Vec<(Target, Job)> = targets.into_iter().enumerate().map(job_for).collect();
    // A host that has finished need not be reachable any more.
    let has_work = |(_, job): &(Target, Job)| {
        job.done.len() < header.outline.points.len() * header.outline.repeats as usize
    };
    if jobs.iter().any(has_work) {
        jobs.retain(has_work);
    }
    run(
        header,
        jobs,
        Some(Place::Existing(path)),
        &progress,
        deliver,
    )
}

fn new_header(outline: Outline) -> Header {
    let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    Header {
        format: FORMAT,
        spawnscope: VERSION.to_owned(),
        started,
        outline,
        seed: 0,
        targets: vec![Target::Local],
        source: None,
        overrides: Overrides::default(),
        seal: None,
    }
}

fn new_job(header: &Header, target: &Target, task: Task) -> Job {
    let host_name = matches!(target, Target::Ssh(_)).then(|| target.name().to_owned());
    Job {
        header: header.clone(),
        task,
        target: 0,
        host_name,
        leg: 0,
        start: 0,
        done: Vec::new(),
        record: None,
        is_detached: false,
        front: None,
    }
}

fn place_of(destination: Destination) -> Option<Place> {
    match destination {
        Destination::Nowhere => None,
        Destination::Default => Some(Place::Default),
        Destination::File(path) => Some(Place::New(path)),
    }
}

/// A process's first run answers for its start-up too.
fn cpu_so_far() -> Duration {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    CpuClock::OWN
        .read()
        .filter(|_| HAS_RUN.swap(true, Ordering::Relaxed))
        .unwrap_or_default()
}

/// An agent that has accepted its job, and the name of the recording that it writes.
fn hire(target: &Target, job: impl FnOnce() -> Job) -> Result<(Link, Output, Option<String>)> {
    let hired = remote::connect(target, agent::ROLE).and_then(|(mut link, mut output)| {
        let path: Option<String> = link.ask(&mut output, &job())?;
        Ok((
            link,
            output,
            path.map(|path| {
                if *target == Target::Local {
                    path
                } else {
                    format!("{}:{path}", target.name())
                }
            }),
        ))
    });
    hired.map_err(|failure| blame(target, failure))
}

/// Hosts are reached one after another, so that each can prompt.
fn run(
    header: Arc<Header>,
    jobs: Vec<(Target, Job)>,
    place: Option<Place>,
    progress: &Progress,
    deliver: Deliver,
) -> Result<Session> {
    signals::survive_file_size_limit();
    let (agent_records, cpu_before) = (header.targets == [Target::Local], cpu_so_far());
    let recorder = place
        .as_ref()
        .filter(|_| !agent_records)
        .map(|place| Recorder::open(place, &header))
        .transpose()?;
    let (mut session, (alive, readers)) = (Session::new(header), mpsc::channel());
    session.recordings.extend(
        recorder
            .as_ref()
            .map(|recorder| recorder.path.to_string_lossy().into_owned()),
    );
    let relay = Arc::new(Mutex::new(Relay {
        recorder,
        deliver: None,
        cpu_before: Some(cpu_before).filter(|_| !agent_records),
        is_complete: true,
        leg: progress.next_leg,
        origin: (Instant::now(), progress.end),
        latest: progress.end,
        _alive: alive,
    }));

    let mut failures = Vec::new();
    for (number, (target, job)) in (0..).zip(jobs) {
        let (index, leg) = (job.target, progress.next_leg.saturating_add(number));
        let front =
            (agent_records && target == Target::Local).then_some((sys::own_pid(), cpu_before));
        let job = || Job {
            leg,
            start: lock(&relay).now(),
            record: place.clone().filter(|_| agent_records),
            front,
            ..job
        };
        let carried = hire(&target, job).and_then(|(link, output, recording)| {
            lock(&relay).deliver = Some(deliver.clone());
            let tributary = Tributary {
                relay: relay.clone(),
                target,
                leg,
                peer: link.peer.clone(),
                is_leaving: session.is_leaving.clone(),
            };
            in_background(move || tributary.carry(output))?;
            session.recordings.extend(recording);
            session.links.push((index, link));
            Ok(())
        });
        failures.extend(carried.err().map(|failure| (leg, failure)));
    }

    let mut relay = lock(&relay);
    if session.links.is_empty() {
        relay.deliver = None;
        relay
            .recorder
            .iter()
            .filter(|_| !matches!(place, Some(Place::Existing(_))))
            .for_each(Recorder::discard);
        return Err(together(
            failures.into_iter().map(|(_, failure)| failure).collect(),
        ));
    }
    relay.recorder.iter().for_each(Recorder::mark_as_last);
    failures
        .into_iter()
        .for_each(|(leg, failure)| relay.fail(leg, failure));
    session.readers = Some(readers);
    Ok(session)
}

/// Each host gets a recording of its own, which reads there as that of a local run.
fn start_detached(
    header: Header,
    jobs: Vec<(Target, Job)>,
    place: Option<Place>,
    deliver: &Deliver,
) -> Result<Session> {
    if place.is_none() {
        return Err(Failure::Input(
            "a detached run needs a recording to come back to; leave out --no-record".to_owned(),
        ));
    }
    if header
        .targets
        .iter()
        .any(|target| matches!(target, Target::Via(_)))
    {
        return Err(Failure::Input("a launcher ends its job with the link, so --via cannot detach; submit `spawnscope run --headless` as a batch job".to_owned()));
    }
    let mut alone = Header {
        targets: vec![Target::Local],
        ..header.clone()
    };
    alone.seal = seal::seal(&alone);
    let (mut session, mut failures) = (Session::new(Arc::new(header)), Vec::new());
    for (target, job) in jobs {
        match hire(&target, || Job {
            header: alone.clone(),
            target: 0,
            record: place.clone(),
            is_detached: true,
            ..job
        }) {
            Ok((link, _, recording)) => {
                session.recordings.extend(recording);
                link.release();
            }
            Err(failure) => failures.push(failure),
        }
    }
    if session.recordings.is_empty() {
        return Err(together(failures));
    }
    if !failures.is_empty() {
        deliver(Update::Lines(
            failures
                .into_iter()
                .map(|failure| super::relay::failure_line(0, 0, failure))
                .collect(),
        ));
    }
    deliver(Update::Closed);
    Ok(session)
}

/// Why no host could run.
fn together(failures: Vec<Failure>) -> Failure {
    let message = failures
        .iter()
        .map(Failure::to_string)
        .collect::<Vec<_>>()
        .join("\n");
    match failures.first() {
        None => Failure::Input(
            "the recording names no host to run on; use `spawnscope rerun`".to_owned(),
        ),
        Some(_)
            if failures
                .iter()
                .all(|failure| matches!(failure, Failure::Input(_))) =>
        {
            Failure::Input(message)
        }
        Some(_) => Failure::Missing(message),
    }
}
