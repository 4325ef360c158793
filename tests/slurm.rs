//! `--via srun` on a real one-node Slurm, on loopback. As root: `cargo test -- --ignored slurm`.

use std::net::ToSocketAddrs;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::lifecycle::{GATED, find, ok_repeats};
use crate::remote::lab::free_port;
use crate::support::summary::{metric, trial};
use crate::support::{Running, Sandbox, process, wait_until};

const VIA: &str = "--via=srun -N1 --unbuffered";

struct Cluster {
    folder: Sandbox,
    daemons: Vec<Running>,
}

impl Cluster {
    fn start() -> Self {
        let host = nix::unistd::gethostname().unwrap().into_string().unwrap();
        // Slurm listens on whatever the host's name resolves to.
        assert!(
            (host.as_str(), 0)
                .to_socket_addrs()
                .unwrap()
                .all(|address| address.ip().is_loopback()),
            "{host} must resolve to loopback"
        );
        let mut cluster = Self {
            folder: Sandbox::new(),
            daemons: Vec::new(),
        };
        let (here, node) = (
            cluster.folder.folder().display().to_string(),
            host.split('.').next().unwrap(),
        );
        cluster.folder.write(
            "slurm.conf",
            format!(
                "ClusterName=test\nSlurmctldHost={node}(127.0.0.1)\nSlurmctldPort={}\nSlurmdPort={}\nSlurmUser=root\n\
                 AuthInfo=socket={here}/munge.socket\nStateSaveLocation={here}/state\nSlurmdSpoolDir={here}/spool\n\
                 SlurmctldPidFile={here}/ctld.pid\nSlurmdPidFile={here}/d.pid\nProctrackType=proctrack/linuxproc\n\
                 TaskPlugin=task/none\nMpiDefault=none\nSlurmdParameters=config_overrides\nReturnToService=2\n\
                 CommunicationParameters=NoInAddrAny,NoCtldInAddrAny\nNodeName={node} NodeAddr=127.0.0.1 CPUs=1\n\
                 PartitionName=main Nodes=ALL Default=YES State=UP\n",
                free_port(),
                free_port()
            ),
        );
        cluster
            .folder
            .shell(
                "chmod 755 .; mkdir state spool; umask 077; head -c 128 /dev/urandom > munge.key",
            )
            .exits(0);
        let files = ["socket", "key-file", "pid-file", "seed-file"]
            .iter()
            .zip(["socket", "key", "pid", "seed"]);
        cluster.add(
            Command::new("/usr/sbin/munged")
                .arg("-F")
                .args(files.map(|(option, name)| format!("--{option}={here}/munge.{name}"))),
        );
        wait_until("munged", || cluster.folder.path("munge.socket").exists());
        cluster.add(Command::new("/usr/sbin/slurmctld").arg("-D"));
        cluster.add(Command::new("/usr/sbin/slurmd").arg("-D"));
        wait_until("an idle node", || {
            cluster.ask("sinfo -h -o %t").trim() == "idle"
        });
        cluster
    }

    fn add(&mut self, daemon: &mut Command) {
        self.daemons.push(
            self.folder
                .spawn(daemon.env("SLURM_CONF", self.folder.path("slurm.conf"))),
        );
    }

    fn ask(&self, line: &str) -> String {
        self.folder
            .shell(&format!("SLURM_CONF=$PWD/slurm.conf {line}"))
            .stdout
    }

    fn submit(&self, sandbox: &Sandbox, args: &[&str]) -> Running {
        sandbox.spawn(
            sandbox
                .command(args)
                .env("SLURM_CONF", self.folder.path("slurm.conf"))
                .env("XDG_CACHE_HOME", sandbox.path("cache")),
        )
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for daemon in self.daemons.iter_mut().rev() {
            process::signal(daemon.child.id(), Signal::SIGTERM);
            let _ = daemon.child.wait();
        }
    }
}

#[test]
#[ignore = "needs root, munge, slurmctld, slurmd and slurm-client"]
fn slurm_carries_a_run_and_a_cancelled_one_is_resumed() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    sandbox.write("job.toml", "[[workload]]\nnative = 'ring'\n[[workload]]\nlabel = 'job'\nshell = 'echo job=$SLURM_JOB_ID'\nmetrics = { job = 'job=(\\d+)' }");
    let summary = cluster
        .submit(&sandbox, &["run", "job.toml", "--json", "--repeats=2", VIA])
        .finish()
        .exits(0)
        .json();
    assert_eq!(
        (
            ok_repeats(&summary).len(),
            metric(trial(&summary, "job"), "job")
        ),
        (4, 1.0)
    );

    sandbox.write("gated.toml", GATED);
    let run = cluster.submit(
        &sandbox,
        &["run", "gated.toml", "--json", "--record=run.jsonl", VIA],
    );
    sandbox.wait_for_record("run.jsonl", "waiting");
    find(&sandbox, "scope-keeper");
    cluster.ask("scancel 2");
    run.finish().exits(3).says("spawnscope resume");
    sandbox.wait_until_empty();

    sandbox.write("open", "");
    let summary = cluster
        .submit(&sandbox, &["resume", "run.jsonl", "--json"])
        .finish()
        .exits(0)
        .json();
    assert_eq!(ok_repeats(&summary), [0, 1, 2, 3]);
    wait_until("an empty queue", || cluster.ask("squeue -h").is_empty());
}
