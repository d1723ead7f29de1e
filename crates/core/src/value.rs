//! One value of a property or an expression, and lists of them.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use arrow::datatypes::DataType;
use hashbrown::{DefaultHashBuilder, HashTable};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::arrays::time_type;
use crate::format_date;

/// A nested value is its JSON text.
#[derive(Clone, Copy, Debug, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970.
    Time(i64),
    Text(&'a str),
    /// Text that compares by its numbered parts.
    Version(&'a str),
}

impl<'a> Value<'a> {
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    #[inline]
    pub fn as_text(self) -> Option<&'a str> {
        match self {
            Self::Text(text) | Self::Version(text) => Some(text),
            _ => None,
        }
    }

    /// As text, which is borrowed where it is text already.
    #[inline]
    pub fn spelt(self) -> Option<std::borrow::Cow<'a, str>> {
        match self {
            Self::Null => None,
            Self::Text(text) | Self::Version(text) => Some(text.into()),
            other => Some(other.to_string().into()),
        }
    }

    /// Its variant's number, and its bits or else its text.
    #[inline]
    pub fn into_parts(self) -> (u8, u64, &'a str) {
        match self {
            Self::Null => (0, 0, ""),
            Self::Boolean(value) => (1, value.into(), ""),
            Self::Integer(value) => (2, value as u64, ""),
            Self::Float(value) => (3, value.to_bits(), ""),
            Self::Date(value) => (4, value as u64, ""),
            Self::Time(value) => (5, value as u64, ""),
            Self::Text(text) => (Self::TEXT, 0, text),
            Self::Version(text) => (7, 0, text),
        }
    }

    /// The variants from this number on hold text.
    pub const TEXT: u8 = 6;

    #[inline]
    pub(crate) fn from_parts(variant: u8, bits: u64, text: &'a str) -> Self {
        match variant {
            0 => Self::Null,
            1 => Self::Boolean(bits != 0),
            2 => Self::Integer(bits as i64),
            3 => Self::Float(f64::from_bits(bits)),
            4 => Self::Date(bits as i32),
            5 => Self::Time(bits as i64),
            Self::TEXT => Self::Text(text),
            _ => Self::Version(text),
        }
    }
}

impl<'a> Value<'a> {
    /// Appends a byte with its variant and the width of a number, then that number: its bits, or the length of its
    /// text, which follows.
    #[inline]
    pub fn pack(self, bytes: &mut Vec<u8>) {
        let (variant, bits, text) = self.into_parts();
        let number = bits | text.len() as u64;
        let width = 8 - number.leading_zeros() as usize / 8;
        let mut head = [variant | (width as u8) << 4; 9];
        head[1..].copy_from_slice(&number.to_le_bytes());
        bytes.extend_from_slice(&head);
        bytes.truncate(bytes.len() - 8 + width);
        bytes.extend_from_slice(text.as_bytes());
    }

    /// The variant, the number and the length of the head of the packed value that some bytes start with.
    #[inline(always)]
    fn head(bytes: &[u8]) -> (u8, u64, usize) {
        let Some((&first, rest)) = bytes.split_first() else { return (0, 0, 0) };
        let width = usize::from(first >> 4);
        let number = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word) & u64::MAX.unbounded_shr(64 - 8 * width as u32),
            None => rest[..width].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
        };
        (first & 15, number, 1 + width)
    }

    #[inline(always)]
    pub fn unpack(bytes: &'a [u8]) -> Self {
        match Self::head(bytes) {
            (variant @ Self::TEXT.., length, head) => simdutf8::basic::from_utf8(&bytes[head..][..length as usize])
                .map_or(Self::Null, |text| Self::from_parts(variant, 0, text)),
            (variant, bits, _) => Self::from_parts(variant, bits, ""),
        }
    }

    #[inline(always)]
    pub(crate) fn packed_text(bytes: &[u8]) -> Option<&[u8]> {
        let (variant, length, head) = Self::head(bytes);
        (variant >= Self::TEXT).then(|| &bytes[head..][..length as usize])
    }

    #[inline(always)]
    pub fn packed_length(bytes: &[u8]) -> usize {
        let (variant, number, head) = Self::head(bytes);
        head + if variant < Self::TEXT { 0 } else { number as usize }
    }
}

impl<'a> From<Option<&'a str>> for Value<'a> {
    #[inline]
    fn from(text: Option<&'a str>) -> Self {
        text.map_or(Self::Null, Self::Text)
    }
}

