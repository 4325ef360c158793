use std::fmt::Write;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use proptest::prelude::*;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::Capabilities;
use super::app::App;
use super::effect::Draft;
use super::keymap::{BINDINGS, Group, RUN_GROUPS};
use super::viewer::Viewer;
use crate::catalogue::glossary;
use crate::testing::{self, ERLANG_RECORDING, FORK_RECORDING};
use crate::watch::WatchedRun;

const FULL: Capabilities = Capabilities {
    unicode: true,
    colour: true,
};

fn open(recording: &[u8]) -> App {
    let run = testing::replay(recording);
    let draft = Draft {
        source: run.header.source.clone().unwrap(),
        overrides: run.header.overrides.clone(),
    };
    App::new(Some(Viewer::new(
        WatchedRun::finished(run),
        Ok(draft),
        Vec::new(),
    )))
}

fn frame(app: &mut App, (width, height): (u16, u16), look: Capabilities) -> String {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    app.draw(&mut buffer);
    look.reduce(&mut buffer);
    let rows = buffer.content.chunks(usize::from(width).max(1));
    rows.map(|row| {
        row.iter()
            .map(|cell| cell.symbol())
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    })
    .collect()
}

fn press(app: &mut App, keys: &str) {
    for letter in keys.chars() {
        frame(app, (80, 24), FULL);
        let effect = app.key(KeyCode::Char(letter).into());
        app.settle(effect);
    }
}

#[test]
fn every_screen_at_both_sizes() {
    for (name, recording, screens) in [
        ("fork", FORK_RECORDING, "123456R"),
        ("erlang", ERLANG_RECORDING, "1345R"),
    ] {
        for size in [(80, 24), (160, 45)] {
            let frames = screens.chars().map(|screen| {
                let mut app = open(recording);
                press(&mut app, &format!("L{screen}"));
                frame(&mut app, size, FULL)
            });
            insta::assert_snapshot!(
                format!("{name}_{}x{}", size.0, size.1),
                frames.collect::<Vec<_>>().join("\n")
            );
        }
    }
}

#[test]
fn the_picker_and_the_dialogs() {
    let mut frames = vec![
        frame(&mut App::new(None), (80, 24), FULL),
        frame(&mut App::new(None), (160, 45), FULL),
    ];
    for keys in ["L1i", "L1e", "L1E", "L1?", "L4v", "L4ll"] {
        let mut app = open(FORK_RECORDING);
        press(&mut app, keys);
        frames.push(frame(&mut app, (80, 24), FULL));
    }
    insta::assert_snapshot!(frames.join("\n"));
}

#[test]
fn in_ascii_every_glyph_has_a_stand_in() {
    let ascii = Capabilities {
        unicode: false,
        colour: false,
    };
    let mut app = open(FORK_RECORDING);
    press(&mut app, "L1");
    insta::assert_snapshot!(frame(&mut app, (80, 24), ascii));
    for (recording, screen) in [FORK_RECORDING, ERLANG_RECORDING]
        .into_iter()
        .flat_map(|it| (1..=9).map(move |screen| (it, screen)))
    {
        let mut app = open(recording);
        press(&mut app, &format!("L{screen}"));
        let text = frame(&mut app, (100, 30), ascii);
        assert!(text.is_ascii() && text.matches('?').count() == 1, "{text}");
    }
}

#[test]
fn every_screen_survives_every_size() {
    for screen in 1..=9 {
        let mut app = open(ERLANG_RECORDING);
        press(&mut app, &format!("L{screen}"));
        for size in [(0, 0), (1, 1), (20, 5), (60, 16), (73, 41), (300, 80)] {
            let text = frame(&mut app, size, FULL);
            assert_eq!(text.contains("Overview"), size.0 >= 60, "{text}");
            assert_eq!(text.contains("Too small"), size == (20, 5), "{text}");
        }
    }
}

#[test]
fn every_step_back_by_a_phase_changes_the_screen() {
    let mut app = open(FORK_RECORDING);
    press(&mut app, "L2");
    let mut body = |keys| {
        press(&mut app, keys);
        let screen = frame(&mut app, (120, 30), FULL);
        screen.split_once('\n').unwrap().1.to_owned()
    };
    let mut before = body("");
    for _ in 0..10 {
        let after = body("(");
        assert_ne!(after, before);
        before = after;
    }
}

#[test]
fn on_why_the_points_go_both_ways() {
    let mut app = open(FORK_RECORDING);
    let mut after = |keys| {
        press(&mut app, keys);
        frame(&mut app, (80, 24), FULL)
    };
    let first = after("L7");
    assert_ne!(after("c"), first);
    assert_eq!(after("C"), first);
}

