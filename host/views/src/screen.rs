//! Lays text out for a terminal. Styles are always written; the stream strips them.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use console::measure_text_width as width_of;
use ebbtide_model::text::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CALM: Style = AnsiColor::Blue.on_default();
pub const NOTE: Style = AnsiColor::Cyan.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

const INDENT: usize = 2;
const GAP: usize = 2;
/// One overlong name must not push every row's columns apart.
const MAX_COLUMN: usize = 64;
/// With less room than this, the last column moves under the others.
const MIN_PROSE: usize = 40;

/// Text in one style, made safe to print.
#[derive(Clone)]
pub struct Cell {
    text: String,
    style: Style,
}

pub fn cell(style: Style, text: impl AsRef<str>) -> Cell {
    let text = printable(text.as_ref()).into_owned();
    Cell { text, style }
}

pub fn plain(text: impl AsRef<str>) -> Cell {
    cell(PLAIN, text)
}

pub struct Screen {
    /// `None` never wraps, so that each row of a pipe's input is one line.
    width: Option<usize>,
    text: String,
}

impl Screen {
    pub fn new(width: Option<usize>) -> Self {
        let text = String::new();
        Self { width, text }
    }

    pub fn width(&self) -> Option<usize> {
        self.width
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn blank(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: impl AsRef<str>) {
        self.blank();
        self.paragraph(cell(BOLD, title));
    }

    pub fn paragraph(&mut self, text: Cell) {
        self.prose(&text, 0, 0);
    }

    pub fn bullets(&mut self, mark: Cell, items: &[impl AsRef<str>]) {
        let rows = items.iter().map(|item| [mark.clone(), plain(item)]);
        self.table(&rows.collect::<Vec<_>>());
    }

    /// Aligned columns, of which the last one wraps.
    pub fn table<const N: usize>(&mut self, rows: &[[Cell; N]]) {
        self.aligned(rows, &column_widths(rows));
    }

    /// As [`Screen::table`], for tables that share their [`column_widths`].
    pub fn aligned<const N: usize>(&mut self, rows: &[[Cell; N]], widths: &[usize; N]) {
        for row in rows {
            let Some((last, leading)) = row.split_last() else {
                return;
            };
            let (mut column, mut padding) = (0, INDENT);
            for (cell, &width) in leading.iter().zip(widths) {
                let used = width_of(&cell.text);
                if column > 0 && self.width.is_some_and(|w| column + padding + used > w) {
                    self.text.push('\n');
                    (column, padding) = (0, 2 * INDENT);
                }
                self.put(padding, cell.style, &cell.text);
                column += padding + used;
                padding = width.saturating_sub(used) + GAP;
            }
            let needed = width_of(&last.text).min(MIN_PROSE);
            if last.text.is_empty() {
                self.text.push('\n');
            } else if self.width.is_some_and(|w| column + padding + needed > w) {
                self.text.push('\n');
                self.prose(last, 0, 2 * INDENT);
            } else {
                self.prose(last, column, column + padding);
            }
        }
    }

    /// Writes `cell` in the room right of `margin`, with the cursor now at `column`.
    fn prose(&mut self, cell: &Cell, mut column: usize, margin: usize) {
        let room = self.width.map(|width| width.saturating_sub(margin).max(10));
        for line in wrap(&cell.text, room.unwrap_or(usize::MAX)) {
            self.put(margin - column, cell.style, line);
            self.text.push('\n');
            column = 0;
        }
    }

    fn put(&mut self, padding: usize, style: Style, text: &str) {
        // Writing to a String cannot fail.
        let _ = write!(self.text, "{:padding$}{style}{text}{style:#}", "");
    }
}

pub fn column_widths<'a, const N: usize>(
    rows: impl IntoIterator<Item = &'a [Cell; N]>,
) -> [usize; N] {
    let mut widths = [0; N];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = width_of(&cell.text).min(MAX_COLUMN).max(*width);
        }
    }
    widths
}

/// Breaks at spaces, and inside a word only if it is longer than a line.
fn wrap(mut text: &str, room: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    while let Some(overflow) = first_overflow(text, room) {
        let space = (text[overflow..].starts_with(' ').then_some(overflow))
            .or_else(|| text[..overflow].rfind(' ').filter(|&at| at > 0));
        let (line, rest) = text.split_at(space.unwrap_or(overflow));
        lines.push(line);
        text = rest.trim_start();
    }
    lines.push(text);
    lines
}

fn first_overflow(text: &str, room: usize) -> Option<usize> {
    if text.len() <= room {
        return None;
    }
    let mut used = 0;
    text.char_indices().find_map(|(at, c)| {
        used += width_of(c.encode_utf8(&mut [0; 4]));
        (used > room).then_some(at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(width: Option<usize>, rows: &[[&str; 2]]) -> String {
        let mut screen = Screen::new(width);
        let rows: Vec<_> = rows.iter().map(|row| row.map(plain)).collect();
        screen.table(&rows);
        screen.finish()
    }

    #[test]
    fn wrapping_counts_columns_not_bytes() {
        assert_eq!(wrap("größe größe größe", 11), ["größe größe", "größe"]);
        assert_eq!(wrap("日本語日本語", 10), ["日本語日本", "語"]);
    }

    #[test]
    fn the_last_column_moves_down_when_it_is_squeezed() {
        let rows = [["a-long-name", "one two three four"], ["b", "five"]];
        assert_eq!(
            table(None, &rows),
            "  a-long-name  one two three four\n  b            five\n"
        );
        assert_eq!(
            table(Some(20), &rows),
            "  a-long-name\n    one two three\n    four\n  b            five\n"
        );
    }
}
