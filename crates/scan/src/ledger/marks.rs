//! What the ledger remembers of a file's rows, by which it knows them in another file.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// A larger file keeps more marks, so that a small piece of it is still noticed.
const ROWS_FOR_EACH_MARK: u64 = 2_048;
const LEAST_MARKS: u64 = 128;
const MOST_MARKS: usize = 8_192;
const DIGITS: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    pub time: i64,
    /// A hash of who did what and when, which no change of format alters.
    pub key: u64,
    /// A hash of that and of its properties.
    pub whole: u64,
}

/// Equal for the same rows in any order, and all but surely for no others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub rows: u64,
    sum: u64,
}

impl Total {
    pub fn add(&mut self, row: &Row) {
        self.merge(Self { rows: 1, sum: row.whole });
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self { rows: self.rows + other.rows, sum: self.sum.wrapping_add(other.sum) };
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    pub total: Total,
    /// Its first and last time; none if it has no rows.
    pub times: Option<(i64, i64)>,
    /// Whether each row has an event id, by which its repeats are dropped anyway.
    pub has_ids: bool,
    /// Whether `least` has every key.
    pub is_complete: bool,
    /// The least keys, in order, in hexadecimal. As one text they cost little until they are needed.
    least: String,
}

impl Marks {
    pub fn keys(&self) -> Vec<u64> {
        let number = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        self.least.as_bytes().chunks(DIGITS).filter_map(number).collect()
    }

    pub fn spans(&self, time: i64) -> bool {
        self.times.is_some_and(|(first, last)| (first..=last).contains(&time))
    }

    /// False only of a key that it surely lacks. `keys` are its own, which a caller reads once.
    pub fn may_have(&self, keys: &[u64], key: u64) -> bool {
        let is_unmarked = !self.is_complete && keys.last().is_some_and(|&last| key > last);
        is_unmarked || keys.binary_search(&key).is_ok()
    }

    /// False only if the other file surely lacks one of these rows.
    pub fn may_lie_in(&self, other: &Self) -> bool {
        let is_between = self.times.is_some_and(|(first, last)| other.spans(first) && other.spans(last));
        if !is_between || self.total.rows > other.total.rows {
            return false;
        }
        let keys = other.keys();
        self.keys().into_iter().all(|key| other.may_have(&keys, key))
    }
}

pub fn meet(a: Option<(i64, i64)>, b: Option<(i64, i64)>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
}

/// Marks while they are being made.
#[derive(Default)]
pub struct Draft {
    total: Total,
    times: Option<(i64, i64)>,
    pub lacks_ids: bool,
    keys: Vec<u64>,
    /// No key from this one on is among the least.
    limit: Option<u64>,
}

impl Draft {
    pub fn add(&mut self, rows: &[Row]) {
        for row in rows {
            self.total.add(row);
            let (first, last) = self.times.unwrap_or((row.time, row.time));
            self.times = Some((first.min(row.time), last.max(row.time)));
        }
        self.keys.extend(rows.iter().map(|row| row.key).filter(|&key| self.limit.is_none_or(|limit| key < limit)));
        if self.keys.len() > 2 * MOST_MARKS {
            self.keep(MOST_MARKS);
        }
    }

    fn keep(&mut self, most: usize) {
        self.keys.sort_unstable();
        self.keys.dedup();
        self.limit = self.keys.get(most).copied().or(self.limit);
        self.keys.truncate(most);
    }

    pub fn finish(mut self) -> Marks {
        self.keep(((self.total.rows / ROWS_FOR_EACH_MARK).max(LEAST_MARKS) as usize).min(MOST_MARKS));
        Marks {
            total: self.total,
            times: self.times,
            has_ids: !self.lacks_ids,
            is_complete: self.limit.is_none(),
            least: self.keys.iter().map(|key| format!("{key:0DIGITS$x}")).collect(),
        }
    }
}
