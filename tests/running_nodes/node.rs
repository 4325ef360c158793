//! A named node on loopback, with an epmd on a private port.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;

use crate::support::{BINARY, Running, Sandbox, Terminal, process, wait_for, wait_until};

pub const NAME: &str = "shop@127.0.0.1";
pub const COOKIE: &str = "SECRETOFTHESHOP";
pub const SHOP: [&str; 3] = ["shop", "main", "10"];

pub struct Node {
    /// Where spawnscope runs. The node has a sandbox of its own, and so another home.
    pub sandbox: Sandbox,
    pub epmd_port: String,
    home: Sandbox,
    beam: Running,
    /// The node's report from before anyone attached.
    untouched: String,
}

/// A port that nothing listens on.
pub fn free_port() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port().to_string()
}

impl Node {
    pub fn start(idle_processes: u32) -> Self {
        let call = ["shop", "main", &idle_processes.to_string()];
        Self::start_with("erl", call, &["-name", NAME])
    }

    pub fn start_with(erl: &str, call: [&str; 3], naming: &[&str]) -> Self {
        let (home, epmd_port) = (Sandbox::new(), free_port());
        home.spawn(
            home.program("epmd")
                .args(["-address", "127.0.0.1", "-port", &epmd_port]),
        );
        wait_until("epmd", || {
            TcpStream::connect(format!("127.0.0.1:{epmd_port}")).is_ok()
        });
        let files = ["shop.erl", "troubles.erl"];
        files.iter().for_each(|file| home.add_program(file));
        home.finish(home.program("erlc").args(files)).exits(0);
        let beam = home.spawn(
            home.program(erl)
                .env("ERL_EPMD_PORT", &epmd_port)
                .stdin(Stdio::piped())
                // Early in the command line, where a recording of it would reach.
                .args(["-setcookie", COOKIE])
                .args(naming)
                .args(["-noshell", "-start_epmd", "false"])
                .args(["-kernel", "inet_dist_use_interface", "{127,0,0,1}"])
                .arg("-run")
                .args(call),
        );
        let mut node = Self {
            sandbox: Sandbox::new(),
            epmd_port,
            home,
            beam,
            untouched: String::new(),
        };
        node.sandbox.write(".erlang.cookie", format!("{COOKIE}\n"));
        node.await_report();
        // The process that boots the node ends a moment after the first report.
        node.untouched = wait_for("the end of the boot", || {
            Some(node.report()).filter(|report| report.contains("boot started"))
        });
        node
    }

    pub fn pid(&self) -> u32 {
        self.beam.child.id()
    }

    fn await_report(&self) -> String {
        wait_for("the node's report", || {
            Some(self.home.read("ready")).filter(|report| report.ends_with("end\n"))
        })
    }

    pub fn report(&mut self) -> String {
        self.home.write("ready", "");
        writeln!(self.beam.child.stdin.as_ref().unwrap()).unwrap();
        self.await_report()
    }

    /// How many atoms the node had at its last report.
    pub fn atoms(&self) -> u32 {
        self.home.read("atoms").parse().unwrap()
    }

    /// Ends every spawnscope at once, so that none can tidy up.
    pub fn kill_observers(&self) {
        for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
            (self.sandbox.processes().into_iter()).for_each(|pid| process::signal(pid, signal));
        }
    }

    #[track_caller]
    pub fn wait_until_untouched(&mut self) {
        assert!(self.untouched.contains("modules []"), "{}", self.untouched);
        let what = format!("the node to be as it was:\n{}", self.untouched);
        wait_until(&what, || self.report() == self.untouched);
    }

    pub fn attach(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(&[&["attach"], args].concat());
        command
            .env("ERL_EPMD_PORT", &self.epmd_port)
            .env_remove("RELEASE_COOKIE");
        command
    }

    pub fn attach_in_terminal(&self, args: &[&str]) -> Terminal {
        let environment = [("ERL_EPMD_PORT", &*self.epmd_port), ("RELEASE_COOKIE", "")];
        let words = [&[BINARY, "attach"], args].concat();
        Terminal::spawn(&self.sandbox, &words, (80, 24), &environment)
    }
}
