//! The columns of a stored batch, in the types that `sessionize` writes.

use anyhow::{Context, Result};
use arrow::array::{AsArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::TimestampMicrosecondType;
use eventrail_schema::events::FIRST;

fn mistyped(name: &str) -> String {
    format!("column `{name}` is not of the type that sessionize writes")
}

pub fn times(batch: &RecordBatch, name: &str) -> Result<Option<ScalarBuffer<i64>>> {
    let times =
        |column: &arrow::array::ArrayRef| Some(column.as_primitive_opt::<TimestampMicrosecondType>()?.values().clone());
    batch.column_by_name(name).map(|column| times(column).with_context(|| mistyped(name))).transpose()
}

/// Marks each user's first row.
pub fn firsts(batch: &RecordBatch) -> Result<&BooleanBuffer> {
    Ok(batch.column_by_name(FIRST).and_then(AsArray::as_boolean_opt).with_context(|| mistyped(FIRST))?.values())
}
