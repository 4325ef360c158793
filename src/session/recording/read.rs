//! Reading a recording, here or on another host, as it stands or as it grows.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::server::{self, Found};
use super::signature;
use super::store::{self, POLL, open_file};
use crate::event::{Event, FarSide, Header, Line, Reader, Record, Target};
use crate::failure::{Failure, Result, cause};
use crate::session::Session;
use crate::session::slurm::{Parts, ShardFolder};
use crate::session::threads::in_background;
use crate::session::transport::bootstrap;
use crate::session::transport::link::{Incoming, Link};
use crate::sys::lock;

/// Every part is opened for each look, usually over NFS.
const POLL_PARTS: Duration = Duration::from_millis(500);

/// The ssh host and the path in a name such as `lab1:path`. As for scp, a name with a colon before
/// any slash is remote, unless a local file has that name.
pub fn remote(name: &str) -> Option<(&str, &str)> {
    let is_host = |host: &str| !host.is_empty() && !host.contains('/');
    (name.split_once(':')).filter(|(host, _)| is_host(host) && !Path::new(name).exists())
}

pub fn host_of(name: &str) -> Option<Target> {
    remote(name).map(|(host, _)| Target::Ssh(host.to_owned()))
}

pub struct Recording {
    pub header: Arc<Header>,
    /// A name that opens the same recording again; `last` has been resolved to a path.
    pub name: String,
    pub is_growing: bool,
    body: Body,
}

enum Body {
    File(Reader<BufReader<File>>),
    Shards(Box<Parts>),
    /// The flag says whether the run takes commands, as a detached one does.
    Remote(Reader<Incoming>, Arc<Link>, bool),
}

/// Opens a recording by its path, as `last`, or as `DEST:path`.
pub fn open(name: &str) -> Result<Recording> {
    match remote(name) {
        None => open_here(&store::resolve(name)?),
        Some((host, path)) => open_there(host, path),
    }
}

fn open_here(path: &Path) -> Result<Recording> {
    let (name, file) = (path.to_string_lossy().into_owned(), open_file(path)?);
    let is_locked = lock::is_taken(&file);
    let mut reader = Reader::new(BufReader::with_capacity(64 << 10, file));
    let header = header_of(&name, &mut reader)?;
    let (is_growing, body) = match header.slurm_options() {
        Some(_) => {
            let parts = Parts::open(ShardFolder::of(path), &header);
            (parts.may_be_in_queue(), Body::Shards(Box::new(parts)))
        }
        None => (is_locked, Body::File(reader)),
    };
    Ok(Recording {
        header,
        name,
        is_growing,
        body,
    })
}

fn open_there(host: &str, path: &str) -> Result<Recording> {
    let target = Target::Ssh(host.to_owned());
    let named = |failure| bootstrap::name_host(&target, failure);
    let (link, mut output) =
        bootstrap::connect(&target, server::ROLE, &FarSide::default()).map_err(named)?;
    let found: Found = link.ask(&mut output, &path).map_err(named)?;
    let (name, mut reader) = (format!("{host}:{}", found.path), Reader::new(output));
    let header = header_of(&name, &mut reader).inspect_err(|_| drop(link.explain_end()))?;
    if header.slurm_options().is_some() {
        link.explain_end();
        return Err(Failure::Input(format!(
            "{name} is a Slurm array; log in to {host} and open it there, or copy it here with its .shards folder"
        )));
    }
    Ok(Recording {
        header,
        name,
        is_growing: found.is_growing,
        body: Body::Remote(reader, Arc::new(link), found.takes_commands),
    })
}

/// Whether a path on this host has stopped being the recording that began with `header`.
pub fn is_gone(name: &str, header: &Header) -> bool {
    let is_same = |found: Recording| {
        (&found.header.started, found.header.seed) == (&header.started, header.seed)
    };
    remote(name).is_none() && !(Path::new(name).is_file() && open(name).is_ok_and(is_same))
}

fn header_of(name: &str, reader: &mut Reader<impl BufRead>) -> Result<Arc<Header>> {
    let header = reader.header().map(Arc::new);
    header.map_err(|problem| Failure::Input(format!("{name} {problem}")))
}

impl Recording {
    /// Reads the lines that the recording holds now, without waiting for more.
    pub fn read_all(self, mut each: impl FnMut(Line)) -> Result<()> {
        if let Body::Remote(_, link, _) = &self.body {
            let _ = link.send(&false);
        }
        self.read(|| false, |lines| lines.into_iter().for_each(&mut each))
    }

    /// Delivers the lines that the recording holds, and then new ones until its writer ends.
    pub fn follow(self) -> Result<Session> {
        let (mut session, sender) = Session::new(self.header.clone());
        session.recordings.push(self.name.clone());
        session.is_followed = true;
        match &self.body {
            Body::File(_) => session.controlled = Path::new(&self.name).canonicalize().ok(),
            // A stranger's recording could name any job of the user's.
            Body::Shards(_) if !signature::is_own(&self.header) => {}
            Body::Shards(parts) => session.array.clone_from(&parts.array),
            Body::Remote(_, link, takes_commands) => {
                let _ = link.send(&true);
                session.links_take_commands = *takes_commands;
                session.links.push((0, link.clone()));
            }
        }
        let is_leaving = session.is_leaving.clone();
        in_background(move || {
            let (follows, mut latest) = (|| !is_leaving.load(Ordering::SeqCst), (0, 0));
            let read = self.read(follows, |lines| {
                let last = lines.iter().rev().find_map(Line::record);
                latest = last.map_or(latest, |record| (record.leg, record.time));
                let _ = (!lines.is_empty()).then(|| sender.send(lines));
            });
            if let (Err(failure), true) = (read, follows()) {
                let record = Record::new(latest.0, latest.1, Event::Failure(failure));
                let _ = sender.send(vec![Line::Record(record)]);
            }
        })?;
        Ok(session)
    }

    /// Passes on the lines that there are, and waits for more for as long as it `follows`.
    fn read(self, follows: impl Fn() -> bool, mut each: impl FnMut(Vec<Line>)) -> Result<()> {
        let name = &self.name;
        let last = match self.body {
            Body::File(mut reader) => loop {
                // The lock is checked before reading, so that the writer's last lines are not missed.
                let goes_on = follows() && lock::is_taken(reader.input().get_ref());
                read_on(name, &mut reader, &mut each)?;
                if !goes_on {
                    break Vec::from_iter(reader.take_line());
                }
                std::thread::sleep(POLL);
            },
            Body::Shards(mut parts) => loop {
                let goes_on = follows() && parts.goes_on();
                parts.read_new(&mut each);
                if !goes_on {
                    break parts.close();
                }
                std::thread::sleep(POLL_PARTS);
            },
            Body::Remote(mut reader, link, _) => {
                read_on(name, &mut reader, &mut each)?;
                if link.finish().is_some_and(|status| !status.success()) {
                    let why = link.explain_end();
                    let message = format!("the link to {name} was lost ({why}); open it again");
                    return Err(Failure::Missing(message));
                }
                Vec::from_iter(reader.take_line())
            }
        };
        // An unfinished last line counts as damage only when nothing more will be written.
        if follows() || !self.is_growing {
            each(last);
        }
        Ok(())
    }
}

fn read_on(
    name: &str,
    reader: &mut Reader<BufReader<impl Read>>,
    each: &mut impl FnMut(Vec<Line>),
) -> Result<()> {
    let unreadable =
        |it| Failure::Input(format!("cannot read the recording {name}: {}", cause(&it)));
    while let Some(lines) = reader.next_lines().map_err(unreadable)? {
        each(lines);
    }
    Ok(())
}
