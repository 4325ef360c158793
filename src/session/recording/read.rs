//! Reading a recording, here or on another host, as it stands or as it grows.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::server::{self, Found};
use super::signature;
use super::store::{self, POLL, open_file};
use crate::event::{Event, FarSide, Header, Line, Reader, Record, Target, is_being_written};
use crate::failure::{Failure, Result, cause};
use crate::session::slurm::{Parts, ShardFolder};
use crate::session::threads::in_background;
use crate::session::transport::bootstrap;
use crate::session::transport::link::{Incoming, Link};
use crate::session::{LineSender, Session};
use crate::units::Micros;

const LARGEST_BATCH: usize = 2048;
/// Every part is opened for each look, usually over NFS.
const POLL_PARTS: Duration = Duration::from_millis(500);

pub enum Address {
    Here(PathBuf),
    /// An ssh host, and the recording's name on that host.
    There(String, String),
}

impl Address {
    /// As for scp, a name with a colon before any slash is remote, unless a local file has that name.
    pub fn of(name: &str) -> Result<Self> {
        match name.split_once(':') {
            Some((host, path))
                if !host.is_empty() && !host.contains('/') && !Path::new(name).exists() =>
            {
                Ok(Self::There(host.to_owned(), path.to_owned()))
            }
            _ => store::resolve(name).map(Self::Here),
        }
    }
}

/// The host that a name such as `lab1:path` is on.
pub fn host_of(name: &str) -> Option<Target> {
    match Address::of(name) {
        Ok(Address::There(host, _)) => Some(Target::Ssh(host)),
        _ => None,
    }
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
    Remote {
        reader: Reader<Incoming>,
        link: Link,
        takes_commands: bool,
    },
}

/// Opens a recording by its path, as `last`, or as `DEST:path`.
pub fn open(name: &str) -> Result<Recording> {
    match Address::of(name)? {
        Address::Here(path) => {
            let (name, file) = (path.to_string_lossy().into_owned(), open_file(&path)?);
            let (is_growing, mut reader) = (
                is_being_written(&file),
                Reader::new(BufReader::with_capacity(64 << 10, file)),
            );
            let header = header_of(&name, &mut reader)?;
            let (is_growing, body) = match header.slurm_options() {
                Some(_) => {
                    let parts = Parts::open(ShardFolder::of(&path), &header);
                    (parts.is_in_queue(), Body::Shards(Box::new(parts)))
                }
                None => (is_growing, Body::File(reader)),
            };
            Ok(Recording {
                header,
                name,
                is_growing,
                body,
            })
        }
        Address::There(host, path) => {
            let target = Target::Ssh(host.clone());
            let (link, mut output) = bootstrap::connect(&target, server::ROLE, &FarSide::default())
                .map_err(|failure| failure.on_host(&host))?;
            let Found {
                path,
                is_growing,
                takes_commands,
            } = link
                .ask(&mut output, &path)
                .map_err(|failure| failure.on_host(&host))?;
            let (name, mut reader) = (format!("{host}:{path}"), Reader::new(output));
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
                is_growing,
                body: Body::Remote {
                    reader,
                    link,
                    takes_commands,
                },
            })
        }
    }
}

/// Whether a path on this host has stopped being the recording that began with `header`.
pub fn is_gone(name: &str, header: &Header) -> bool {
    let is_same = |found: Recording| {
        (&found.header.started, found.header.seed) == (&header.started, header.seed)
    };
    match Address::of(name) {
        Ok(Address::Here(path)) => !path.is_file() || !open(name).is_ok_and(is_same),
        _ => false,
    }
}

fn header_of(name: &str, reader: &mut Reader<impl BufRead>) -> Result<Arc<Header>> {
    reader
        .header()
        .map(Arc::new)
        .map_err(|problem| Failure::Input(format!("{name} {problem}")))
}

impl Recording {
    /// Reads the lines that the recording holds now, without waiting for more.
    pub fn read_all(self, mut each: impl FnMut(Line)) -> Result<()> {
        let last = match self.body {
            Body::File(mut reader) => {
                read_on(&self.name, &mut reader, |line, _| each(line))?;
                reader.take_line()
            }
            Body::Shards(mut parts) => {
                parts.read_new(&mut each);
                let closing = parts.close().into_iter().filter(|_| !self.is_growing);
                closing.for_each(&mut each);
                None
            }
            Body::Remote {
                mut reader, link, ..
            } => {
                let _ = link.send(&false);
                read_on(&self.name, &mut reader, |line, _| each(line))?;
                check_server(&self.name, &link)?;
                reader.take_line()
            }
        };
        // An unfinished last line counts as damage only when the recording is no longer being written.
        last.into_iter().filter(|_| !self.is_growing).for_each(each);
        Ok(())
    }

