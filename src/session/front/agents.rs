//! Starting an agent on each target, and choosing which process records the run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::ResumePoint;
use super::relay::{Relay, hand_on_trials, relay_link};
use crate::event::{Event, Header, Line, Record, Target};
use crate::failure::{Failure, Result};
use crate::session::merger::Merger;
use crate::session::recording::recorder::Recorder;
use crate::session::recording::signature;
use crate::session::threads::{in_background, lock};
use crate::session::transport::bootstrap::{self, name_host};
use crate::session::transport::link::{Incoming, Link};
use crate::session::transport::protocol::{Job, RecordTo};
use crate::session::{Session, agent};
use crate::sys::{self, CpuClock};

/// The CPU time that this process used before a run. It is zero for the first run, whose observer cost
/// includes our start-up.
fn cpu_so_far() -> Duration {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    let has_run = HAS_RUN.swap(true, Ordering::Relaxed);
    CpuClock::OWN.read().filter(|_| has_run).unwrap_or_default()
}

/// Returns once the agent has accepted its job, which `complete` fills in after the host is reached.
fn start_agent(
    mut job: Job,
    session: &mut Session,
    complete: impl FnOnce(&mut Job),
) -> Result<(Link, Incoming)> {
    let named = |failure| name_host(&job.target, failure);
    let (link, mut output) =
        bootstrap::connect(&job.target, agent::ROLE, &job.header.overrides.far_side)
            .map_err(named)?;
    complete(&mut job);
    let path: Option<String> =
        (link.ask(&mut output, &job)).map_err(|it| name_host(&job.target, it))?;
    session.recordings.extend(path.map(|path| match job.target {
        Target::Local => path,
        target => format!("{}:{path}", target.name()),
    }));
    Ok((link, output))
}

/// Starts the agents one after another, so that ssh can prompt for each host in turn.
pub fn run(
    header: Arc<Header>,
    jobs: Vec<Job>,
    place: Option<RecordTo>,
    progress: &ResumePoint,
) -> Result<Session> {
    let (agent_records, cpu_before) = (header.targets == [Target::Local], cpu_so_far());
    let recorder = Recorder::open(place.as_ref().filter(|_| !agent_records), &header)?;
    let (mut session, sender) = Session::new(header);
    session.recordings.extend(recorder.name());
    let shares: Option<Vec<_>> = (jobs.iter().map(|job| job.assignment.share.clone())).collect();
    let relay = Arc::new(Mutex::new(Relay {
        merger: Merger::new(shares.map(|shares| shares.concat()), progress.end),
        hosts: Default::default(),
        has_tried_all: false,
        is_leaving: session.is_leaving.clone(),
        recorder,
        cpu_before: (!agent_records).then_some(cpu_before),
        sender,
        first_leg: progress.next_leg,
        origin: (Instant::now(), progress.end),
    }));

    let mut start = |leg, job: Job| {
        let (index, target) = (job.target_index, job.target.clone());
        let share = job.assignment.share.clone().unwrap_or_default();
        let (link, output) = start_agent(job, &mut session, |job| {
            (job.leg, job.start) = (leg, lock(&relay).now());
            job.record = place.clone().filter(|_| agent_records);
            job.front =
                (agent_records && target == Target::Local).then(|| (sys::own_pid(), cpu_before));
        })?;
        let (link, relay) = (Arc::new(link), relay.clone());
        session.links.push((index, link.clone()));
        lock(&relay).hosts.insert(leg, (link.clone(), share));
        in_background(move || relay_link(&relay, leg, &target, &link, output))
    };
    let (count, mut failures) = (jobs.len(), Vec::new());
    for (number, job) in (0..).zip(jobs) {
        let leg = progress.next_leg.saturating_add(number);
        failures.extend(start(leg, job).err().map(|failure| (leg, failure)));
    }

    if failures.len() == count {
        std::mem::take(&mut lock(&relay).recorder).discard();
        return Err(combine(failures.into_iter().map(|(_, it)| it).collect()));
    }
    lock(&relay).recorder.mark_as_last();
    for (leg, failure) in failures {
        lock(&relay).lose(leg, Some(failure));
    }
    lock(&relay).has_tried_all = true;
    hand_on_trials(&relay);
    Ok(session)
}

/// Starts detached agents. Each writes a recording on its own host, with the header of a local run.
pub fn start_detached(header: Header, jobs: Vec<Job>, place: Option<RecordTo>) -> Result<Session> {
    if jobs.iter().any(|job| matches!(job.target, Target::Via(_))) {
        return Err(Failure::Input("a launcher ends its job with the link, so --via cannot detach; use --slurm, or submit `spawnscope run --headless` as a batch job".to_owned()));
    }
    let mut alone = Header {
        targets: vec![Target::Local],
        ..header.clone()
    };
    alone.seal = signature::sign(&alone);
    let ((mut session, sender), mut failures) = (Session::new(Arc::new(header)), Vec::new());
    for job in jobs {
        let started = start_agent(job, &mut session, |job| {
            (job.header, job.target_index) = (alone.clone(), 0);
            (job.record, job.is_detached) = (place.clone(), true);
        });
        failures.extend(started.map(|(link, _)| link.release()).err());
    }
    if session.recordings.is_empty() {
        return Err(combine(failures));
    }
    let line = |failure| Line::Record(Record::new(0, 0, Event::Failure(failure)));
    let _ = sender.send(failures.into_iter().map(line).collect());
    Ok(session)
}

/// One failure that says why each of the hosts could not run.
fn combine(failures: Vec<Failure>) -> Failure {
    let message = Vec::from_iter(failures.iter().map(Failure::to_string)).join("\n");
    if failures.is_empty() {
        Failure::Input("the recording names no host to run on; use `spawnscope rerun`".to_owned())
    } else if failures.iter().all(|it| matches!(it, Failure::Input(_))) {
        Failure::Input(message)
    } else {
        Failure::Missing(message)
    }
}
