//! The `segments` table: how many attempts have each segment, and in how many it is empty.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;

use super::Setup;
use super::aggregator::{Aggregator, Record};
use crate::{Fold, MultiPass};

pub struct Segments {
    setup: Arc<Setup>,
    /// For each cell, the attempts with a row in it.
    filled: Vec<u64>,
}

impl Aggregator for Segments {
    const NAME: &'static str = "segments";

    fn new(setup: &Arc<Setup>) -> Self {
        Self { setup: setup.clone(), filled: vec![0; setup.cells.len()] }
    }
}

impl MultiPass for Segments {
    fn fork(&self) -> Self {
        Self::new(&self.setup)
    }
}

impl Fold for Segments {
    type Record<'a> = Record<'a>;
    type Output = Result<RecordBatch>;

    fn update(&mut self, record: &Record<'_>) {
        if let Record::Segment(segment) = record {
            self.filled[segment.cell] += 1;
        }
    }

    fn merge(&mut self, other: Self) {
        self.filled.iter_mut().zip(other.filled).for_each(|(own, more)| *own += more);
    }

    fn finish(self) -> Result<RecordBatch> {
        let rows: Vec<(usize, u64)> = self.filled.into_iter().enumerate().collect();
        let attempts = |cell: usize| self.setup.cells[cell].attempts;
        self.setup.table(&rows, |table| {
            table
                .integer("attempts", |&(cell, _)| attempts(cell))
                .integer("empty", |&(cell, filled)| attempts(cell).saturating_sub(filled))
        })
    }
}
