//! The row group that is being filled: text by our own encoder, and all else by the library's.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef, Schema, UInt32Type};
use eventrail_core::arrays::is_text;
use eventrail_core::{Column, Values};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::ColumnDescPtr;

use crate::pages::{Compressor, TextChunk};

/// One column of some rows that are to be written.
#[derive(Clone)]
pub enum Cells {
    /// For a field of text, coded or not.
    Text(Column),
    Array(ArrayRef),
}

enum Encoder {
    /// With the last dictionary that an array had, and its values.
    Text(ColumnDescPtr, Option<Box<TextChunk>>, Option<(ArrayRef, Arc<Values>)>),
    /// So many of the library's leaves.
    Library(FieldRef, usize),
}

pub struct RowGroup {
    properties: WriterPropertiesPtr,
    encoders: Vec<Encoder>,
    compressor: Compressor,
    library: ArrowRowGroupWriterFactory,
    leaves: Vec<ArrowColumnWriter>,
    pub rows: usize,
}

fn text_of(array: &ArrayRef, known: &mut Option<(ArrayRef, Arc<Values>)>) -> Result<Column> {
    let texts = |array: &ArrayRef| anyhow::Ok(Values::Texts(cast(array, &DataType::Utf8)?.as_string().clone()));
    let Some(coded) = array.as_dictionary_opt::<UInt32Type>() else { return Ok(Column::plain(texts(array)?)) };
    let values = match known.take().filter(|(known, _)| Arc::ptr_eq(known, coded.values())) {
        Some((_, values)) => values,
        None => Arc::new(texts(coded.values())?),
    };
    *known = Some((coded.values().clone(), values.clone()));
    Ok(Column::of_keys(coded.keys(), values))
}

impl RowGroup {
    pub fn new<W: Write + Send>(file: &SerializedFileWriter<W>, schema: &Schema) -> Result<Self> {
        let (stored, properties) = (file.schema_descr(), file.properties().clone());
        let (mut encoders, mut others, mut leaf) = (Vec::new(), Vec::new(), 0);
        for (root, field) in schema.fields().iter().enumerate() {
            let leaves = (leaf..stored.num_columns()).take_while(|&it| stored.get_column_root_idx(it) == root).count();
            if is_text(field.data_type()) && TextChunk::can_write(&stored.column(leaf), &properties) {
                encoders.push(Encoder::Text(stored.column(leaf), None, None));
            } else {
                encoders.push(Encoder::Library(field.clone(), leaves));
                others.push(field.clone());
            }
            leaf += leaves;
        }
        // The library makes encoders only for a whole file, so it is shown one with just its own columns.
        let others = Arc::new(Schema::new(others));
        let root = ArrowSchemaConverter::new().convert(&others)?.root_schema_ptr();
        let shown = SerializedFileWriter::new(std::io::sink(), root, properties.clone())?;
        let (library, compressor) = (ArrowRowGroupWriterFactory::try_new(&shown, others)?, Compressor::new()?);
        Ok(Self { properties, encoders, compressor, library, leaves: Vec::new(), rows: 0 })
    }

    pub fn write(&mut self, columns: &[Cells], rows: Range<usize>) -> Result<()> {
        if self.rows == 0 {
            self.leaves = self.library.create_column_writers(0)?;
        }
        self.rows += rows.len();
        let mut leaves = self.leaves.iter_mut();
        for (encoder, cells) in self.encoders.iter_mut().zip(columns) {
            match (encoder, cells) {
                (Encoder::Text(column, chunk, known), cells) => {
                    let chunk = chunk.get_or_insert_with(|| Box::new(TextChunk::new(column.clone(), &self.properties)));
                    match cells {
                        Cells::Text(column) => chunk.write(column, rows.clone(), &mut self.compressor),
                        Cells::Array(array) => {
                            let column = text_of(&array.slice(rows.start, rows.len()), known)?;
                            chunk.write(&column, 0..rows.len(), &mut self.compressor)
                        }
                    }?;
                }
                (Encoder::Library(field, _), Cells::Array(array)) => {
                    for leaf in compute_leaves(field, &array.slice(rows.start, rows.len()))? {
                        leaves
                            .next()
                            .with_context(|| format!("column `{}` has changed", field.name()))?
                            .write(&leaf)?;
                    }
                }
                (Encoder::Library(field, _), Cells::Text(_)) => bail!("column `{}` is not of text", field.name()),
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        let own = |encoder: &Encoder| if let Encoder::Text(_, Some(chunk), _) = encoder { chunk.bytes() } else { 0 };
        self.encoders.iter().map(own).chain(self.leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes)).sum()
    }

    /// It is then empty.
    pub fn close<W: Write + Send>(&mut self, mut group: SerializedRowGroupWriter<'_, W>) -> Result<()> {
        let mut leaves = std::mem::take(&mut self.leaves).into_iter();
        for encoder in &mut self.encoders {
            match encoder {
                Encoder::Text(_, chunk, _) => {
                    let (bytes, close) = chunk.take().context("a column has no rows")?.close(&mut self.compressor)?;
                    group.append_column(&bytes, close)?;
                }
                Encoder::Library(_, count) => {
                    leaves.by_ref().take(*count).try_for_each(|leaf| leaf.close()?.append_to_row_group(&mut group))?;
                }
            }
        }
        self.rows = 0;
        Ok(group.close().map(drop)?)
    }
}
