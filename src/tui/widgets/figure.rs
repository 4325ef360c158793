//! A figure in the terminal: a plot with error bars, or bars for categories.

use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};

use ratatui::widgets::canvas::{self, Canvas};
use unicode_width::UnicodeWidthStr;

use super::Pane;
use super::axes::{self, cell};
use crate::plot::{Bar, Figure, Ink};
use crate::text::{pad, pad_left};
use crate::tui::theme;

/// `cursor` is a value of x to point at.
pub fn draw(pane: Pane<'_>, figure: &Figure, cursor: Option<f64>) {
    if figure.categories.is_some() {
        return draw_bars(pane, figure);
    }
    let Some(plot) = axes::draw(pane, &figure.x, &figure.y) else {
        return;
    };
    let place = |x: f64, y: f64| {
        Some((figure.x.scale.position(x)?, figure.y.scale.position(y)?))
            .filter(|(x, y)| (0.0..=1.0).contains(x) && (0.0..=1.0).contains(y))
    };
    let row = |position: f64| axes::row(position, plot);
    let column = |position: f64| cell(position, plot.width);
    if let Some(x) = cursor.and_then(|x| figure.x.scale.position(x)).map(column) {
        (0..plot.height).for_each(|y| plot.write([x, y], '┊', theme::QUIET));
    }
    let traces = || figure.traces.iter().rev();
    let canvas = Canvas::default().marker(Marker::Braille);
    let canvas = canvas.x_bounds([0.0, 1.0]).y_bounds([0.0, 1.0]);
    let paint = |context: &mut canvas::Context<'_>| {
        for trace in traces() {
            let colour = theme::marker(trace.ink).1.fg.unwrap_or_default();
            for pair in trace.line.windows(2) {
                let [from, to] = [pair[0], pair[1]].map(|(x, y)| place(x, y));
                if let Some(((x1, y1), (x2, y2))) = from.zip(to) {
                    context.draw(&canvas::Line::new(x1, y1, x2, y2, colour));
                }
            }
        }
    };
    plot.render(canvas.paint(paint));
    // A large sweep has many marks in each cell, so only the last is drawn. Markers are a layer of
    // their own, so that no error bar hides one.
    let [mut bars, mut markers] = [(); 2].map(|()| vec![None; plot.width * plot.height]);
    let index = |x: f64, row: usize| row * plot.width + column(x);
    for trace in traces() {
        let (glyph, style) = theme::marker(trace.ink);
        for mark in &trace.marks {
            let Some((x, y)) = place(mark.x, mark.y) else {
                continue;
            };
            markers[index(x, row(y))] = Some((glyph, style));
            if let Some(interval) = mark.interval.filter(|_| trace.ink != Ink::Faint) {
                let [low, high] = interval.map(|y| row(figure.y.scale.clamped(y)));
                (high..=low).for_each(|y| bars[index(x, y)] = Some(('│', style)));
            }
        }
    }
    for (index, (marker, bar)) in markers.into_iter().zip(bars).enumerate() {
        if let Some((glyph, style)) = marker.or(bar) {
            plot.write([index % plot.width, index / plot.width], glyph, style);
        }
    }
}

fn draw_bars(pane: Pane<'_>, figure: &Figure) {
    let bars = figure.bars();
    let widest =
        |text: fn(&Bar) -> &String| bars.iter().map(|bar| text(bar).width()).fold(0, usize::max);
    let Pane { width, height, .. } = pane;
    let labels = widest(|bar| &bar.label).min(width / 2) + 2;
    let values = widest(|bar| &bar.value) + 1;
    let multiples = (width >= 70).then(|| widest(|bar| &bar.multiple) + 2);
    let room = width.saturating_sub(labels + values + multiples.unwrap_or(0) + 1);
    let spacing = if 2 * bars.len() + 2 <= height { 2 } else { 1 };
    let shown = match bars.len() {
        all if all <= height => all,
        _ => height.saturating_sub(1),
    };
    for (index, bar) in bars.iter().take(shown).enumerate() {
        let cells = |position: f64| (position * room as f64).round() as usize;
        let glyph = if bar.ink == Ink::Faint { "░" } else { "█" };
        let whisker = bar
            .interval
            .map_or(0, |[_, high]| cells(high).saturating_sub(cells(bar.length)));
        let drawn = glyph.repeat(cells(bar.length)) + &"─".repeat(whisker);
        let multiple = multiples.map(|width| pad_left(&bar.multiple, width));
        let spans = [
            Span::raw(pad(&format!(" {}", bar.label), labels - 1) + " "),
            Span::styled(pad(&drawn, room), theme::marker(bar.ink).1),
            Span::raw(pad_left(&bar.value, values)),
            Span::styled(multiple.unwrap_or_default(), theme::STRONG),
        ];
        pane.put(index * spacing, spans.to_vec());
    }
    let used = (shown * spacing + 1).saturating_sub(spacing);
    if shown < bars.len() {
        let left = bars.len() - shown;
        let more = format!(" and {left} more; the Curves screen has more room");
        pane.put(shown, Line::styled(more, theme::QUIET));
    } else if used + 2 <= pane.height && room > 8 {
        axes::draw_x(pane.part([0, used], [labels + room, 2]), labels, &figure.y);
    }
}

/// A marker in its colour, and some words after it.
pub fn keyed(ink: Ink, text: String) -> Line<'static> {
    let (glyph, style) = theme::marker(ink);
    let words = match ink {
        Ink::Faint => style,
        Ink::Series(_) => theme::PLAIN,
    };
    Span::styled(format!(" {glyph} "), style) + Span::styled(text, words)
}
