//! Holds a new file's rows against the marks of the files that count.
//!
//! A sample can show that two files share rows, but not that one has all of the other's. That takes a proof: equal
//! totals, or both files' rows. Without one, nothing is dropped.

use anyhow::Result;
use eventrail_core::words::count;
use eventrail_core::{Fault, Remark, Run};
use hashbrown::HashMap;

use super::marker::{Spool, Stretches};
use super::marks::{Marks, Row, Total};

/// A file that has some of the new file's rows.
pub struct Sharer {
    pub fingerprint: String,
    marks: Marks,
    keys: Vec<u64>,
    /// How many of those keys the new file has.
    hits: usize,
}

impl Sharer {
    /// Those among some files whose marks are found in these rows.
    pub fn among(spool: &Spool<'_>, rows: &Stretches, known: &[(&String, &Marks)]) -> Result<Vec<Self>> {
        let keys: Vec<Vec<u64>> = known.iter().map(|(_, marks)| marks.keys()).collect();
        let mut found: HashMap<u64, bool> = keys.iter().flatten().map(|&key| (key, false)).collect();
        let Some(&greatest) = found.keys().max() else { return Ok(Vec::new()) };
        spool.each(rows, |row| {
            if let Some(is_found) = (row.key <= greatest).then(|| found.get_mut(&row.key)).flatten() {
                *is_found = true;
            }
        })?;
        let sharer = |(&(fingerprint, marks), keys): (&(&String, &Marks), Vec<u64>)| {
            let hits = keys.iter().filter(|key| found[*key]).count();
            (hits > 0).then(|| Self { fingerprint: fingerprint.clone(), marks: marks.clone(), keys, hits })
        };
        Ok(known.iter().zip(keys).filter_map(sharer).collect())
    }

    pub fn may_be_within(&self) -> bool {
        self.hits == self.keys.len()
    }

    /// False only of a row that it surely lacks.
    fn may_have(&self, row: &Row) -> bool {
        self.marks.spans(row.time) && self.marks.may_have(&self.keys, row.key)
    }

    /// Which of these files the totals prove to lie within the rows, each alone or all together.
    pub fn proven(spool: &Spool<'_>, rows: &Stretches, sharers: &[Self]) -> Result<Vec<bool>> {
        let (mut each, mut together) = (vec![Total::default(); sharers.len()], Total::default());
        let likely: Vec<_> = sharers.iter().enumerate().filter(|(_, it)| it.may_be_within()).collect();
        if likely.is_empty() {
            return Ok(vec![false; sharers.len()]);
        }
        spool.each(rows, |row| {
            let having = likely.iter().filter(|(_, it)| it.may_have(row));
            if having.inspect(|(index, _)| each[*index].add(row)).count() > 0 {
                together.add(row);
            }
        })?;
        let mut sum = Total::default();
        likely.iter().for_each(|(_, it)| sum.merge(it.marks.total));
        let is_proven =
            |(it, total): (&Self, Total)| it.may_be_within() && (sum == together || total == it.marks.total);
        Ok(sharers.iter().zip(each).map(is_proven).collect())
    }

    /// An estimate, unless its marks are complete.
    fn shared_rows(&self, new: &Marks) -> u64 {
        (self.marks.total.rows * self.hits as u64 / self.keys.len() as u64).min(new.total.rows)
    }

    /// Whether they share a tenth of the smaller file, and more than chance could make of a few repeats.
    fn shares_much(&self, new: &Marks) -> bool {
        let (shared, smaller) = (self.shared_rows(new), new.total.rows.min(self.marks.total.rows));
        (self.marks.is_complete || self.hits > 2) && shared * if shared < 10 { 2 } else { 10 } >= smaller
    }

    /// What to say of two files that both count.
    pub fn judge(&self, new: &Marks, [name, known]: [String; 2]) -> Result<Option<Remark>, Fault> {
        let shared = self.shared_rows(new);
        if new.has_ids && self.marks.has_ids {
            Ok(None)
        } else if self.shares_much(new) {
            Err(Fault::data(format!("{name} repeats rows of {known}"))
                .cause(format!(
                    "about {} of its {} rows have the same user, time and event, and neither file is known to hold \
                     all of the other's",
                    count(shared),
                    count(new.total.rows)
                ))
                .help(format!(
                    "if it takes that file's place, add --forget {known}; if not, leave it out; if both count, begin \
                     a state with --event-id, or with --order and a column that tells their rows apart"
                )))
        } else {
            let wording = "{file} seems to repeat about {rows:row} of {known}. Both count; if one takes the other's \
                place, give the other to --forget.";
            let remark = Remark::warning("overlapping_files", wording).count("rows", shared);
            Ok(Some(remark.text("file", name).text("known", known)))
        }
    }
}

/// The hashes of some files' rows, in order, by which many small files are held against one that is read only once.
#[derive(Default)]
pub struct Holders {
    sorted: HashMap<String, Vec<u64>>,
    rows: usize,
}

impl Holders {
    /// Whether every row of `inner` is in `outer` at least as often. False if the memory is too small to tell.
    pub fn is_within(
        &mut self,
        run: &Run,
        spool: &Spool<'_>,
        inner: &Stretches,
        (fingerprint, outer): (&str, &Stretches),
    ) -> Result<bool> {
        let [rows, outer_rows] = [inner, outer].map(|it| it.iter().map(|(_, rows)| rows).sum::<usize>());
        if rows > outer_rows || rows * 40 > run.memory {
            return Ok(false);
        }
        if !self.sorted.contains_key(fingerprint) && (self.rows + outer_rows) * size_of::<u64>() <= run.memory / 8 {
            let mut hashes = Vec::with_capacity(outer_rows);
            spool.each(outer, |row| hashes.push(row.whole))?;
            hashes.sort_unstable();
            self.rows += outer_rows;
            self.sorted.insert(fingerprint.into(), hashes);
        }
        let mut lacking: HashMap<u64, usize> = HashMap::with_capacity(rows);
        spool.each(inner, |row| *lacking.entry(row.whole).or_default() += 1)?;
        if let Some(sorted) = self.sorted.get(fingerprint) {
            let has = |(hash, times): (&u64, &usize)| {
                sorted.get(sorted.partition_point(|it| it < hash) + times - 1) == Some(hash)
            };
            return Ok(lacking.iter().all(has));
        }
        spool.each(outer, |row| {
            lacking.get_mut(&row.whole).into_iter().for_each(|left| *left = left.saturating_sub(1))
        })?;
        Ok(lacking.values().all(|&left| left == 0))
    }
}
