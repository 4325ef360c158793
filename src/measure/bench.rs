//! The equipment that every trial and errand uses, and one process tree running on it.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::inbox::Inbox;
use super::journal::Journal;
use super::keeper::{Ends, Keeper, Report, Summary};
use super::observer::Observer;
use super::output::{Output, telling_line};
use crate::event::{Command, Event, Exit, Life, Outcome, Usage};
use crate::failure::{Failure, cause};
use crate::sys::descriptors;
use crate::workload::protocol::{Decoder, Message, frame};
use crate::workload::{Errands, Launch, Setback};

/// After a small read the output is left alone this long, or a chatty workload would wake us
/// for every line.
const OUTPUT_REST: Duration = Duration::from_millis(2);
const SMALL_READ: usize = 1 << 10;
const READ_SIZE: usize = 64 << 10;

pub struct Bench<'a> {
    pub keeper: Keeper,
    pub journal: Journal<'a>,
    pub inbox: Inbox,
    pub observer: Observer,
    pub buffer: Vec<u8>,
}

pub struct Running<'a> {
    pub output: Output<'a>,
    /// Why we ended it, if we did.
    pub cut_short: Option<(Outcome, String)>,
    ends: Ends,
    decoder: Decoder,
    output_rests_until: Option<Instant>,
    is_output_open: bool,
}

/// What a wait brought.
pub enum News {
    Message(Message),
    Reaped(Option<Life>, Usage),
    Signal(Command),
    Done(Summary),
}

impl<'a> Bench<'a> {
    pub fn new(keeper: Keeper, journal: Journal<'a>, inbox: Inbox, observer: Observer) -> Self {
        Self {
            keeper,
            journal,
            inbox,
            observer,
            buffer: vec![0; READ_SIZE],
        }
    }

    pub fn start<'o>(
        &mut self,
        launch: &Launch,
        cpus: &[usize],
        timeout: Option<Duration>,
        output: Output<'o>,
    ) -> Result<Running<'o>, Setback> {
        self.journal.flush();
        let ends =
            self.keeper
                .launch(launch, cpus, timeout)
                .map_err(|error| match error.kind() {
                    io::ErrorKind::BrokenPipe => {
                        Setback::new(Outcome::Interrupted, self.lose_keeper())
                    }
                    _ => Setback::new(
                        Outcome::Failed,
                        format!("cannot start the workload: {}", cause(&error)),
                    ),
                })?;
        Ok(Running {
            output,
            cut_short: None,
            ends,
            decoder: Decoder::default(),
            output_rests_until: None,
            is_output_open: true,
        })
    }

    /// Waits for anything to happen, or for the deadline.
    pub fn wait(&mut self, running: &mut Running<'_>, deadline: Option<Instant>) -> Vec<News> {
        self.journal.flush();
        let now = Instant::now();
        let rest = running.output_rests_until.filter(|until| *until > now);
        let fds = [
            Some(self.keeper.link()),
            Some(self.inbox.bell()),
            running.ends.channel.as_ref().map(AsFd::as_fd),
            (running.is_output_open && rest.is_none()).then(|| running.ends.output.as_fd()),
        ];
        let timeout = deadline
            .into_iter()
            .chain(rest)
            .min()
            .map(|until| until.saturating_duration_since(now));
        let [has_reports, has_commands, has_messages, has_output] =
            descriptors::readable(fds, timeout);

        let mut news = Vec::new();
        if has_commands {
            news.extend(self.obey(running));
        }
        let reports = if has_reports {
            self.reports(running)
        } else {
            Vec::new()
        };
        // Once the tree is dead, all that it wrote is there to be read.
        let is_done = matches!(reports.last(), Some(News::Done(_)));
        if has_output || is_done {
            while running.read_output(&mut self.buffer) && is_done {}
        }
        if has_messages || is_done {
            while running.read_messages(&mut self.buffer, &mut news) && is_done {}
        }
        news.extend(reports);
        news
    }

    /// Returns the signals to send, which only a trial has a tree for.
    fn obey(&mut self, running: &mut Running<'_>) -> Vec<News> {
        let mut signals = Vec::new();
        for command in self.inbox.take() {
            match command {
                Command::Stop => self.cut_short(
                    running,
                    Outcome::Interrupted,
                    "the run was stopped".to_owned(),
                ),
                Command::Skip => self.cut_short(
                    running,
                    Outcome::Skipped,
                    "it was skipped by the user".to_owned(),
                ),
                Command::Pause(is_paused) => self.journal.note(Event::Paused(is_paused)),
                Command::Signal { .. } => signals.push(News::Signal(command)),
                Command::Detach => {}
            }
        }
        signals
    }

    fn reports(&mut self, running: &mut Running<'_>) -> Vec<News> {
        let Some(reports) = self.keeper.reports() else {
            running.cut_short = Some((Outcome::Interrupted, self.lose_keeper()));
            return vec![News::Done(Summary::default())];
        };
        let news = reports.into_iter().map(|report| match report {
            Report::Reaped(life, usage) => News::Reaped(life, usage),
            Report::Done(summary) => {
                self.observer.keeper_cpu = summary.keeper_cpu;
                self.observer.workload_cpu += summary.total.cpu();
                News::Done(summary)
            }
        });
        news.collect()
    }

    fn lose_keeper(&mut self) -> String {
        let message =
            "the keeper process was ended from outside; `spawnscope resume` finishes the run"
                .to_owned();
        self.inbox.take();
        if !std::mem::replace(&mut self.inbox.is_stopping, true) {
            self.journal
                .note(Event::Failure(Failure::Missing(message.clone())));
        }
        message
    }

    pub fn cut_short(&mut self, running: &mut Running<'_>, outcome: Outcome, message: String) {
        running.cut_short.get_or_insert((outcome, message));
        self.keeper.stop();
    }
}

