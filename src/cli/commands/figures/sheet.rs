//! A result's wording and tables, said once for terminals and for Markdown.

use std::fmt::Display;

use crate::cli::output::{Page, plain};

pub(super) struct Sheet {
    pub title: String,
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    Notes(Vec<String>),
    /// The first row names the columns.
    Table(Vec<Vec<String>>),
}

impl Sheet {
    pub fn new(title: String) -> Self {
        Self { title, blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Display) {
        self.blocks.push(Block::Heading(text.to_string()));
    }

    pub fn note(&mut self, text: impl Display) {
        match self.blocks.last_mut() {
            Some(Block::Notes(notes)) => notes.push(text.to_string()),
            _ => self.blocks.push(Block::Notes(vec![text.to_string()])),
        }
    }

    /// Leaves out each column that is empty, and the table if all are.
    pub fn table<const N: usize>(
        &mut self,
        columns: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> = std::iter::once(columns.map(String::from)).chain(rows).collect();
        let filled: Vec<usize> =
            (0..N).filter(|at| rows[1..].iter().any(|row| !row[*at].is_empty())).collect();
        let cells = |row: &[String; N]| filled.iter().map(|at| row[*at].clone()).collect();
        if !filled.is_empty() {
            self.blocks.push(Block::Table(rows.iter().map(cells).collect()));
        }
    }

    pub fn describe(&self, page: &mut Page) {
        page.line(&self.title);
        let mut follows_heading = true;
        for block in &self.blocks {
            if !follows_heading {
                page.blank();
            }
            follows_heading = matches!(block, Block::Heading(_));
            match block {
                Block::Heading(text) => page.line(format_args!("== {text} ==")),
                Block::Notes(notes) => notes.iter().for_each(|note| page.line(note)),
                Block::Table(rows) => page.grid(rows),
            }
        }
    }

    pub fn markdown(&self) -> String {
        let row = |cells: &[String]| {
            cells.iter().map(|cell| format!("| {} ", escaped(cell))).collect::<String>() + "|\n"
        };
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Heading(text) => format!("### {}\n", escaped(text)),
            Block::Notes(notes) => {
                notes.iter().map(|note| format!("- {}\n", escaped(note))).collect()
            }
            Block::Table(rows) => {
                let body: String = rows[1..].iter().map(|cells| row(cells)).collect();
                format!("{}{}|\n{body}", row(&rows[0]), "|---".repeat(rows[0].len()))
            }
        });
        blocks.fold(format!("## {}\n", escaped(&self.title)), |page, block| page + "\n" + &block)
    }
}

/// A name cannot start a tag, a link, a cell or emphasis. An underscore inside a word does nothing.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = plain(text).chars().collect();
    let is_letter = |at: usize| characters.get(at).is_some_and(|it| it.is_alphanumeric());
    let mut safe = String::new();
    for (at, character) in characters.iter().enumerate() {
        let is_inner = is_letter(at.wrapping_sub(1)) && is_letter(at + 1);
        if "\\`*[]<>|&#~$".contains(*character) || (*character == '_' && !is_inner) {
            safe.push('\\');
        }
        safe.push(*character);
    }
    safe
}
