//! One thread's files of a table: how they are encoded, and their checksums.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use eventrail_schema::FileEntry;
use eventrail_schema::events::{EVENT, FIRST};
use eventrail_schema::hash::checksum;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;

use crate::Table;
use crate::disk::NewFile;

const ROW_GROUP_ROWS: usize = 2 << 20;
const PAGE_ROWS: usize = 64 << 10;
/// What the writer holds for a value until its page ends, which a row group's size leaves out.
const OPEN_VALUE_BYTES: usize = 16;
/// Nearly every question decodes these, and times. They are bit-packed already, so zstd would save little and cost much.
const UNCOMPRESSED: [&str; 2] = [EVENT, FIRST];

fn encodings(schema: &Schema, row_group_bytes: usize) -> Result<WriterProperties> {
    let page_rows = (row_group_bytes / OPEN_VALUE_BYTES / schema.fields().len().max(1)).clamp(1 << 10, PAGE_ROWS);
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
        .set_max_row_group_bytes(Some(row_group_bytes))
        .set_data_page_row_count_limit(page_rows)
        .set_write_batch_size(page_rows.min(8 << 10))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    for field in schema.fields() {
        let column = || ColumnPath::from(field.name().as_str());
        if UNCOMPRESSED.contains(&field.name().as_str()) || matches!(field.data_type(), DataType::Timestamp(..)) {
            properties = properties.set_column_compression(column(), Compression::UNCOMPRESSED);
        }
        properties = match field.data_type() {
            DataType::Dictionary(..) => properties.set_column_dictionary_page_size_limit(column(), 16 << 20),
            DataType::Timestamp(..) | DataType::Date32 | DataType::Int32 | DataType::Int64 => properties
                .set_column_dictionary_enabled(column(), false)
                .set_column_encoding(column(), Encoding::DELTA_BINARY_PACKED)
                .set_column_statistics_enabled(column(), EnabledStatistics::Chunk),
            _ => properties,
        };
    }
    Ok(properties.build())
}

/// A file whose row groups are encoded in memory, summed, and then written.
struct OpenFile {
    file: NewFile,
    writer: ArrowWriter<Vec<u8>>,
    entry: FileEntry,
}

impl OpenFile {
    fn write_finished_row_groups(&mut self) -> Result<()> {
        if self.writer.flushed_row_groups().len() == self.entry.chunks.len() {
            return Ok(());
        }
        self.writer.sync()?;
        let mut bytes = std::mem::take(self.writer.inner_mut());
        for row_group in &self.writer.flushed_row_groups()[self.entry.chunks.len()..] {
            let sums = row_group.columns().iter().map(|chunk| {
                let (start, length) = chunk.byte_range();
                checksum(&bytes[(start - self.entry.size) as usize..][..length as usize])
            });
            self.entry.chunks.push(sums.collect::<Vec<_>>().join(" "));
        }
        self.file.write(&bytes)?;
        self.entry.size += bytes.len() as u64;
        bytes.clear();
        *self.writer.inner_mut() = bytes;
        Ok(())
    }

    fn finish(mut self, is_kept: bool) -> Result<FileEntry> {
        self.writer.flush()?;
        self.write_finished_row_groups()?;
        let footer = self.writer.into_inner()?;
        self.file.write(&footer)?;
        if is_kept {
            self.file.begin_sync();
        }
        let (footer_start, size) = (self.entry.size, self.entry.size + footer.len() as u64);
        Ok(FileEntry { size, footer_start, footer: checksum(&footer), ..self.entry })
    }
}

/// Writes batches to files of one table. Nothing of it counts until it is closed.
pub struct Part {
    table: Table,
    partition: Option<(String, String)>,
    /// The table's columns that the files hold.
    stored: Vec<usize>,
    open: Option<OpenFile>,
}

impl Part {
    pub(crate) fn new(table: Table, partition: Option<(String, String)>) -> Self {
        let fields = table.0.schema.fields();
        let is_stored = |&index: &usize| partition.as_ref().is_none_or(|(column, _)| column != fields[index].name());
        let stored = (0..fields.len()).filter(is_stored).collect();
        Self { table, partition, stored, open: None }
    }

    fn file(&mut self) -> Result<&mut OpenFile> {
        if let Some(open) = self.open.take() {
            return Ok(self.open.insert(open));
        }
        let shared = &self.table.0;
        let folder = self.partition.as_ref().map(|(column, value)| format!("{column}={value}"));
        let path = self.table.next_path(folder.as_deref());
        let schema = shared.schema.project(&self.stored)?;
        // Without Arrow's own schema in the footer, every reader sees coded text as plain text.
        let options = ArrowWriterOptions::new()
            .with_properties(encodings(&schema, shared.row_group_bytes)?)
            .with_skip_arrow_metadata(true);
        Ok(self.open.insert(OpenFile {
            file: NewFile::create(&shared.root.join(&path))?,
            writer: ArrowWriter::try_new_with_options(Vec::new(), Arc::new(schema), options)?,
            entry: FileEntry { path, size: 0, rows: 0, footer_start: 0, footer: String::new(), chunks: Vec::new() },
        }))
    }

    /// Coded text is quickest where one batch after another shares the same `Arc` of values.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let batch = batch.project(&self.stored)?;
        let open = self.file()?;
        open.writer.write(&batch)?;
        open.entry.rows += batch.num_rows() as u64;
        open.write_finished_row_groups()
    }

    /// The rows in the file being written.
    pub fn file_rows(&self) -> u64 {
        self.open.as_ref().map_or(0, |open| open.entry.rows)
    }

    /// Ends the file being written, if any, and returns its path in the folder. The next batch begins another.
    /// Files are read in parallel, so a large table should have one for every million rows or so.
    pub fn end_file(&mut self) -> Result<Option<String>> {
        let Some(open) = self.open.take() else { return Ok(None) };
        let entry = open.finish(self.table.0.is_kept)?;
        let path = entry.path.clone();
        self.table.add(entry);
        Ok(Some(path))
    }

    pub fn close(mut self) -> Result<()> {
        self.end_file().map(drop)
    }

    pub(crate) fn close_even_if_empty(mut self) -> Result<()> {
        self.file()?;
        self.close()
    }
}
