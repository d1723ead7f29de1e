//! The table `flow_sizes`: how many rows flows have, and how long they last.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{BooleanArray, RecordBatch};
use eventrail_schema::flows::{COMPLETE, Flow};

use super::{Counts, cell_of};
use crate::table::Table;
use crate::{Distribution, Fold};

#[derive(Clone)]
struct Size {
    lengths: Distribution,
    durations: Distribution,
}

pub struct Sizes<'c> {
    counts: &'c Counts,
    cells: Vec<Size>,
}

impl<'c> Sizes<'c> {
    /// The flows' groups are numbered as in `counts`.
    pub fn new(counts: &'c Counts) -> Self {
        let none = Size { lengths: Distribution::new(&[]), durations: Distribution::new(&[]) };
        Self { counts, cells: vec![none; 2 * counts.groups.all().len()] }
    }

    /// Whether it has had just the flows that the users' counts tell of.
    pub fn agrees_with_counts(&self) -> bool {
        let mut cells = (0..self.counts.groups.all().len() as u32).flat_map(|group| [(group, true), (group, false)]);
        cells.all(|(group, complete)| {
            self.cells[cell_of(group, complete)].lengths.count() == self.counts.flows(group, complete)
        })
    }
}

impl Fold for Sizes<'_> {
    type Record<'a> = Flow<'a>;
    type Output = Result<RecordBatch>;

    fn update(&mut self, flow: &Flow<'_>) {
        let size = &mut self.cells[cell_of(flow.group, flow.complete)];
        size.lengths.add(flow.length);
        size.durations.add(flow.end.abs_diff(flow.start));
    }

    fn merge(&mut self, other: Self) {
        for (own, more) in self.cells.iter_mut().zip(other.cells) {
            own.lengths.merge(more.lengths);
            own.durations.merge(more.durations);
        }
    }

    fn finish(self) -> Result<RecordBatch> {
        let rows = self.counts.cells();
        let size = |&(group, complete): &(u32, bool)| &self.cells[cell_of(group, complete)];
        let booleans = |value: &dyn Fn(&(u32, bool)) -> bool| Arc::new(BooleanArray::from_iter(rows.iter().map(value)));
        let seconds = |micros: f64| micros / 1e6;
        Table::of(&rows)
            .column(COMPLETE, booleans(&|row| row.1))
            .integer("flows", |row| size(row).lengths.count())
            .integer("min_length", |row| size(row).lengths.min().unwrap_or(0))
            .float("median_length", |row| size(row).lengths.quantile(0.5))
            .integer("max_length", |row| size(row).lengths.max().unwrap_or(0))
            .float("min_seconds", |row| Some(seconds(size(row).durations.min()? as f64)))
            .float("median_seconds", |row| size(row).durations.quantile(0.5).map(seconds))
            .float("max_seconds", |row| Some(seconds(size(row).durations.max()? as f64)))
            .column("is_exact", booleans(&|row| size(row).durations.is_exact()))
            .finish(&self.counts.shape.groups, |row| self.counts.groups.get(row.0))
    }
}
