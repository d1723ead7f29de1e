//! The `durations` table: the time to each step from the step before.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, BooleanArray, ListArray, RecordBatch, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;

use super::Setup;
use super::aggregator::{Aggregator, Record};
use crate::distribution::Bin;
use crate::table::Table;
use crate::{Distribution, Fold, MultiPass};

const SECOND: u64 = 1_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
#[rustfmt::skip]
const EDGES: &[u64] = &[
    SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 20 * SECOND, 30 * SECOND,
    MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 20 * MINUTE, 30 * MINUTE,
    HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, 12 * HOUR,
    DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY, 30 * DAY, 60 * DAY, 90 * DAY, 180 * DAY, 365 * DAY,
];

pub struct Durations {
    setup: Arc<Setup>,
    /// For each step after the first, the step before it.
    before: Vec<usize>,
    /// For each group, one for each of those steps.
    distributions: Vec<Distribution>,
}

impl Aggregator for Durations {
    const NAME: &'static str = "durations";
    const NEEDS_CONTEXT: bool = false;

    fn new(setup: &Arc<Setup>) -> Self {
        let before: Vec<usize> = (2..=setup.shape().steps()).map(|step| setup.shape().before(step)).collect();
        let distributions = vec![Distribution::new(EDGES); before.len() * setup.groups_in_order.len()];
        Self { setup: setup.clone(), before, distributions }
    }
}

impl MultiPass for Durations {
    fn fork(&self) -> Self {
        Self::new(&self.setup)
    }
}

fn seconds(micros: f64) -> f64 {
    micros / SECOND as f64
}

fn histograms<'a>(distributions: impl Iterator<Item = &'a Distribution>) -> Result<ArrayRef> {
    let each: Vec<Vec<Bin>> = distributions.map(Distribution::histogram).collect();
    let (bins, no_group) = (each.concat(), Vec::new());
    let bins = Table::of(&bins)
        .float("from_seconds", |bin| Some(seconds(bin.from as f64)))
        .float("to_seconds", |bin| Some(seconds(bin.to? as f64)))
        .integer("count", |bin| bin.count)
        .finish(&[], |_| &no_group)?;
    let bins: ArrayRef = Arc::new(StructArray::from(bins));
    let item = Arc::new(Field::new_list_field(bins.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(item, OffsetBuffer::from_lengths(each.iter().map(Vec::len)), bins, None)?))
}

impl Fold for Durations {
    type Record<'a> = Record<'a>;
    type Output = Result<RecordBatch>;

    fn update(&mut self, record: &Record<'_>) {
        let Record::Attempt(attempt, _) = record else { return };
        let distributions = &mut self.distributions[attempt.group as usize * self.before.len()..];
        for ((distribution, before), time) in distributions.iter_mut().zip(&self.before).zip(&attempt.times[1..]) {
            if let (Some(from), Some(to)) = (attempt.times[before - 1], time) {
                distribution.add(to.abs_diff(from));
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.distributions.iter_mut().zip(other.distributions).for_each(|(own, more)| own.merge(more));
    }

    fn finish(self) -> Result<RecordBatch> {
        let (setup, steps) = (&*self.setup, self.before.len());
        let mut rows = Vec::new();
        for &group in &setup.groups_in_order {
            let own = &self.distributions[group as usize * steps..][..steps];
            rows.extend(own.iter().zip(2..).map(|(times, step)| (times, step, group)));
        }
        let is_exact: BooleanArray = rows.iter().map(|(times, ..)| Some(times.is_exact())).collect();
        Table::of(&rows)
            .integer("step", |&(_, step, _)| step)
            .integer("count", |(times, ..)| times.count())
            .float("mean_seconds", |(times, ..)| times.mean().map(seconds))
            .float("median_seconds", |(times, ..)| times.quantile(0.5).map(seconds))
            .float("p90_seconds", |(times, ..)| times.quantile(0.9).map(seconds))
            .column("is_exact", Arc::new(is_exact))
            .column("histogram", histograms(rows.iter().map(|(times, ..)| *times))?)
            .finish(&setup.shape().groups, |&(.., group)| setup.groups().get(group))
    }
}
