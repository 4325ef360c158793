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
    View,
    ViewBack,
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

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Group {
    Everywhere,
    Picker,
    Looking,
    Why,
    Timeline,
    Time,
    Running,
}

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Self::Everywhere => "Everywhere",
            Self::Picker => "In the picker",
            Self::Looking => "Looking at a run",
            Self::Why => "Asking why",
            Self::Timeline => "On the timeline",
            Self::Time => "Time travel",
            Self::Running => "Changing the run",
        }
    }
}

pub const PICKER_GROUPS: [Group; 2] = [Group::Picker, Group::Everywhere];
pub const RUN_GROUPS: [Group; 5] = [
    Group::Looking,
    Group::Why,
    Group::Time,
    Group::Running,
    Group::Everywhere,
];
/// A key belongs to the first group that has it, and the help lists the groups in this order too.
pub const WHY_GROUPS: [Group; 5] = [
    Group::Why,
    Group::Looking,
    Group::Time,
    Group::Running,
    Group::Everywhere,
];

pub const TIMELINE_GROUPS: [Group; 5] = [
    Group::Timeline,
    Group::Why,
    Group::Looking,
    Group::Running,
    Group::Everywhere,
];

pub struct Binding {
    pub group: Group,
    /// Key names, as [`name`] gives them, separated by spaces. The first key has the first action and
    /// so on; with more keys than actions, the actions repeat.
    pub keys: &'static str,
    actions: &'static [Action],
    /// The binding's label in the footer.
    pub word: &'static str,
    pub help: &'static str,
}

const fn bind(
    group: Group,
    keys: &'static str,
    actions: &'static [Action],
    word: &'static str,
    help: &'static str,
) -> Binding {
    Binding {
        group,
        keys,
        actions,
        word,
        help,
    }
}

use Action::*;
use Group::*;

