//! Putting an agent to work on each target, and settling who records.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use super::job::{Job, Place};
use super::link::{Link, Output};
use super::relay::{Relay, Tributary, blame, failure_line};
use super::store::Recorder;
use super::{Deliver, Progress, Session, Update, agent, in_background, lock, remote, seal};
use crate::event::{Header, Target};
use crate::failure::{Failure, Result};
use crate::sys::{self, CpuClock, signals};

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
pub fn run(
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
pub fn start_detached(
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
                .map(|failure| failure_line(0, 0, failure))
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
