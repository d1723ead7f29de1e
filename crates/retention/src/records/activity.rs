//! The `activity` table, which has a folder for each date.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Date32Array, Float64Array, Int64Array, RecordBatch, StringArray, StringBuilder};
use arrow::datatypes::{DataType, Field, Schema};
use eventrail_core::amount::{self, Amount};
use eventrail_core::arrays::{coded, coded_text_type, free_name};
use eventrail_core::{Run, format_date};
use eventrail_schema::events::{EVENT, USER_ID};
use eventrail_stage::Metric;
use eventrail_store::{Output, Table, text_in_runs};
use hashbrown::HashMap;

use crate::layout::adds_up;
use crate::tables::ACTIVITY;

const DATE: &str = "date";

/// Begins the table, if it is wanted.
pub fn table(output: &Output, metrics: &[Metric]) -> Option<Table> {
    let fixed = [(DATE, DataType::Date32), (EVENT, coded_text_type()), ("count", DataType::Int64)];
    let mut fields = vec![text_in_runs(USER_ID)];
    fields.extend(fixed.map(|(name, data_type)| Field::new(name, data_type, false)));
    for metric in metrics.iter().filter(|metric| adds_up(metric)) {
        let name = free_name(&metric.name, |name| fields.iter().any(|field| field.name() == name));
        fields.push(Field::new(name, DataType::Float64, false));
    }
    output.table(ACTIVITY, Arc::new(Schema::new(fields)), &[USER_ID, DATE, EVENT])
}

/// One date's rows.
pub struct DateRows {
    users: StringBuilder,
    /// Where each user's rows begin.
    starts: Vec<u32>,
    names: Vec<u32>,
    counts: Vec<i64>,
    /// Each row's sums follow one another.
    sums: Vec<f64>,
}

impl DateRows {
    #[inline]
    pub fn push(&mut self, name: u32, count: i64, sums: &[Amount]) {
        self.names.push(name);
        self.counts.push(count);
        self.sums.extend(sums.iter().copied().map(amount::to_f64));
    }

    fn bytes(&self) -> usize {
        self.users.values_slice().len() + 8 * self.starts.len() + 12 * self.names.len() + 8 * self.sums.len()
    }
}

/// Users come in no order of date, so rows wait in memory, and each time it fills every date gets another file.
pub struct ActivityRows {
    table: Table,
    names: Arc<StringArray>,
    dates: HashMap<i32, DateRows>,
    bytes: usize,
    budget: usize,
}

impl ActivityRows {
    pub fn new(run: &Run, table: Table, names: &Arc<StringArray>) -> Self {
        let budget = (run.memory / run.threads / 16).clamp(1 << 20, 64 << 20);
        Self { table, names: names.clone(), dates: HashMap::new(), bytes: 0, budget }
    }

    /// `fill` pushes all of a user's rows of that date.
    #[inline]
    pub fn add(&mut self, user: &str, date: i32, fill: impl FnOnce(&mut DateRows)) -> Result<()> {
        let rows = self.dates.entry(date).or_insert_with(|| {
            let (starts, names, counts, sums) = Default::default();
            DateRows { users: StringBuilder::with_capacity(0, 0), starts, names, counts, sums }
        });
        let before = rows.bytes();
        rows.users.append_value(user);
        rows.starts.push(rows.names.len() as u32);
        fill(rows);
        self.bytes += rows.bytes() - before;
        if self.bytes > self.budget { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        for (date, DateRows { mut users, starts, names, counts, sums }) in self.dates.drain() {
            let (rows, metrics) = (names.len(), sums.len() / names.len().max(1));
            let mut user_codes = Vec::with_capacity(rows);
            for (&end, code) in starts[1..].iter().chain([&(rows as u32)]).zip(0..) {
                user_codes.resize(end as usize, code);
            }
            let mut columns: Vec<ArrayRef> = vec![
                coded(user_codes, Arc::new(users.finish()))?,
                Arc::new(Date32Array::from_value(date, rows)),
                coded(names, self.names.clone())?,
                Arc::new(Int64Array::from(counts)),
            ];
            let of_metric = |metric| Float64Array::from_iter_values(sums.iter().copied().skip(metric).step_by(metrics));
            columns.extend((0..metrics).map(|metric| Arc::new(of_metric(metric)) as ArrayRef));
            let mut part = self.table.part_in(DATE, &format_date(date));
            part.write(&RecordBatch::try_new(self.table.schema(), columns)?)?;
            part.close()?;
        }
        Ok(())
    }
}
