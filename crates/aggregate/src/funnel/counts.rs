//! The `funnel` table: how many reached, dropped at or are pending at each step, with rates and their intervals.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_schema::funnel::{Attempt, Outcome, Shape};
use eventrail_schema::{GroupColumn, Groups};

use crate::Fold;
use crate::intervals::{Proportion, Z_95, newcombe, wilson};
use crate::table::Table;

/// What happened at one step in one group.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    /// Of a required step: the units that got no further, and those of them that are pending.
    pub ended: u64,
    pub pending: u64,
    /// Of an optional step.
    took: u64,
}

pub struct Counts {
    /// What the records' group numbers stand for.
    pub groups: Groups,
    pub(super) shape: Shape,
    /// One for each step of each group.
    tallies: Vec<Tally>,
    /// Too many groups, which a merge can find.
    failure: Option<anyhow::Error>,
}

struct Row {
    group: u32,
    step: usize,
    dropped: u64,
    pending: u64,
    from_first: Proportion,
    from_previous: Proportion,
    /// The baseline's rate from the first step, for groups other than it.
    baseline: Option<Proportion>,
}

impl Counts {
    pub fn new(shape: &Shape) -> Self {
        let mut groups = Groups::default();
        // A funnel with no groups has its rows even when nobody entered.
        let failure = shape.groups.is_empty().then(|| groups.number(std::iter::empty()).err()).flatten();
        Self { groups, shape: shape.clone(), tallies: Vec::new(), failure }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    #[inline]
    fn tallies_of(&mut self, group: u32) -> &mut [Tally] {
        let (steps, start) = (self.shape.steps(), group as usize * self.shape.steps());
        if self.tallies.len() < start + steps {
            self.tallies.resize(start + steps, Tally::default());
        }
        &mut self.tallies[start..start + steps]
    }

    pub(super) fn tally(&self, group: u32, step: usize) -> Tally {
        self.tallies.get(group as usize * self.shape.steps() + step - 1).copied().unwrap_or_default()
    }

    /// The units of a group that reached this step.
    pub fn reached(&self, group: u32, step: usize) -> u64 {
        match self.shape.is_required(step) {
            true => (step..=self.shape.steps()).map(|depth| self.tally(group, depth).ended).sum(),
            false => self.tally(group, step).took,
        }
    }

    /// The groups' numbers, in the order in which they are printed.
    pub(super) fn groups_in_order(&self) -> Vec<u32> {
        let mut numbers: Vec<u32> = (0..self.groups.all().len() as u32).collect();
        numbers.sort_by(|&a, &b| GroupColumn::compare(&self.shape.groups, self.groups.get(a), self.groups.get(b)));
        numbers
    }

    /// The group that is like this one but for having the baseline's value.
    fn baseline_of(&self, group: u32, in_order: &[u32]) -> Option<u32> {
        let (column, value) = self.shape.baseline.clone()?;
        let mut wanted = self.groups.get(group).clone();
        wanted[column] = value;
        let order = |&other: &u32| GroupColumn::compare(&self.shape.groups, self.groups.get(other), &wanted);
        in_order.binary_search_by(order).ok().map(|index| in_order[index]).filter(|&baseline| baseline != group)
    }

    pub fn table(&mut self) -> Result<RecordBatch> {
        self.failure.take().map_or(Ok(()), Err)?;
        let (shape, first, in_order) = (&self.shape, self.shape.first_step, self.groups_in_order());
        let mut rows = Vec::new();
        for &group in &in_order {
            let baseline = self.baseline_of(group, &in_order);
            for step in first..=shape.steps() {
                let rate = |group, from| Proportion::new(self.reached(group, step), self.reached(group, from));
                let before = shape.before(step).max(first);
                let left = (step > first && shape.is_required(step)).then(|| self.tally(group, before));
                let Tally { ended, pending, .. } = left.unwrap_or_default();
                rows.push(Row {
                    group,
                    step,
                    dropped: ended - pending,
                    pending,
                    from_first: rate(group, first),
                    from_previous: rate(group, before),
                    baseline: baseline.map(|baseline| rate(baseline, first)),
                });
            }
        }
        // The first step's rates are 100% by definition, and so have no intervals.
        let is_measured = |row: &Row| row.step > first;
        let mut table = Table::of(&rows)
            .integer("step", |row| row.step as u64)
            .text("label", |row| Some(&shape.labels[row.step - 1]))
            .integer("count", |row| row.from_first.hits)
            .integer("dropped", |row| row.dropped)
            .integer("pending", |row| row.pending)
            .float("rate_from_first", |row| row.from_first.rate())
            .float("rate_from_previous", |row| row.from_previous.rate())
            .interval("rate_from_first", |row| wilson(row.from_first, Z_95).filter(|_| is_measured(row)))
            .interval("rate_from_previous", |row| wilson(row.from_previous, Z_95).filter(|_| is_measured(row)));
        if shape.baseline.is_some() {
            let baseline = |row: &Row| row.baseline.filter(|_| is_measured(row));
            table = table
                .float("difference", |row| Some(row.from_first.rate()? - baseline(row)?.rate()?))
                .interval("difference", |row| newcombe(row.from_first, baseline(row)?, Z_95));
        }
        table.finish(&shape.groups, |row| self.groups.get(row.group))
    }
}

impl Fold for Counts {
    type Record<'a> = Attempt<'a>;
    type Output = Result<RecordBatch>;

    #[inline]
    fn update(&mut self, attempt: &Attempt<'_>) {
        let tally = &mut self.tallies_of(attempt.group)[attempt.depth - 1];
        tally.ended += 1;
        tally.pending += u64::from(attempt.outcome == Outcome::Pending);
        for &step in &self.shape.optional {
            let index = attempt.group as usize * self.shape.steps() + step - 1;
            self.tallies[index].took += u64::from(attempt.times[step - 1].is_some());
        }
    }

    fn merge(&mut self, mut other: Self) {
        self.failure = self.failure.take().or(other.failure.take());
        for (group, tallies) in other.groups.all().iter().zip(other.tallies.chunks(self.shape.steps())) {
            let number = match self.groups.number(group.iter().map(Option::as_deref)) {
                Ok(number) => number,
                Err(error) => return self.failure = Some(error),
            };
            for (own, more) in self.tallies_of(number).iter_mut().zip(tallies) {
                own.ended += more.ended;
                own.pending += more.pending;
                own.took += more.took;
            }
        }
    }

    fn finish(mut self) -> Result<RecordBatch> {
        self.table()
    }
}
