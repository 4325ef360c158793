//! The one table of keys. It drives dispatch, the footer, the help and docs/keys.md.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Move(Motion),
    Sideways(Way),
    Open,
    Back,
    Help,
    Quit,
    Interrupt,
    Suspend,
    Redraw,
    Screen(usize),
    ShowResult,
    NextScreen(Way),
    NextHost,
    NextNode,
    Zoom,
    Explain,
    Code,
    Filter,
    Sort,
    Tree,
    Fold,
    LogX,
    LogY,
    View(Way),
    Profile,
    NextPoint(Way),
    Baseline,
    NextMatch,
    Magnify(Way),
    Pan(Way),
    FollowPath(Way),
    Freeze,
    Travel(Stride, Way),
    Speed(Way),
    Live,
    Edit,
    Rerun,
    Hold,
    Skip,
    Stop,
    Signal,
    MarkMoment,
    Scan,
    Reveal,
    Detach,
    Export,
    Save,
    OpenEditor,
    Mark,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Back,
    On,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Motion {
    Line(Way),
    Page(Way),
    End(Way),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stride {
    Sample,
    Second,
    Tenth,
    Phase,
    Trial,
    All,
}

pub struct Group {
    pub title: &'static str,
    pub bindings: &'static [Binding],
}

/// Key names as [`name`] gives them, their actions, the word for the footer, and the help. The first
/// key has the first action and so on; with more keys than actions, the actions repeat.
type Binding = (&'static str, &'static [Action], &'static str, &'static str);

/// A key belongs to the first group that has it, and the help lists the groups in this order too.
pub const PICKER_GROUPS: &[Group] = &[PICKER, EVERYWHERE];
pub const RUN_GROUPS: &[Group] = &[LOOKING, WHY, TIME, RUNNING, EVERYWHERE];
pub const WHY_GROUPS: &[Group] = &[WHY, LOOKING, TIME, RUNNING, EVERYWHERE];
pub const TIMELINE_GROUPS: &[Group] = &[TIMELINE, WHY, LOOKING, RUNNING, EVERYWHERE];
pub const DIALOG_GROUPS: &[Group] = &[LOOKING, EVERYWHERE];

use Action::*;

const BACK: Way = Way::Back;
const ON: Way = Way::On;

#[rustfmt::skip]
pub const EVERYWHERE: Group = Group { title: "Everywhere", bindings: &[
    ("↑ ↓ k j", &[Move(Motion::Line(BACK)), Move(Motion::Line(ON))], "move", "move the selection; on Curves, pick the curve"),
    ("PgUp PgDn", &[Move(Motion::Page(BACK)), Move(Motion::Page(ON))], "page", "move by a page"),
    ("g G Home End", &[Move(Motion::End(BACK)), Move(Motion::End(ON))], "ends", "go to the first or last row"),
    ("Enter", &[Open], "open", "run; list mappings; unfold a group; go to a trial"),
    ("Esc", &[Back], "back", "close, clear the filter, or go back to the picker"),
    ("? F1", &[Help], "keys", "show these keys"),
    ("Ctrl-C", &[Interrupt], "quit", "quit, with exit status 130"),
    ("Ctrl-Z", &[Suspend], "suspend", "suspend the UI; measuring goes on"),
    ("Ctrl-L", &[Redraw], "redraw", "redraw the screen"),
] };

#[rustfmt::skip]
pub const PICKER: Group = Group { title: "In the picker", bindings: &[
    ("Esc", &[Quit], "or Ctrl-C quits", "clear the filter, which every letter goes to, or quit"),
    ("Ctrl-E", &[Edit], "edit params", "edit the params, then run"),
    ("Ctrl-O", &[OpenEditor], "$EDITOR", "open the scenario in $EDITOR"),
    ("space", &[Mark], "overlay", "mark a recording to overlay on the next one opened"),
    ("Del Ctrl-D", &[Delete], "delete", "delete a recording"),
] };

#[rustfmt::skip]
pub const LOOKING: Group = Group { title: "Looking at a run", bindings: &[
    ("1 2 3 4 5 6 7 8 9", &[Screen(0), Screen(1), Screen(2), Screen(3), Screen(4), Screen(5), Screen(6), Screen(7), Screen(8)], "screen", "go to a screen"),
    ("R", &[ShowResult], "result", "go to the Result screen"),
    ("Tab Shift-Tab", &[NextScreen(ON), NextScreen(BACK)], "screen", "the next or previous screen"),
    ("← → h l", &[Sideways(BACK), Sideways(ON)], "select", "Memory: column; Curves: cursor; elsewhere: a second"),
    ("i", &[Explain], "explain", "explain the figures on this screen"),
    ("C", &[Code], "code", "read the workload's source code, except on Why"),
    ("z", &[Zoom], "zoom", "zoom each panel in turn"),
    ("/", &[Filter], "filter", "filter the table on screen, or the output"),
    ("s", &[Sort], "sort", "sort by the next column; on Memory, the selected one"),
    ("t", &[Tree], "tree", "processes as a tree, or flat"),
    ("f", &[Fold], "fold", "fold or unfold a process's children"),
    ("v", &[View(ON)], "view", "another view: on Curves, Why and BEAM"),
    ("X Y", &[LogX, LogY], "log axes", "Curves: a log or linear axis"),
    ("H", &[NextHost], "host", "the next host"),
    ("d", &[Reveal], "state and messages", "BEAM: a process's state and first messages"),
    ("B", &[NextNode], "node", "BEAM: the trial's next Erlang node"),
    ("q", &[Quit], "quit", "quit, stopping a run that is not detached"),
] };

#[rustfmt::skip]
pub const WHY: Group = Group { title: "Asking why", bindings: &[
    ("P", &[Profile], "profile", "profile the selected point now"),
    ("c C", &[NextPoint(ON), NextPoint(BACK)], "point", "on Why and Timeline, the next or previous point"),
    ("V", &[View(BACK)], "view", "the previous table"),
    ("b", &[Baseline], "baseline", "set other points against this one"),
    ("N", &[NextMatch], "match", "the next frame that matches the filter"),
] };

#[rustfmt::skip]
pub const TIMELINE: Group = Group { title: "On the timeline", bindings: &[
    ("+ - =", &[Magnify(ON), Magnify(BACK)], "zoom", "zoom in at the cursor, or out; Esc shows it all"),
    ("← → h l", &[Sideways(BACK), Sideways(ON)], "cursor", "move the cursor"),
    ("< >", &[Pan(BACK), Pan(ON)], "pan", "pan by half a screen"),
    (", .", &[Travel(Stride::Sample, BACK), Travel(Stride::Sample, ON)], "step", "go to the lane's previous or next change"),
    ("n N", &[FollowPath(ON), FollowPath(BACK)], "path", "jump along the critical path"),
    ("f", &[Fold], "fold", "fold or unfold a subtree or a program"),
    ("t", &[Tree], "by program", "lanes as a tree, or by program"),
    ("v", &[View(ON)], "view", "as recorded; with enough cores; the critical path"),
] };

#[rustfmt::skip]
pub const TIME: Group = Group { title: "Time travel", bindings: &[
    ("space", &[Freeze], "freeze", "freeze the view, or play; the run goes on"),
    (", .", &[Travel(Stride::Sample, BACK), Travel(Stride::Sample, ON)], "step", "step by a sample"),
    ("( )", &[Travel(Stride::Phase, BACK), Travel(Stride::Phase, ON)], "phase", "jump to a mark or phase, such as a fork"),
    ("[ ]", &[Travel(Stride::Trial, BACK), Travel(Stride::Trial, ON)], "trial", "jump by trial"),
    ("{ }", &[Travel(Stride::Tenth, BACK), Travel(Stride::Tenth, ON)], "seek", "seek by a tenth of the run"),
    ("< >", &[Speed(BACK), Speed(ON)], "speed", "play slower or faster"),
    ("0", &[Travel(Stride::All, BACK)], "start", "go to the start"),
    ("L", &[Live], "live", "back to live, or to the end"),
] };

#[rustfmt::skip]
pub const RUNNING: Group = Group { title: "Changing the run", bindings: &[
    ("e", &[Edit], "edit", "edit the params and repeats"),
    ("r", &[Rerun], "rerun", "run again; earlier runs stay as faint series"),
    ("E", &[Export], "export", "export a report, charts or data"),
    ("w", &[Save], "save", "save the scenario, with its edits, as a file"),
    ("o", &[OpenEditor], "$EDITOR", "open the scenario in $EDITOR; with overrides, a copy"),
    ("x", &[Signal], "signal", "send a signal to the selected process"),
    ("m", &[MarkMoment], "mark", "mark this moment: a new phase begins"),
    ("a", &[Scan], "scan", "scan all Erlang processes at once"),
    ("p", &[Hold], "pause", "pause the run between trials, or go on"),
    ("n", &[Skip], "skip", "skip this trial"),
    ("S", &[Stop], "stop", "stop the run, and stay"),
    ("D", &[Detach], "detach", "leave, and let the run go on"),
] };

/// The character that a key types, if it does.
pub fn typed(key: KeyEvent) -> Option<char> {
    let is_plain = !(key.modifiers).intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
    key.code.as_char().filter(|_| is_plain)
}

fn name(key: KeyEvent) -> String {
    let fixed = match key.code {
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            return format!("Ctrl-{}", letter.to_uppercase());
        }
        KeyCode::Char(' ') => "space",
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::BackTab => "Shift-Tab",
        KeyCode::Delete => "Del",
        code => return code.to_string(),
    };
    fixed.to_owned()
}

pub fn action(key: KeyEvent, groups: &[Group]) -> Option<Action> {
    let (name, bindings) = (name(key), groups.iter().flat_map(|group| group.bindings));
    let mut pairs =
        bindings.flat_map(|(keys, actions, ..)| keys.split(' ').zip(actions.iter().cycle()));
    Some(*pairs.find(|(key, _)| *key == name)?.1)
}

/// The keys and the word that the footer shows for an action.
pub fn hint(action: Action, groups: &[Group]) -> Option<(String, &'static str)> {
    let mut bindings = groups.iter().flat_map(|group| group.bindings);
    let (keys, actions, word, _) = bindings.find(|(_, actions, ..)| actions.contains(&action))?;
    let keys = Vec::from_iter(keys.split(' ').take(actions.len()));
    // A pair such as "←→" reads as one hint, but two names would run together.
    let is_pair = keys[0].chars().count() == 1;
    Some((keys[..if is_pair { keys.len() } else { 1 }].concat(), word))
}