    /// Delivers the lines that the recording holds, and then new ones until its writer ends.
    pub fn follow(self) -> Result<Session> {
        let (mut session, sender) = Session::new(self.header);
        session.recordings.push(self.name.clone());
        session.is_followed = true;
        let follower = Follower {
            name: self.name,
            sender,
            batch: Vec::new(),
            latest: (0, 0),
            is_leaving: session.is_leaving.clone(),
        };
        match self.body {
            Body::File(reader) => {
                session.controlled = Path::new(&follower.name).canonicalize().ok();
                in_background(move || follower.deliver(|follower| follower.tail(reader)))
            }
            Body::Shards(parts) => {
                // A stranger's recording could name any job of the user's.
                session.array = parts
                    .array
                    .clone()
                    .filter(|_| signature::is_own(&session.header));
                in_background(move || follower.deliver(|follower| follower.tail_parts(*parts)))
            }
            Body::Remote {
                reader,
                link,
                takes_commands,
            } => {
                let link = Arc::new(link);
                let _ = link.send(&true);
                session.links_take_commands = takes_commands;
                session.links.push((0, link.clone()));
                in_background(move || follower.deliver(|follower| follower.drain(reader, &link)))
            }
        }?;
        Ok(session)
    }
}

/// Passes every complete line to `each`, with whether reading the next one may block.
fn read_on<R: std::io::Read>(
    name: &str,
    reader: &mut Reader<BufReader<R>>,
    mut each: impl FnMut(Line, bool),
) -> Result<()> {
    while let Some(line) = reader.next_line().map_err(|error| {
        Failure::Input(format!(
            "cannot read the recording {name}: {}",
            cause(&error)
        ))
    })? {
        each(line, !reader.input().buffer().contains(&b'\n'));
    }
    Ok(())
}

fn check_server(name: &str, link: &Link) -> Result<()> {
    match link.finish() {
        Some(status) if !status.success() => Err(Failure::Missing(format!(
            "the link to {name} was lost ({}); open it again",
            link.explain_end()
        ))),
        _ => Ok(()),
    }
}

struct Follower {
    name: String,
    sender: LineSender,
    batch: Vec<Line>,
    /// The leg and time of the latest record.
    latest: (u32, Micros),
    is_leaving: Arc<AtomicBool>,
}

impl Follower {
    /// Runs `read`, and then closes the stream. `read` returns the last line if that lacks its line
    /// break.
    fn deliver(mut self, read: impl FnOnce(&mut Self) -> Result<Option<Line>>) {
        match read(&mut self) {
            _ if self.is_leaving.load(Ordering::SeqCst) => {}
            Ok(last) => self.batch.extend(last),
            Err(failure) => {
                let record = Record::new(self.latest.0, self.latest.1, Event::Failure(failure));
                self.batch.push(Line::Record(record));
            }
        }
        self.flush();
    }

    fn tail(&mut self, mut reader: Reader<BufReader<File>>) -> Result<Option<Line>> {
        loop {
            // The lock is checked before reading, so that the writer's last lines are not missed.
            let goes_on = is_being_written(reader.input().get_ref())
                && !self.is_leaving.load(Ordering::SeqCst);
            read_on(&self.name.clone(), &mut reader, |line, _| {
                self.take(line, false)
            })?;
            self.flush();
            if !goes_on {
                return Ok(reader.take_line());
            }
            std::thread::sleep(POLL);
        }
    }

    fn tail_parts(&mut self, mut parts: Parts) -> Result<Option<Line>> {
        while !self.is_leaving.load(Ordering::SeqCst) {
            let goes_on = parts.goes_on();
            parts.read_new(|line| self.take(line, false));
            if !goes_on {
                self.batch.extend(parts.close());
                break;
            }
            self.flush();
            std::thread::sleep(POLL_PARTS);
        }
        Ok(None)
    }

    fn drain(&mut self, mut reader: Reader<Incoming>, link: &Link) -> Result<Option<Line>> {
        read_on(&self.name.clone(), &mut reader, |line, may_wait| {
            self.take(line, may_wait)
        })?;
        check_server(&self.name, link).map(|()| reader.take_line())
    }

    fn take(&mut self, line: Line, may_wait: bool) {
        if let Line::Record(record) = &line {
            self.latest = (record.leg, record.time);
        }
        self.batch.push(line);
        if may_wait || self.batch.len() >= LARGEST_BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.batch.is_empty() {
            let _ = self.sender.send(std::mem::take(&mut self.batch));
        }
    }
}
