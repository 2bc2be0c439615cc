//! Text for people.

use std::fmt::{self, Display};

use unicode_width::UnicodeWidthStr;

use crate::{
    ledger::Spool,
    projections::{AgentIdentity, AgentKind},
};

/// Text for a terminal. Whatever a spec or an agent wrote stays text on it.
#[derive(Default)]
pub(crate) struct Page {
    text: String,
}

impl Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Page {
    pub fn line(&mut self, line: impl Display) {
        self.text.push_str(plain(&line.to_string()).trim_end());
        self.text.push('\n');
    }

    /// Text of our own, whose control characters are meant.
    pub fn verbatim(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    /// Lines whose cells are aligned in columns.
    pub fn table<const N: usize>(&mut self, rows: impl IntoIterator<Item = [String; N]>) {
        self.grid(rows);
    }

    /// A line after `mark` for each of the first `limit` items, and one that counts the rest.
    pub fn list(&mut self, mark: &str, items: &[impl std::fmt::Display], limit: usize) {
        items.iter().take(limit).for_each(|it| self.line(format_args!("{mark} {it}")));
        if items.len() > limit {
            self.line(format_args!("{mark} and {} more, which --json lists", items.len() - limit));
        }
    }

    /// As [`Self::table`], for rows whose common length is not known beforehand.
    pub fn grid(&mut self, rows: impl IntoIterator<Item = impl AsRef<[String]>>) {
        // A cell is plain, so a tab can part it from the next, and a long table waits on disk.
        let (lines, mut widths) = (Spool::default(), Vec::new());
        for row in rows {
            let mut cells = String::new();
            widths.resize(row.as_ref().len(), 0);
            for (cell, widest) in row.as_ref().iter().map(|it| plain(it)).zip(&mut widths) {
                *widest = cell.width().clamp(*widest, 80);
                cells.extend([&cell, "\t"]);
            }
            lines.push(cells);
        }
        let padded = |(cell, width): (&str, &usize)| {
            format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()) + 2))
        };
        self.text.reserve(lines.count() * widths.iter().map(|it| it + 2).sum::<usize>());
        for number in 0..lines.count() {
            let row = lines.text(number).expect("the system gives back a temporary file");
            self.line(row.split('\t').zip(&widths).map(padded).collect::<String>());
        }
    }
}

/// Spells out the characters that would move the cursor, start an escape or reverse the text.
pub(crate) fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// The items with commas between them, or `none`.
pub(crate) fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// `count` and `noun`, with an `s` unless there is one.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The two counts, which are never added up. Trials are left out if there are none.
pub(crate) fn episodes_and_trials(episodes: usize, trials: usize) -> String {
    match (episodes, trials) {
        (_, 0) => counted(episodes, "episode"),
        (0, _) => counted(trials, "trial"),
        _ => format!("{} and {}", counted(episodes, "episode"), counted(trials, "trial")),
    }
}

/// An agent's name, with its sort where that is known.
pub(crate) fn named(name: &str, kind: Option<AgentKind>) -> String {
    kind.map_or_else(|| name.into(), |kind| AgentIdentity::new(name, kind).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_after_wide_and_combining_characters() {
        let mut page = Page::default();
        page.table(["名前", "e\u{301}", "abc"].map(|name| [name.into(), "|".into()]));
        assert_eq!(page.to_string(), "名前  |\ne\u{301}     |\nabc   |\n");
    }
}
