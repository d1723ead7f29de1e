//! The `event_counts` table: how often each event occurs in each segment.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{BooleanArray, RecordBatch};
use hashbrown::HashMap;

use super::Setup;
use super::aggregator::{Aggregator, Record, add_counts};
use crate::table::keep_first;
use crate::{Fold, MultiPass};

pub struct EventCounts {
    setup: Arc<Setup>,
    /// By cell and event.
    totals: HashMap<(u32, u32), [u64; 1]>,
}

impl Aggregator for EventCounts {
    const NAME: &'static str = "event_counts";

    fn new(setup: &Arc<Setup>) -> Self {
        Self { setup: setup.clone(), totals: HashMap::new() }
    }
}

impl MultiPass for EventCounts {
    fn fork(&self) -> Self {
        Self::new(&self.setup)
    }
}

impl Fold for EventCounts {
    type Record<'a> = Record<'a>;
    type Output = Result<RecordBatch>;

    fn update(&mut self, record: &Record<'_>) {
        let Record::Segment(segment) = record else { return };
        for &event in segment.events {
            self.totals.entry((segment.cell as u32, event)).or_default()[0] += 1;
        }
    }

    fn merge(&mut self, other: Self) {
        add_counts(&mut self.totals, other.totals);
    }

    fn finish(self) -> Result<RecordBatch> {
        let setup = &*self.setup;
        let most = if self.totals.len() <= setup.limits.max_rows { usize::MAX } else { setup.rows_for_each(1) };
        let mut lists = vec![Vec::new(); setup.cells.len()];
        for ((cell, event), [total]) in self.totals {
            lists[cell as usize].push((setup.events[event as usize].as_str(), total));
        }
        let mut rows = Vec::new();
        for (cell, mut list) in lists.into_iter().enumerate() {
            let sum = |list: &[(&str, u64)]| list.iter().map(|(_, total)| total).sum::<u64>();
            let all = sum(&list);
            keep_first(&mut list, most, |a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
            rows.extend(list.iter().map(|&(event, total)| (cell, (Some(event), total))));
            rows.extend((all > sum(&list)).then(|| (cell, (None, all - sum(&list)))));
        }
        let is_other: BooleanArray = rows.iter().map(|(_, (event, _))| Some(event.is_none())).collect();
        setup.table(&rows, |table| {
            table
                .text("event", |(_, (event, _))| Some(event.unwrap_or("other")))
                .integer("total", |&(_, (_, total))| total)
                .float("mean", |&(cell, (_, total))| Some(total as f64 / setup.cells[cell].attempts as f64))
                .column("is_other", Arc::new(is_other))
        })
    }
}