const BACK: Way = Way::Back;
const ON: Way = Way::On;

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    bind(Everywhere, "↑ ↓ k j", &[Move(Motion::Line(BACK)), Move(Motion::Line(ON))], "move", "move the selection; on Curves, pick the curve"),
    bind(Everywhere, "PgUp PgDn", &[Move(Motion::Page(BACK)), Move(Motion::Page(ON))], "page", "move by a page"),
    bind(Everywhere, "g G Home End", &[Move(Motion::End(BACK)), Move(Motion::End(ON))], "ends", "go to the first or last row"),
    bind(Everywhere, "Enter", &[Open], "open", "run; list mappings; unfold a group; go to a trial"),
    bind(Everywhere, "Esc", &[Back], "back", "close, clear the filter, or go back to the picker"),
    bind(Everywhere, "? F1", &[Help], "keys", "show these keys"),
    bind(Everywhere, "q", &[Quit], "quit", "quit, stopping a run that is not detached"),
    bind(Everywhere, "Ctrl-C", &[Interrupt], "interrupt", "the same, with exit status 130"),
    bind(Everywhere, "Ctrl-Z", &[Suspend], "suspend", "suspend the UI; measuring goes on"),
    bind(Everywhere, "Ctrl-L", &[Redraw], "redraw", "redraw the screen"),
    bind(Picker, "Ctrl-E", &[Edit], "edit params", "edit the params, then run"),
    bind(Picker, "Ctrl-O", &[OpenEditor], "$EDITOR", "open the scenario in $EDITOR"),
    bind(Picker, "space", &[Mark], "overlay", "mark a recording to overlay on the next one opened"),
    bind(Picker, "Del Ctrl-D", &[Delete], "delete", "delete a recording"),
    bind(Looking, "1 2 3 4 5 6 7 8 9", &[Screen(0), Screen(1), Screen(2), Screen(3), Screen(4), Screen(5), Screen(6), Screen(7), Screen(8)], "screen", "go to a screen"),
    bind(Looking, "R", &[ShowResult], "result", "go to the Result screen"),
    bind(Looking, "Tab Shift-Tab", &[NextScreen(ON), NextScreen(BACK)], "screen", "the next or previous screen"),
    bind(Looking, "← → h l", &[Sideways(BACK), Sideways(ON)], "select", "Memory: column; Curves: cursor; elsewhere: a second"),
    bind(Looking, "i", &[Explain], "explain", "explain the figures on this screen"),
    bind(Looking, "C", &[Code], "code", "read the workload's source code, except on Why"),
    bind(Looking, "z", &[Zoom], "zoom", "zoom each panel in turn"),
    bind(Looking, "/", &[Filter], "filter", "filter the table on screen, or the output"),
    bind(Looking, "s", &[Sort], "sort", "sort by the next column; on Memory, the selected one"),
    bind(Looking, "t", &[Tree], "tree", "processes as a tree, or flat"),
    bind(Looking, "f", &[Fold], "fold", "fold or unfold a process's children"),
    bind(Looking, "v", &[View], "view", "another view: on Curves, Why and BEAM"),
    bind(Looking, "X Y", &[LogX, LogY], "log axes", "Curves: a log or linear axis"),
    bind(Looking, "H", &[NextHost], "host", "the next host"),
    bind(Looking, "d", &[Reveal], "state and messages", "BEAM: a process's state and first messages"),
    bind(Looking, "B", &[NextNode], "node", "BEAM: the trial's next Erlang node"),
    bind(Why, "P", &[Profile], "profile", "profile the selected point now"),
    bind(Why, "c C", &[NextPoint(ON), NextPoint(BACK)], "point", "on Why and Timeline, the next or previous point"),
    bind(Why, "V", &[ViewBack], "view", "the previous table"),
    bind(Why, "b", &[Baseline], "baseline", "set other points against this one"),
    bind(Why, "N", &[NextMatch], "match", "the next frame that matches the filter"),
    bind(Timeline, "+ - =", &[Magnify(ON), Magnify(BACK)], "zoom", "zoom in at the cursor, or out; Esc shows it all"),
    bind(Timeline, "← → h l", &[Sideways(BACK), Sideways(ON)], "cursor", "move the cursor"),
    bind(Timeline, "< >", &[Pan(BACK), Pan(ON)], "pan", "pan by half a screen"),
    bind(Timeline, ", .", &[Travel(Stride::Sample, BACK), Travel(Stride::Sample, ON)], "step", "go to the lane's previous or next change"),
    bind(Timeline, "n N", &[FollowPath(ON), FollowPath(BACK)], "path", "jump along the critical path"),
    bind(Timeline, "f", &[Fold], "fold", "fold or unfold a subtree or a program"),
    bind(Timeline, "t", &[Tree], "by program", "lanes as a tree, or by program"),
    bind(Timeline, "v", &[View], "view", "as recorded; with enough cores; the critical path"),
    bind(Time, "space", &[Freeze], "freeze", "freeze the view, or play; the run goes on"),
    bind(Time, ", .", &[Travel(Stride::Sample, BACK), Travel(Stride::Sample, ON)], "step", "step by a sample"),
    bind(Time, "( )", &[Travel(Stride::Phase, BACK), Travel(Stride::Phase, ON)], "phase", "jump to a mark or phase, such as a fork"),
    bind(Time, "[ ]", &[Travel(Stride::Trial, BACK), Travel(Stride::Trial, ON)], "trial", "jump by trial"),
    bind(Time, "{ }", &[Travel(Stride::Tenth, BACK), Travel(Stride::Tenth, ON)], "seek", "seek by a tenth of the run"),
    bind(Time, "< >", &[Speed(BACK), Speed(ON)], "speed", "play slower or faster"),
    bind(Time, "0", &[Travel(Stride::All, BACK)], "start", "go to the start"),
    bind(Time, "L", &[Live], "live", "back to live, or to the end"),
    bind(Running, "e", &[Edit], "edit", "edit the params and repeats"),
    bind(Running, "r", &[Rerun], "rerun", "run again; earlier runs stay as faint series"),
    bind(Running, "E", &[Export], "export", "export a report, charts or data"),
    bind(Running, "w", &[Save], "save", "save the scenario, with its edits, as a file"),
    bind(Running, "o", &[OpenEditor], "$EDITOR", "open the scenario in $EDITOR; with overrides, a copy"),
    bind(Running, "x", &[Signal], "signal", "send a signal to the selected process"),
    bind(Running, "m", &[MarkMoment], "mark", "mark this moment: a new phase begins"),
    bind(Running, "a", &[Scan], "scan", "scan all Erlang processes at once"),
    bind(Running, "p", &[Hold], "pause", "pause the run between trials, or go on"),
    bind(Running, "n", &[Skip], "skip", "skip this trial"),
    bind(Running, "S", &[Stop], "stop", "stop the run, and stay"),
    bind(Running, "D", &[Detach], "detach", "leave, and let the run go on"),
];

/// The character that a key types, if it does.
pub fn typed(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| {
        !key.modifiers
            .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    })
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
    let name = name(key);
    let bindings =
        (groups.iter()).flat_map(|group| BINDINGS.iter().filter(|binding| binding.group == *group));
    let mut pairs =
        bindings.flat_map(|binding| binding.keys.split(' ').zip(binding.actions.iter().cycle()));
    pairs
        .find(|(key, _)| *key == name)
        .map(|(_, action)| *action)
}

/// The keys and the word that the footer shows for an action.
pub fn hint(action: Action, groups: &[Group]) -> Option<(String, &'static str)> {
    let mut bindings =
        (groups.iter()).flat_map(|group| BINDINGS.iter().filter(|binding| binding.group == *group));
    let binding = bindings.find(|binding| binding.actions.contains(&action))?;
    let keys = Vec::from_iter(binding.keys.split(' ').take(binding.actions.len()));
    // A pair such as "←→" reads as one hint, but two names would run together.
    let count = if keys[0].chars().count() == 1 {
        keys.len()
    } else {
        1
    };
    Some((keys[..count].concat(), binding.word))
}
