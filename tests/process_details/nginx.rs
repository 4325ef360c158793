//! An attach to Debian's nginx.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use nix::sys::signal::Signal;

use super::{export, row};
use crate::support::{Running, Sandbox, Terminal, process, wait_for};

/// nginx writes its title over its environment, so the sandbox cannot find it to end it.
pub struct Nginx(Running);

impl Drop for Nginx {
    fn drop(&mut self) {
        if self.0.child.try_wait().unwrap().is_none() {
            process::signal(self.0.child.id(), Signal::SIGTERM);
            self.0.child.wait().unwrap();
        }
    }
}

pub fn start_nginx(sandbox: &Sandbox, port: u16) -> Nginx {
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|it| format!("{it}_temp_path temp;"));
    let config = format!(
        "daemon off; pid nginx.pid; user root root; worker_processes 2; events {{}}
        http {{
            access_log off; lingering_time 600s; lingering_timeout 600s; {}
            proxy_cache_path pages keys_zone=pages:1m;
            server {{ listen 127.0.0.1:{port}; return 204; }}
        }}",
        folders.concat()
    );
    sandbox.write("nginx.conf", config);
    let mut command = sandbox.program("/usr/sbin/nginx");
    command
        .arg("-p")
        .arg(sandbox.folder())
        .args(["-c", "nginx.conf", "-e", "error.log"]);
    Nginx(sandbox.spawn(&mut command))
}

#[test]
#[ignore = "needs nginx"]
fn an_attach_across_a_marked_reload_shows_the_old_and_the_new_workers() {
    let sandbox = Sandbox::new();
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let nginx = start_nginx(&sandbox, address.port());
    let master = nginx.0.child.id();
    // nginx writes this once it has the port.
    wait_for("nginx", || {
        sandbox.read("nginx.pid").trim().parse::<u32>().ok()
    });
    // A request whose body never comes keeps one old worker alive through the reload.
    let mut client = TcpStream::connect(address).unwrap();
    client
        .write_all(b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n")
        .unwrap();
    client.read_exact(&mut [0; 12]).unwrap();

    let mut terminal = Terminal::start(
        &sandbox,
        &["attach", &master.to_string(), "--record=run.jsonl"],
    );
    terminal.resize((160, 45));
    let workers = |screen: &str| {
        let lines = screen
            .lines()
            .filter(|line| line.contains("nginx: worker process"));
        Vec::from_iter(lines.map(|line| row(line, "nginx")[0].to_owned()))
    };
    let screen = terminal.wait_until("the titles", |screen| {
        workers(screen).len() == 2
            && screen.contains("nginx: cache manager")
            && screen.contains("true use is")
    });
    assert!(
        screen.contains("nginx: master process") && screen.contains("m mark"),
        "{screen}"
    );
    let old = workers(&screen);

    terminal.send("m");
    terminal.wait_for("(mark1), growth since mark1");
    process::signal(master, Signal::SIGHUP);
    let screen = terminal.wait_until("both generations", |screen| {
        let is_known = |pid: &String| {
            row(screen, &format!(" {pid} "))
                .iter()
                .any(|it| it.contains('+'))
        };
        workers(screen).len() == 3
            && screen.contains(" exited (peak)")
            && screen.contains("is shutting down")
            && workers(screen)
                .iter()
                .filter(|pid| !old.contains(pid))
                .all(is_known)
    });
    let new = Vec::from_iter(
        workers(&screen)
            .into_iter()
            .filter(|pid| !old.contains(pid)),
    );
    assert_eq!(new.len(), 2, "{screen}");
    drop(client);
    terminal.send("G\r");
    terminal.wait_until("the old workers to end", |screen| {
        let has_exited = |line: &str, pid| {
            line.contains(&format!(" {pid} "))
                && (line.contains("exit 0 at") || line.contains("ended at"))
        };
        (old.iter()).all(|pid| screen.lines().any(|line| has_exited(line, pid)))
    });
    terminal.send("m");
    terminal.wait_for("(mark2)");
    terminal.send("S");
    terminal.wait_for("Try next");
    terminal.show("Overview");
    terminal.wait_for("Processes at the end");
    terminal.send("((");
    terminal.wait_for("(mark1)");
    terminal.send("q");
    terminal.exit_code();

    let markdown = export(&sandbox, "md");
    let times = |pid: &String| {
        let line = markdown
            .lines()
            .find(|line| line.starts_with(&format!("| {pid} |")))
            .unwrap();
        let cells = Vec::from_iter(line.split('|').map(str::trim));
        assert!(cells[7].starts_with("nginx: worker process"), "{markdown}");
        [cells[2], cells[3]].map(|cell| !cell.is_empty())
    };
    assert!(
        old.iter().all(|pid| times(pid) == [false, true]),
        "{markdown}"
    );
    assert!(
        new.iter().all(|pid| times(pid) == [true, false]),
        "{markdown}"
    );
    for phase in ["start", "mark1", "mark2"] {
        assert!(
            row(&markdown, &format!("| {phase} |"))
                .iter()
                .any(|it| it.ends_with("iB")),
            "{markdown}"
        );
    }
    assert!(process::is_alive(master));
}
