//! A table as CSV, by RFC 4180.

use std::io::{self, Write};

use super::{Cell, Sink, Table};
use crate::ledger::file::Draft;

pub(super) fn open(mut draft: Draft, table: Table) -> io::Result<Box<dyn Sink>> {
    let names: Vec<&str> = table.columns().iter().map(|(name, _)| *name).collect();
    write!(draft, "{}\r\n", names.join(","))?;
    Ok(Box::new(draft))
}

impl Sink for Draft {
    fn push(&mut self, row: &[Cell]) -> io::Result<()> {
        for (at, cell) in row.iter().enumerate() {
            self.write_all(if at == 0 { b"" } else { b"," })?;
            match cell {
                Cell::Null => {}
                Cell::Integer(value) => write!(self, "{value}")?,
                Cell::Flag(value) => write!(self, "{value}")?,
                Cell::Time(value) => write!(self, "{value}")?,
                Cell::Text(text) => {
                    // A spreadsheet runs what starts like a formula, in quotes or not.
                    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
                    let guard = if is_formula || text.starts_with(['\t', '\r']) { "'" } else { "" };
                    write!(self, "\"{guard}{}\"", text.replace('"', "\"\""))?;
                }
            }
        }
        self.write_all(b"\r\n")
    }

    fn close(self: Box<Self>) -> io::Result<Draft> {
        Ok(*self)
    }
}
