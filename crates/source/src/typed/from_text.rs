//! Text back to the type that a property has on disk.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use arrow::array::{
    ArrayBuilder, ArrayRef, ListArray, MapArray, NullBufferBuilder, StringArray, StringBuilder, StructArray,
    TimestampMicrosecondArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, FieldRef, Fields, TimeUnit};
use eventrail_core::json::{Flaw, Scanner};
use eventrail_core::search::is_same;
use eventrail_core::time::{DayOrder, Written};

/// For the types that properties have on disk, but the nested ones.
pub fn from_text(texts: &StringArray, data_type: &DataType) -> Result<ArrayRef> {
    match data_type {
        DataType::Utf8 => Ok(Arc::new(texts.clone())),
        DataType::Timestamp(TimeUnit::Microsecond, zone) => {
            let times = texts.iter().map(|text| text.map(time).transpose());
            Ok(Arc::new(times.collect::<Result<TimestampMicrosecondArray>>()?.with_timezone_opt(zone.clone())))
        }
        _ => Ok(cast_with_options(texts, data_type, &CastOptions { safe: false, ..CastOptions::default() })?),
    }
}

fn time(text: &str) -> Result<i64> {
    let time = Written::parse(text).and_then(|it| Some(it.clock_time(DayOrder::DayFirst)? - it.offset?));
    time.with_context(|| format!("{text:?} is not a time"))
}

/// For the nested types that properties have on disk.
pub fn from_json(texts: impl Iterator<Item = Option<impl AsRef<str>>>, data_type: &DataType) -> Result<ArrayRef> {
    let mut column = Nested::new(data_type);
    for text in texts {
        let added = column.add(&mut Scanner::new(text.as_ref().map_or("null", AsRef::as_ref)));
        added.map_err(|flaw| anyhow!("a nested value is not JSON of its type: {flaw}"))?;
    }
    column.finish()
}

/// A column that is filled in one pass over each value's JSON.
enum Nested<'a> {
    Plain(&'a DataType, StringBuilder),
    Struct(&'a Fields, Vec<Self>, NullBufferBuilder),
    List(&'a FieldRef, Box<Self>, Lengths),
    /// Its entry, whether its keys are in order, and the keys and values.
    Map(&'a FieldRef, bool, StringBuilder, Box<Self>, Lengths),
}

type Lengths = (Vec<usize>, NullBufferBuilder);

impl<'a> Nested<'a> {
    fn new(data_type: &'a DataType) -> Self {
        let (nulls, of) = (NullBufferBuilder::new(0), |field: &'a FieldRef| Self::new(field.data_type()));
        match data_type {
            DataType::Struct(fields) => Self::Struct(fields, fields.iter().map(of).collect(), nulls),
            DataType::List(item) => Self::List(item, of(item).into(), (Vec::new(), nulls)),
            DataType::Map(entry, is_sorted) => match entry.data_type() {
                DataType::Struct(fields) if fields.len() == 2 => {
                    Self::Map(entry, *is_sorted, StringBuilder::new(), of(&fields[1]).into(), (Vec::new(), nulls))
                }
                _ => Self::Plain(data_type, StringBuilder::new()),
            },
            _ => Self::Plain(data_type, StringBuilder::new()),
        }
    }

    fn add_null(&mut self) {
        match self {
            Self::Plain(_, texts) => texts.append_null(),
            Self::Struct(_, members, nulls) => {
                members.iter_mut().for_each(Self::add_null);
                nulls.append_null();
            }
            Self::List(.., (lengths, nulls)) | Self::Map(.., (lengths, nulls)) => {
                lengths.push(0);
                nulls.append_null();
            }
        }
    }

    fn add(&mut self, scanner: &mut Scanner<'_>) -> Result<(), Flaw> {
        match self {
            Self::Plain(_, texts) => texts.append_option(scanner.value()?.text()),
            _ if scanner.peek() == Some(b'n') => scanner.value().map(|_| self.add_null())?,
            Self::Struct(fields, members, nulls) => {
                // Members come in the fields' order, and those that are left out are null.
                let mut ahead = fields.iter().zip(members);
                scanner.keys_until(|scanner, key| {
                    let key = key.text().unwrap_or_default();
                    loop {
                        match ahead.next().ok_or("the struct has no such member in that place")? {
                            (field, member) if is_same(field.name(), &*key) => {
                                return member.add(scanner).map(|()| false);
                            }
                            (_, member) => member.add_null(),
                        }
                    }
                })?;
                ahead.for_each(|(_, member)| member.add_null());
                nulls.append_non_null();
            }
            Self::List(_, items, (lengths, nulls)) => {
                let mut length = 0;
                scanner.each_element(|scanner| items.add(scanner).map(|()| length += 1))?;
                lengths.push(length);
                nulls.append_non_null();
            }
            Self::Map(_, _, keys, values, (lengths, nulls)) => {
                let before = keys.len();
                scanner.keys_until(|scanner, key| {
                    keys.append_option(key.text());
                    values.add(scanner).map(|()| false)
                })?;
                lengths.push(keys.len() - before);
                nulls.append_non_null();
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<ArrayRef> {
        Ok(match self {
            Self::Plain(data_type, mut texts) => from_text(&texts.finish(), data_type)?,
            Self::Struct(fields, members, mut nulls) => {
                let (rows, members) = (nulls.len(), members.into_iter().map(Self::finish).collect::<Result<_>>()?);
                Arc::new(StructArray::try_new_with_length(fields.clone(), members, nulls.finish(), rows)?)
            }
            Self::List(item, items, (lengths, mut nulls)) => {
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(ListArray::try_new(item.clone(), offsets, items.finish()?, nulls.finish())?)
            }
            Self::Map(entry, is_sorted, mut keys, values, (lengths, mut nulls)) => {
                let DataType::Struct(fields) = entry.data_type() else {
                    anyhow::bail!("a map's entries are not structs")
                };
                let parts = vec![from_text(&keys.finish(), fields[0].data_type())?, values.finish()?];
                let (offsets, entries) =
                    (OffsetBuffer::from_lengths(lengths), StructArray::try_new(fields.clone(), parts, None)?);
                Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls.finish(), is_sorted)?)
            }
        })
    }
}
