//! A real one-node Slurm with four CPUs, on loopback, with a config of its own.

use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::remote::lab::free_port;
use crate::support::{BINARY, Running, Sandbox, Terminal, process, wait_until};

pub struct Cluster {
    folder: Sandbox,
    daemons: Vec<Running>,
}

impl Cluster {
    pub fn start() -> Self {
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
        let user = cluster.folder.shell("id -un").stdout;
        let user = user.trim();
        cluster.folder.write(
            "slurm.conf",
            format!(
                "ClusterName=test\nSlurmctldHost={node}(127.0.0.1)\nSlurmctldPort={}\nSlurmdPort={}\nSlurmUser={user}\nSlurmdUser={user}\n\
                 AuthInfo=socket={here}/munge.socket,cred_expire=5\nStateSaveLocation={here}/state\nSlurmdSpoolDir={here}/spool\n\
                 SlurmctldPidFile={here}/ctld.pid\nSlurmdPidFile={here}/d.pid\nProctrackType=proctrack/linuxproc\n\
                 TaskPlugin=task/none\nMpiDefault=none\nSlurmdParameters=config_overrides\nReturnToService=2\n\
                 SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSchedulerParameters=batch_sched_delay=0,sched_interval=1\n\
                 CommunicationParameters=NoInAddrAny,NoCtldInAddrAny\nNodeName={node} NodeAddr=127.0.0.1 CPUs=4\n\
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

    /// The value for `SLURM_CONF`.
    pub fn config(&self) -> PathBuf {
        self.folder.path("slurm.conf")
    }

    fn add(&mut self, daemon: &mut Command) {
        self.daemons
            .push(self.folder.spawn(daemon.env("SLURM_CONF", self.config())));
    }

    pub fn ask(&self, line: &str) -> String {
        self.folder
            .shell(&format!("SLURM_CONF=$PWD/slurm.conf {line}"))
            .stdout
    }

    pub fn terminal(&self, sandbox: &Sandbox, args: &[&str]) -> Terminal {
        let config = self.config();
        Terminal::spawn(
            sandbox,
            &[&[BINARY], args].concat(),
            (100, 30),
            &[("SLURM_CONF", config.to_str().unwrap())],
        )
    }

    pub fn submit(&self, sandbox: &Sandbox, args: &[&str]) -> Running {
        sandbox.spawn(
            sandbox
                .command(args)
                .env("SLURM_CONF", self.config())
                .env("SQUEUE_PARTITION", "none-of-ours")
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
