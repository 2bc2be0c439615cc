//! The one place where results become text or JSON, and answers become exit codes.

use std::{
    fmt::{self, Display},
    io::{self, BufWriter, Write},
    process::ExitCode,
    sync::OnceLock,
};

use serde::Serialize;

use crate::{
    Error,
    evaluator::{GradeError, HistoryError, RegradeError, campaign::CampaignError},
    ledger::{
        CheckpointFileError, ExportError, KeyFileError, ReadError, WriteError, file::FileError,
    },
    projections::input::InputError,
};

/// What a command that ran has to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Yes,
    No,
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// Why a command has no result.
#[derive(Debug)]
pub(super) enum Failure {
    /// The input cannot be used.
    Refused(String),
    /// What is stored has been changed, which is itself a "no".
    Damaged(String),
}

impl Failure {
    pub fn refused(cause: impl Display) -> Self {
        Self::Refused(cause.to_string())
    }

    fn of(cause: impl Display, is_damage: bool) -> Self {
        if is_damage { Self::Damaged(cause.to_string()) } else { Self::refused(cause) }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(cause) | Self::Damaged(cause)) = self;
        f.write_str(cause)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Write(error) => error.into(),
            Error::Read(error) | Error::History(HistoryError::Read(error)) => error.into(),
            Error::Regrade(RegradeError::Grade(
                GradeError::UnknownEngine { .. }
                | GradeError::UnknownEvaluator(_)
                | GradeError::OtherSuite(_)
                | GradeError::OtherInputs(_),
            )) => Self::refused(error),
            Error::Grade(GradeError::Unreadable(_)) => Self::of(error, true),
            Error::History(_)
            | Error::Regrade(_)
            | Error::Replay(_)
            | Error::Campaign(CampaignError::Unsound { .. }) => Self::of(error, true),
            other => Self::refused(other),
        }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self::of(&error, error.damage().is_some())
    }
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        Self::of(&error, error.damage().is_some())
    }
}

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        match error {
            ExportError::Read(error) => error.into(),
            other => Self::refused(other),
        }
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::refused(error)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::refused(error)
    }
}

impl From<KeyFileError> for Failure {
    fn from(error: KeyFileError) -> Self {
        Self::refused(error)
    }
}

impl From<CheckpointFileError> for Failure {
    fn from(error: CheckpointFileError) -> Self {
        Self::refused(error)
    }
}

pub(super) fn exit_code(result: Result<Answer, Failure>) -> ExitCode {
    if let Err(failure) = &result {
        warn(failure);
    }
    ExitCode::from(match result {
        Ok(Answer::Yes) => 0,
        Err(Failure::Refused(_)) => 1,
        Ok(Answer::No) | Err(Failure::Damaged(_)) => 2,
    })
}

/// The binary's name, if it is not the main one.
static PROGRAM: OnceLock<String> = OnceLock::new();

fn program() -> &'static str {
    PROGRAM.get().map_or("operatebench", String::as_str)
}

/// Runs a binary that keeps the exit codes of the Python program that it replaces: 1 for a no and
/// for a refusal alike, and 2 for a bad command line.
pub(super) fn compatible_main<C: clap::Parser>(
    execute: impl FnOnce(C) -> Result<Answer, Failure>,
) -> ExitCode {
    let mut command = C::command();
    PROGRAM.get_or_init(|| command.get_name().into());
    match C::try_parse().map(execute) {
        Ok(Ok(Answer::Yes)) => ExitCode::SUCCESS,
        Ok(result) => {
            result.err().into_iter().for_each(warn);
            ExitCode::FAILURE
        }
        Err(error) if !error.use_stderr() => usage(&error, &mut command),
        Err(error) => {
            usage(&error, &mut command);
            let unknown = error.get(clap::error::ContextKind::InvalidArg);
            let unknown =
                unknown.filter(|_| error.kind() == clap::error::ErrorKind::UnknownArgument);
            // Python's words, which scripts look for.
            unknown
                .into_iter()
                .for_each(|it| warn(format_args!("error: unrecognized arguments: {it}")));
            ExitCode::from(2)
        }
    }
}

