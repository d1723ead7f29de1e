//! The groups of `--by` and `--per`: their values, their order and their columns.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use hashbrown::{DefaultHashBuilder, HashTable};
use serde::{Deserialize, Serialize};

use crate::columns::{column_as, free_name};

/// More groups than this are refused: a column with so many values is an id.
pub const MAX_GROUPS: usize = 100_000;

/// One value for each group column, as text.
pub type Group = Vec<Option<String>>;

/// What a value is when it is not being carried as text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Integer,
    Float,
    Boolean,
    Date,
}

impl Kind {
    pub fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Dictionary(_, values) => Self::of(values),
            DataType::Boolean => Self::Boolean,
            DataType::Date32 => Self::Date,
            // It can be past the largest signed integer.
            DataType::UInt64 => Self::Text,
            other if other.is_integer() => Self::Integer,
            other if other.is_numeric() => Self::Float,
            _ => Self::Text,
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Text => DataType::Utf8,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Boolean => DataType::Boolean,
            Self::Date => DataType::Date32,
        }
    }

    /// A value as a column of this kind spells it: `1` is `1.0` among floats. None if it cannot be one.
    pub fn spell(self, value: &str) -> Option<String> {
        let typed = cast(&StringArray::from(vec![value]), &self.data_type()).ok()?;
        let texts = cast(&typed, &DataType::Utf8).ok()?;
        texts.is_valid(0).then(|| texts.as_string::<i32>().value(0).into())
    }

    fn compare(self, a: &str, b: &str) -> Ordering {
        let by_value = match self {
            Self::Integer => a.parse::<i64>().ok().cmp(&b.parse().ok()),
            Self::Float => a.parse::<f64>().unwrap_or(f64::NAN).total_cmp(&b.parse().unwrap_or(f64::NAN)),
            Self::Text | Self::Boolean | Self::Date => Ordering::Equal,
        };
        by_value.then_with(|| a.cmp(b))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupColumn {
    pub name: String,
    pub kind: Kind,
}

impl GroupColumn {
    pub fn field(&self) -> Field {
        Field::new(&self.name, self.kind.data_type(), true)
    }

    /// The group columns, as they are named in a table that has these columns of its own.
    pub fn beside(groups: &[Self], own: &[impl AsRef<str>]) -> Vec<Self> {
        let mut columns: Vec<Self> = Vec::new();
        for Self { name, kind } in groups {
            let is_own = |name: &str| own.iter().any(|own| own.as_ref() == name);
            let name = free_name(name, |name| is_own(name) || columns.iter().any(|column| column.name == name));
            columns.push(Self { name, kind: *kind });
        }
        columns
    }

    /// Value order, text by its bytes, null last.
    pub fn compare(columns: &[Self], a: &[Option<String>], b: &[Option<String>]) -> Ordering {
        let each = columns.iter().zip(a.iter().zip(b)).map(|(column, values)| match values {
            (Some(a), Some(b)) => column.kind.compare(a, b),
            (a, b) => a.is_none().cmp(&b.is_none()),
        });
        each.fold(Ordering::Equal, Ordering::then)
    }

    /// The typed columns of a table whose rows have these groups.
    pub fn arrays<'a>(columns: &[Self], rows: impl Iterator<Item = &'a Group> + Clone) -> Result<Vec<ArrayRef>> {
        let array = |(index, column): (usize, &Self)| {
            let texts: ArrayRef = Arc::new(rows.clone().map(|group| group[index].as_deref()).collect::<StringArray>());
            Ok(cast(&texts, &column.kind.data_type())?)
        };
        columns.iter().enumerate().map(array).collect()
    }
}

/// Numbers groups as they are met. The numbers mean nothing outside it, so results are merged by value.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    groups: Vec<Group>,
    numbers: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

fn hash_of<'a>(hasher: &DefaultHashBuilder, values: impl Iterator<Item = Option<&'a str>>) -> u64 {
    let mut state = hasher.build_hasher();
    values.for_each(|value| value.hash(&mut state));
    state.finish()
}

impl Groups {
    /// The number of the group with these values.
    pub fn number<'a>(&mut self, values: impl Iterator<Item = Option<&'a str>> + Clone) -> Result<u32> {
        let Self { groups, numbers, hasher } = self;
        let hash = hash_of(hasher, values.clone());
        let texts = |number: u32| groups[number as usize].iter().map(Option::as_deref);
        if let Some(&number) = numbers.find(hash, |&number| texts(number).zip(values.clone()).all(|(a, b)| a == b)) {
            return Ok(number);
        }
        if groups.len() == MAX_GROUPS {
            anyhow::bail!(
                "--by and --per make more than {MAX_GROUPS} groups\n  \
                 help:  group by a column with fewer values or by a longer period, or narrow the rows with --where"
            );
        }
        let number = groups.len() as u32;
        numbers.insert_unique(hash, number, |&number| hash_of(hasher, texts(number)));
        groups.push(values.map(|value| value.map(str::to_owned)).collect());
        Ok(number)
    }

    /// The number of each row's group in a stored table.
    pub fn number_rows(&mut self, columns: &[GroupColumn], batch: &RecordBatch) -> Result<Vec<u32>> {
        let texts = columns.iter().map(|column| column_as(batch, &column.name, &DataType::Utf8));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let texts: Vec<&StringArray> = texts.iter().map(AsArray::as_string).collect();
        (0..batch.num_rows())
            .map(|row| self.number(texts.iter().map(|text| text.is_valid(row).then(|| text.value(row)))))
            .collect()
    }

    pub fn get(&self, number: u32) -> &Group {
        &self.groups[number as usize]
    }

    /// In order of their numbers.
    pub fn all(&self) -> &[Group] {
        &self.groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_by_value_text_by_bytes_and_null_last() {
        let sorted = |kind| {
            let columns = [GroupColumn { name: "size".into(), kind }];
            let mut groups: Vec<Group> = [None, Some("9"), Some("10")].map(|v| vec![v.map(String::from)]).into();
            groups.sort_by(|a, b| GroupColumn::compare(&columns, a, b));
            groups.into_iter().map(|group| group[0].clone().unwrap_or("null".into())).collect::<Vec<_>>()
        };
        assert_eq!(sorted(Kind::Integer), ["9", "10", "null"]);
        assert_eq!(sorted(Kind::Text), ["10", "9", "null"]);
    }

    #[test]
    fn too_many_groups_are_refused() {
        let mut groups = Groups::default();
        for value in 0..MAX_GROUPS {
            assert_eq!(groups.number([Some(value.to_string().as_str())].into_iter()).unwrap(), value as u32);
        }
        assert_eq!(groups.number([Some("7")].into_iter()).unwrap(), 7);
        assert!(groups.number([None].into_iter()).unwrap_err().to_string().contains("--by"));
    }
}
