//! A table as Parquet, a row group at a time.

use std::io;

use parquet::{
    basic::Compression,
    data_type::{BoolType, ByteArray, ByteArrayType, Int64Type},
    errors::Result,
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

use super::{Cell, Sink, Table, rows::Kind};
use crate::ledger::file::Draft;

/// A row group is written once its cells take about this much memory.
const GROUP_BYTES: usize = 4 << 20;

struct Writer {
    file: SerializedFileWriter<Draft>,
    columns: Vec<Column>,
    bytes: usize,
}

/// The cells of one column in one row group. Only the values of its kind are used.
struct Column {
    kind: Kind,
    /// 1 for each cell with a value, and 0 for each null.
    levels: Vec<i16>,
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    flags: Vec<bool>,
}

impl Column {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            levels: Vec::new(),
            texts: Vec::new(),
            integers: Vec::new(),
            flags: Vec::new(),
        }
    }
}

pub(super) fn open(draft: Draft, table: Table) -> io::Result<Box<dyn Sink>> {
    let fields = table.columns().iter().map(|(name, kind)| match kind {
        Kind::Text => format!("optional binary {name} (STRING);"),
        Kind::Integer => format!("optional int64 {name};"),
        Kind::Flag => format!("optional boolean {name};"),
        Kind::Time => format!("optional int64 {name} (TIMESTAMP(MILLIS,true));"),
    });
    let schema = format!("message {} {{ {} }}", table.name(), fields.collect::<String>());
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let file =
        SerializedFileWriter::new(draft, parse_message_type(&schema)?.into(), properties.into())?;
    let columns = table.columns().iter().map(|(_, kind)| Column::new(*kind)).collect();
    Ok(Box::new(Writer { file, columns, bytes: 0 }))
}

impl Writer {
    fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let Column { kind, levels, texts, integers, flags } =
                std::mem::replace(column, Column::new(column.kind));
            let mut writer = group.next_column()?.expect("the schema has it");
            let levels = Some(&*levels);
            match kind {
                Kind::Text => writer.typed::<ByteArrayType>().write_batch(&texts, levels, None),
                Kind::Flag => writer.typed::<BoolType>().write_batch(&flags, levels, None),
                Kind::Integer | Kind::Time => {
                    writer.typed::<Int64Type>().write_batch(&integers, levels, None)
                }
            }?;
            writer.close()?;
        }
        group.close().map(drop)
    }
}

impl Sink for Writer {
    fn push(&mut self, row: &[Cell]) -> io::Result<()> {
        for (column, cell) in self.columns.iter_mut().zip(row) {
            column.levels.push(i16::from(!matches!(cell, Cell::Null)));
            self.bytes += size_of::<ByteArray>();
            match cell {
                Cell::Null => {}
                Cell::Integer(value) => column.integers.push(*value),
                Cell::Flag(value) => column.flags.push(*value),
                Cell::Time(at) => column.integers.push(at.unix_seconds() * 1000),
                Cell::Text(text) => {
                    self.bytes += text.len();
                    column.texts.push(text.as_str().into());
                }
            }
        }
        if self.bytes >= GROUP_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    fn close(mut self: Box<Self>) -> io::Result<Draft> {
        self.flush()?;
        Ok(self.file.into_inner()?)
    }
}
