//! A row group, cut into stretches of rows that threads decode on their own, each within its share of memory.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::{filter, take};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::error::ArrowError;
use eventrail_core::lock;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
    RowSelectionPolicy, RowSelector,
};
use parquet::basic::Encoding;
use parquet::file::metadata::ColumnChunkMetaData;

use super::file::ParquetFile;
use crate::block::{Block, RowNumbers};
use crate::formats::feed::{CELL_BYTES, Piece, batch_rows, guarded};
use crate::path::FieldPath;

/// Fewer values than this are not worth another reading of their dictionaries.
const STRETCH_VALUES: usize = if cfg!(test) { 1 << 10 } else { 8 << 20 };
/// Each stretch passes over the pages before it, so there are only a few for each thread.
const STRETCHES_PER_THREAD: usize = 4;
/// What a column holds while it is being decoded, at most, with writers' usual settings: a dictionary and a page.
const OPEN_COLUMN_BYTES: usize = 2 << 20;
/// With less room than this, a wide group's stretches would be so short that opening them took all the time.
const LEAST_ROOM: usize = if cfg!(test) { 1 << 16 } else { 64 << 20 };
/// How many columns of a wide group are open at once.
const BAND: usize = 8;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

pub struct Group {
    file: Arc<ParquetFile>,
    index: usize,
    first_row: u64,
    rows: usize,
    /// With each column in the form that it is decoded to.
    metadata: ArrowReaderMetadata,
    decoded: Vec<usize>,
    batch_rows: usize,
    stretch_rows: usize,
    /// Whether its columns would not fit in memory if all were open at once.
    is_wide: bool,
    /// Held by the stretch that is fetching its columns.
    fetching: Mutex<()>,
}

impl Group {
    pub fn new(file: &Arc<ParquetFile>, index: usize, first_row: u64) -> Result<Self> {
        let (group, plan) = (file.metadata.row_group(index), &file.plan);
        let (run, rows) = (&plan.origin.pass.run, usize::try_from(group.num_rows())?);
        let spared = file.spared_names(group);
        let decoded: Vec<usize> =
            (0..file.fields.len()).filter(|&it| !plan.uses[it].is_empty() && Some(it) != spared).collect();

        let mask = leaves(file, &decoded);
        let chunks = || (0..group.num_columns()).filter(|&leaf| mask.leaf_included(leaf)).map(|it| group.column(it));
        let sum = |of: fn(&ColumnChunkMetaData) -> i64, most: usize| {
            chunks().map(|chunk| (of(chunk) as usize).min(most)).fold(0, usize::saturating_add)
        };
        let values = sum(ColumnChunkMetaData::num_values, usize::MAX);
        let bytes = sum(ColumnChunkMetaData::uncompressed_size, usize::MAX);
        let row_bytes = (bytes.saturating_add(values.saturating_mul(CELL_BYTES)) / rows).max(1);
        let room = (run.memory / run.threads.max(1) / 4).max(LEAST_ROOM);
        let is_wide = decoded.len() > BAND && sum(ColumnChunkMetaData::uncompressed_size, OPEN_COLUMN_BYTES) > room;
        // Rows of lists can be passed over only by decoding them.
        let has_lists = chunks().any(|chunk| chunk.column_descr().max_rep_level() > 0);
        let most_stretches = run.threads.max(1) * if has_lists { 1 } else { STRETCHES_PER_THREAD };
        let stretch_rows = rows.div_ceil(values.div_ceil(STRETCH_VALUES).clamp(1, most_stretches));

        let form = |(column, field)| cheapest_form(field, file.chunk(group, column).is_some_and(is_coded), is_wide);
        let fields: Vec<FieldRef> = file.fields.iter().enumerate().map(form).collect();
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
        Ok(Self {
            file: file.clone(),
            index,
            first_row,
            rows,
            metadata: ArrowReaderMetadata::try_new(file.metadata.clone(), options)?,
            decoded,
            batch_rows: batch_rows(&plan.origin, row_bytes),
            stretch_rows: if is_wide { (room / row_bytes).clamp(1, stretch_rows) } else { stretch_rows },
            is_wide,
            fetching: Mutex::default(),
        })
    }

    pub fn into_stretches(self) -> impl Iterator<Item = Piece> + Send {
        let group = Arc::new(self);
        (0..group.rows).step_by(group.stretch_rows).map(move |start| {
            let rows = start..group.rows.min(start + group.stretch_rows);
            Box::new(Stretch { group: group.clone(), rows, batches: None }) as Piece
        })
    }

