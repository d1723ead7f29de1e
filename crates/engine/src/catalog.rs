//! An input's event names with their counts, for the explorer's list.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, StringArray};
use eventrail_schema::{Manifest, Stage};
use eventrail_spec::{Input, Run};
use eventrail_store::Output;
use eventrail_timeline::{Needs, Timeline, Visitor};

use crate::analysis::{Analysis, Context, Explanation, Running};
use crate::{Destination, Outcome};

/// Its headline has `event` and `count`, the commonest first.
#[doc(hidden)]
pub fn event_catalog(run: &Run, input: &Input) -> Result<Outcome> {
    crate::scan::analyse_one(run, input, &Catalog, &Destination::Headline)
}

struct Catalog;

impl Analysis for Catalog {
    fn stage(&self) -> Stage {
        Stage::Sessionize
    }

    fn needs(&self, _: &Output) -> Needs {
        Needs { every_row: true, names: true, untimed: true, ..Needs::default() }
    }

    fn start<'a>(&'a self, context: Context<'a>) -> Result<Box<dyn Running + 'a>> {
        let names = &*context.facts.names;
        Ok(Box::new(Totals { names, counts: Mutex::new(vec![0; names.len()]) }))
    }
}

struct Totals<'a> {
    names: &'a StringArray,
    counts: Mutex<Vec<i64>>,
}

impl Running for Totals<'_> {
    fn visitor(&self) -> Result<Box<dyn Visitor + '_>> {
        Ok(Box::new(Counter { totals: &self.counts, counts: vec![0; self.names.len()] }))
    }

    fn finish(self: Box<Self>, _: &mut Manifest) -> Result<RecordBatch> {
        let counts = self.counts.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut rows: Vec<_> = self.names.iter().zip(counts).filter(|(_, count)| *count > 0).collect();
        rows.sort_by_key(|&(_, count)| Reverse(count));
        let events: ArrayRef = Arc::new(rows.iter().map(|(name, _)| *name).collect::<StringArray>());
        let counts: ArrayRef = Arc::new(Int64Array::from_iter_values(rows.iter().map(|(_, count)| *count)));
        Ok(RecordBatch::try_from_iter([("event", events), ("count", counts)])?)
    }

    fn explain(&self, _: &Timeline<'_>) -> Result<Explanation> {
        Ok(Explanation::default())
    }
}

struct Counter<'a> {
    totals: &'a Mutex<Vec<i64>>,
    counts: Vec<i64>,
}

impl Visitor for Counter<'_> {
    fn visit(&mut self, user: &Timeline<'_>) -> Result<()> {
        user.names.iter().for_each(|&name| self.counts[name as usize] += 1);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let mut totals = self.totals.lock().unwrap_or_else(PoisonError::into_inner);
        totals.iter_mut().zip(self.counts).for_each(|(total, count)| *total += count);
        Ok(())
    }
}
