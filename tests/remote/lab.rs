//! A lab machine: a real sshd on loopback, with throwaway keys and a home of its own.
//! The lab needs Debian's openssh-server and libnss-wrapper.

use std::net::{TcpListener, TcpStream};

use crate::support::{Finished, Running, Sandbox, wait_until};

/// Its hosts are `lab`, `lab1` and `lab2`; `down` has no server, and `locked` is shown the wrong key.
pub struct Lab {
    pub near: Sandbox,
    pub far: Sandbox,
    server: Running,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

impl Lab {
    pub fn new() -> Self {
        let (near, far, port) = (Sandbox::new(), Sandbox::unprivileged(), free_port());
        assert_eq!(
            near.shell("LD_PRELOAD=libnss_wrapper.so env true").stderr,
            "",
            "install libnss-wrapper"
        );
        let (here, there) = (near.folder().display(), far.folder().display());
        near.shell("for key in user wrong; do ssh-keygen -q -t ed25519 -N '' -f $key-key; done")
            .exits(0);
        far.write("user-key.pub", near.read("user-key.pub"));
        // The server is not root, and only it knows the account, so the machine's users stay as they are.
        let account = r#"echo "student:*:$(id -u):$(id -g)::$HOME:/bin/sh" > passwd; echo "student:*:$(id -g):" > group"#;
        far.shell(&format!(
            "mkdir tmp bin && ssh-keygen -q -t ed25519 -N '' -f host-key && {account}"
        ))
        .exits(0);
        let environment = format!(
            "HOME={there} XDG_DATA_HOME={there}/data TMPDIR={there}/tmp PATH={there}/bin:/usr/local/bin:/usr/bin:/bin"
        );
        let config = far.write(
            "sshd_config",
            format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {there}/host-key\nAuthorizedKeysFile {there}/user-key.pub\nPidFile none\n\
                 StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
                 ForceCommand exec env -i {environment} sh ./login \"$SSH_ORIGINAL_COMMAND\"\n"
            ),
        );
        near.write(
            "ssh_config",
            format!(
                "Host down\nPort {}\nHost locked\nIdentityFile {here}/wrong-key\nHost lab lab1 lab2\nIdentityFile {here}/user-key\n\
                 Host guarded\nProxyJump lab\nBatchMode no\nIdentityFile {here}/guarded-key\n\
                 Host *\nHostName 127.0.0.1\nPort {port}\nUser student\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n\
                 StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n",
                free_port()
            ),
        );
        let mut sshd = far.program("/usr/sbin/sshd");
        sshd.args(["-D", "-e", "-f"])
            .arg(config)
            .env_remove("XDG_DATA_HOME")
            .env("LD_PRELOAD", "libnss_wrapper.so");
        let server = far.spawn(
            sshd.env("NSS_WRAPPER_PASSWD", far.path("passwd"))
                .env("NSS_WRAPPER_GROUP", far.path("group")),
        );
        let lab = Self { near, far, server };
        lab.on_login("");
        wait_until("sshd", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        lab
    }

    /// Shell lines that run ahead of each session's command, which is `$1`.
    pub fn on_login(&self, lines: &str) {
        self.far
            .write("login", format!("{lines}\nexec sh -c \"$1\"\n"));
    }

    pub fn ssh(&self) -> String {
        format!("ssh -F {}", self.near.path("ssh_config").display())
    }

    pub fn start(&self, args: &[&str]) -> Running {
        self.near
            .spawn(self.near.command(args).env("SPAWNSCOPE_SSH", self.ssh()))
    }

    /// Runs this text as `scenario.toml`, with `--json`, into `run.jsonl`.
    pub fn start_scenario(&self, scenario: &str, options: &[&str]) -> Running {
        self.near.write("scenario.toml", scenario);
        let _ = std::fs::remove_file(self.near.path("run.jsonl"));
        self.start(
            &[
                &["run", "scenario.toml", "--json", "--record=run.jsonl"],
                options,
            ]
            .concat(),
        )
    }

    /// One trial that does nothing.
    #[track_caller]
    pub fn try_host(&self, host: &str) -> Finished {
        self.start_scenario(
            "[[workload]]\ncommand = ['true']",
            &["--repeats=1", "--host", host],
        )
        .finish()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let _ = self.server.child.kill();
        let _ = self.server.child.wait();
    }
}