    fn reader(&self, rows: &Range<usize>, columns: &[usize], batch_rows: usize) -> Result<ParquetRecordBatchReader> {
        // Asking for one row past the end shows a group that holds more than it states.
        let wanted = rows.len() + usize::from(rows.end == self.rows);
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.handle.clone(), self.metadata.clone())
            .with_row_groups(vec![self.index])
            .with_row_selection(vec![RowSelector::skip(rows.start), RowSelector::select(wanted)].into())
            .with_row_selection_policy(RowSelectionPolicy::Selectors)
            .with_projection(leaves(&self.file, columns))
            .with_batch_size(batch_rows)
            .build()?)
    }

    fn fetch(&self) -> std::io::Result<()> {
        let (_alone, mask) = (lock(&self.fetching), leaves(&self.file, &self.decoded));
        let chunks = self.file.metadata.row_group(self.index).columns().iter().enumerate();
        let ranges = chunks.filter(|(leaf, _)| mask.leaf_included(*leaf)).map(|(_, chunk)| chunk.byte_range());
        self.file.handle.expect(ranges.map(|(start, length)| start..start + length))
    }

    fn batches(&self, rows: &Range<usize>) -> Result<Batches> {
        self.fetch()?;
        if !self.is_wide {
            return Ok(Box::new(self.reader(rows, &self.decoded, self.batch_rows)?));
        }
        let mut columns = Vec::new();
        for band in self.decoded.chunks(BAND) {
            let batch = self.reader(rows, band, rows.len() + 1)?.next().context(MISCOUNTED)??;
            for column in batch.columns() {
                columns.push(("", without_large_dictionary(column)?));
            }
        }
        let (all, step) = (RecordBatch::try_from_iter(columns)?, self.batch_rows);
        let starts = (0..all.num_rows()).step_by(step);
        Ok(Box::new(starts.map(move |start| Ok(all.slice(start, step.min(all.num_rows() - start))))))
    }
}

/// Of a struct, only the members that a path leads through are decoded.
fn leaves(file: &ParquetFile, columns: &[usize]) -> ProjectionMask {
    let schema = file.metadata.file_metadata().schema_descr();
    let is_used = |&leaf: &usize| {
        let (root, descriptor) = (schema.get_column_root_idx(leaf), schema.column(leaf));
        let leads_there = |path: &FieldPath| {
            path.members(file.fields[root].data_type())
                .0
                .iter()
                .zip(&descriptor.path().parts()[1..])
                .all(|(a, b)| a.1.name() == b)
        };
        columns.binary_search(&root).is_ok() && file.plan.uses[root].iter().any(leads_there)
    };
    ProjectionMask::leaves(schema, (0..schema.num_columns()).filter(is_used))
}

/// Text stays coded where the file has it so. Otherwise it is a view of its page, unless pages cannot be kept.
fn cheapest_form(field: &FieldRef, is_coded: bool, is_wide: bool) -> FieldRef {
    let data_type = match field.data_type() {
        text @ (DataType::Utf8 | DataType::Binary) if is_coded => {
            DataType::Dictionary(Box::new(DataType::UInt32), Box::new(text.clone()))
        }
        DataType::Utf8 if !is_wide => DataType::Utf8View,
        DataType::Binary if !is_wide => DataType::BinaryView,
        _ => return field.clone(),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

/// Whether every page refers to the dictionary. Asked for a dictionary, the reader would hash any that does not.
fn is_coded(chunk: &ColumnChunkMetaData) -> bool {
    const PLAIN_VALUE_BYTES: i64 = 4;
    let codings = [Encoding::RLE_DICTIONARY, Encoding::PLAIN_DICTIONARY];
    match chunk.page_encoding_stats_mask() {
        Some(pages) => codings.iter().any(|&coding| pages.is_only(coding)),
        None => {
            codings.iter().any(|&coding| chunk.encodings_mask().is_set(coding))
                && chunk.uncompressed_size() / PLAIN_VALUE_BYTES < chunk.num_values()
        }
    }
}

fn without_large_dictionary(column: &ArrayRef) -> Result<ArrayRef> {
    match column.as_any_dictionary_opt() {
        Some(coded) if coded.values().len() > column.len() => Ok(take(coded.values(), coded.keys(), None)?),
        _ => Ok(column.clone()),
    }
}

const MISCOUNTED: &str = "a row group does not hold the number of rows that it states";

struct Stretch {
    group: Arc<Group>,
    /// Those still to come.
    rows: Range<usize>,
    batches: Option<Batches>,
}

impl Stretch {
    fn read(&mut self) -> Result<Option<Block>> {
        let (group, plan) = (&self.group, &self.group.file.plan);
        let batches = match &mut self.batches {
            Some(batches) => batches,
            unopened => unopened.insert(guarded(&plan.origin, || group.batches(&self.rows))?),
        };
        let batch = guarded(&plan.origin, || batches.next().transpose())?;
        let rows = batch.as_ref().map_or(0, RecordBatch::num_rows);
        if rows > self.rows.len() || (rows == 0 && !self.rows.is_empty()) {
            return Err(plan.origin.damaged(MISCOUNTED).into());
        }
        let Some(batch) = batch else { return Ok(None) };
        let mut columns: Vec<Option<ArrayRef>> = vec![None; plan.uses.len()];
        for (&column, array) in group.decoded.iter().zip(batch.columns()) {
            columns[column] = Some(array.clone());
        }
        let first = group.first_row + self.rows.start as u64;
        let numbers = first..first + rows as u64;
        self.rows.start += rows;
        let deleted = group.file.deleted(numbers.clone());
        if deleted.is_empty() {
            return Ok(Some(Block::new(plan, columns, rows, RowNumbers::From(first))));
        }
        let is_live = |number: &u64| deleted.binary_search(&(number - 1)).is_err();
        let live = BooleanArray::from(Vec::from_iter(numbers.clone().map(|number| is_live(&number))));
        for column in columns.iter_mut().flatten() {
            *column = filter(column, &live)?;
        }
        Ok(Some(Block::new(plan, columns, rows - deleted.len(), RowNumbers::These(numbers.filter(is_live).collect()))))
    }
}

impl Iterator for Stretch {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
