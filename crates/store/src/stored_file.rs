//! Reads one Parquet file of a folder, checking each stretch against the manifest before it is decoded.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use bytes::{Buf, Bytes};
use eventrail_core::arrays::coded_text_type;
use eventrail_core::{Column, Fault};
use eventrail_schema::FileEntry;
use eventrail_schema::hash::checksum;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};

use crate::group_reader::GroupReader;
use crate::opened::Opened;

const MAGIC: &[u8] = b"PAR1";

pub(crate) fn damaged(path: &Path, cause: impl Display) -> Fault {
    Fault::data(format!("{} is damaged", path.display()))
        .cause(cause)
        .help("restore it from a copy, or run the stage that wrote it again")
}

/// The columns to read. They come in the file's order, so find them by name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns<'a> {
    /// All if `None`. A name that the file lacks is passed over.
    pub only: Option<&'a [&'a str]>,
    /// Text columns to read in the form that is quickest: as [`coded_text_type`], or as views where the file has no dictionary.
    pub coded: &'a [&'a str],
}

impl Columns<'_> {
    fn has(&self, name: &str) -> bool {
        self.only.is_none_or(|only| only.contains(&name))
    }
}

/// Columns that come beside a batch, by their names.
pub type CodedColumns<'a> = [(&'a str, Column)];

/// Checked stretches of a file, in order, by where they start.
#[derive(Clone)]
struct Stretches {
    size: u64,
    stretches: Vec<(u64, Bytes)>,
}

impl Stretches {
    fn from(&self, start: u64, at_least: usize) -> Result<Bytes, ParquetError> {
        let index = self.stretches.partition_point(|(first, _)| *first <= start).checked_sub(1);
        let found = index.map(|index| (&self.stretches[index].1, (start - self.stretches[index].0) as usize));
        let found = found.filter(|(bytes, offset)| offset + at_least <= bytes.len());
        found.map(|(bytes, offset)| bytes.slice(offset..)).ok_or(ParquetError::EOF("a page is out of place".into()))
    }
}

impl Length for Stretches {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Stretches {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.from(start, 0)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.from(start, length)?.slice(..length))
    }
}

#[derive(Clone, Debug)]
pub struct StoredFile {
    pub path: PathBuf,
    /// None in a folder with no manifest.
    pub entry: Option<FileEntry>,
    /// From the `key=value` folders above it.
    partitions: Vec<(String, String)>,
}

impl StoredFile {
    pub(crate) fn new(folder: &Path, path: &Path, entry: Option<FileEntry>) -> Self {
        let folders = path.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
        Self {
            path: folder.join(path),
            entry,
            partitions: folders.map(|(key, value)| (key.into(), value.into())).collect(),
        }
    }

    /// A file of one of our tables that was taken out of its folder.
    pub fn loose(path: PathBuf) -> Self {
        Self { path, entry: None, partitions: Vec::new() }
    }

    /// Runs a step of the Parquet reader, which may panic on a damaged file.
    fn decode<T, E: Display>(&self, step: impl FnOnce() -> Result<T, E>) -> Result<T, Fault> {
        let fault = |cause: String| match self.entry {
            Some(_) => damaged(&self.path, cause),
            None => Fault::data(format!("{} is damaged, or is not Parquet", self.path.display()))
                .cause(cause)
                .help("a table is a folder of whole Parquet files; `eventrail inspect` reads raw files"),
        };
        let outcome = catch_unwind(AssertUnwindSafe(step)).map_err(|_| fault("it cannot be decoded".into()))?;
        outcome.map_err(|error| fault(error.to_string()))
    }

    fn open(&self) -> Result<Opened, Fault> {
        Opened::new(&self.path, self.entry.as_ref().map(|entry| entry.size))
    }

    fn stretch(&self, file: &Opened, start: u64, length: u64, sum: &str) -> Result<(u64, Bytes), Fault> {
        // Read this way, the buffer need not be zeroed first. With its end aligned, so are the times in a last page.
        let lead = length.wrapping_neg() as usize % 8;
        let mut bytes = Vec::with_capacity(lead + length as usize);
        bytes.resize(lead, 0);
        file.read_into(&self.path, start, length, &mut bytes)?;
        let bytes = Bytes::from(bytes).slice(lead..);
        if checksum(&bytes) != sum {
            let end = start + length;
            return Err(damaged(&self.path, format!("bytes {start} to {end} do not match the manifest's checksum")));
        }
        Ok((start, bytes))
    }

    fn metadata(&self, file: &Opened) -> Result<ArrowReaderMetadata, Fault> {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let Some(entry) = &self.entry else { return self.decode(|| ArrowReaderMetadata::load(file, options)) };
        self.stretch(file, 0, MAGIC.len() as u64, &checksum(MAGIC))?;
        let footer = self.stretch(file, entry.footer_start, entry.size - entry.footer_start, &entry.footer)?;
        self.decode(|| ArrowReaderMetadata::load(&Stretches { size: entry.size, stretches: vec![footer] }, options))
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        let stored = RecordBatch::new_empty(self.metadata(&self.open()?)?.schema().clone());
        Ok(self.with_partitions(stored, Columns::default())?.schema())
    }

