//! Decodes one row group into batches, each column in the quickest way that it allows.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{FieldRef, Schema};
use eventrail_core::Column;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::pages::{Codes, is_plain, read_plain};

/// Small enough that a batch's columns stay in the cache while they are worked on.
const BATCH_ROWS: usize = 32 << 10;
const BATCH_BYTES: usize = 4 << 20;

/// Columns that come beside a batch, by their names.
type Beside<'a> = Vec<(&'a str, Column)>;

pub struct GroupReader<'a> {
    library: Option<ParquetRecordBatchReader>,
    /// Whole columns, each with its place in a batch.
    plain: Vec<(usize, FieldRef, ArrayRef)>,
    coded: Vec<(&'a str, Codes)>,
    batch_rows: usize,
    done: usize,
    rows: usize,
}

impl<'a> GroupReader<'a> {
    fn new(metadata: &ArrowReaderMetadata, index: usize, mask: &ProjectionMask) -> Result<Self> {
        let group = metadata.metadata().row_group(index);
        let chunks = group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
        let row_bytes = chunks.map(|(_, chunk)| 4 + (chunk.uncompressed_size() / group.num_rows().max(1)) as usize);
        // A power of two divides our pages evenly.
        let batch_rows = 1 << (BATCH_BYTES / row_bytes.sum::<usize>().max(1)).clamp(1, BATCH_ROWS).ilog2();
        let rows = group.num_rows().try_into()?;
        Ok(Self { library: None, plain: Vec::new(), coded: Vec::new(), batch_rows, done: 0, rows })
    }

    fn with_library(
        mut self,
        source: impl ChunkReader + 'static,
        metadata: &ArrowReaderMetadata,
        index: usize,
        mask: ProjectionMask,
    ) -> Result<Self> {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source, metadata.clone());
        let builder = builder.with_row_groups(vec![index]).with_projection(mask).with_batch_size(self.batch_rows);
        self.library = Some(builder.build()?);
        Ok(self)
    }

    /// For a file that any program may have written.
    pub fn of_any(
        source: impl ChunkReader + 'static,
        metadata: &ArrowReaderMetadata,
        index: usize,
        mask: &ProjectionMask,
    ) -> Result<Self> {
        Self::new(metadata, index, mask)?.with_library(source, metadata, index, mask.clone())
    }

    /// A column in `apart` comes beside the batches, and not in them, if it is coded.
    pub fn of_ours(
        source: impl ChunkReader + Clone + 'static,
        metadata: &ArrowReaderMetadata,
        index: usize,
        mask: &ProjectionMask,
        apart: &[&'a str],
    ) -> Result<Self> {
        let (mut own, schema) = (Self::new(metadata, index, mask)?, metadata.parquet_schema());
        let (chunks, mut others, mut roots) = (metadata.metadata().row_group(index).columns(), Vec::new(), Vec::new());
        for (leaf, chunk) in chunks.iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf)) {
            let root = schema.get_column_root_idx(leaf);
            let field = &metadata.schema().fields()[root];
            let pages = || SerializedPageReader::new(Arc::new(source.clone()), chunk, own.rows, None);
            let name = apart.iter().find(|name| *name == field.name());
            if let Some(name) = name.filter(|_| Codes::can_read(chunk, field.data_type())) {
                own.coded.push((name, Codes::new(Box::new(pages()?), chunk, field.data_type())?));
                continue;
            }
            if is_plain(chunk, field.data_type()) {
                own.plain.push((roots.len(), field.clone(), read_plain(pages()?, field.data_type(), own.rows)?));
            } else {
                others.push(leaf);
            }
            roots.extend((roots.last() != Some(&root)).then_some(root));
        }
        match others.is_empty() {
            true => Ok(own),
            false => own.with_library(source, metadata, index, ProjectionMask::leaves(schema, others)),
        }
    }

    pub fn next(&mut self) -> Result<Option<(RecordBatch, Beside<'a>)>> {
        let (mut fields, mut arrays, mut rows) = (Vec::new(), Vec::new(), self.batch_rows.min(self.rows - self.done));
        if let Some(library) = &mut self.library {
            let Some(batch) = library.next().transpose()? else { return Ok(None) };
            (fields, arrays, rows) = (batch.schema().fields().to_vec(), batch.columns().to_vec(), batch.num_rows());
        } else if rows == 0 {
            return Ok(None);
        }
        for (place, field, array) in &self.plain {
            fields.insert(*place, field.clone());
            arrays.insert(*place, array.slice(self.done, rows));
        }
        self.done =
            Some(self.done + rows).filter(|&done| done <= self.rows).context("it has more rows than it states")?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let beside =
            self.coded.iter_mut().map(|(name, codes)| Ok((*name, codes.next(rows)?))).collect::<Result<_>>()?;
        Ok(Some((RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)?, beside)))
    }
}
