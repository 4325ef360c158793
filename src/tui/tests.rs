use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use itertools::iproduct;
use proptest::prelude::*;

use super::app::App;
use super::effect::{Draft, Effect};
use super::keymap::{EVERYWHERE, LOOKING, PICKER, RUN_GROUPS, RUNNING, TIME, TIMELINE, WHY};
use super::viewer::Viewer;
use super::widgets::text_of;
use super::{Capabilities, columns};
use crate::catalogue::glossary;
use crate::testing::{self, ERLANG_RECORDING, FORK_RECORDING};
use crate::text::join;
use crate::watch::WatchedRun;

/// A recording after some keys.
fn open(recording: &[u8], keys: &str) -> App {
    let run = testing::replay(recording);
    let mut viewer = Viewer::new(WatchedRun::finished(run), Vec::new());
    viewer.draft = Ok(Draft::of(viewer.watch.run.header.source.clone().unwrap()));
    viewer.draft.as_mut().unwrap().overrides = viewer.watch.run.header.overrides.clone();
    let mut app = App::new(Some(viewer));
    press(&mut app, keys);
    app
}

fn frame(app: &mut App, size: (u16, u16)) -> String {
    text_of(&app.frame(size))
}

/// Returns the screen after the keys.
fn press(app: &mut App, keys: &str) -> String {
    for letter in keys.chars() {
        app.frame((80, 24));
        let effect = app.key(KeyCode::Char(letter).into());
        app.settle(effect);
    }
    frame(app, (80, 24))
}

fn after(recording: &[u8], keys: &str) -> String {
    frame(&mut open(recording, keys), (80, 24))
}

#[test]
fn every_screen_at_both_sizes() {
    for (name, recording, screens) in [
        ("fork", FORK_RECORDING, "123456R"),
        ("erlang", ERLANG_RECORDING, "1345R"),
    ] {
        for size in [(80, 24), (160, 45)] {
            let show = |screen| frame(&mut open(recording, &format!("L{screen}")), size);
            let frames = join(screens.chars().map(show), "\n");
            insta::assert_snapshot!(format!("{name}_{}x{}", size.0, size.1), frames);
        }
    }
}

#[test]
fn the_picker_and_the_dialogs() {
    let sizes = [(80, 24), (160, 45)];
    let mut frames = sizes.map(|size| frame(&mut App::new(None), size)).to_vec();
    let dialogs = ["L1i", "L1e", "L1E", "L1?", "L4v", "L4ll"];
    frames.extend(dialogs.map(|keys| after(FORK_RECORDING, keys)));
    insta::assert_snapshot!(frames.join("\n"));
}

#[test]
fn in_ascii_every_glyph_has_a_stand_in() {
    let ascii = Capabilities {
        unicode: false,
        colour: false,
    };
    let in_ascii = |mut app: App, size| text_of(&ascii.reduce(app.frame(size)));
    insta::assert_snapshot!(in_ascii(open(FORK_RECORDING, "L1"), (80, 24)));
    for (recording, screen) in iproduct!([FORK_RECORDING, ERLANG_RECORDING], 1..=9) {
        let text = in_ascii(open(recording, &format!("L{screen}")), (100, 30));
        assert!(text.is_ascii() && text.matches('?').count() == 1, "{text}");
    }
}

#[test]
fn every_screen_survives_every_size() {
    for screen in 1..=9 {
        let mut app = open(ERLANG_RECORDING, &format!("L{screen}"));
        for size in [(0, 0), (1, 1), (20, 5), (60, 16), (73, 41), (300, 80)] {
            let text = frame(&mut app, size);
            assert_eq!(text.contains("Overview"), size.0 >= 60, "{text}");
            assert_eq!(text.contains("Too small"), size == (20, 5), "{text}");
        }
    }
}