    /// Hands over the file's rows in order.
    pub fn read(&self, columns: Columns<'_>, mut each: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        self.read_with_codes(columns, &[], |batch, _| each(batch))
    }

    /// As [`Self::read`], but a column in `apart` comes beside the batch, and not in it, where the file has it coded.
    pub fn read_with_codes(
        &self,
        columns: Columns<'_>,
        apart: &[&str],
        mut each: impl FnMut(RecordBatch, &CodedColumns<'_>) -> Result<()>,
    ) -> Result<()> {
        self.read_groups(columns, apart, &|_| true, &mut each)
    }

    /// As [`Self::read_with_codes`], but only the row groups whose first column may have one of these texts, which
    /// are in order.
    pub fn read_among(
        &self,
        texts: &[&str],
        columns: Columns<'_>,
        mut each: impl FnMut(RecordBatch, &CodedColumns<'_>) -> Result<()>,
    ) -> Result<()> {
        let may_have = |group: &RowGroupMetaData| {
            let bounds = group.column(0).statistics().and_then(|it| it.min_bytes_opt().zip(it.max_bytes_opt()));
            bounds.is_none_or(|(least, most)| {
                texts.get(texts.partition_point(|it| it.as_bytes() < least)).is_some_and(|it| it.as_bytes() <= most)
            })
        };
        self.read_groups(columns, columns.coded, &may_have, &mut each)
    }

    fn read_groups(
        &self,
        columns: Columns<'_>,
        apart: &[&str],
        is_wanted: &dyn Fn(&RowGroupMetaData) -> bool,
        each: &mut dyn FnMut(RecordBatch, &CodedColumns<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut file = self.open()?;
        let metadata = self.metadata(&file)?;
        let fields = &metadata.schema().fields().clone();
        let wanted = (0..fields.len()).filter(|&index| columns.has(fields[index].name()));
        let mask = ProjectionMask::roots(metadata.parquet_schema(), wanted);
        let hints = fields.iter().map(|field| match field.data_type() {
            DataType::Utf8 if columns.coded.contains(&field.name().as_str()) => {
                let is_plain = |chunk: &ColumnChunkMetaData| {
                    chunk.column_path().parts()[0] == *field.name() && chunk.dictionary_page_offset().is_none()
                };
                let is_varied = metadata.metadata().row_groups().iter().flat_map(|group| group.columns()).any(is_plain);
                field.as_ref().clone().with_data_type(if is_varied { DataType::Utf8View } else { coded_text_type() })
            }
            _ => field.as_ref().clone(),
        });
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(hints.collect::<Vec<_>>())));
        let metadata = self.decode(|| ArrowReaderMetadata::try_new(metadata.metadata().clone(), options))?;

        for (index, group) in metadata.metadata().row_groups().iter().enumerate().filter(|it| is_wanted(it.1)) {
            let needed = group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
            let ranges = needed.map(|(_, chunk)| chunk.byte_range()).map(|(start, length)| start..start + length);
            let mut reader = match &self.entry {
                None => {
                    let mut file = self.open()?;
                    file.expect(ranges)?;
                    self.decode(|| GroupReader::of_any(file, &metadata, index, &mask))?
                }
                Some(entry) => {
                    file.expect(ranges)?;
                    let chunks = group.columns().iter().zip(entry.chunks[index].split(' ')).enumerate();
                    let stretches = chunks.filter(|(leaf, _)| mask.leaf_included(*leaf)).map(|(_, (chunk, sum))| {
                        let (start, length) = chunk.byte_range();
                        self.stretch(&file, start, length, sum)
                    });
                    let source = Stretches { size: entry.size, stretches: stretches.collect::<Result<_, _>>()? };
                    self.decode(|| GroupReader::of_ours(source, &metadata, index, &mask, apart))?
                }
            };
            while let Some((batch, beside)) = self.decode(|| reader.next())? {
                each(self.with_partitions(batch, columns)?, &beside)?;
            }
        }
        Ok(())
    }

    /// Checks every byte against the manifest, for a file that something else is about to read.
    pub fn verify(&self) -> Result<()> {
        let Some(entry) = &self.entry else { return Ok(()) };
        let file = self.open()?;
        for (row_group, sums) in self.metadata(&file)?.metadata().row_groups().iter().zip(&entry.chunks) {
            for (chunk, sum) in row_group.columns().iter().zip(sums.split(' ')) {
                let (start, length) = chunk.byte_range();
                self.stretch(&file, start, length, sum)?;
            }
        }
        Ok(())
    }

    fn with_partitions(&self, batch: RecordBatch, columns: Columns<'_>) -> Result<RecordBatch> {
        if self.partitions.is_empty() {
            return Ok(batch);
        }
        let (schema, mut arrays, rows) = batch.into_parts();
        let mut fields = schema.fields().to_vec();
        for (key, value) in self.partitions.iter().filter(|(key, _)| columns.has(key) && schema.index_of(key).is_err())
        {
            let text: ArrayRef = Arc::new(StringArray::new_repeated(value, rows));
            let array = if key == "date" { cast(&text, &DataType::Date32)? } else { text };
            fields.push(Arc::new(Field::new(key, array.data_type().clone(), true)));
            arrays.push(array);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)?)
    }
}
