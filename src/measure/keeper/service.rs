//! The keeper's own process: it takes requests, and looks after one tree at a time.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;

use super::kept::Kept;
use super::wire::{Order, Report, Request, Stop, Wire};
use super::{Waker, purge, start};
use crate::event::Exit;
use crate::measure::proc::parse::Stat;
use crate::measure::proc::read_stat;
use crate::sys::procfs::Buffer;
use crate::sys::spawn::Spawner;
use crate::sys::wait::{self, Peek, WaitFor};
use crate::sys::{self, descriptors, signals};

/// How long the processes that outlive the first one get to end by themselves. A helper may be
/// tidying up, as Python's resource tracker does.
const LINGER: Duration = Duration::from_millis(500);
/// One that is still at work gets that time again, as a busy machine may be what holds it up.
const MOST_LINGERS: usize = 3;
const STOP_LEFTOVERS: Stop = Stop {
    signal: libc::SIGTERM,
    grace: Duration::from_secs(1),
};
/// No signal tells a subreaper that it has adopted an orphan, so it has to look.
const LOOK_FOR_ORPHANS: Duration = Duration::from_millis(20);

struct Service {
    wire: Wire,
    spawner: Spawner,
    agent: Waker,
    /// Readable after a SIGCHLD, and after a signal to end. Handlers, unlike a blocked mask, are
    /// not inherited by workloads.
    child_changed: UnixStream,
    told_to_end: UnixStream,
    was_continued: Arc<AtomicBool>,
    is_leaving: bool,
}

/// Why the keeper stopped watching a tree.
enum Cause {
    RootEnded,
    Terminate(Stop),
    /// Whatever is left is to be killed at once.
    Kill,
}

pub fn serve() -> io::Result<()> {
    let spawner = Spawner::new()?;
    sys::set_name("scope-keeper");
    nix::unistd::setsid()?;
    nix::sys::prctl::set_child_subreaper(true)?;
    Waker::wake_when_orphaned(true);
    let mut service = Service {
        wire: Wire::new(io::stdin().as_fd().try_clone_to_owned()?.into()),
        spawner,
        agent: Waker::new(nix::unistd::getppid().as_raw()),
        child_changed: signal_pipe(&[libc::SIGCHLD])?,
        told_to_end: signal_pipe(&signals::ending())?,
        was_continued: Arc::default(),
        is_leaving: false,
    };
    signal_hook::flag::register(libc::SIGCONT, service.was_continued.clone())?;
    let mut scratch = None;
    while !service.is_leaving {
        for request in service.wait(None) {
            match request {
                Request::Start(order) => service.keep(&order),
                Request::RemoveAtEnd(folder) => scratch = Some(folder),
                Request::Terminate(_) | Request::Kill => {}
            }
        }
    }
    let _ = scratch.map(std::fs::remove_dir_all);
    Ok(())
}