#[test]
fn every_step_back_by_a_phase_changes_the_screen() {
    let mut app = open(FORK_RECORDING, "L2");
    let mut body = |keys| {
        press(&mut app, keys);
        let screen = frame(&mut app, (120, 30));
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
    let first = after(FORK_RECORDING, "L7");
    assert_ne!(after(FORK_RECORDING, "L7c"), first);
    assert_eq!(after(FORK_RECORDING, "L7cC"), first);
}

#[test]
fn tables_sort_scroll_and_filter_on_every_screen() {
    let is_before = |screen: &str, [first, second]: [&str; 2]| {
        let (_, body) = screen.split_once('╭').unwrap();
        let [first, second] = [first, second].map(|it| body.find(it).unwrap());
        assert!(first < second, "{screen}");
    };
    is_before(&after(FORK_RECORDING, "L1ss"), ["child 3", "child 1"]);
    is_before(&after(FORK_RECORDING, "L5"), ["percent=0", "percent=100"]);
    is_before(&after(FORK_RECORDING, "L5ts"), ["percent=100", "percent=0"]);
    let threads = |keys| after(ERLANG_RECORDING, keys);
    is_before(&threads("L3zzz"), ["dirty CPU", "dirty I/O"]);
    is_before(&threads("L3zzzs"), ["dirty I/O", "dirty CPU"]);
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
    let mut app = open(FORK_RECORDING, "");
    assert!(press(&mut app, "R").contains("when the run ends"));
    assert!(press(&mut app, "1L").contains("Try next"));
    assert!(press(&mut app, "[L").contains("Processes"));
}

#[test]
fn in_the_picker_every_letter_filters() {
    let mut app = App::new(None);
    for letter in ('a'..='z').chain('A'..='Z') {
        assert!(press(&mut app, &letter.to_string()).contains(&format!("Filter: {letter}")));
        assert!(matches!(app.key(KeyCode::Esc.into()), Effect::Nothing));
    }
    assert!(matches!(app.key(KeyCode::Esc.into()), Effect::Quit(None)));
}

#[test]
fn the_first_frame_of_a_trial_has_its_threads() {
    let mut app = open(ERLANG_RECORDING, "L");
    app.key(KeyCode::Char('3').into());
    assert!(press(&mut app, "").contains("Threads of beam.smp"));
}

#[test]
fn a_zoom_that_shows_nothing_does_not_take_esc() {
    for keys in ["LRz", "L6zzz"] {
        let effect = open(FORK_RECORDING, keys).key(KeyCode::Esc.into());
        assert!(matches!(effect, Effect::ToPicker), "{keys}");
    }
}

#[test]
fn a_wide_help_shows_every_key_whole() {
    let mut app = open(FORK_RECORDING, "L?");
    let screen = frame(&mut app, (160, 45));
    for (.., help) in RUN_GROUPS.iter().flat_map(|group| group.bindings) {
        assert!(screen.contains(help), "{help}\n{screen}");
    }
}

#[test]
fn the_editor_checks_as_one_types() {
    assert!(after(FORK_RECORDING, "Lelots").contains("`lots` is not a"));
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
        let mut app = [FORK_RECORDING, ERLANG_RECORDING].get(start).map_or_else(|| App::new(None), |recording| open(recording, ""));
        for (key, width, height) in steps {
            let effect = app.key(key);
            app.settle(effect);
            prop_assert!(!frame(&mut app, (width, height)).trim().is_empty());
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
    for group in [EVERYWHERE, PICKER, LOOKING, WHY, TIMELINE, TIME, RUNNING] {
        page += &format!("\n## {}\n\n", group.title);
        page += "| keys | what they do |\n| --- | --- |\n";
        for (keys, .., help) in group.bindings {
            page += &format!("| `{}` | {help} |\n", keys.replace(' ', "` `"));
        }
    }
    assert_page("docs/keys.md", &page);
}

#[test]
fn the_glossary_explains_every_column() {
    for column in [columns::OVERVIEW, columns::MEMORY, columns::CPU].concat() {
        assert!(glossary::explain(column.name).is_some(), "{}", column.name);
    }
}
