//! One Erlang process: its stack from the list, and what the live node answers about it.

use ratatui::text::Line;

use super::node::ShownNode;
use crate::event::{Command, Inspect};
use crate::text::{fill_lines, printable};
use crate::tui::effect::Effect;
use crate::tui::moment::Moment;
use crate::tui::theme;
use crate::tui::widgets::Pane;
use crate::tui::widgets::table::{Column, Row, Table, TableState};

const NOT_LIVE: &str =
    "Only a live node can be asked about a process; its answers are never recorded.";

pub struct OpenProcess {
    pub pid: String,
    pub state: TableState,
}

impl OpenProcess {
    pub fn ask(&self, node: &ShownNode<'_>, moment: &Moment<'_>, with_data: bool) -> Effect {
        let inspect = || {
            let numbers = self.pid.strip_prefix("<0.")?.strip_suffix('>')?;
            let (number, serial) = numbers.split_once('.')?;
            Some(Inspect {
                os_pid: node.info.os_pid?,
                process: [number.parse().ok()?, serial.parse().ok()?],
                with_data,
            })
        };
        match inspect().filter(|_| node.trial.end.is_none()) {
            Some(inspect) => Effect::Send(Some(moment.host), Command::Inspect(inspect)),
            None => Effect::tell(NOT_LIVE),
        }
    }

    pub fn draw(&mut self, pane: Pane<'_>, node: &ShownNode<'_>) {
        let process = node.history().process(&self.pid);
        let stack = match process.and_then(|it| it.stack.as_deref()) {
            None => vec!["The recording has none.".to_owned()],
            Some([]) => vec!["It has none: it hibernates, or has not run yet.".to_owned()],
            Some(frames) => frames.to_vec(),
        };
        let stack = ("stack when listed, innermost call first".to_owned(), stack);
        let answer = node.role.inspection.iter().filter(|it| it.pid == self.pid);
        let sections = [&stack]
            .into_iter()
            .chain(answer.flat_map(|it| &it.sections));
        let width = pane.width.saturating_sub(6);
        let mut lines = Vec::new();
        for (title, texts) in sections {
            let none = if texts.is_empty() { ": none" } else { "" };
            lines.push(Line::styled(printable(title) + none, theme::STRONG));
            for text in texts.iter().map(|text| printable(text)) {
                let pieces = fill_lines(text.split_inclusive([' ', ',']), [width; 2]);
                lines.extend(pieces.into_iter().map(|it| Line::raw(format!("  {it}"))));
            }
        }
        let title = format!("{} {}", process.map_or("", |it| &it.name), self.pid);
        lines.retain(|line| self.state.matches(&line.to_string()));
        let table = Table::new(title, [Column::rest(0)]);
        table.draw(pane, &mut self.state, lines, |line| Row::new([line]));
    }
}
