//! Rows as a format's reader hands them over: decoded, and not yet judged.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, DictionaryArray, TimestampMicrosecondArray, UInt32Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use eventrail_core::arrays::with_children;
use eventrail_core::time::{Clocks, TimeReader};
use eventrail_core::words::excerpt;
use eventrail_core::{Column, Fault, Rows, Zone};

use crate::path::FieldPath;
use crate::plan::Plan;
use crate::typed::{Dictionaries, stored_type, to_text};

pub const MALFORMED: &str = "malformed row";

pub struct Block {
    pub plan: Arc<Plan>,
    /// One for each of the file's own columns; none where it was not decoded.
    pub columns: Vec<Option<ArrayRef>>,
    pub rows: usize,
    pub numbers: RowNumbers,
    /// Rows that are not in the columns, because they could not be taken apart.
    pub bad: Vec<BadRow>,
    /// For each column of a format that has no types, whether it writes any value as a number.
    pub has_numbers: Vec<bool>,
}

impl Block {
    pub fn new(plan: &Arc<Plan>, columns: Vec<Option<ArrayRef>>, rows: usize, numbers: RowNumbers) -> Self {
        Self { plan: plan.clone(), columns, rows, numbers, bad: Vec::new(), has_numbers: Vec::new() }
    }

    /// The values at a path, in some rows. They are null where the column was not decoded.
    pub fn values(&self, path: &FieldPath, rows: Rows<'_>, dictionaries: &mut Dictionaries) -> Result<Column> {
        let Some(root) = self.array(path.column())? else { return Ok(Column::nulls(rows.len())) };
        let origin = &self.plan.origin;
        let is_utc = origin.rules.clocks.zone == Zone::default();
        let root = if is_utc { root } else { placed(&root, &origin.rules.clocks)?.unwrap_or(root) };
        path.read(&root, rows, dictionaries).with_context(|| format!("in {}", origin.name))
    }

    pub fn unreadable(&self, row: usize, value: &str, path: &FieldPath, kind: &str) -> Fault {
        let (value, column) = (excerpt(value), excerpt(&self.plan.spelt(path)));
        let place = format!("{}, {} {}", self.plan.origin.name, self.numbers.noun(), self.numbers.of(row));
        Fault::data(format!("{place}: cannot read \"{value}\" in column `{column}` as {kind}"))
    }

    /// The type that holds the values at a path.
    pub fn data_type(&self, path: &FieldPath) -> Result<DataType> {
        self.array(path.column())?.map_or(Ok(DataType::Null), |root| Ok(path.data_type(&stored_type(&root)?)))
    }

    pub fn array(&self, column: usize) -> Result<Option<ArrayRef>> {
        let Some(key) = column.checked_sub(self.columns.len()) else { return Ok(self.columns[column].clone()) };
        Ok(Some(Arc::new(DictionaryArray::try_new(
            UInt32Array::from_value(0, self.rows),
            self.plan.constants[key].clone(),
        )?)))
    }
}

/// With the times that have no zone, at any depth, placed in that of the input. None if it has none.
fn placed(array: &ArrayRef, clocks: &Clocks) -> Result<Option<ArrayRef>> {
    match array.data_type() {
        naive @ DataType::Timestamp(_, None) => {
            let times = TimeReader::new(clocks, &|| &None).read(array, &|| to_text(array))?;
            let placed = times.failures.is_empty().then(|| TimestampMicrosecondArray::new(times.values, times.nulls));
            Ok(placed.map(|placed| cast(&placed, naive)).transpose()?)
        }
        nested if nested.is_nested() => with_children(array, |child| placed(child, clocks)),
        _ => Ok(None),
    }
}

/// Counted from 1.
pub enum RowNumbers {
    From(u64),
    These(Vec<u64>),
    Lines(Vec<u64>),
}

impl RowNumbers {
    pub fn of(&self, row: usize) -> u64 {
        match self {
            Self::From(first) => first + row as u64,
            Self::These(numbers) | Self::Lines(numbers) => numbers.get(row).copied().unwrap_or(0),
        }
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::From(_) | Self::These(_) => "row",
            Self::Lines(_) => "line",
        }
    }
}

/// A row that fails the run, unless `--skip-bad-rows` sets it aside.
pub struct BadRow {
    pub number: u64,
    pub reason: &'static str,
    pub detail: String,
    pub fault: Fault,
    /// False where setting it aside would hide the loss of other rows.
    pub can_be_skipped: bool,
}
