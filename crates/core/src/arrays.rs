//! The column types of our tables, and checked access to them.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{
    ArrayRef, AsArray, Decimal128Array, DictionaryArray, ListArray, RecordBatch, TimestampMicrosecondArray, UInt32Array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Decimal128Type, Field, TimeUnit};

use crate::amount::{self, Amount};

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

/// Whether it is text, plain or coded.
pub fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(codes, values) => (&**codes, &**values) == (&DataType::UInt32, &DataType::Utf8),
        other => *other == DataType::Utf8,
    }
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

/// A stored column that may hold no null.
pub fn filled_column(batch: &RecordBatch, name: &str, wanted: &DataType) -> Result<ArrayRef> {
    let column = column_as(batch, name, wanted)?;
    anyhow::ensure!(column.logical_null_count() == 0, "column `{name}` has a null");
    Ok(column)
}

/// Makes list columns out of their items, given the length of each row.
pub fn lists_of(lengths: impl IntoIterator<Item = usize>) -> impl Fn(ArrayRef) -> ArrayRef {
    let offsets = OffsetBuffer::from_lengths(lengths);
    move |items| {
        let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        Arc::new(ListArray::new(field, offsets.clone(), items, None))
    }
}

/// Amounts as they are stored, with null for [`amount::NONE`].
pub fn amount_array(amounts: impl IntoIterator<Item = Amount>) -> ArrayRef {
    let amounts: Decimal128Array = amounts.into_iter().map(|it| (it != amount::NONE).then_some(it)).collect();
    Arc::new(amounts.with_data_type(amount::STORED))
}

/// The inverse of [`amount_array`].
pub fn amounts_in(array: &ArrayRef) -> Vec<Amount> {
    array.as_primitive::<Decimal128Type>().iter().map(|it| it.unwrap_or(amount::NONE)).collect()
}

/// A nested array with what `change` makes of its children, in their own types. None if it changes none.
pub fn with_children(
    array: &ArrayRef,
    change: impl Fn(&ArrayRef) -> anyhow::Result<Option<ArrayRef>>,
) -> anyhow::Result<Option<ArrayRef>> {
    let (data, mut children, mut is_changed) = (array.to_data(), Vec::new(), false);
    for child in data.child_data() {
        let changed = change(&arrow::array::make_array(child.clone()))?;
        is_changed |= changed.is_some();
        children.push(changed.map_or_else(|| child.clone(), |it| it.to_data()));
    }
    Ok(is_changed.then(|| data.into_builder().child_data(children).build()).transpose()?.map(arrow::array::make_array))
}
