//! Values as a database prints them, to typed Arrow.
//!
//! A batch whose values do not all fit their column's type keeps them as they were printed, in a stream of its own.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder, NullArray, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use arrow::ipc::writer::StreamWriter;

const BATCH_ROWS: usize = 8_192;
const BATCH_BYTES: usize = 4 << 20;
const DECIMAL_DIGITS: u8 = 38;
/// A float holds every integer of this many digits.
const FLOAT_DIGITS: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Integer,
    Real,
    Decimal,
    Date,
    /// On the clocks of a zone that is not stated.
    LocalTime,
    Time,
    Text,
}

struct Column {
    name: String,
    /// None until there is a value.
    kind: Option<Kind>,
    has_long_integer: bool,
    /// The most digits after a decimal's point.
    scale: usize,
    values: BinaryBuilder,
}

impl Column {
    fn push(&mut self, kind: Kind, value: &[u8]) {
        self.has_long_integer |= kind == Kind::Integer && value.len() > FLOAT_DIGITS;
        if kind == Kind::Decimal {
            self.scale = self.scale.max(value.iter().rev().position(|&byte| byte == b'.').unwrap_or(0));
        }
        // In SQLite, each value has a type of its own.
        self.kind = Some(match (self.kind.unwrap_or(kind), kind) {
            (Kind::Integer, Kind::Real) | (Kind::Real, Kind::Integer) if !self.has_long_integer => Kind::Real,
            (earlier, _) if earlier == kind => kind,
            _ => Kind::Text,
        });
        self.values.append_value(value);
    }

    fn take(&mut self) -> ArrayRef {
        let bytes: ArrayRef = Arc::new(self.values.finish());
        let data_type = match self.kind {
            None => return Arc::new(NullArray::new(bytes.len())),
            Some(Kind::Boolean) => DataType::Boolean,
            Some(Kind::Integer) => DataType::Int64,
            Some(Kind::Real) => DataType::Float64,
            Some(Kind::Decimal) => DataType::Decimal128(DECIMAL_DIGITS, self.scale.try_into().unwrap_or(i8::MAX)),
            Some(Kind::Date) => DataType::Date32,
            Some(Kind::LocalTime) => DataType::Timestamp(TimeUnit::Microsecond, None),
            Some(Kind::Time) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Some(Kind::Text) => DataType::Utf8,
        };
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        let Ok(texts) = cast_with_options(&bytes, &DataType::Utf8, &strictly) else { return bytes };
        // Arrow would read past PostgreSQL's mark of a year before 1.
        let is_ancient = || texts.as_string::<i32>().iter().flatten().any(|text| text.ends_with(" BC"));
        if data_type.is_temporal() && is_ancient() {
            return texts;
        }
        cast_with_options(&texts, &data_type, &strictly).unwrap_or(texts)
    }
}

/// Takes values row by row.
pub struct Rows<'a> {
    columns: Vec<Column>,
    rows: usize,
    bytes: usize,
    out: &'a mut dyn Write,
    /// The open stream, whose bytes are passed on after each batch.
    stream: Option<(Arc<Schema>, StreamWriter<Vec<u8>>)>,
}

impl<'a> Rows<'a> {
    pub fn new(names: Vec<String>, out: &'a mut dyn Write) -> Result<Self> {
        ensure!(!names.is_empty(), "it gives no columns");
        for (index, name) in names.iter().enumerate() {
            ensure!(!names[..index].contains(name), "two columns are called `{name}`");
        }
        let column =
            |name| Column { name, kind: None, has_long_integer: false, scale: 0, values: BinaryBuilder::new() };
        Ok(Self { columns: names.into_iter().map(column).collect(), rows: 0, bytes: 0, out, stream: None })
    }

    pub fn push(&mut self, column: usize, kind: Kind, value: Option<&[u8]>) {
        self.bytes += value.map_or(0, <[u8]>::len) + size_of::<u64>();
        match value {
            Some(value) => self.columns[column].push(kind, value),
            None => self.columns[column].values.append_null(),
        }
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        if self.rows < BATCH_ROWS && self.bytes < BATCH_BYTES { Ok(()) } else { self.write_batch() }
    }

    pub fn finish(mut self) -> Result<()> {
        if self.rows > 0 || self.stream.is_none() {
            self.write_batch()?;
        }
        self.end_stream()
    }

    fn write_batch(&mut self) -> Result<()> {
        (self.rows, self.bytes) = (0, 0);
        let arrays: Vec<ArrayRef> = self.columns.iter_mut().map(Column::take).collect();
        let field = |(column, array): (&Column, &ArrayRef)| Field::new(&column.name, array.data_type().clone(), true);
        let schema = Arc::new(Schema::new(self.columns.iter().zip(&arrays).map(field).collect::<Vec<_>>()));
        if self.stream.as_ref().is_some_and(|(open, _)| *open != schema) {
            self.end_stream()?;
        }
        let (_, writer) = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert((schema.clone(), StreamWriter::try_new(Vec::new(), &schema)?)),
        };
        writer.write(&RecordBatch::try_new(schema, arrays)?)?;
        Ok(self.out.write_all(&std::mem::take(writer.get_mut()))?)
    }

    fn end_stream(&mut self) -> Result<()> {
        let Some((_, writer)) = self.stream.take() else { return Ok(()) };
        Ok(self.out.write_all(&writer.into_inner()?)?)
    }
}
