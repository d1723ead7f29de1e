//! The tables `flow_counts` and `flow_rates`, from each user's counts.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_schema::flows::{FlowUser, Shape};
use eventrail_schema::{GroupColumn, Groups};

use crate::Fold;
use crate::intervals::{Proportion, Z_95, newcombe, wilson};
use crate::table::Table;

#[derive(Clone, Copy, Default)]
struct Tally {
    users: u64,
    complete: u64,
    incomplete: u64,
    users_complete: u64,
    users_incomplete: u64,
    /// With a flow of either kind.
    users_started: u64,
}

impl Tally {
    #[inline]
    fn add(&mut self, more: Self) {
        self.users += more.users;
        self.complete += more.complete;
        self.incomplete += more.incomplete;
        self.users_complete += more.users_complete;
        self.users_incomplete += more.users_incomplete;
        self.users_started += more.users_started;
    }
}

type Rate = fn(Tally) -> Proportion;

/// Only the first can be known without the incomplete flows.
const UNITS: [(&str, Rate); 3] = [
    ("all_users", |tally| Proportion::new(tally.users_complete, tally.users)),
    ("users", |tally| Proportion::new(tally.users_complete, tally.users_started)),
    ("flows", |tally| Proportion::new(tally.complete, tally.complete + tally.incomplete)),
];

pub struct Counts {
    /// What the records' group numbers stand for.
    pub groups: Groups,
    pub(super) shape: Shape,
    tallies: Vec<Tally>,
    /// Too many groups, which a merge can find.
    failure: Option<anyhow::Error>,
}

/// One group's rate in one unit.
struct Row {
    group: u32,
    unit: &'static str,
    rate: Proportion,
    /// The baseline's rate, for groups other than it.
    baseline: Option<Proportion>,
}

impl Counts {
    pub fn new(shape: &Shape) -> Self {
        let mut groups = Groups::default();
        // With no groups there is a row even for no users.
        let failure = shape.groups.is_empty().then(|| groups.number(std::iter::empty()).err()).flatten();
        Self { groups, shape: shape.clone(), tallies: Vec::new(), failure }
    }

    #[inline]
    fn add(&mut self, group: u32, more: Tally) {
        if self.tallies.len() <= group as usize {
            self.tallies.resize(group as usize + 1, Tally::default());
        }
        self.tallies[group as usize].add(more);
    }

    fn tally(&self, group: u32) -> Tally {
        self.tallies.get(group as usize).copied().unwrap_or_default()
    }

    pub fn flows(&self, group: u32, complete: bool) -> u64 {
        if complete { self.tally(group).complete } else { self.tally(group).incomplete }
    }

    fn groups_in_order(&self) -> Vec<u32> {
        let mut numbers: Vec<u32> = (0..self.groups.all().len() as u32).collect();
        numbers.sort_by(|&a, &b| GroupColumn::compare(&self.shape.groups, self.groups.get(a), self.groups.get(b)));
        numbers
    }

    /// The cells that have flows, in the order in which they are printed.
    pub(super) fn cells(&self) -> Vec<(u32, bool)> {
        let all = self.groups_in_order().into_iter().flat_map(|group| [(group, true), (group, false)]);
        all.filter(|&(group, complete)| self.flows(group, complete) > 0).collect()
    }

    /// False if `--compare` names a value that no group has.
    pub fn has_baseline(&self) -> bool {
        self.shape.baseline.iter().all(|(column, value)| self.groups.all().iter().any(|group| group[*column] == *value))
    }

    fn rows(&self, units: &[(&'static str, Rate)]) -> Vec<Row> {
        let in_order = self.groups_in_order();
        let baseline_of = |group: u32| {
            let (column, value) = self.shape.baseline.clone()?;
            let mut wanted = self.groups.get(group).clone();
            wanted[column] = value;
            let order = |&other: &u32| GroupColumn::compare(&self.shape.groups, self.groups.get(other), &wanted);
            in_order.binary_search_by(order).ok().map(|index| in_order[index]).filter(|&baseline| baseline != group)
        };
        let rows_of = |&group: &u32| {
            let (own, baseline) = (self.tally(group), baseline_of(group).map(|baseline| self.tally(baseline)));
            units.iter().map(move |&(unit, rate)| Row { group, unit, rate: rate(own), baseline: baseline.map(rate) })
        };
        in_order.iter().flat_map(rows_of).collect()
    }

    fn with_differences<'a>(&'a self, mut table: Table<'a, Row>) -> Result<RecordBatch> {
        if self.shape.baseline.is_some() {
            table = table
                .float("difference", |row| Some(row.rate.rate()? - row.baseline?.rate()?))
                .interval("difference", |row| newcombe(row.rate, row.baseline?, Z_95));
        }
        table.finish(&self.shape.groups, |row| self.groups.get(row.group))
    }

    pub fn headline(&self) -> Result<RecordBatch> {
        let rows = self.rows(&UNITS[..1]);
        let mut table = Table::of(&rows)
            .integer("users", |row| self.tally(row.group).users)
            .integer("complete", |row| self.tally(row.group).complete)
            .integer("users_complete", |row| self.tally(row.group).users_complete);
        if self.shape.incomplete {
            table = table
                .integer("incomplete", |row| self.tally(row.group).incomplete)
                .integer("users_incomplete", |row| self.tally(row.group).users_incomplete);
        }
        if self.shape.baseline.is_some() {
            table = table.float("rate", |row| row.rate.rate());
        }
        self.with_differences(table)
    }

    pub fn rates(&self) -> Result<RecordBatch> {
        let rows = self.rows(&UNITS[..if self.shape.incomplete { UNITS.len() } else { 1 }]);
        let table = Table::of(&rows)
            .text("unit", |row| Some(row.unit))
            .integer("started", |row| row.rate.total)
            .integer("completed", |row| row.rate.hits)
            .float("rate", |row| row.rate.rate())
            .interval("rate", |row| wilson(row.rate, Z_95));
        self.with_differences(table)
    }
}

impl Fold for Counts {
    type Record<'a> = FlowUser;
    /// Its tables are taken from it, and later folds read it.
    type Output = Result<Self>;

    #[inline]
    fn update(&mut self, &FlowUser { group, complete, incomplete }: &FlowUser) {
        let [users_complete, users_incomplete] = [complete.min(1), incomplete.min(1)];
        let users_started = users_complete | users_incomplete;
        self.add(group, Tally { users: 1, complete, incomplete, users_complete, users_incomplete, users_started });
    }

    fn merge(&mut self, other: Self) {
        self.failure = self.failure.take().or(other.failure);
        for (group, tally) in other.groups.all().iter().zip(other.tallies) {
            match self.groups.number(group.iter().map(Option::as_deref)) {
                Ok(number) => self.add(number, tally),
                Err(error) => return self.failure = Some(error),
            }
        }
    }

    fn finish(mut self) -> Result<Self> {
        self.failure.take().map_or(Ok(self), Err)
    }
}
