//! Arrow's arrays as columns of values, uncopied where their layout allows, and columns as arrays again.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Date32Array, DictionaryArray, Float64Array, Int64Array, StringArray,
    StringBuilder, TimestampMicrosecondArray, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, TimeUnit, UInt32Type};
use eventrail_core::arrays::{time_array, time_type};
use eventrail_core::number::Number;
use eventrail_core::{Column, Value, ValueList, Values};

use super::from_text::{from_json, from_text};
use super::to_text::plain_text;
use super::types::stored_type;

/// Remembers the dictionaries that it last met, so that batches which share one also share what is worked out from it.
#[derive(Default)]
pub struct Dictionaries(Vec<Known>);

struct Known {
    array: ArrayRef,
    is_text: bool,
    values: Arc<Values>,
    /// With the wanted column that they were judged as.
    are_plain: Option<(usize, bool)>,
}

impl Dictionaries {
    const MOST: usize = 32;

    pub fn column(&mut self, array: &ArrayRef) -> Result<Column> {
        self.convert(array, false)
    }

    /// With every value as text.
    pub fn text(&mut self, array: &ArrayRef) -> Result<Column> {
        self.convert(array, true)
    }

    fn convert(&mut self, array: &ArrayRef, as_text: bool) -> Result<Column> {
        let Some(coded) = array.as_any_dictionary_opt() else {
            return Ok(match array.as_boolean_opt().filter(|_| !as_text) {
                Some(truths) => Column::booleans(truths.iter()),
                None => Column::plain(values(array, as_text)?),
            });
        };
        // A dictionary that no decoder holds any more will not come again.
        self.0.retain(|known| Arc::strong_count(&known.array) > 1);
        let values = match self.0.iter().find(|it| it.is_text == as_text && Arc::ptr_eq(&it.array, coded.values())) {
            Some(known) => known.values.clone(),
            None => {
                let (array, values) = (coded.values().clone(), Arc::new(values(coded.values(), as_text)?));
                let known = Known { array, is_text: as_text, values: values.clone(), are_plain: None };
                self.0.extend((self.0.len() < Self::MOST).then_some(known));
                values
            }
        };
        Ok(Column::of_keys(cast(coded.keys(), &DataType::UInt32)?.as_primitive::<UInt32Type>(), values))
    }

    /// Whether a dictionary's values are all plain ids, which is worked out once. False for any other values.
    pub(crate) fn are_plain(
        &mut self,
        wanted: usize,
        values: &Arc<Values>,
        is_plain: impl Fn(Value<'_>) -> bool,
    ) -> bool {
        let known = self.0.iter_mut().find(|known| Arc::ptr_eq(&known.values, values));
        known.is_some_and(|known| {
            *known.are_plain.get_or_insert_with(|| (wanted, values.iter().all(is_plain))) == (wanted, true)
        })
    }
}

pub fn to_column(array: &ArrayRef) -> Result<Column> {
    Dictionaries::default().column(array)
}

pub fn to_text(array: &ArrayRef) -> Result<Column> {
    Dictionaries::default().text(array)
}

fn values(array: &ArrayRef, as_text: bool) -> Result<Values> {
    /// A float holds every decimal of 15 digits.
    const EXACT: u128 = 10_u128.pow(15);
    let integers = |array: &ArrayRef| anyhow::Ok(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone());
    let data_type = match array.data_type() {
        DataType::Utf8 => return Ok(Values::Texts(array.as_string().clone())),
        other if as_text || other.is_nested() => DataType::Utf8,
        _ => stored_type(array)?,
    };
    Ok(match data_type {
        DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 => Values::Integers(integers(array)?),
        DataType::Float64 => Values::Floats(cast(array, &data_type)?.as_primitive::<Float64Type>().clone()),
        // Through its shortest digits, 0.1 stays 0.1.
        DataType::Float32 => Values::Floats(plain_text(array)?.iter().map(|text| text?.parse().ok()).collect()),
        DataType::Boolean => Values::Listed(
            cast(array, &data_type)?.as_boolean().iter().map(|it| it.map_or(Value::Null, Value::Boolean)).collect(),
        ),
        DataType::Date32 => {
            let days = cast(array, &data_type)?;
            Values::Listed(
                days.as_primitive::<Date32Type>().iter().map(|it| it.map_or(Value::Null, Value::Date)).collect(),
            )
        }
        DataType::Timestamp(..) => Values::Times(integers(&cast(array, &time_type())?)?),
        DataType::Decimal128(_, scale @ ..=22) => {
            let decimals = cast(array, &data_type)?;
            let (decimals, one) = (decimals.as_primitive::<Decimal128Type>(), 10_f64.powi(scale.into()));
            match decimals.iter().flatten().all(|digits| digits.unsigned_abs() < EXACT) {
                true => Values::Floats(decimals.unary(|digits| digits as i64 as f64 / one)),
                false => Values::Views(plain_text(array)?),
            }
        }
        _ => Values::Views(plain_text(array)?),
    })
}

fn texts<'a>(values: impl ExactSizeIterator<Item = Value<'a>>) -> StringArray {
    let mut texts = StringBuilder::with_capacity(values.len(), 16 * values.len());
    values.for_each(|value| texts.append_option(value.spelt()));
    texts.finish()
}

