//! The `stickiness` and `days_active` tables: how many users are active in the day, week, month and year to each date.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_schema::retention::{History, grouped_table};

use super::Layout;
use super::keyed::Keyed;
use super::lifecycle::{Series, add_series};
use super::tables::{counts, dates, flags, ratios};
use crate::Fold;

const MONTH: i32 = 30;
const WINDOWS: [(&str, i32); 4] = [("daily", 1), ("weekly", 7), ("monthly", MONTH), ("yearly", 365)];

#[derive(Default)]
struct Tally {
    /// For each date and window, the users active that day whose last active day before it was at least the window
    /// ago, and then those whose next is at least the window away. These are who enters a window and who will leave it.
    edges: Series<u64, 8>,
    /// Users, by one less than their number of active days in the last month shown.
    days_active: [u64; MONTH as usize],
}

impl Tally {
    fn merge(&mut self, other: Self) {
        add_series(&mut self.edges, other.edges);
        self.days_active.iter_mut().zip(other.days_active).for_each(|(users, more)| *users += more);
    }

    /// For each date up to `last` with anyone in a window: the users in each, and the user-days in the month.
    fn actives(&self, last: i32) -> impl Iterator<Item = (i32, [u64; 4], u64)> {
        let on = |date: i32, edge: usize| self.edges.get(&date).map_or(0, |edges| edges[edge]);
        let (mut users, mut user_days) = ([0; 4], 0);
        let each = (self.edges.keys().copied().min().unwrap_or(i32::MAX)..=last).map(move |date| {
            for (window, (_, days)) in WINDOWS.into_iter().enumerate() {
                users[window] = users[window] + on(date, window) - on(date - days, WINDOWS.len() + window);
            }
            user_days = user_days + on(date, 0) - on(date - MONTH, 0);
            (date, users, user_days)
        });
        each.filter(|(_, users, _)| *users != [0; 4])
    }
}

pub struct Stickiness {
    layout: Layout,
    last_date: i32,
    groups: Keyed<Tally>,
}

impl Stickiness {
    pub fn new(layout: &Layout) -> Self {
        Self { layout: layout.clone(), last_date: *layout.dates().end(), groups: Keyed::default() }
    }
}

impl Fold for Stickiness {
    type Record<'a> = History<'a>;
    /// `stickiness` and `days_active`.
    type Output = Result<[RecordBatch; 2]>;

    fn update(&mut self, history: &History<'_>) {
        let tally = self.groups.entry(history.group, 0, Tally::default);
        let (mut active, mut before, mut recent) = (history.active_dates().peekable(), None, 0);
        while let Some(date) = active.next() {
            let gaps = [before.replace(date).map(|before| date - before), active.peek().map(|next| next - date)];
            for (edges, gap) in tally.edges.entry(date).or_default().chunks_mut(WINDOWS.len()).zip(gaps) {
                edges
                    .iter_mut()
                    .zip(WINDOWS)
                    .for_each(|(users, (_, days))| *users += u64::from(gap.is_none_or(|gap| gap >= days)));
            }
            recent += usize::from((0..MONTH).contains(&(self.last_date - date)));
        }
        if recent > 0 {
            tally.days_active[recent - 1] += 1;
        }
    }

    fn merge(&mut self, other: Self) {
        self.groups.append(other.groups);
    }

    fn finish(self) -> Result<[RecordBatch; 2]> {
        let Self { layout, last_date, groups } = self;
        let (groups, shown) = (groups.settle(&layout.columns, Tally::merge), layout.dates());
        let (mut rows, mut spread) = (Vec::new(), Vec::new());
        for (group, _, tally) in &groups {
            let actives = tally.actives(last_date).filter(|(date, ..)| shown.contains(date));
            rows.extend(actives.map(|(date, users, user_days)| (group, date, users, user_days)));
            spread.extend(
                (1..).zip(tally.days_active).filter(|(_, users)| *users > 0).map(|(days, users)| (group, days, users)),
            );
        }
        let mut own = vec![("date", dates(rows.iter().map(|row| row.1)))];
        own.extend(
            WINDOWS.iter().enumerate().map(|(window, &(name, _))| (name, counts(rows.iter().map(|row| row.2[window])))),
        );
        own.push((
            "daily_over_monthly",
            ratios(rows.iter().map(|(_, _, [daily, _, monthly, _], _)| (*daily, *monthly))),
        ));
        own.push((
            "days_active",
            ratios(rows.iter().map(|(_, _, [_, _, monthly, _], user_days)| (*user_days, *monthly))),
        ));
        own.push(("complete", flags(rows.iter().map(|row| layout.is_settled(row.1)))));
        let by_days =
            vec![("days", counts(spread.iter().map(|row| row.1))), ("users", counts(spread.iter().map(|row| row.2)))];
        Ok([
            grouped_table(&layout.columns, rows.iter().map(|row| row.0), own)?,
            grouped_table(&layout.columns, spread.iter().map(|row| row.0), by_days)?,
        ])
    }
}
