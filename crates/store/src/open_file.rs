//! One file of a table while it is being written: how it is encoded, and its checksums.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::{DataType, Field, Schema};
use eventrail_core::arrays::coded_text_type;
use eventrail_schema::FileEntry;
use eventrail_schema::events::{EVENT, EVENT_ROW, FIRST, TIME, is_helper};
use eventrail_schema::hash::checksum;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;

use crate::disk::NewFile;
use crate::row_group::{Cells, RowGroup};

const ROW_GROUP_ROWS: usize = 2 << 20;
const PAGE_ROWS: usize = 64 << 10;
/// What the writer holds for a value until its page ends, which a row group's size leaves out.
const OPEN_VALUE_BYTES: usize = 16;
/// What an open column's dictionary and zstd's tables take before they hold a value.
const OPEN_COLUMN_BYTES: usize = 64 << 10;
/// In a table too wide for all to have those, so many columns do.
const FEW_COLUMNS: usize = 32;
/// What the writer holds for each page, however empty, until its row group ends.
const PAGE_HEADER_BYTES: usize = 1 << 10;
/// Nearly every question decodes these, and times. They are bit-packed already, so zstd would save little and cost much.
const UNCOMPRESSED: [&str; 2] = [EVENT, FIRST];

/// The key in a field's metadata of what its writer knows of its values, and what that may be.
const HINT: &str = "hint";
const VARIED: &str = "varied";
const IN_RUNS: &str = "in runs";
const HASHES: &str = "hashes";

fn hinted(field: Field, hint: &str) -> Field {
    field.with_metadata([(HINT.to_owned(), hint.to_owned())])
}

/// A column of text whose values seldom repeat, so that a dictionary is not worth trying.
pub fn varied_text(name: &str) -> Field {
    hinted(Field::new(name, DataType::Utf8, true), VARIED)
}

/// A column of coded text in which a value fills a few rows together, and does not come again.
pub fn text_in_runs(name: &str) -> Field {
    hinted(Field::new(name, coded_text_type(), true), IN_RUNS)
}

/// A column of integers that nothing can make smaller.
pub fn hashes(name: &str) -> Field {
    hinted(Field::new(name, DataType::Int64, false), HASHES)
}