/// The column's codes and values, if it has fewer values than rows or can be made to.
fn coded(column: &Column) -> (UInt32Array, Arc<Values>) {
    let column = &if column.repeating_codes().is_some() { column.clone() } else { column.distinct() };
    let mut codes = column.codes().map(|codes| codes.to_vec()).unwrap_or_default();
    let has_nulls =
        column.values().iter().any(Value::is_null) || codes.iter().max() >= Some(&(column.values().len() as u32));
    let nulls = has_nulls.then(|| {
        let is_valid: BooleanBuffer = column.mask(|value| !value.is_null());
        (!&is_valid).set_indices().for_each(|row| codes[row] = 0);
        NullBuffer::new(is_valid)
    });
    // A null row's code must be in range.
    let values = match column.values().is_empty() {
        true => Arc::new(Values::Listed(ValueList::from_iter([Value::Null]))),
        false => column.values().clone(),
    };
    (UInt32Array::new(codes.into(), nulls), values)
}

/// For the types that properties have on disk, and for coded text.
pub fn to_array(column: &Column, data_type: &DataType) -> Result<ArrayRef> {
    macro_rules! typed {
        ($array:ty, $pattern:pat => $value:expr) => {
            column
                .iter()
                .map(|value| match value {
                    $pattern => Some(Some($value)),
                    Value::Null => Some(None),
                    _ => None,
                })
                .collect::<Option<$array>>()
        };
    }
    let typed: Option<ArrayRef> = match data_type {
        DataType::Utf8 => return Ok(Arc::new(texts(column.iter()))),
        nested if nested.is_nested() && !matches!(nested, DataType::Dictionary(..)) => {
            return from_json(column.iter().map(Value::spelt), nested);
        }
        DataType::Dictionary(..) => {
            let (codes, values) = coded(column);
            let values = match &*values {
                Values::Texts(values) if values.null_count() == 0 => values.clone(),
                other => texts(other.iter().map(|value| if value.is_null() { Value::Text("") } else { value })),
            };
            return Ok(Arc::new(DictionaryArray::try_new(codes, Arc::new(values))?));
        }
        integer if integer.is_signed_integer() => typed!(Int64Array, Value::Integer(whole) => whole).map(|it| Arc::new(it) as _),
        DataType::Float64 => {
            typed!(Float64Array, value @ (Value::Float(_) | Value::Integer(_)) => Number::of(value).map_or(f64::NAN, Number::real)).map(|it| Arc::new(it) as _)
        }
        DataType::Boolean => typed!(BooleanArray, Value::Boolean(truth) => truth).map(|it| Arc::new(it) as _),
        DataType::Date32 => typed!(Date32Array, Value::Date(day) => day).map(|it| Arc::new(it) as _),
        DataType::Timestamp(TimeUnit::Microsecond, _) => typed!(TimestampMicrosecondArray, Value::Time(time) => time).map(time_array),
        _ => None,
    };
    match typed {
        Some(array) => Ok(cast(&array, data_type)?),
        None => {
            let (codes, values) = coded(column);
            Ok(take(&from_text(&texts(values.iter()), data_type)?, &codes, None)?)
        }
    }
}
