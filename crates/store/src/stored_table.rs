//! A table's files, and its rows as users see them.

use std::path::Path;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use eventrail_core::Run;
use eventrail_schema::TableEntry;
use eventrail_schema::events::is_helper;

use crate::ordered::{OrderedRows, Sorter};
use crate::stored_file::{Columns, StoredFile};

/// It has at least one file.
#[derive(Clone, Debug)]
pub struct StoredTable {
    pub files: Vec<StoredFile>,
    columns: Vec<String>,
    order: Vec<String>,
}

impl StoredTable {
    pub(crate) fn listed(folder: &Path, entry: &TableEntry) -> Self {
        let files = entry.files.iter().map(|file| StoredFile::new(folder, Path::new(&file.path), Some(file.clone())));
        Self { files: files.collect(), columns: entry.columns.clone(), order: entry.order.clone() }
    }

    pub(crate) fn unlisted(files: Vec<StoredFile>) -> Self {
        Self { files, columns: Vec::new(), order: Vec::new() }
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        self.files[0].schema()
    }

    /// Known only from a manifest.
    pub fn rows(&self) -> Option<u64> {
        self.files.iter().map(|file| file.entry.as_ref().map(|entry| entry.rows)).sum()
    }

    /// The whole table for a user, in memory.
    pub fn read_in_order(&self) -> Result<RecordBatch> {
        let mut batches = Vec::new();
        for file in self.files.iter().filter(|_| self.order.is_empty()) {
            file.read(Columns::default(), |batch| self.for_users(&batch).map(|batch| batches.push(batch)))?;
        }
        match batches.first() {
            Some(first) => Ok(concat_batches(first.schema_ref(), &batches)?),
            None => self.in_order(&Run::default(), |batch| Ok(batch.clone()))?.into_batch(),
        }
    }

    /// The rows that `narrow` keeps from each batch, in their printing order and without helper columns. They no longer
    /// need the table's files.
    pub fn in_order(&self, run: &Run, narrow: impl Fn(&RecordBatch) -> Result<RecordBatch>) -> Result<OrderedRows> {
        let schema = self.schema()?;
        let mut sorter = Sorter::new(run, schema.clone(), &self.order)?;
        for file in &self.files {
            file.read(Columns::default(), |batch| sorter.add(narrow(&batch)?))?;
        }
        sorter.finish(self.shown(&schema))
    }

    /// The first rows as they are stored, from no more files than hold them.
    pub fn first_rows(&self, run: &Run, wanted: usize) -> Result<OrderedRows> {
        let schema = self.schema()?;
        let (mut sorter, mut left) = (Sorter::new(run, schema.clone(), &[])?, wanted);
        for file in &self.files {
            if left == 0 {
                break;
            }
            file.read(Columns::default(), |batch| {
                let taken = left.min(batch.num_rows());
                left -= taken;
                sorter.add(batch.slice(0, taken))
            })?;
        }
        sorter.finish(self.shown(&schema))
    }

    /// A stored batch with its columns in their documented order, and without the helpers.
    pub fn for_users(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(batch.project(&self.shown(batch.schema_ref()))?)
    }

    fn shown(&self, schema: &SchemaRef) -> Vec<usize> {
        let name = |index: usize| schema.field(index).name();
        // Any other name that starts with `_` is the user's own, unless it orders the table.
        let is_ours = |name: &String| is_helper(name) || (name == "_row" && self.order.contains(name));
        let mut shown: Vec<usize> = (0..schema.fields().len()).filter(|&index| !is_ours(name(index))).collect();
        shown.sort_by_key(|&index| self.columns.iter().position(|column| column == name(index)));
        shown
    }
}
