//! What the OS sees of an Erlang node, beside what the node sees of itself.

mod cpu;
mod findings;
mod list;
mod memory;
mod node;
mod process;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use self::list::Lists;
use self::node::ShownNode;
use self::process::OpenProcess;
use super::{Response, zoomed};
use crate::analysis::beam::findings::{find, remarks};
use crate::analysis::beam::lists::List;
use crate::tui::keymap::{Action, Way};
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::table::TableState;
use crate::tui::widgets::{empty_panel, put, split_bottom, split_top};
use crate::units::SECOND;

const NO_NODE: &str = "No Erlang node is running in this trial. This screen is for Erlang and Elixir workloads, such as erl-ring and erl-busy-wait.";
/// The rows that the memory panel and the threads panel need.
const MEMORY_ROWS: usize = 11;
const THREAD_ROWS: usize = 7;
const LEAST_LIST_ROWS: usize = 6;
/// From this width on, the threads fit beside the list.
const WIDE: u16 = 140;
const THREAD_COLUMNS: u16 = 54;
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
    is_on_threads: bool,
}

impl Beam {
    pub fn table(&mut self) -> &mut TableState {
        match &mut self.process {
            Some(process) => &mut process.state,
            None if self.is_on_threads => &mut self.threads,
            None => &mut self.lists.state,
        }
    }

    /// The keys for the footer, unless they are the usual ones.
    pub fn hints(&self) -> Option<&'static [Action]> {
        match (&self.process, self.lists.shown) {
            (Some(_), _) => Some(&[Action::Reveal, Action::Back]),
            (None, List::Processes) => None,
            (None, _) => Some(&[Action::View, Action::Sort, Action::Scan]),
        }
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment<'_>, zoom: usize) {
        let Some(node) = ShownNode::at(moment, self.node) else {
            return empty_panel(
                buffer,
                area,
                "BEAM",
                moment.run.node_refusal.as_deref().unwrap_or(NO_NODE),
            );
        };
        let (top, body) = split_top(area, 1);
        put(buffer, top, 0, heading(&node, moment));
        if let Some(process) = &mut self.process {
            return process.draw(buffer, body, &node);
        }
        let found = find(node.history(), node.info);
        let remarks = Vec::from_iter(remarks(node.history(), found.is_empty())).join(" ");
        let has_remarks = node.info.name.is_some() && !remarks.is_empty();
        let (line, body) = split_top(body, has_remarks.into());
        put(
            buffer,
            line,
            0,
            Span::styled(format!(" {remarks}"), theme::QUIET),
        );
        let room = usize::from(body.height).saturating_sub(LEAST_LIST_ROWS);
        let (first, rest) = split_top(body, findings::height(&found, body.width, room));
        let first = if found.is_empty() { Rect::ZERO } else { first };
        let [spin, memory, list, threads] = layout(rest, node.has_os_view(), self.lists.shown);
        let [first, spin, memory, list, threads] =
            zoomed([first, spin, memory, list, threads], body, zoom);
        if let Some(area) = first {
            findings::draw(buffer, area, &found);
        }
        self.is_on_threads = list.is_none() && threads.is_some();
        if let Some(area) = spin {
            cpu::draw_spin(buffer, area, moment, &node);
        }
        if let Some(area) = memory {
            memory::draw(buffer, area, moment, &node);
        }
        if let Some(area) = list {
            self.lists.draw(buffer, area, &node);
        }
        if let Some(area) = threads {
            cpu::draw_threads(buffer, area, moment, &node, &mut self.threads);
        }
    }

    pub fn act(&mut self, action: Action, moment: &Moment<'_>) -> Response {
        let Some(node) = ShownNode::at(moment, self.node) else {
            return Response::Ignored;
        };
        match (action, &self.process, self.lists.selected_pid()) {
            (Action::Open | Action::Back, Some(_), _) => self.process = None,
            (Action::View | Action::ViewBack | Action::NextNode, Some(_), _) => {
                self.process = None;
                return self.act(action, moment);
            }
            (Action::Reveal, Some(open), _) => {
                return Response::Effect(open.ask(&node, moment, true));
            }
            (Action::Open | Action::Reveal, None, Some(pid)) => {
                let open = self.process.insert(OpenProcess {
                    pid: pid.clone(),
                    state: TableState::default(),
                });
                return Response::Effect(open.ask(&node, moment, action == Action::Reveal));
            }
            (Action::NextNode, ..) => self.node = (node.place + 1) % node.nodes,
            (Action::View, ..) => self.lists.switch(Way::On),
            (Action::ViewBack, ..) => self.lists.switch(Way::Back),
            _ => return Response::Ignored,
        }
        Response::Done
    }
}

/// The areas of the CPU chart, the memory, the list and the threads. A panel that gets no rows is
/// shown only when zoomed.
fn layout(body: Rect, has_threads: bool, list: List) -> [Rect; 4] {
    let rows = usize::from(body.height);
    let has_charts = list == List::Processes && rows >= MEMORY_ROWS + LEAST_LIST_ROWS;
    let chart_rows = if has_charts {
        (rows * 11 / 20).max(MEMORY_ROWS)
    } else {
        0
    };
    let (upper, lower) = split_top(body, chart_rows);
    let [left, memory] = Layout::horizontal([Constraint::Fill(1); 2]).areas(upper);
    if has_threads && list == List::Processes && body.width >= WIDE {
        let widths = [Constraint::Fill(1), Constraint::Length(THREAD_COLUMNS)];
        let [list, threads] = Layout::horizontal(widths).areas(lower);
        return [left, memory, list, threads];
    }
    if !has_threads {
        return [left, memory, lower, Rect::ZERO];
    }
    let fits = usize::from(left.height) >= 2 * THREAD_ROWS;
    let (spin, threads) = split_bottom(left, if fits { THREAD_ROWS } else { 0 });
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
    which.into_iter().chain(silence).chain(settings).collect()
}
