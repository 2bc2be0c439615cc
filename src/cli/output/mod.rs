//! The one place where results become text or JSON, and answers become exit codes.

mod again;
mod exit;
mod failure;
pub(crate) mod finding;
pub(crate) mod grades;
pub(crate) mod narrate;
mod page;
pub(crate) mod progress;
pub(crate) mod summary;
pub(crate) mod trial;

use std::io::{self, BufWriter, Write};

pub(crate) use again::again;
#[cfg(feature = "python")]
pub(crate) use exit::adopt_command_line;
pub(crate) use exit::{compatible_main, exit_code, hide_caught_panics, parse, usage, warn};
pub(crate) use failure::{Answer, Failure, unwritable};
pub(crate) use page::{Page, commas, counted, episodes_and_trials, named, plain};
use serde::Serialize;

/// A result, which reads the same as JSON and as text.
pub(crate) trait Report: Serialize {
    fn describe(&self, page: &mut Page);
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn print(&self, report: &impl Report) -> Result<(), Failure> {
        self.write(|out| self.render(report, out))
    }

    /// As [`Self::print`], with JSON on one line, for a server whose output never ends.
    #[cfg(feature = "host")]
    pub fn print_line(&self, report: &impl Report) -> Result<(), Failure> {
        match self.json {
            true => self.write(|out| writeln!(out, "{}", serde_json::to_string(report)?)),
            false => self.print(report),
        }
    }

    /// Writes to `out` what [`Self::print`] would print.
    pub fn render(&self, report: &impl Report, out: &mut dyn Write) -> io::Result<()> {
        if self.json {
            serde_json::to_writer_pretty(&mut *out, report)?;
            return writeln!(out);
        }
        let mut page = Page::default();
        report.describe(&mut page);
        write!(out, "{page}")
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
