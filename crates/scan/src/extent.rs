//! The days that an input has rows on, and which of them are strays: a few clocks that were set wrong.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use eventrail_core::{Calendar, Remark, format_time};
use serde::{Deserialize, Serialize};

/// A day is far if it is outside the days of the middle 80% of rows, by this many times their length...
const FAR_SPANS: i32 = 3;
/// ...and by more than this many days.
const FAR_DAYS: i32 = 90;
/// A day is thin with less than one in so many of the usual rows, and strays are less than one in so many of all.
const FEW: u64 = 50;
/// A day with half the usual rows, and at least these, is traffic that has resumed.
const RESUMED_ROWS: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Day {
    pub rows: u64,
    pub first: i64,
    pub last: i64,
}

/// By the local date.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extent(pub BTreeMap<i32, Day>);

impl Extent {
    pub fn add_day(&mut self, date: i32, more: Day) {
        let own = self.0.entry(date).or_insert(Day { rows: 0, ..more });
        *own = Day { rows: own.rows + more.rows, first: own.first.min(more.first), last: own.last.max(more.last) };
    }

    pub fn add(&mut self, times: &[i64], calendar: &mut Calendar) {
        // Logs mostly run forwards, so nearly all of a stretch has the day of its first row.
        for stretch in times.chunks(1 << 10) {
            let (date, span) = calendar.day_and_span(stretch[0]);
            let (mut rows, mut first, mut last) = (1, stretch[0], stretch[0]);
            for &time in &stretch[1..] {
                if span.contains(&time) {
                    (rows, first, last) = (rows + 1, first.min(time), last.max(time));
                } else {
                    self.add_day(calendar.day_of(time), Day { rows: 1, first: time, last: time });
                }
            }
            self.add_day(date, Day { rows, first, last });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&date, &day)| self.add_day(date, day));
    }

    fn rows(&self) -> u64 {
        self.0.values().map(|day| day.rows).sum()
    }

    pub fn first(&self) -> Option<i64> {
        self.0.values().next().map(|day| day.first)
    }

    /// The date of the row with so many before it.
    fn date_of(&self, row: u64) -> Option<i32> {
        let mut so_far = 0;
        let is_reached = |(_, day): &(_, &Day)| {
            so_far += day.rows;
            so_far > row
        };
        self.0.iter().find(is_reached).map(|(date, _)| *date)
    }

    /// The dates that are far neither in the past nor in the future.
    pub fn near_dates(&self) -> Option<RangeInclusive<i32>> {
        // In a small log, one row at each end may be a stray.
        let all = self.rows();
        let outer = (all / 10).max(u64::from(all >= 5));
        let (early, late) = (self.date_of(outer)?, self.date_of(all.saturating_sub(outer + 1))?);
        let reach = (FAR_SPANS * (late - early)).max(FAR_DAYS);
        Some(early - reach..=late + reach)
    }

    /// The first time that is not far in the past.
    pub fn start(&self) -> Option<i64> {
        self.0.range(self.near_dates()?).next().map(|(_, day)| day.first)
    }

    /// The time of the last row that is not a stray, and how many are. `unread` rows lie before all of these.
    pub fn end(&self, unread: u64) -> Option<(i64, u64)> {
        let days: Vec<(i32, Day)> = self.0.iter().map(|(&date, &day)| (date, day)).collect();
        let usual_before = |index: usize| {
            let mut rows: Vec<u64> = days[index.saturating_sub(7)..index].iter().map(|(_, day)| day.rows).collect();
            rows.sort_unstable();
            rows.get(rows.len() / 2).copied().unwrap_or(0)
        };
        let (all, mut end, mut later, mut busiest) = (self.rows() + unread, (days.last()?.1.last, 0), 0, 0);
        for index in (1..days.len()).rev() {
            let ((date, day), (date_before, before)) = (days[index], days[index - 1]);
            (later, busiest) = (later + day.rows, day.rows.max(busiest));
            if later * FEW >= all {
                break;
            }
            let is_parted = date > date_before + 1 || before.rows * FEW < usual_before(index - 1);
            if is_parted && busiest < RESUMED_ROWS.max(usual_before(index) / 2) {
                end = (before.last, later);
            }
        }
        Some(end)
    }

    pub fn strays(end: i64, rows: u64) -> Remark {
        let wording = "The data is taken as complete through {end}, and not through the {rows:stray row} after that. \
                   --complete-through sets the time, and --as-of also ignores later rows.";
        Remark::warning("strays", wording).text("end", format_time(end)).count("rows", rows)
    }
}

#[cfg(test)]
mod tests {
    use eventrail_core::DAY;

    use super::*;

    fn extent(days: &[(i32, u64)]) -> Extent {
        let day = |&(date, rows): &(i32, u64)| {
            (date, Day { rows, first: i64::from(date) * DAY, last: i64::from(date) * DAY })
        };
        Extent(days.iter().map(day).collect())
    }

    #[test]
    fn a_few_rows_past_an_empty_or_thin_day_are_strays() {
        let week: Vec<(i32, u64)> = (0..7).map(|date| (date, 1_000)).collect();
        let months: Vec<(i32, u64)> = (-100..7).map(|date| (date, 1_000)).collect();
        let cases = [
            (&week, &[(30, 1)][..], (6, 1)),
            (&week, &[(7, 3)], (7, 0)),
            (&week, &[(7, 3), (8, 2), (9, 1), (40, 4)], (7, 7)),
            (&week, &[(8, 200)], (8, 0)),
            (&months, &[(8, 900)], (8, 0)),
            (&months, &[(8, 900), (20, 2)], (8, 2)),
            (&Vec::new(), &[(0, 3), (90, 1)], (90, 0)),
        ];
        for (usual, last, (date, strays)) in cases {
            assert_eq!(extent(&[usual, last].concat()).end(0), Some((date * DAY, strays)), "{last:?}");
        }
    }

    #[test]
    fn rows_out_of_order_go_to_their_own_days() {
        let (mut found, calendar) = (Extent::default(), &mut Calendar::of_days(&Default::default()));
        found.add(&[DAY + 5, DAY - 1, DAY, 2 * DAY, 2 * DAY - 1], calendar);
        // A table of users has this time where it has none.
        found.add(&[eventrail_source::NO_TIME], calendar);
        let days = Vec::from_iter(found.0.range(0..).map(|(&date, day)| (date, day.rows, day.first, day.last)));
        assert_eq!(days, [(0, 1, DAY - 1, DAY - 1), (1, 3, DAY, 2 * DAY - 1), (2, 1, 2 * DAY, 2 * DAY)]);
    }

    #[test]
    fn the_thin_early_years_of_a_growing_product_are_not_far() {
        let counts: Vec<_> = (0..1_500).map(|date| (date, 1 + (date as u64).pow(3))).collect();
        assert_eq!(extent(&counts).start(), Some(0));
        assert_eq!(extent(&[(0, 1), (500, 10), (502, 10)]).start(), Some(500 * DAY));
    }
}
