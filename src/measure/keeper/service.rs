//! The keeper's own process.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};

use super::purge::{name_of, purge};
use super::wire::{Order, Report, Request, Summary, Wire};
use crate::event::{Change, Exit, Life, Pid, Usage};
use crate::failure::cause;
use crate::sys::descriptors::{self, ChannelSlot};
use crate::sys::wait::{self, Peek, Watch};
use crate::sys::{self, CpuClock, cpus, signals};
use crate::units::micros;
use crate::workload::reap::reap;

struct Service {
    wire: Wire,
    slot: ChannelSlot,
    null: File,
    /// Readable after a SIGCHLD, and after a signal to end. Handlers, unlike a blocked mask, are
    /// not inherited by workloads.
    child_changed: UnixStream,
    told_to_end: UnixStream,
    is_leaving: bool,
}

pub fn serve() -> io::Result<()> {
    let slot = ChannelSlot::reserve()?;
    sys::set_name("scope-keeper");
    nix::unistd::setsid()?;
    nix::sys::prctl::set_child_subreaper(true)?;
    let wire = Wire::new(io::stdin().as_fd().try_clone_to_owned()?.into());
    let (child_changed, told_to_end) = (
        signal_pipe(&[libc::SIGCHLD])?,
        signal_pipe(&signals::ending())?,
    );
    let mut service = Service {
        wire,
        slot,
        null: File::open("/dev/null")?,
        child_changed,
        told_to_end,
        is_leaving: false,
    };
    let mut scratch = None;
    while !service.is_leaving {
        for request in service.wait(None) {
            match request {
                Request::Start(order) => service.keep(&order),
                Request::RemoveAtEnd(folder) => scratch = Some(folder),
                Request::Stop => {}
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
        let fds = [
            self.wire.socket.as_fd(),
            self.child_changed.as_fd(),
            self.told_to_end.as_fd(),
        ];
        let [has_request, child_changed, told_to_end] =
            descriptors::readable(fds.map(Some), timeout);
        if child_changed {
            let _ = self.child_changed.read(&mut [0; 256]);
        }
        let requests = if has_request {
            self.wire.receive()
        } else {
            Some(Vec::new())
        };
        self.is_leaving |= told_to_end || requests.is_none();
        requests.unwrap_or_default()
    }

    /// One tree, from its start until nothing is left of it.
    fn keep(&mut self, order: &Order) {
        let mut tree = Kept::default();
        match self.start(order, &mut tree.summary) {
            Ok(()) => self.watch(order, &mut tree),
            Err(refusal) => tree.summary.refusal = Some(refusal),
        }
        tree.summary.survivors = purge(|name, (life, usage)| {
            let was_killed = matches!(
                life.change,
                Change::Ended {
                    exit: Exit::Signal {
                        signal: libc::SIGKILL,
                        ..
                    },
                    ..
                }
            );
            let life = Some(life).filter(|_| !order.launch.has_helper(name));
            tree.summary.cut_off += usize::from(was_killed && life.is_some());
            tree.count(life, usage);
        });
        tree.summary.keeper_cpu = micros(CpuClock::OWN.read().unwrap_or_default());
        // A tree that was ended for our own sake has no result.
        if !self.is_leaving {
            tree.reports.push(Report::Done(tree.summary));
            let _ = self.wire.send_all(&tree.reports, &[]);
        }
    }

    fn start(
        &mut self,
        Order { launch, cpus, .. }: &Order,
        summary: &mut Summary,
    ) -> Result<(), String> {
        let trouble =
            |what: String| move |error: io::Error| format!("cannot {what}: {}", cause(&error));
        let mut fds = std::mem::take(&mut self.wire.fds).into_iter();
        let output = fds
            .next()
            .ok_or("the keeper has run out of descriptors; raise `ulimit -n`")?;
        let stdin = match &launch.stdin {
            Some(path) => descriptors::open_without_waiting(path)
                .map_err(trouble(format!("read {} as stdin", path.display())))?,
            None => self
                .null
                .try_clone()
                .map_err(trouble("open stdin".to_owned()))?,
        };
        if !launch.cwd.is_dir() {
            return Err(format!(
                "there is no folder {}; correct `cwd`",
                launch.cwd.display()
            ));
        }
        let mut command = Command::new(&launch.program);
        command
            .args(&launch.args)
            .current_dir(&launch.cwd)
            .process_group(0)
            .stdin(stdin);
        command
            .stderr(
                output
                    .try_clone()
                    .map_err(trouble("open stderr".to_owned()))?,
            )
            .stdout(output);
        if launch.program == sys::OWN_BINARY {
            command.arg0("spawnscope");
        }
        for (name, value) in &launch.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        self.spawn(command, fds.next(), cpus, summary)
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound if !launch.program.contains('/') => format!(
                    "{0} is not on PATH; install it, or write ./{0} for one beside the scenario",
                    launch.program
                ),
                io::ErrorKind::WouldBlock => {
                    "fork failed because the limit on processes is reached; raise `ulimit -u`"
                        .to_owned()
                }
                _ => trouble(format!("start {}", launch.program))(error),
            })
    }

    /// The child takes its channel and its CPUs from us.
    fn spawn(
        &self,
        mut command: Command,
        channel: Option<OwnedFd>,
        cpus: &[usize],
        summary: &mut Summary,
    ) -> io::Result<()> {
        let own_cpus = (!cpus.is_empty()).then(cpus::allowed);
        if own_cpus.is_some() {
            cpus::confine(cpus)?;
        }
        channel
            .as_ref()
            .map(|channel| self.slot.fill(channel))
            .transpose()?;
        summary.began = sys::now();
        let child = command.spawn();
        channel.map(|_| self.slot.clear()).transpose()?;
        own_cpus.as_deref().map(cpus::confine).transpose()?;
        summary.root = child?.id() as Pid;
        Ok(())
    }

    /// Returns when the trial is over, with whatever is left still to be purged.
    fn watch(&mut self, order: &Order, tree: &mut Kept) {
        let (root, began) = (tree.summary.root, tree.summary.began);
        // Ends a group at one stroke, so that it cannot outrun the purge by forking. The root is
        // not reaped yet, so the group's number is still ours.
        let kill_group = || killpg(nix::unistd::Pid::from_raw(root), Signal::SIGKILL);
        loop {
            let found = wait::peek(Watch::EndedAlready);
            let elapsed = sys::now().saturating_sub(began);
            tree.summary.wall = elapsed;
            let time_left = order.timeout.map(|timeout| timeout.saturating_sub(elapsed));
            match found {
                Peek::NoChildren => return,
                Peek::Changed(pid) if pid == root && !order.launch.wait_for_tree => break,
                _ if time_left == Some(Duration::ZERO) => {
                    tree.summary.timed_out = true;
                    break;
                }
                Peek::Changed(pid) => {
                    let is_helper =
                        !order.launch.helpers.is_empty() && order.launch.has_helper(&name_of(pid));
                    if let Ok((life, usage)) = reap(pid, Watch::Ending) {
                        tree.count((!is_helper).then_some(life), usage);
                    }
                }
                Peek::NoneYet => {
                    if !tree.reports.is_empty() {
                        let _ = self.wire.send_all(&std::mem::take(&mut tree.reports), &[]);
                    }
                    if !self.wait(time_left).is_empty() || self.is_leaving {
                        break;
                    }
                }
            }
        }
        if tree.summary.exit.is_none() {
            let _ = kill_group();
            // It may have left its own group.
            if nix::sys::signal::kill(nix::unistd::Pid::from_raw(root), Signal::SIGKILL).is_ok()
                || wait::peek(Watch::EndedAlready) == Peek::Changed(root)
            {
                let _ =
                    reap(root, Watch::Ending).map(|(life, usage)| tree.count(Some(life), usage));
            }
        }
    }
}

#[derive(Default)]
struct Kept {
    summary: Summary,
    reports: Vec<Report>,
}

impl Kept {
    fn count(&mut self, life: Option<Life>, usage: Usage) {
        if let Some(Life {
            pid,
            change: Change::Ended { exit, .. },
        }) = &life
            && *pid == self.summary.root
        {
            self.summary.exit.get_or_insert(*exit);
        }
        self.summary.total = self.summary.total + usage;
        self.reports.push(Report::Reaped(life, usage));
    }
}
