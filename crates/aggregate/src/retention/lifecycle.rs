//! The `lifecycle` table: who is new, returning, resurrected or dormant in each calendar period.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_schema::retention::{History, grouped_table};
use hashbrown::HashMap;

use super::Layout;
use super::keyed::Keyed;
use super::tables::{counts, dates, flags};
use crate::Fold;

const STATES: [&str; 4] = ["new", "returning", "resurrected", "dormant"];
const NEW: usize = 0;
const RETURNING: usize = 1;
const RESURRECTED: usize = 2;
const DORMANT: usize = 3;

/// Some counts for each day or period.
pub(super) type Series<T, const N: usize> = HashMap<i32, [T; N]>;

pub(super) fn add_series<T: Copy + Default + std::ops::AddAssign, const N: usize>(
    sum: &mut Series<T, N>,
    more: Series<T, N>,
) {
    for (key, counts) in more {
        sum.entry(key).or_insert([T::default(); N]).iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
}

pub struct Lifecycle {
    layout: Layout,
    groups: Keyed<Series<u64, 4>>,
}

impl Lifecycle {
    pub fn new(layout: &Layout) -> Self {
        Self { layout: layout.clone(), groups: Keyed::default() }
    }
}

impl Fold for Lifecycle {
    type Record<'a> = History<'a>;
    type Output = Result<RecordBatch>;

    fn update(&mut self, history: &History<'_>) {
        let calendar = &self.layout.grid.calendar;
        let Some(mut latest) = history.started.map(|date| calendar.period_of(date)) else { return };
        let periods = self.groups.entry(history.group, 0, HashMap::new);
        let mut count = |period, state: usize| periods.entry(period).or_default()[state] += 1;
        count(latest, NEW);
        for period in history.active_dates().map(|date| calendar.period_of(date)) {
            if period == latest + 1 {
                count(period, RETURNING);
            } else if period > latest {
                count(latest + 1, DORMANT);
                count(period, RESURRECTED);
            }
            latest = latest.max(period);
        }
        count(latest + 1, DORMANT);
    }

    fn merge(&mut self, other: Self) {
        self.groups.append(other.groups);
    }

    fn finish(self) -> Result<RecordBatch> {
        let Self { layout, groups } = self;
        let (calendar, shown) = (&layout.grid.calendar, layout.dates());
        let last_date = |period| calendar.first_day(period + 1) - 1;
        let groups = groups.settle(&layout.columns, add_series);
        let mut rows = Vec::new();
        for (group, _, periods) in &groups {
            let first = periods.keys().copied().min().unwrap_or(i32::MAX);
            let periods_shown =
                (first..=calendar.period_of(*shown.end())).filter(|&period| last_date(period) >= *shown.start());
            rows.extend(periods_shown.map(|period| (group, period, periods.get(&period).copied().unwrap_or_default())));
        }
        let mut own = vec![("date", dates(rows.iter().map(|row| calendar.first_day(row.1))))];
        own.extend(STATES.iter().enumerate().map(|(state, &name)| (name, counts(rows.iter().map(|row| row.2[state])))));
        own.push(("complete", flags(rows.iter().map(|row| layout.is_settled(last_date(row.1))))));
        grouped_table(&layout.columns, rows.iter().map(|row| row.0), own)
    }
}