/// Writes to standard error, where a failure to write has nobody left to tell.
pub(super) fn warn(message: impl Display) {
    for line in message.to_string().lines() {
        let _ = writeln!(io::stderr(), "{}: {}", program(), plain(line));
    }
}

/// Answers `--help` and `--version`, or reports a bad command line.
pub(super) fn usage(error: &clap::Error, command: &mut clap::Command) -> ExitCode {
    if !error.use_stderr() {
        let _ = error.print();
        return ExitCode::SUCCESS;
    }
    let text = error.render().to_string();
    let paragraphs = text.split("\n\n").filter(|part| !part.starts_with("For more information"));
    let (usage, rest): (Vec<_>, Vec<_>) = paragraphs.partition(|part| part.starts_with("Usage:"));
    let (usage, message) = match text.starts_with("error: ") {
        true if usage.is_empty() => (command.render_usage().to_string(), rest.join("\n")),
        true => (usage.join("\n"), rest.join("\n")),
        false => (text.clone(), "error: a command is required".into()),
    };
    let _ = writeln!(io::stderr(), "{}\n{}: {}", usage.trim_end(), program(), message.trim_end());
    ExitCode::from(64)
}

/// A result, which reads the same as JSON and as text.
pub(super) trait Report: Serialize {
    fn describe(&self, page: &mut Page);
}

pub(super) struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn print(&self, report: &impl Report) -> Result<(), Failure> {
        self.write(|out| self.render(report, out))
    }

    /// Writes to `out` what [`Self::print`] would print.
    pub fn render(&self, report: &impl Report, out: &mut dyn Write) -> io::Result<()> {
        if self.json {
            serde_json::to_writer_pretty(&mut *out, report)?;
            return writeln!(out);
        }
        let mut page = Page::default();
        report.describe(&mut page);
        out.write_all(page.text.as_bytes())
    }

    /// Writes to standard output. A reader that has gone away, as `head` does, is no error.
    pub fn write(
        &self,
        body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let mut out = BufWriter::new(io::stdout().lock());
        match body(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::refused(format_args!("the result cannot be written: {error}")))
            }
            _ => Ok(()),
        }
    }
}

/// Text for a terminal. Whatever a spec or an agent wrote stays text on it.
#[derive(Default)]
pub(super) struct Page {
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

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    /// Lines whose cells are aligned in columns.
    pub fn table<const N: usize>(&mut self, rows: impl IntoIterator<Item = [String; N]>) {
        self.grid(rows);
    }

    /// As [`Self::table`], for rows whose common length is not known beforehand.
    pub fn grid(&mut self, rows: impl IntoIterator<Item = impl AsRef<[String]>>) {
        let safe = |row: &[String]| row.iter().map(|cell| plain(cell)).collect();
        let rows: Vec<Vec<String>> = rows.into_iter().map(|row| safe(row.as_ref())).collect();
        let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let columns = 0..rows.first().map_or(0, Vec::len);
        let widths: Vec<_> = columns.map(|column| widest(column).unwrap_or(0).min(80)).collect();
        for row in &rows {
            let cells: Vec<_> =
                row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            self.line(cells.join("  "));
        }
    }
}

/// Spells out the characters that would move the cursor, start an escape or reverse the text.
pub(super) fn plain(text: &str) -> String {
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

/// Says that the file at `path` could not be written.
pub(super) fn unwritable(path: &std::path::Path, cause: impl Display) -> Failure {
    Failure::refused(format_args!("cannot write {}: {cause}", path.display()))
}

/// The items with commas between them, or `none`.
pub(super) fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// `count` and `noun`, with an `s` unless there is one.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The two counts, which are never added up. Trials are left out if there are none.
pub(super) fn episodes_and_trials(episodes: usize, trials: usize) -> String {
    match (episodes, trials) {
        (_, 0) => counted(episodes, "episode"),
        (0, _) => counted(trials, "trial"),
        _ => format!("{} and {}", counted(episodes, "episode"), counted(trials, "trial")),
    }
}
