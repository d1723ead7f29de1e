//! The column types of our tables, and checked access to them.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, DictionaryArray, RecordBatch, TimestampMicrosecondArray, UInt32Array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, TimeUnit};

/// Microseconds in UTC.
pub fn time_type() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

pub fn time_array(times: impl Into<TimestampMicrosecondArray>) -> ArrayRef {
    Arc::new(times.into().with_timezone("UTC"))
}

/// Text as codes into a dictionary, which is quick to write and to read. On disk it is plain text.
pub fn coded_text_type() -> DataType {
    DataType::Dictionary(Box::new(DataType::UInt32), Box::new(DataType::Utf8))
}

/// A column of [`coded_text_type`].
pub fn coded(codes: Vec<u32>, values: ArrayRef) -> Result<ArrayRef> {
    Ok(Arc::new(DictionaryArray::try_new(UInt32Array::from(codes), values)?))
}

/// A column in the type that we document, whichever near type another writer gave it.
pub fn column_as(batch: &RecordBatch, name: &str, wanted: &DataType) -> Result<ArrayRef> {
    let column = batch.column_by_name(name).with_context(|| format!("the table has no column `{name}`"))?;
    cast_with_options(column, wanted, &CastOptions { safe: false, ..CastOptions::default() })
        .with_context(|| format!("column `{name}` is {}, and cannot be read as {wanted}", column.data_type()))
}

/// A property's name in a table of ours: `raw_NAME` where the name is taken.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = name.to_owned();
    while is_taken(&name) {
        name.insert_str(0, "raw_");
    }
    name
}
