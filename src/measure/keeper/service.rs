//! The keeper's own process: it takes requests, and looks after one tree at a time.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;

use super::kept::Kept;
use super::wire::{Order, Request, Stop, Wire};
use super::{Waker, purge, start};
use crate::event::Exit;
use crate::folders;
use crate::measure::proc::parse::Stat;
use crate::measure::proc::read_stat;
use crate::sys::procfs::Buffer;
use crate::sys::spawn::Spawner;
use crate::sys::wait::{self, Peek, WaitFor};
use crate::sys::{self, descriptors, signals};

/// How long the processes that outlive the first one get to end by themselves. A helper may be
/// tidying up, as Python's resource tracker does.
const LINGER: Duration = Duration::from_millis(500);
/// A process that is still at work gets that time again, as a busy machine may be what holds it up.
const MOST_LINGERS: usize = 3;
const STOP_LEFTOVERS: Stop = Stop {
    signal: libc::SIGTERM,
    grace: Duration::from_secs(1),
};
/// No signal tells a subreaper that it has adopted an orphan, so it has to look.
const LOOK_FOR_ORPHANS: Duration = Duration::from_millis(20);

struct Service {
    wire: Wire,
    requests: VecDeque<Request>,
    spawner: Spawner,
    agent: Waker,
    /// Readable after a SIGCHLD, and after a signal to end. Handlers, unlike a blocked mask, are
    /// not inherited by workloads.
    signalled: UnixStream,
    was_continued: Arc<AtomicBool>,
    is_leaving: Arc<AtomicBool>,
}

/// The arguments are the user's limit on open files, which the agent may have raised for itself,
/// and any scratch folder. The keeper removes that as it leaves, in case the agent was killed.
pub fn serve(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let spawner = Spawner::new()?;
    let file_limit = arguments.next().and_then(|it| it.to_str()?.parse().ok());
    file_limit.into_iter().for_each(descriptors::set_soft_limit);
    sys::set_name("scope-keeper");
    nix::unistd::setsid()?;
    nix::sys::prctl::set_child_subreaper(true)?;
    Waker::wake_when_orphaned(true);
    let (signalled, alarm) = UnixStream::pair()?;
    let mut service = Service {
        wire: Wire::new(io::stdin().as_fd().try_clone_to_owned()?.into()),
        requests: VecDeque::new(),
        spawner,
        agent: Waker::new(nix::unistd::getppid().as_raw()),
        signalled,
        was_continued: Arc::default(),
        is_leaving: Arc::default(),
    };
    signal_hook::flag::register(libc::SIGCONT, service.was_continued.clone())?;
    for signal in signals::ending() {
        signal_hook::flag::register(signal, service.is_leaving.clone())?;
        signal_hook::low_level::pipe::register(signal, alarm.try_clone()?)?;
    }
    signal_hook::low_level::pipe::register(libc::SIGCHLD, alarm)?;
    while !service.is_leaving() {
        if let Some(Request::Start(order)) = service.wait(Duration::MAX) {
            service.keep(&order);
        }
    }
    arguments.for_each(|scratch| folders::remove_all(scratch.as_ref()));
    Ok(())
}

impl Service {
    fn is_leaving(&self) -> bool {
        self.is_leaving.load(Ordering::SeqCst)
    }

    /// Waits for a request or a signal. A reason to leave reads as a request to kill.
    fn wait(&mut self, timeout: Duration) -> Option<Request> {
        self.agent.check();
        if self.requests.is_empty() && !self.is_leaving() {
            let fds = [&self.wire.socket, &self.signalled].map(|socket| Some(socket.as_fd()));
            let ready = descriptors::readable(&fds, Some(timeout.min(Waker::INTERVAL)));
            let _ = ready[1].then(|| self.signalled.read(&mut [0; 256]));
            match ready[0].then(|| self.wire.receive::<Request>()) {
                Some(None) => self.is_leaving.store(true, Ordering::SeqCst),
                received => self.requests.extend(received.flatten().unwrap_or_default()),
            }
        }
        (self.is_leaving().then_some(Request::Kill)).or_else(|| self.requests.pop_front())
    }

    /// One tree, from its start until nothing is left of it.
    fn keep(&mut self, order: &Order) {
        let mut tree = Kept::new(&order.launch);
        self.was_continued.store(false, Ordering::SeqCst);
        let mut fds = std::mem::take(&mut self.wire.fds);
        let started = start::start(&mut self.spawner, order, &fds);
        // Our copy of the output pipe stays open, or the workload would wake the agent as it exits.
        fds.truncate(1);
        let request = match started {
            Ok((root, began)) => {
                tree.begin(root, began);
                self.watch(order, &mut tree)
            }
            Err(refusal) => {
                tree.summary.refusal = Some(refusal);
                Some(Request::Kill)
            }
        };
        tree.summary.was_suspended |= self.was_continued.load(Ordering::SeqCst);
        match request {
            None if tree.reap_ended() => self.end_leftovers(order, &mut tree),
            Some(Request::Terminate(stop)) => self.terminate(&mut tree, stop),
            _ => {}
        }
        let reports = tree.kill_the_rest();
        // A tree that was ended for our own sake has no result.
        if !self.is_leaving() {
            let _ = self.wire.send(&reports, &[]);
        }
    }

    /// Returns how the tree is to be ended, unless its timed life ends by itself.
    fn watch(&mut self, order: &Order, tree: &mut Kept<'_>) -> Option<Request> {
        let (root, began, mut request) = (tree.summary.root, tree.summary.began, None);
        loop {
            let found = wait::peek(WaitFor::EndedAlready);
            tree.summary.wall = sys::now().saturating_sub(began);
            let time_left =
                (order.timeout.unwrap_or(Duration::MAX)).saturating_sub(tree.summary.wall);
            match found {
                _ if request.is_some() => return request,
                Peek::NoChildren => return None,
                Peek::Changed(pid) if pid == root && !order.launch.wait_for_tree => return None,
                _ if time_left.is_zero() => {
                    (tree.summary.timed_out, request) = (true, Some(Request::Kill))
                }
                Peek::Changed(pid) => {
                    tree.reap(pid);
                    let has_failed = tree.summary.exit.is_some_and(|exit| exit != Exit::SUCCESS);
                    request = (order.launch.is_server && has_failed).then_some(Request::Kill);
                }
                Peek::NoneYet => {
                    tree.summary.was_stopped |=
                        tree.summary.exit.is_none() && wait::was_stopped(root);
                    self.send_news(tree);
                    request = self.wait(time_left);
                }
            }
        }
    }

    fn end_leftovers(&mut self, order: &Order, tree: &mut Kept<'_>) {
        let is_spared = order.launch.spares_leftovers;
        if is_spared && tree.summary.exit != Some(Exit::SUCCESS) {
            return;
        }
        tree.report_leftovers();
        if is_spared {
            self.await_end(tree, Duration::MAX, None);
        }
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
    fn await_end(&mut self, tree: &mut Kept<'_>, time: Duration, signal: Option<Signal>) -> bool {
        let deadline = sys::now().saturating_add(time);
        while tree.reap_ended() {
            signal.into_iter().for_each(|it| tree.signal_new(it));
            self.send_news(tree);
            let Some(left) = deadline.checked_sub(sys::now()) else {
                return true;
            };
            if let Some(Request::Kill) = self.wait(left.min(LOOK_FOR_ORPHANS)) {
                break;
            }
        }
        false
    }

    fn send_news(&self, tree: &mut Kept<'_>) {
        if !tree.reports.is_empty() {
            let _ = self.wire.send(&std::mem::take(&mut tree.reports), &[]);
        }
    }
}