fn signal_pipe(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for &signal in signals {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    // With no signal to catch, a closed writer would read as one.
    std::mem::forget(writer);
    Ok(reader)
}

impl Service {
    fn wait(&mut self, timeout: Option<Duration>) -> Vec<Request> {
        self.agent.check();
        let timeout = Some(timeout.unwrap_or(Duration::MAX).min(Waker::INTERVAL));
        let fds = [&self.wire.socket, &self.child_changed, &self.told_to_end];
        let ready = descriptors::readable(&fds.map(|socket| Some(socket.as_fd())), timeout);
        let (has_request, child_changed, told_to_end) = (ready[0], ready[1], ready[2]);
        if child_changed {
            let _ = self.child_changed.read(&mut [0; 256]);
        }
        let requests = match has_request {
            true => self.wire.receive(),
            false => Some(Vec::new()),
        };
        self.is_leaving |= told_to_end || requests.is_none();
        requests.unwrap_or_default()
    }

    /// One tree, from its start until nothing is left of it.
    fn keep(&mut self, order: &Order) {
        let mut tree = Kept::new(&order.launch);
        self.was_continued.store(false, Ordering::SeqCst);
        let fds = std::mem::take(&mut self.wire.fds);
        let started = start::start(&mut self.spawner, order, &fds);
        drop(fds);
        let cause = match started {
            Ok((root, began)) => {
                tree.begin(root, began);
                self.watch(order, &mut tree)
            }
            Err(refusal) => {
                tree.summary.refusal = Some(refusal);
                Cause::Kill
            }
        };
        tree.summary.was_suspended |= self.was_continued.load(Ordering::SeqCst);
        match cause {
            Cause::RootEnded if order.launch.spares_leftovers => self.spare(&mut tree),
            Cause::RootEnded if tree.reap_ended() => {
                tree.report_leftovers();
                self.end_leftovers(&mut tree);
            }
            Cause::Terminate(stop) => self.terminate(&mut tree, stop),
            _ => {}
        }
        let reports = tree.kill_the_rest();
        // A tree that was ended for our own sake has no result.
        if !self.is_leaving {
            self.send(reports);
        }
    }

    fn watch(&mut self, order: &Order, tree: &mut Kept<'_>) -> Cause {
        let (root, began) = (tree.summary.root, tree.summary.began);
        let mut requested = None;
        loop {
            let found = wait::peek(WaitFor::EndedAlready);
            let elapsed = sys::now().saturating_sub(began);
            tree.summary.wall = elapsed;
            let time_left = order.timeout.map(|timeout| timeout.saturating_sub(elapsed));
            match (found, requested.take()) {
                (_, Some(cause)) => return cause,
                (Peek::NoChildren, _) => return Cause::RootEnded,
                (Peek::Changed(pid), _) if pid == root && !order.launch.wait_for_tree => {
                    return Cause::RootEnded;
                }
                _ if time_left == Some(Duration::ZERO) => {
                    tree.summary.timed_out = true;
                    return Cause::Kill;
                }
                (Peek::Changed(pid), _) => {
                    tree.reap(pid);
                    if order.launch.is_server
                        && tree.summary.exit.is_some_and(|exit| exit != Exit::SUCCESS)
                    {
                        return Cause::Kill;
                    }
                }
                (Peek::NoneYet, _) => {
                    tree.summary.was_stopped |=
                        tree.summary.exit.is_none() && wait::was_stopped(root);
                    self.send(tree.take_reports());
                    requested = match self.wait(time_left).pop() {
                        Some(Request::Terminate(stop)) => Some(Cause::Terminate(stop)),
                        Some(_) => Some(Cause::Kill),
                        None => self.is_leaving.then_some(Cause::Kill),
                    };
                }
            }
        }
    }

    fn spare(&mut self, tree: &mut Kept<'_>) {
        if tree.reap_ended() && tree.summary.exit == Some(Exit::SUCCESS) {
            tree.report_leftovers();
            self.await_end(tree, Duration::MAX, None);
            self.end_leftovers(tree);
        }
    }

    fn end_leftovers(&mut self, tree: &mut Kept<'_>) {
        let any_child = |is_so: fn(&Stat) -> bool| {
            let read = |pid| read_stat(pid, &mut Buffer::default());
            (purge::own_children().into_iter().filter_map(read)).any(|(_, stat)| is_so(&stat))
        };
        for _ in 0..MOST_LINGERS {
            if !self.await_end(tree, LINGER, None) {
                return;
            }
            if !any_child(|stat| matches!(stat.activity.state, 'R' | 'D')) {
                break;
            }
        }
        if any_child(|stat| !stat.ignores_sigterm) {
            self.terminate(tree, STOP_LEFTOVERS);
        }
    }

    fn terminate(&mut self, tree: &mut Kept<'_>, Stop { signal, grace }: Stop) {
        let signal = Signal::try_from(signal).unwrap_or(Signal::SIGTERM);
        tree.summary.outlasted_grace = self.await_end(tree, grace, Some(signal));
    }

    /// Waits for the tree to end, sending `signal` once to each of our children. Returns whether
    /// the time ran out first.
    fn await_end(
        &mut self,
        tree: &mut Kept<'_>,
        patience: Duration,
        signal: Option<Signal>,
    ) -> bool {
        let deadline = sys::now().saturating_add(patience);
        while tree.reap_ended() {
            if let Some(signal) = signal {
                tree.signal_new(purge::own_children(), signal);
            }
            self.send(tree.take_reports());
            let Some(left) = deadline.checked_sub(sys::now()) else {
                return true;
            };
            let requests = self.wait(Some(left.min(LOOK_FOR_ORPHANS)));
            if self.is_leaving
                || requests
                    .iter()
                    .any(|request| matches!(request, Request::Kill))
            {
                break;
            }
        }
        false
    }

    fn send(&self, reports: Vec<Report>) {
        if !reports.is_empty() {
            let _ = self.wire.send(&reports, &[]);
        }
    }
}
