//! The order of a run's rows: by a hash of the user, and each user's in stored order.

use std::cmp::Ordering;

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::{Column, Rows, Value};
use eventrail_schema::events::{EVENT, USER_ID};
use eventrail_source::{Dictionaries, FieldPath, to_column};

use super::format::{DEVICE, ORDER, SESSION_ID, is_property};
use crate::raw::order::digits_as_numbers;
use crate::shuffle::{Key, key_of};

/// What settles the order of rows of equal time, beside their names.
#[derive(Clone, Copy)]
pub struct Ties<'a> {
    /// One for each `--order`.
    pub order: &'a [Column],
    /// The properties in order of their names, and then the session's id.
    pub others: &'a [Column],
}

impl Ties<'_> {
    pub fn compare(self, a: usize, b: usize, by_name: Ordering) -> Ordering {
        let by = |columns: &[Column], compare: fn(&str, &str) -> Ordering| {
            let of = |column: &Column| match (column.get(a).spelt(), column.get(b).spelt()) {
                (Some(a), Some(b)) => compare(&a, &b),
                (a, b) => a.is_none().cmp(&b.is_none()),
            };
            columns.iter().map(of).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        by(self.order, digits_as_numbers).then(by_name).then_with(|| by(self.others, str::cmp))
    }
}

pub struct Sorted {
    /// The rows in their new order.
    pub rows: Vec<u32>,
    /// For each user, their key and where their rows start.
    pub keys: Vec<Key>,
    pub starts: Vec<usize>,
}

/// The ids must be coded. A row with no user is its device's.
pub fn sorted(batch: &RecordBatch, times: &[i64]) -> Result<Sorted> {
    let (users, devices) = (to_column(&batch[USER_ID])?, batch.column_by_name(DEVICE).map(to_column).transpose()?);
    let (devices, accounts) = (devices.unwrap_or_else(|| Column::nulls(times.len())), users.values().len());
    let owner = |row: usize| match users.code(row) {
        code if code < accounts => code as u32,
        _ => (accounts + devices.code(row).min(devices.values().len())) as u32,
    };
    let owners: Vec<u32> = (0..times.len()).map(owner).collect();
    let mut next = vec![0; accounts + devices.values().len() + 1];
    owners.iter().for_each(|&owner| next[owner as usize] += 1);
    let ids = users.values().iter().chain(devices.values().iter()).chain([Value::Null]).enumerate();
    let key = |(owner, id): (usize, Value<'_>)| (key_of(id.as_text().unwrap_or_default()), owner);
    let mut keyed: Vec<(Key, usize)> = ids.filter(|&(owner, _)| next[owner] > 0).map(key).collect();
    keyed.sort_unstable_by_key(|&(key, _)| u128::from(key[0]) << 64 | u128::from(key[1]));

    let (mut rows, mut starts, mut before) = (vec![0; times.len()], Vec::new(), 0);
    for &(_, owner) in &keyed {
        starts.push(before);
        before += std::mem::replace(&mut next[owner], before);
    }
    for (row, &owner) in (0..).zip(&owners) {
        rows[next[owner as usize]] = row;
        next[owner as usize] += 1;
    }
    let (time, mut ties) = (|row: &u32| times[*row as usize], Vec::new());
    for (&(_, owner), &start) in keyed.iter().zip(&starts) {
        let (own, mut at) = (&mut rows[start..next[owner]], start);
        if own.is_sorted_by(|a, b| time(a) < time(b)) {
            continue;
        }
        own.sort_by_key(time);
        for tied in own.chunk_by(|a, b| time(a) == time(b)) {
            ties.extend((tied.len() > 1).then_some(at..at + tied.len()));
            at += tied.len();
        }
    }
    if !ties.is_empty() {
        settle(batch, &mut rows, &ties)?;
    }
    Ok(Sorted { rows, keys: keyed.into_iter().map(|(key, _)| key).collect(), starts })
}

/// Puts in order each of some stretches of rows that have one time.
fn settle(batch: &RecordBatch, rows: &mut [u32], stretches: &[std::ops::Range<usize>]) -> Result<()> {
    let tied: Vec<u32> = stretches.iter().flat_map(|stretch| &rows[stretch.clone()]).copied().collect();
    let read =
        |name: &&str| FieldPath::within(0, "").read(&batch[name], Rows::These(&tied), &mut Dictionaries::default());
    let named = |fits: fn(&str) -> bool| {
        Vec::from_iter(batch.schema_ref().fields().iter().map(|it| it.name().as_str()).filter(|name| fits(name)))
    };
    let (mut order, mut others) = (named(|name| name.starts_with(ORDER)), named(is_property));
    order.sort_unstable_by_key(|&name| (name.len(), name));
    others.sort_unstable();
    others.extend(named(|name| name == SESSION_ID));
    let [order, others] = [order, others].map(|names| names.iter().map(read).collect::<Result<Vec<_>>>());
    let (ties, names) = (Ties { order: &order?, others: &others? }, read(&EVENT)?);
    let (mut places, mut done) = (Vec::from_iter(0..tied.len()), 0);
    for stretch in stretches {
        let places = &mut places[done..done + stretch.len()];
        places.sort_by(|&a, &b| ties.compare(a, b, names.text(a).cmp(&names.text(b))));
        rows[stretch.clone()].iter_mut().zip(&*places).for_each(|(row, &place)| *row = tied[place]);
        done += stretch.len();
    }
    Ok(())
}