/// The same type and the same bits.
impl PartialEq for Value<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => crate::search::is_same(a, b),
            _ => self.into_parts() == other.into_parts(),
        }
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.into_parts() {
            (Self::TEXT.., _, text) => state.write(text.as_bytes()),
            (_, bits, _) => state.write_u64(bits),
        }
    }
}

/// A whole number has no point, so that `7` has one text whether a file holds it as an integer or a float. A time
/// always has six digits of a second, so that text order is time order.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PLAIN: std::ops::Range<f64> = 1.0 / (1_u64 << 30) as f64..(1_u128 << 70) as f64;
        match *self {
            Self::Null => f.write_str("null"),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) if value == 0.0 || PLAIN.contains(&value.abs()) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:e}"),
            Self::Date(day) => f.write_str(&format_date(day)),
            Self::Time(time) => match Timestamp::from_microsecond(time) {
                Ok(time) => write!(f, "{time:.6}"),
                Err(_) => write!(f, "{time} microseconds since 1970"),
            },
            Self::Text(text) | Self::Version(text) => f.write_str(text),
        }
    }
}

/// The type of a column, over all the files that have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Integer,
    Float,
    Boolean,
    Date,
    Time,
    /// Some file types it as a number, and another does not, or no one type holds them all.
    Mixed,
}

impl Kind {
    pub fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Dictionary(_, values) => Self::of(values),
            DataType::Boolean => Self::Boolean,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(..) => Self::Time,
            // These can be past the largest signed integer, and a float would round them.
            DataType::UInt64 | DataType::Decimal128(16.., 0) => Self::Mixed,
            other if other.is_integer() => Self::Integer,
            other if other.is_numeric() => Self::Float,
            _ => Self::Text,
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Text | Self::Mixed => DataType::Utf8,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Boolean => DataType::Boolean,
            Self::Date => DataType::Date32,
            Self::Time => time_type(),
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Float | Self::Mixed)
    }

    /// The kind of a column that has this one in one file or shard, and `other` in another.
    #[must_use]
    pub fn with(self, other: Self) -> Self {
        match self {
            _ if self == other => self,
            _ if self.is_numeric() || other.is_numeric() => Self::Mixed,
            _ => Self::Text,
        }
    }
}

/// Values of any types, which own their text.
#[derive(Clone, Debug, Default)]
pub struct ValueList {
    /// A variant, and the bits of a value or else where its text starts and how long it is.
    cells: Vec<(u8, u32, u64)>,
    text: String,
}

impl ValueList {
    #[inline]
    pub fn push(&mut self, value: Value<'_>) {
        let (variant, bits, text) = value.into_parts();
        self.cells.push((
            variant,
            text.len() as u32,
            if variant < Value::TEXT { bits } else { self.text.len() as u64 },
        ));
        self.text.push_str(text);
    }

    /// Null past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Value<'_> {
        match self.cells.get(index) {
            None => Value::Null,
            Some(&(variant @ Value::TEXT.., length, start)) => {
                Value::from_parts(variant, 0, &self.text[start as usize..][..length as usize])
            }
            Some(&(variant, _, bits)) => Value::from_parts(variant, bits, ""),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.cells[..]) + self.text.len()
    }
}

impl<'a> FromIterator<Value<'a>> for ValueList {
    fn from_iter<Values: IntoIterator<Item = Value<'a>>>(values: Values) -> Self {
        let mut list = Self::default();
        values.into_iter().for_each(|value| list.push(value));
        list
    }
}

/// Numbers values from 0 as they are met.
#[derive(Clone, Debug, Default)]
pub struct Distinct {
    values: ValueList,
    numbers: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Distinct {
    #[inline]
    pub fn number(&mut self, value: Value<'_>) -> u32 {
        let Self { values, numbers, hasher } = self;
        let (hash, own) = (hasher.hash_one(value), |&number: &u32| values.get(number as usize));
        if let Some(&number) = numbers.find(hash, |number| own(number) == value) {
            return number;
        }
        let number = values.len() as u32;
        numbers.insert_unique(hash, number, |number| hasher.hash_one(own(number)));
        values.push(value);
        number
    }

    #[inline]
    pub fn find(&self, value: Value<'_>) -> Option<u32> {
        self.numbers.find(self.hasher.hash_one(value), |&number| self.values.get(number as usize) == value).copied()
    }

    pub fn values(&self) -> &ValueList {
        &self.values
    }

    pub fn into_values(self) -> ValueList {
        self.values
    }

    pub fn clear(&mut self) {
        if !self.values.is_empty() {
            self.values.cells.clear();
            self.values.text.clear();
            self.numbers.clear();
            self.numbers.shrink_to(64, |_| 0);
        }
    }
}
