//! What a part of `rows` says of its users: their keys, and their first time on each of their days.
//!
//! These lists are columns of the part's own file, so that they are written, checked and lost with its rows. Each fills
//! the top of its column, and is read no further.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, Int64Type};
use eventrail_core::{Calendar, Zone, mask_of};
use eventrail_schema::events::FIRST;
use eventrail_store::{Columns, StoredFile, hashes};

use crate::shuffle::Key;

const KEY_HIGH: &str = "_own_key_high";
const KEY_LOW: &str = "_own_key_low";
/// Where each user's days end.
const DAYS_END: &str = "_own_days_end";
const DAY: &str = "_own_day";

pub fn is_index(column: &str) -> bool {
    [FIRST, KEY_HIGH, KEY_LOW, DAYS_END, DAY].contains(&column)
}

/// For users with these keys, whose rows start at these places among some times.
pub fn columns(keys: &[Key], starts: &[usize], times: &[i64], zone: &Zone) -> Vec<(Field, ArrayRef)> {
    let (rows, mut calendar, mut days, mut ends) = (times.len(), Calendar::of_days(zone), Vec::new(), Vec::new());
    for (&start, &end) in starts.iter().zip(starts[1..].iter().chain([&rows])) {
        let mut day_end = i64::MIN;
        for &time in &times[start..end] {
            if time >= day_end {
                days.push(time);
                day_end = calendar.day_and_end(time).1;
            }
        }
        ends.push(days.len() as i64);
    }
    let at_top = |field: Field, mut values: Vec<i64>| {
        let present = NullBuffer::new(mask_of(0..values.len(), rows));
        values.resize(rows, 0);
        (field.with_nullable(true), Arc::new(Int64Array::new(values.into(), Some(present))) as ArrayRef)
    };
    let half = |half: usize| keys.iter().map(|key| key[half] as i64).collect();
    let firsts = BooleanArray::from(mask_of(starts.iter().copied(), rows));
    vec![
        (Field::new(FIRST, DataType::Boolean, false), Arc::new(firsts)),
        at_top(hashes(KEY_HIGH), half(0)),
        at_top(hashes(KEY_LOW), half(1)),
        at_top(Field::new(DAYS_END, DataType::Int64, true), ends),
        at_top(hashes(DAY), days),
    ]
}

#[derive(Debug)]
struct ListsEnded;

impl fmt::Display for ListsEnded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the lists have ended")
    }
}

fn lists<const N: usize>(file: &StoredFile, names: [&str; N]) -> Result<[Vec<i64>; N]> {
    let mut lists = names.map(|_| Vec::new());
    let outcome = file.read(Columns { only: Some(&names), coded: &[] }, |batch| {
        ensure!(batch.num_columns() == N, "{} does not list its users", file.path.display());
        for (list, name) in lists.iter_mut().zip(names) {
            let column = batch[name].as_primitive::<Int64Type>();
            list.extend_from_slice(&column.values()[..column.len() - column.null_count()]);
        }
        ensure!(batch.columns().iter().any(|column| column.null_count() == 0), ListsEnded);
        Ok(())
    });
    outcome.or_else(|error| error.downcast().map(|ListsEnded| ())).map(|()| lists)
}

fn paired(high: &[i64], low: &[i64]) -> Vec<Key> {
    high.iter().zip(low).map(|(&high, &low)| [high as u64, low as u64]).collect()
}

/// One for each row that `_first` marks, in rising order.
pub fn keys(file: &StoredFile) -> Result<Vec<Key>> {
    lists(file, [KEY_HIGH, KEY_LOW]).map(|[high, low]| paired(&high, &low))
}

/// The keys, where each user's days end, and a time on each of those days.
pub fn days(file: &StoredFile) -> Result<(Vec<Key>, Vec<u32>, Vec<i64>)> {
    let [high, low, ends, days] = lists(file, [KEY_HIGH, KEY_LOW, DAYS_END, DAY])?;
    Ok((paired(&high, &low), ends.into_iter().map(|end| end as u32).collect(), days))
}
