//! Parquet: a row group at a time, decoding only the columns that are needed, each in its cheapest form.

mod file;
mod footer;
mod group;
mod mapping;

use std::sync::Arc;

use anyhow::Result;
use arrow::array::new_empty_array;
use arrow::datatypes::{DataType, FieldRef};
use eventrail_core::arrays::time_type;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::schema::types::ColumnDescPtr;

use self::file::ParquetFile;
use self::group::Group;
use super::feed::{Feed, Piece, guarded};
use crate::block::{Block, RowNumbers};
use crate::handle::Handle;
use crate::origin::Origin;
use crate::plan::Plan;

struct Groups {
    file: Arc<ParquetFile>,
    next_group: usize,
    next_row: u64,
    /// What is left of the last group.
    stretches: Box<dyn Iterator<Item = Piece> + Send>,
    is_announced: bool,
}

pub fn open(handle: Handle, origin: &Origin) -> Result<Box<dyn Feed>> {
    origin.found_format(if origin.in_table().is_some() { "Delta Lake" } else { "Parquet" });
    // The Parquet schema alone decides types, so that they do not depend on which library wrote the file.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let mut metadata = footer::read(&handle, origin)?;
    if let Some(table) = origin.in_table() {
        metadata = guarded(origin, || mapping::mapped(&metadata, &table.columns))?;
    }
    let loaded = guarded(origin, || ArrowReaderMetadata::try_new(metadata.into(), options))?;
    let schema = loaded.parquet_schema();
    let mut all_leaves = schema.columns().iter();
    let fields: Vec<FieldRef> =
        loaded.schema().fields().iter().map(|it| with_wide_times(it, &mut all_leaves)).collect();
    let mut leaves = vec![None; fields.len()];
    for leaf in 0..schema.num_columns() {
        let root = schema.get_column_root_idx(leaf);
        if fields.get(root).is_some_and(|field| !field.data_type().is_nested()) {
            leaves[root] = Some(leaf);
        }
    }
    if fields.len() != schema.root_schema().get_fields().len() {
        return Err(origin.damaged("one of its columns is a group with no members").into());
    }
    let names = || fields.iter().map(|field| field.name().as_str());
    let plan = Plan::new(&origin.settled(names(), true)?, names())?;
    let file = Arc::new(ParquetFile { handle, metadata: loaded.metadata().clone(), fields, leaves, plan });
    Ok(Box::new(Groups {
        file,
        next_group: 0,
        next_row: 1,
        stretches: Box::new(std::iter::empty()),
        is_announced: false,
    }))
}

/// INT96 is an instant. As nanoseconds, which is the default, it would wrap outside the years 1677 to 2262.
fn with_wide_times(field: &FieldRef, leaves: &mut std::slice::Iter<ColumnDescPtr>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(members.iter().map(|it| with_wide_times(it, leaves)).collect()),
        DataType::List(item) => DataType::List(with_wide_times(item, leaves)),
        DataType::Map(entry, sorted) => DataType::Map(with_wide_times(entry, leaves), *sorted),
        _ if leaves.next().is_some_and(|leaf| leaf.physical_type() == Type::INT96) => time_type(),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

impl Feed for Groups {
    fn next(&mut self) -> Result<Option<Piece>> {
        let origin = &self.file.plan.origin;
        loop {
            if let Some(stretch) = self.stretches.next() {
                return Ok(Some(stretch));
            }
            let (index, first_row) = (self.next_group, self.next_row);
            let Some(group) = self.file.metadata.row_groups().get(index) else { break };
            let rows = u64::try_from(group.num_rows()).map_err(|_| origin.damaged("a count of rows is negative"))?;
            (self.next_group, self.next_row) = (index + 1, first_row.saturating_add(rows));
            if let Some(flag) = self.file.ruled_out_by(group) {
                let deleted = self.file.deleted(first_row..self.next_row).len() as u64;
                origin.findings().skip(flag, origin.file, rows - deleted);
            } else if rows > 0 {
                self.is_announced = true;
                self.file.check_size(group)?;
                let group = guarded(origin, || Group::new(&self.file, index, first_row))?;
                self.stretches = Box::new(group.into_stretches());
            }
        }
        if std::mem::replace(&mut self.is_announced, true) {
            return Ok(None);
        }
        // The columns of a file with no rows to read are still columns.
        let columns = self.file.fields.iter().map(|field| Some(new_empty_array(field.data_type()))).collect();
        let block = Block::new(&self.file.plan, columns, 0, RowNumbers::From(1));
        Ok(Some(Box::new(std::iter::once(Ok(block)))))
    }
}