#[test]
fn tables_sort_scroll_and_filter_on_every_screen() {
    let after = |recording, keys: &str| {
        let mut app = open(recording);
        press(&mut app, keys);
        frame(&mut app, (80, 24), FULL)
    };
    let is_before = |screen: &str, [first, second]: [&str; 2]| {
        let (_, body) = screen.split_once('╭').unwrap();
        assert!(
            body.find(first).unwrap() < body.find(second).unwrap(),
            "{screen}"
        );
    };
    is_before(&after(FORK_RECORDING, "L1ss"), ["child 3", "child 1"]);
    is_before(&after(FORK_RECORDING, "L5"), ["percent=0", "percent=100"]);
    is_before(&after(FORK_RECORDING, "L5ts"), ["percent=100", "percent=0"]);
    is_before(
        &after(ERLANG_RECORDING, "L3zzz"),
        ["dirty CPU", "dirty I/O"],
    );
    is_before(
        &after(ERLANG_RECORDING, "L3zzzs"),
        ["dirty I/O", "dirty CPU"],
    );
    // A figure that is sorted by comes into view, however far right it is.
    assert!(after(FORK_RECORDING, "L5ssssss").contains('↓'));
    assert!(after(FORK_RECORDING, "L5G").contains(" 9/9 "));
    let lanes = after(FORK_RECORDING, "L6z/child 2");
    assert!(
        lanes.contains("21146") && !lanes.contains("21145"),
        "{lanes}"
    );
    assert!(after(FORK_RECORDING, "L5/nothing").contains("Nothing matches"));
}

#[test]
fn a_replay_ends_on_the_result_once() {
    let mut app = open(FORK_RECORDING);
    let mut after = |keys| {
        press(&mut app, keys);
        frame(&mut app, (80, 24), FULL)
    };
    assert!(after("R").contains("when the run ends"));
    assert!(after("1L").contains("Try next"));
    assert!(after("[L").contains("Processes"));
}

#[test]
fn in_the_picker_every_letter_filters() {
    for letter in ["g", "G", "j", "k"] {
        let mut app = App::new(None);
        press(&mut app, letter);
        assert_eq!(app.picker.filter, letter);
    }
}

#[test]
fn a_wide_help_shows_every_key_whole() {
    let mut app = open(FORK_RECORDING);
    press(&mut app, "L?");
    let screen = frame(&mut app, (160, 45), FULL);
    for binding in BINDINGS.iter().filter(|it| RUN_GROUPS.contains(&it.group)) {
        assert!(screen.contains(binding.help), "{}\n{screen}", binding.help);
    }
}

#[test]
fn the_editor_checks_as_one_types() {
    let mut app = open(FORK_RECORDING);
    press(&mut app, "Lelots");
    assert!(frame(&mut app, (80, 24), FULL).contains("`lots` is not a"));
}

fn any_key() -> impl Strategy<Value = KeyEvent> {
    use KeyCode::*;
    let special = prop::sample::select(vec![
        Up, Down, Left, Right, Enter, Esc, Tab, BackTab, PageUp, PageDown, Home, End, Backspace,
        Delete,
    ]);
    let letters = prop_oneof![9 => proptest::char::range(' ', '~'), 1 => prop::sample::select(vec!['é', '日', '\u{301}'])];
    let control = prop::sample::select(vec!['e', 'u'])
        .prop_map(|letter| KeyEvent::new(Char(letter), KeyModifiers::CONTROL));
    prop_oneof![6 => special.prop_map(KeyEvent::from), 13 => letters.prop_map(|letter| Char(letter).into()), 1 => control]
}

proptest! {
    #![proptest_config(testing::seeded(24))]

    #[test]
    fn no_keys_and_sizes_make_it_panic(start in 0..3usize, steps in prop::collection::vec((any_key(), 56..130u16, 14..42u16), 150)) {
        let mut app = [FORK_RECORDING, ERLANG_RECORDING].get(start).map_or_else(|| App::new(None), |recording| open(recording));
        for (key, width, height) in steps {
            let effect = app.key(key);
            app.settle(effect);
            prop_assert!(!frame(&mut app, (width, height), FULL).trim().is_empty());
        }
    }
}

/// Run with `UPDATE_DOCS=1` to write the page anew.
fn assert_page(path: &str, text: &str) {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(&path).unwrap(),
        text,
        "UPDATE_DOCS=1 cargo test rewrites it"
    );
}

#[test]
fn the_key_list_in_the_docs_is_the_keymap() {
    let mut page = "# Keys\n\n`?` shows this list in the UI, and the footer shows the keys that matter at the moment. [Screens](screens.md)\nsays what each screen shows.\n".to_owned();
    for group in [
        Group::Everywhere,
        Group::Picker,
        Group::Looking,
        Group::Why,
        Group::Timeline,
        Group::Time,
        Group::Running,
    ] {
        write!(
            page,
            "\n## {}\n\n| keys | what they do |\n| --- | --- |\n",
            group.title()
        )
        .unwrap();
        for binding in BINDINGS.iter().filter(|binding| binding.group == group) {
            writeln!(
                page,
                "| `{}` | {} |",
                binding.keys.replace(' ', "` `"),
                binding.help
            )
            .unwrap();
        }
    }
    assert_page("docs/keys.md", &page);
}

#[test]
fn the_glossary_explains_every_column() {
    let columns = [
        super::columns::OVERVIEW,
        super::columns::MEMORY,
        super::columns::CPU,
    ]
    .concat();
    assert!(
        columns
            .iter()
            .all(|column| glossary::explain(column.name).is_some())
    );
}