fn encodings(schema: &Schema, row_group_bytes: usize) -> Result<WriterProperties> {
    let all = schema.fields().len().max(1);
    let coded = if all > (row_group_bytes / OPEN_COLUMN_BYTES).max(256) { FEW_COLUMNS } else { all };
    let page_rows = (row_group_bytes / OPEN_VALUE_BYTES / coded).clamp(1 << 10, PAGE_ROWS);
    let pages = (2 * row_group_bytes / PAGE_HEADER_BYTES / all).max(2);
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_max_row_group_row_count(Some(ROW_GROUP_ROWS.min(pages * page_rows)))
        .set_data_page_row_count_limit(page_rows)
        .set_write_batch_size(page_rows.min(8 << 10))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    let is_index = schema.index_of(EVENT_ROW).is_ok();
    let is_events = is_index || schema.index_of(FIRST).is_ok();
    for (index, field) in schema.fields().iter().enumerate() {
        let column = || ColumnPath::from(field.name().as_str());
        // Properties come in the order in which they were met, so the last of thousands are mostly null.
        if index >= coded && !is_helper(field.name()) {
            properties = properties
                .set_column_dictionary_enabled(column(), false)
                .set_column_compression(column(), Compression::SNAPPY);
            continue;
        }
        if UNCOMPRESSED.contains(&field.name().as_str()) || matches!(field.data_type(), DataType::Timestamp(..)) {
            properties = properties.set_column_compression(column(), Compression::UNCOMPRESSED);
        }
        if let Some(hint) = field.metadata().get(HINT) {
            properties = properties.set_column_dictionary_enabled(column(), false);
            // With each length before its id, zstd stops at a false match in every id, and takes five times as long.
            properties = match hint.as_str() {
                VARIED => properties.set_column_encoding(column(), Encoding::DELTA_LENGTH_BYTE_ARRAY),
                IN_RUNS => properties.set_column_encoding(column(), Encoding::DELTA_BYTE_ARRAY),
                _ => properties.set_column_compression(column(), Compression::UNCOMPRESSED),
            };
            continue;
        }
        properties = match field.data_type() {
            DataType::Dictionary(..) if is_index => properties
                .set_column_dictionary_page_size_limit(column(), usize::MAX)
                .set_column_statistics_enabled(column(), EnabledStatistics::Chunk),
            DataType::Dictionary(..) => properties.set_column_dictionary_page_size_limit(column(), 16 << 20),
            // Times that are stored as they are, in one page, are used where they are read to.
            DataType::Timestamp(..) if is_events && field.name() == TIME => properties
                .set_column_data_page_row_count_limit(column(), ROW_GROUP_ROWS)
                .set_column_data_page_size_limit(column(), 8 * ROW_GROUP_ROWS + 1)
                .set_column_dictionary_enabled(column(), false)
                .set_column_statistics_enabled(column(), EnabledStatistics::Chunk),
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
pub struct OpenFile {
    file: NewFile,
    writer: SerializedFileWriter<Vec<u8>>,
    group: RowGroup,
    row_group_bytes: usize,
    pub entry: FileEntry,
}

impl OpenFile {
    pub fn create(root: &Path, path: String, schema: Schema, row_group_bytes: usize) -> Result<Self> {
        // Without Arrow's own schema in the footer, every reader sees coded text as plain text.
        let stored = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
        let writer = SerializedFileWriter::new(Vec::new(), stored, Arc::new(encodings(&schema, row_group_bytes)?))?;
        Ok(Self {
            file: NewFile::create(&root.join(&path))?,
            group: RowGroup::new(&writer, &schema)?,
            writer,
            row_group_bytes,
            entry: FileEntry { path, size: 0, rows: 0, footer_start: 0, footer: String::new(), chunks: Vec::new() },
        })
    }

    pub fn write(&mut self, columns: &[Cells], rows: usize) -> Result<()> {
        let (most_rows, mut start) = (self.writer.properties().max_row_group_row_count().unwrap_or(usize::MAX), 0);
        while start < rows {
            let end = rows.min(start + PAGE_ROWS.min(most_rows - self.group.rows));
            self.group.write(columns, start..end)?;
            if self.group.rows == most_rows || self.group.bytes() >= self.row_group_bytes {
                self.end_row_group()?;
            }
            start = end;
        }
        self.entry.rows += rows as u64;
        Ok(())
    }

    pub fn end_row_group(&mut self) -> Result<()> {
        if self.group.rows == 0 {
            return Ok(());
        }
        self.writer.inner_mut().reserve(self.group.bytes());
        self.group.close(self.writer.next_row_group()?)?;
        self.writer.flush()?;
        let bytes = std::mem::take(self.writer.inner_mut());
        let chunks = self.writer.flushed_row_groups().last().into_iter().flat_map(|group| group.columns());
        let sums = chunks.map(|chunk| {
            let (start, length) = chunk.byte_range();
            checksum(&bytes[(start - self.entry.size) as usize..][..length as usize])
        });
        self.entry.chunks.push(sums.collect::<Vec<_>>().join(" "));
        self.entry.size += bytes.len() as u64;
        Ok(self.file.write(&bytes)?)
    }

    pub fn finish(mut self, is_kept: bool) -> Result<FileEntry> {
        self.end_row_group()?;
        let footer = self.writer.into_inner()?;
        self.file.write(&footer)?;
        if is_kept {
            self.file.begin_sync();
        }
        let (footer_start, size) = (self.entry.size, self.entry.size + footer.len() as u64);
        Ok(FileEntry { size, footer_start, footer: checksum(&footer), ..self.entry })
    }
}
