//! Starting, attaching and resuming: a run's header, and a job for each target.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::agents::{run, start_detached};
use crate::event::{FORMAT, Header, Outline, Overrides, Point, Source, Target};
use crate::failure::{Failure, Result};
use crate::measure::{Assignment, AttachTo, Attachment, process_name};
use crate::plan::{Done, Plan, share_out};
use crate::scenario::Scenario;
use crate::session::recording::read::remote;
use crate::session::recording::{signature, store};
use crate::session::transport::bootstrap;
use crate::session::transport::protocol::{Job, RecordTo, Task, VERSION};
use crate::session::{Session, slurm};
use crate::units::Micros;

#[derive(Clone)]
pub struct Request {
    /// The scenario, already checked by `scenario::source::load`.
    pub source: Source,
    pub overrides: Overrides,
    pub targets: Vec<Target>,
    pub record: Option<RecordTo>,
    pub detach: bool,
    /// Replaces the scenario's seed for the order of trials.
    pub seed: Option<u64>,
    /// Whether a local run uses the scenario's own folder. If not, and always on another host, its
    /// files are unpacked in a fresh folder.
    pub in_place: bool,
}

/// What a recording already holds, and where a resumed run continues its legs and its timeline.
#[derive(Default)]
pub struct ResumePoint {
    /// The finished trials of each of the header's targets.
    pub done: Vec<Vec<Done>>,
    pub next_leg: u32,
    pub end: Micros,
    /// The host and point to profile, instead of running the trials that are left.
    pub only_profile: Option<(usize, usize)>,
}

pub fn start(request: Request) -> Result<Session> {
    let (mut source, mut targets) = (request.source, request.targets);
    let (overrides, record) = (request.overrides, request.record);
    if targets.is_empty() {
        targets.push(Target::Local);
    }
    targets.iter().try_for_each(bootstrap::check)?;
    let scenario =
        Scenario::read(&source, &overrides).map_err(|mistakes| mistakes.explain(&source))?;
    if overrides.spread && scenario.outline.precision.is_some() {
        return Err(Failure::Input("a run that is spread over hosts has a fixed number of trials; set repeats in place of `precision`".to_owned()));
    }
    if request.in_place && targets != [Target::Local] {
        crate::scenario::source::add_whole_projects(&mut source, &scenario)?;
    }
    let seed = request.seed.or(scenario.settings.seed);
    let mut header = Header {
        seed: seed.unwrap_or_else(|| fastrand::u32(..).into()),
        targets,
        source: Some(source),
        overrides,
        ..new_header(scenario.outline)
    };
    header.seal = record.as_ref().and_then(|_| signature::sign(&header));
    if header.slurm_options().is_some() {
        return slurm::start(&header, record.as_ref());
    }
    let task = match request.in_place {
        true => Task::InPlace,
        false => Task::InFreshFolder,
    };
    let jobs = jobs(&header, task, &ResumePoint::default());
    match request.detach {
        true => start_detached(header, jobs, record),
        false => run(Arc::new(header), jobs, record, &ResumePoint::default()),
    }
}

pub fn attach(
    attachment: Attachment,
    overrides: Overrides,
    record: Option<RecordTo>,
) -> Result<Session> {
    let (name, title) = match &attachment.to {
        AttachTo::Process(pid) => {
            let name = process_name(*pid)?;
            (name.clone(), format!("{name} (pid {pid})"))
        }
        AttachTo::Node(name) => (name.to_string(), name.to_string()),
    };
    let node = matches!(attachment.to, AttachTo::Node(_)).then(|| name.clone());
    let mut header = new_header(Outline {
        title,
        repeats: 1,
        points: vec![Point {
            workload: name,
            ..Point::default()
        }],
        ..Outline::default()
    });
    (header.node, header.overrides) = (node, overrides);
    let jobs = jobs(&header, Task::Attach(attachment), &ResumePoint::default());
    run(Arc::new(header), jobs, record, &ResumePoint::default())
}

/// Runs the trials that the recording lacks, and adds them to it, if it has a `name`.
/// With `use_recorded_files`, even the user's own local run goes on in a fresh folder.
pub fn resume(
    name: Option<&str>,
    header: Arc<Header>,
    progress: ResumePoint,
    use_recorded_files: bool,
) -> Result<Session> {
    let (path, far_host) = match name.and_then(remote) {
        None => (name.map(store::resolve).transpose()?, None),
        Some((host, path)) if header.targets == [Target::Local] => (
            Some(PathBuf::from(path)),
            Some(Target::Ssh(host.to_owned())),
        ),
        Some((host, _)) => {
            let name = name.unwrap_or_default();
            return Err(Failure::Input(format!(
                "{name} was itself run on other hosts; log in to {host} and resume it there"
            )));
        }
    };
    if let Some(path) = path.as_ref().filter(|_| header.slurm_options().is_some()) {
        if progress.only_profile.is_some() {
            return Err(Failure::Input(
                "an array is profiled only from its start; submit it with --profile".to_owned(),
            ));
        }
        return slurm::submit(&header, path, &progress.done.concat(), progress.end);
    }
    let task = match use_recorded_files {
        true => Task::InFreshFolder,
        false => Task::InPlaceIfOwn,
    };
    let mut jobs = jobs(&header, task, &progress);
    for job in &mut jobs {
        job.target = far_host.clone().unwrap_or(job.target.clone());
        bootstrap::check(&job.target)?;
    }
    run(header, jobs, path.map(RecordTo::Existing), &progress)
}

/// A job for each target that has work. Any but this machine works in a fresh folder.
fn jobs(header: &Header, local_task: Task, progress: &ResumePoint) -> Vec<Job> {
    let done_anywhere = progress.done.concat();
    let job = |(index, target): (usize, &Target)| Job {
        header: header.clone(),
        task: match target {
            Target::Local => local_task.clone(),
            _ => Task::InFreshFolder,
        },
        target: target.clone(),
        target_index: index,
        assignment: Assignment {
            done: match header.overrides.spread {
                true => done_anywhere.clone(),
                false => progress.done.get(index).cloned().unwrap_or_default(),
            },
            only_profile: progress.only_profile.map(|(_, point)| point),
            ..Assignment::default()
        },
        ..Job::default()
    };
    let mut jobs = Vec::from_iter(header.targets.iter().enumerate().map(job));
    // A host that has finished need not be reachable any more.
    let has_work = |job: &Job| !Plan::new(&header.outline, &job.assignment.done).is_complete();
    if let Some((host, _)) = progress.only_profile {
        jobs.retain(|job| job.target_index == host);
    } else if jobs.iter().any(has_work) {
        jobs.retain(has_work);
        if header.overrides.spread {
            let missing = Plan::new(&header.outline, &done_anywhere).missing(header.seed);
            for (share, job) in share_out(&missing, jobs.len()).into_iter().zip(&mut jobs) {
                (job.assignment.share, job.assignment.stands_by) = (Some(share), true);
            }
        }
    }
    jobs
}

fn new_header(outline: Outline) -> Header {
    Header {
        format: FORMAT,
        spawnscope: VERSION.to_owned(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        outline,
        targets: vec![Target::Local],
        ..Header::default()
    }
}
