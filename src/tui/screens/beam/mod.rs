//! What the OS sees of an Erlang node, beside what the node sees of itself.

mod cpu;
mod findings;
mod list;
mod memory;
mod node;
mod process;

use ratatui::text::{Line, Span};

use self::list::Lists;
use self::node::ShownNode;
use self::process::OpenProcess;
use super::{Screen, Shared};
use crate::analysis::beam::findings::{find, remarks};
use crate::analysis::beam::lists::List;
use crate::tui::effect::Effect;
use crate::tui::footer::{Hint, plain};
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::TableState;
use crate::units::SECOND;

const NO_NODE: &str = "No Erlang node is running in this trial. This screen is for Erlang and Elixir workloads, such as erl-ring and erl-busy-wait.";
/// The rows that the memory panel and the threads panel need.
const MEMORY_ROWS: usize = 11;
const THREAD_ROWS: usize = 7;
const LEAST_LIST_ROWS: usize = 6;
/// From this width on, the threads fit beside the list.
const WIDE: usize = 140;
const THREAD_COLUMNS: usize = 54;
/// The probe reports every second.
const SILENT_SECONDS: u64 = 4;

#[derive(Default)]
pub struct Beam {
    lists: Lists,
    /// Covers the screen while it is open.
    process: Option<OpenProcess>,
    /// Counts the presses of `B`.
    node: usize,
    threads: TableState,
}

impl Screen for Beam {
    fn tables<'a>(&'a mut self, _: &'a mut Shared) -> Vec<&'a mut TableState> {
        match &mut self.process {
            Some(process) => vec![&mut process.state],
            None => vec![&mut self.lists.state, &mut self.threads],
        }
    }

    fn adapt_hints(&self, hints: &mut Vec<Hint>, _: &Moment<'_>, _: &Shared) {
        *hints = plain(match (&self.process, self.lists.shown) {
            (Some(_), _) => &[Action::Reveal, Action::Back],
            (None, List::Processes) => return,
            (None, _) => &[Action::View(Way::On), Action::Sort, Action::Scan],
        });
    }

    fn draw(&mut self, pane: Pane<'_>, moment: &Moment<'_>, shared: &mut Shared) {
        let Some(node) = ShownNode::at(moment, self.node) else {
            let why = moment.run.node_refusal.as_deref().unwrap_or(NO_NODE);
            return pane.panel("BEAM", []).notice(why);
        };
        let body = pane.put_all([heading(&node, moment)]);
        if let Some(process) = &mut self.process {
            return process.draw(body, &node);
        }
        let found = find(node.history(), node.info);
        let remarks = Vec::from_iter(remarks(node.history(), found.is_empty())).join(" ");
        let has_remarks = node.info.name.is_some() && !remarks.is_empty();
        let body =
            body.put_all(has_remarks.then(|| Span::styled(format!(" {remarks}"), theme::QUIET)));
        let room = body.height.saturating_sub(LEAST_LIST_ROWS);
        let (first, rest) = body.split_top(findings::height(&found, body.width, room));
        let first = if found.is_empty() {
            first.hidden()
        } else {
            first
        };
        let [spin, memory, list, threads] = layout(rest, node.has_os_view(), self.lists.shown);
        let [first, spin, memory, list, threads] = shared
            .zoom
            .apply(body, [first, spin, memory, list, threads]);
        findings::draw(first, &found);
        cpu::draw_spin(spin, moment, &node);
        memory::draw(memory, moment, &node);
        self.lists.draw(list, &node);
        cpu::draw_threads(threads, moment, &node, &mut self.threads);
    }

    fn act(&mut self, action: Action, moment: &Moment<'_>, _: &mut Shared) -> Option<Effect> {
        let node = ShownNode::at(moment, self.node)?;
        if matches!(action, Action::View(_) | Action::NextNode) {
            self.process = None;
        }
        match (action, &self.process, self.lists.selected_pid()) {
            (Action::Open | Action::Back, Some(_), _) => self.process = None,

            (Action::Reveal, Some(open), _) => {
                return Some(open.ask(&node, moment, true));
            }
            (Action::Open | Action::Reveal, None, Some(pid)) => {
                let open = self.process.insert(OpenProcess {
                    pid: pid.clone(),
                    state: TableState::default(),
                });
                return Some(open.ask(&node, moment, action == Action::Reveal));
            }
            (Action::NextNode, ..) => self.node = (node.place + 1) % node.nodes,
            (Action::View(way), ..) => self.lists.switch(way),
            _ => return None,
        }
        Some(Effect::Nothing)
    }
}

/// The areas of the CPU chart, the memory, the list and the threads. A panel that gets no rows is
/// shown only when zoomed.
fn layout(body: Pane<'_>, has_threads: bool, list: List) -> [Pane<'_>; 4] {
    let rows = body.height;
    let has_charts = list == List::Processes && rows >= MEMORY_ROWS + LEAST_LIST_ROWS;
    let chart_rows = if has_charts {
        (rows * 11 / 20).max(MEMORY_ROWS)
    } else {
        0
    };
    let (upper, lower) = body.split_top(chart_rows);
    let (left, memory) = upper.halves();
    if has_threads && list == List::Processes && body.width >= WIDE {
        let (list, threads) = lower.split_left(lower.width - THREAD_COLUMNS);
        return [left, memory, list, threads];
    }
    if !has_threads {
        return [left, memory, lower, lower.hidden()];
    }
    let fits = left.height >= 2 * THREAD_ROWS;
    let (spin, threads) = left.split_bottom(if fits { THREAD_ROWS } else { 0 });
    [spin, memory, lower, threads]
}

fn heading(node: &ShownNode<'_>, moment: &Moment<'_>) -> Line<'static> {
    let info = node.info;
    let which = (node.nodes > 1).then(|| {
        let text = format!(" node {} of {} (B: next) ", node.place + 1, node.nodes);
        Span::styled(text, theme::ACCENT)
    });
    let silence = (node.samples.last().filter(|_| info.name.is_some()))
        .map(|(last, _)| moment.time.saturating_sub(*last) / SECOND)
        .filter(|seconds| *seconds >= SILENT_SECONDS)
        .map(|seconds| Span::styled(format!(" no answer for {seconds} s "), theme::BAD));
    let flags = info.emulator_flags.iter().map(|flag| {
        flag.strip_prefix('-')
            .map_or(flag.clone(), |name| format!("+{name}"))
    });
    let facts = format!(
        "  {} of {} schedulers online, limit {} processes  ",
        info.schedulers_online, info.schedulers, info.process_limit
    );
    let settings = [
        Span::styled(
            format!(" {} {} {}", node.role.qualify("OTP"), info.otp, info.flavor),
            theme::STRONG,
        ),
        Span::raw(facts),
        Span::styled(flags.collect::<Vec<_>>().join(" "), theme::ACCENT),
    ];
    let held =
        (moment.earlier_trial(node.trial)).map(|it| Span::styled(format!(" {it}:"), theme::ACCENT));
    which
        .into_iter()
        .chain(silence)
        .chain(held)
        .chain(settings)
        .collect()
}
