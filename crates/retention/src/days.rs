//! One user's rows, parted into days.
//!
//! A day is whatever the caller numbers: a local date, or 24 hours from a start.

use std::ops::Range;

use anyhow::Result;
use eventrail_schema::retention::amount::Amount;
use eventrail_timeline::Timeline;

use crate::measure::Measure;

/// Scratch that is filled again for each user. Its lists have one entry for each day that has a row.
#[derive(Default)]
pub(crate) struct Days {
    /// Rising.
    pub numbers: Vec<i32>,
    /// Where each day's rows end. The first day's begin at `first_row`.
    ends: Vec<usize>,
    first_row: usize,
    /// The rows in order of their days, where that is not their order in time. Positions above then index this.
    untangled: Vec<usize>,
    /// Empty where every event is a return event.
    active: Vec<bool>,
    /// For each day, every measure.
    values: Vec<Amount>,
}

impl Days {
    /// `day_of` gives a time's day, and a later time before which that day surely lasts.
    #[inline]
    pub fn part(&mut self, times: &[i64], rows: Range<usize>, mut day_of: impl FnMut(i64) -> (i32, i64)) {
        self.numbers.clear();
        self.ends.clear();
        self.untangled.clear();
        self.first_row = rows.start;
        let mut row = rows.start;
        while row < rows.end {
            let (day, until) = day_of(times[row]);
            if self.numbers.last().is_some_and(|&last| day < last) {
                return self.untangle(times, rows, day_of);
            }
            // Most users have one day, so the last row is asked first.
            row = match times[rows.end - 1] < until {
                true => rows.end,
                false => row + times[row..].iter().take_while(|&&time| time < until).count(),
            };
            self.extend_to(day, row);
        }
    }

    #[inline]
    fn extend_to(&mut self, day: i32, end: usize) {
        if self.numbers.last() == Some(&day) {
            self.ends.pop();
        } else {
            self.numbers.push(day);
        }
        self.ends.push(end);
    }

    /// A clock that was put back over midnight, as Newfoundland's was, repeats a date.
    #[cold]
    fn untangle(&mut self, times: &[i64], rows: Range<usize>, mut day_of: impl FnMut(i64) -> (i32, i64)) {
        self.numbers.clear();
        self.ends.clear();
        self.first_row = 0;
        self.untangled.extend(rows);
        self.untangled.sort_by_key(|&row| day_of(times[row]).0);
        for position in 0..self.untangled.len() {
            self.extend_to(day_of(times[self.untangled[position]]).0, position + 1);
        }
    }

    /// The rows of the day at this index, in stored order.
    pub fn rows(&self, index: usize) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator {
        let start = index.checked_sub(1).map_or(self.first_row, |before| self.ends[before]);
        (start..self.ends[index]).map(|position| self.untangled.get(position).copied().unwrap_or(position))
    }

    #[inline]
    pub fn measure(&mut self, user: &Timeline<'_>, returning: Option<usize>, measures: &[Measure]) -> Result<()> {
        self.active.clear();
        self.values.clear();
        if returning.is_none() && measures.is_empty() {
            return Ok(());
        }
        for index in 0..self.numbers.len() {
            if let Some(selector) = returning {
                let is_active = self.rows(index).any(|row| user.fits(row, selector));
                self.active.push(is_active);
            }
            for measure in measures {
                let value = measure.over(user, self.rows(index))?;
                self.values.push(value);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn is_active(&self, index: usize) -> bool {
        self.active.get(index).copied().unwrap_or(true)
    }

    /// Each of `measures` values of the day at this index.
    #[inline]
    pub fn values(&self, index: usize, measures: usize) -> &[Amount] {
        &self.values[index * measures..][..measures]
    }
}