impl Running<'_> {
    /// Lets a workload that is waiting for us go on.
    pub fn acknowledge(&mut self) {
        if let Some(channel) = &mut self.ends.channel {
            let _ = channel.write_all(&frame(&[]));
        }
    }

    /// False when there is nothing more for now.
    fn read_output(&mut self, buffer: &mut [u8]) -> bool {
        let Ok(length) = self.ends.output.read(buffer) else {
            return false;
        };
        self.is_output_open = length > 0;
        if self.output_rests_until.is_none() && length > 0 {
            descriptors::enlarge_pipe(&self.ends.output);
        }
        self.output_rests_until = Some(
            Instant::now()
                + if (1..SMALL_READ).contains(&length) {
                    OUTPUT_REST
                } else {
                    Duration::ZERO
                },
        );
        self.output.feed(&buffer[..length]);
        length > 0
    }

    fn read_messages(&mut self, buffer: &mut [u8], news: &mut Vec<News>) -> bool {
        match self
            .ends
            .channel
            .as_mut()
            .map(|channel| channel.read(buffer))
        {
            Some(Ok(length @ 1..)) => {
                news.extend(
                    self.decoder
                        .feed(&buffer[..length])
                        .into_iter()
                        .map(News::Message),
                );
                return true;
            }
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.ends.channel = None,
        }
        false
    }
}

impl Errands for Bench<'_> {
    fn run(&mut self, what: &str, launch: &Launch) -> Result<String, Setback> {
        self.errand(what, launch, None)
    }
}

impl Bench<'_> {
    pub fn errand(
        &mut self,
        what: &str,
        launch: &Launch,
        timeout: Option<Duration>,
    ) -> Result<String, Setback> {
        self.journal.note(Event::Busy(what.to_owned()));
        let mut running = self.start(launch, &[], timeout, Output::new(0, &[]))?;
        let summary = loop {
            if let Some(News::Done(summary)) = self.wait(&mut running, None).pop() {
                break summary;
            }
        };
        if summary.cut_off > 0 {
            self.journal.warn(format!("{what} left processes running, which were ended; start a server from the workload itself"));
        }
        let output = running.output.tail();
        let (outcome, message) = match (running.cut_short, summary.refusal, summary.exit) {
            (Some(reason), ..) => reason,
            _ if summary.timed_out => (
                Outcome::Timeout,
                format!("{what} was still running at the timeout"),
            ),
            (_, None, Some(Exit::SUCCESS)) => return Ok(output),
            (_, refusal, exit) => {
                let why = refusal
                    .or_else(|| telling_line(&output))
                    .or(exit.map(|exit| exit.to_string()));
                (
                    Outcome::Failed,
                    format!("{what} failed: {}", why.unwrap_or_default()),
                )
            }
        };
        Err(Setback {
            outcome,
            message,
            output,
        })
    }
}
