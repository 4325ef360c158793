//! The UI on terminals that close, stall, resize or lack things.

use nix::sys::signal::Signal;

use crate::support::{BINARY, Sandbox, Terminal, items, process, wait_until};

pub const SLEEPER: &[&str] = &["exec", "--", "sleep", "600"];

#[test]
fn a_closed_terminal_ends_the_run_with_sighup_delivered_or_ignored() {
    for prelude in ["", "trap '' HUP;"] {
        let sandbox = Sandbox::new();
        let line = format!("{prelude} exec \"$SPAWNSCOPE\" exec -- sleep 600");
        let mut terminal = Terminal::spawn(&sandbox, &["sh", "-c", &line], (100, 30), &[]);
        terminal.wait_for("true use is");
        terminal.close();
        assert_eq!(terminal.exit_code(), Some(129));
        sandbox.wait_until_empty();
        assert_eq!(
            sandbox.summary("last")["trials"][0]["outcome"],
            "interrupted"
        );
    }
}

#[test]
fn the_terminal_is_restored_after_a_signal_and_for_a_suspension() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::spawn(&sandbox, &["sh", "-i"], (100, 30), &[("PS1", "ready> ")]);
    terminal.wait_for("ready>");
    let modes = terminal.modes();
    for (ending, status) in [(Some(Signal::SIGTERM), 143), (None, 130)] {
        terminal.send("\"$SPAWNSCOPE\" exec -- sleep 600\r");
        terminal.wait_for("true use is");
        terminal.send("\x1a");
        terminal.wait_for("Stopped");
        assert_eq!(terminal.modes(), modes);
        terminal.send("printf '\\033[2J'; fg; echo status=$?\r");
        terminal.wait_for("true use is");
        assert_ne!(terminal.modes(), modes);
        match ending {
            Some(signal) => process::signal(
                sandbox
                    .processes()
                    .into_iter()
                    .find(|&pid| process::name(pid) == "spawnscope")
                    .unwrap(),
                signal,
            ),
            None => terminal.send("\x03"),
        }
        terminal.wait_for(&format!("status={status}"));
        assert_eq!(terminal.modes(), modes);
        assert!(!terminal.screen().alternate_screen() && !terminal.screen().hide_cursor());
    }
}

#[test]
fn fast_resizing_ends_in_a_whole_frame() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(&sandbox, SLEEPER);
    terminal.wait_for("true use is");
    [(0, 0), (1, 1), (300, 80), (73, 41), (20, 5)]
        .into_iter()
        .cycle()
        .take(50)
        .for_each(|size| terminal.resize(size));
    terminal.wait_for("Too small");
    terminal.resize((60, 16));
    terminal.wait_until("the Overview", |screen| {
        screen.contains("RSan") && screen.contains("q quit")
    });
}

#[test]
#[ignore = "slow"]
fn plain_terminals_get_ascii_no_colour_or_no_ui() {
    let sandbox = Sandbox::new();
    let start = |variable| {
        Terminal::spawn(
            &sandbox,
            &[BINARY, "exec", "--", "sleep", "0.3"],
            (100, 30),
            &[variable],
        )
    };
    for variable in [("LC_ALL", "C"), ("TERM", "linux")] {
        let mut terminal = start(variable);
        terminal.wait_for("complete");
        assert!(terminal.output.is_ascii(), "{}", terminal.text());
    }
    let mut terminal = start(("NO_COLOR", "1"));
    terminal.wait_for("complete");
    let screen = terminal.screen();
    assert!(
        (0..30 * 100)
            .all(|at| screen.cell(at / 100, at % 100).unwrap().fgcolor() == vt100::Color::Default)
    );
    let mut terminal = start(("TERM", "dumb"));
    terminal.wait_for("recording: ");
    assert!(!terminal.output.contains(&0x1b));
}

#[test]
fn hostile_and_wide_text_keeps_the_frame_whole() {
    let sandbox = Sandbox::new();
    let script = r"printf '\033]0;owned\007日本語 e\314\201\n'; printf '\033[2J名前' > /proc/$$/comm; sleep 600; :";
    let mut terminal = Terminal::start(&sandbox, &["exec", "--", "sh", "-c", script]);
    terminal.wait_for("?[2J名前");
    terminal.show("Log");
    terminal.wait_for("?]0;owned?日本語");
    let screen = terminal.screen();
    assert!((2..29).all(|row| ["│", "╮", "╯"].contains(&screen.cell(row, 99).unwrap().contents())));
    assert!(!terminal.output.windows(2).any(|pair| pair == b"\x1b]"));
}

#[test]
#[ignore = "slow"]
fn a_terminal_that_is_not_read_holds_up_neither_the_run_nor_a_signal() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::spawn(
        &sandbox,
        &[
            BINARY,
            "exec",
            "--repeats",
            "20",
            "--record",
            "run.jsonl",
            "--",
            "sleep",
            "0.1",
        ],
        (300, 80),
        &[],
    );
    terminal.wait_for("Overview");
    // Each of these asks for a whole frame, and nobody reads them.
    wait_until("the run to end", || {
        terminal.send("\x0c");
        sandbox.summary("run.jsonl")["status"] == "complete"
    });
    process::signal(terminal.pid(), Signal::SIGTERM);
    wait_until("the UI to exit", || !process::is_alive(terminal.pid()));
    assert_eq!(items(&sandbox.summary("run.jsonl")["trials"]).len(), 20);
}
