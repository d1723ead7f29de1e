//! Builds batches of `attempts` and `segments` a row at a time.

use std::fmt::Write;
use std::mem::take;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{
    ArrayRef, BooleanBuilder, Int32Array, Int32Builder, Int64Array, RecordBatch, StringArray, StringBuilder,
    TimestampMicrosecondBuilder,
};
use arrow::datatypes::SchemaRef;
use eventrail_core::Value;
use eventrail_core::amount::{self, Amount};
use eventrail_core::arrays::{amount_array, coded, time_array};
use eventrail_stage::Grouper;

use super::Attempt;
use crate::layout::Layout;
use crate::options::AttemptOutcome;

/// A batch is written once it has this many rows, or this much text.
const BATCH_ROWS: usize = 16 << 10;
const BATCH_BYTES: usize = 2 << 20;

/// What the two tables have alike: an attempt's labels, its group, and last some properties as text.
struct Shared<'a> {
    layout: &'a Layout,
    schema: SchemaRef,
    outcome_names: ArrayRef,
    ids: Vec<i64>,
    depths: Vec<i32>,
    outcomes: Vec<u32>,
    groups: Vec<u32>,
    users: StringBuilder,
    properties: Vec<StringBuilder>,
    property_bytes: usize,
}

impl<'a> Shared<'a> {
    fn new(layout: &'a Layout, schema: SchemaRef, properties: usize) -> Self {
        let outcome_names = Arc::new(StringArray::from_iter_values(AttemptOutcome::ALL.map(AttemptOutcome::name)));
        let properties = (0..properties).map(|_| StringBuilder::with_capacity(0, 0)).collect();
        let (ids, depths, outcomes, groups, users) = Default::default();
        Self { layout, schema, outcome_names, ids, depths, outcomes, groups, users, properties, property_bytes: 0 }
    }

    #[inline]
    fn push<'v>(&mut self, attempt: &Attempt, properties: impl Iterator<Item = Value<'v>>) {
        self.ids.push(attempt.id);
        self.depths.push(attempt.depth as i32);
        self.outcomes.push(attempt.outcome as u32);
        self.groups.push(attempt.group);
        for (column, value) in self.properties.iter_mut().zip(properties) {
            self.property_bytes += 4 + value.as_text().map_or(0, str::len);
            match value {
                Value::Null => column.append_null(),
                Value::Text(text) => column.append_value(text),
                other => {
                    _ = write!(column, "{other}");
                    column.append_value("");
                }
            }
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.ids.len() >= BATCH_ROWS || self.users.values_slice().len() + self.property_bytes >= BATCH_BYTES
    }

    /// With the table's own columns before and after those of its groups.
    fn batch(&mut self, grouper: &Grouper<'_>, users: ArrayRef, own: [Vec<ArrayRef>; 2]) -> Result<RecordBatch> {
        let (ids, depths) = (Int64Array::from(take(&mut self.ids)), Int32Array::from(take(&mut self.depths)));
        let outcomes = coded(take(&mut self.outcomes), self.outcome_names.clone())?;
        let ([before, after], groups) = (own, grouper.arrays(&self.layout.shape.columns, &take(&mut self.groups))?);
        let mut columns =
            [vec![Arc::new(ids) as ArrayRef, users, Arc::new(depths), outcomes], before, groups, after].concat();
        columns.extend(self.properties.iter_mut().map(|texts| Arc::new(texts.finish()) as ArrayRef));
        self.property_bytes = 0;
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

/// Builds batches of `attempts`.
pub struct AttemptRows<'a> {
    shared: Shared<'a>,
    times: Vec<TimestampMicrosecondBuilder>,
    mature_depths: Int32Builder,
    amounts: Vec<[Vec<Amount>; 2]>,
    mature_optional: Vec<BooleanBuilder>,
    first_times: Vec<i64>,
    /// The unit, the entry and the first entry.
    places: [Vec<i64>; 3],
    seen: BooleanBuilder,
}

impl<'a> AttemptRows<'a> {
    pub fn new(layout: &'a Layout, schema: SchemaRef, properties: usize) -> Self {
        Self {
            shared: Shared::new(layout, schema, properties),
            times: (0..layout.steps()).map(|_| TimestampMicrosecondBuilder::with_capacity(0)).collect(),
            mature_depths: Int32Builder::new(),
            amounts: vec![Default::default(); layout.metrics.len()],
            mature_optional: layout.optional.iter().map(|_| BooleanBuilder::new()).collect(),
            first_times: Vec::new(),
            places: Default::default(),
            seen: BooleanBuilder::new(),
        }
    }

    /// `is_seen` is whether the user has any event.
    pub fn push<'v>(&mut self, user: &str, is_seen: bool, attempt: &Attempt, entry: impl Iterator<Item = Value<'v>>) {
        let is_mature = attempt.mature_depth > 0;
        self.shared.push(attempt, entry);
        self.shared.users.append_value(user);
        self.times.iter_mut().zip(&attempt.times).for_each(|(column, &time)| column.append_option(time));
        self.mature_depths.append_option(is_mature.then_some(attempt.mature_depth as i32));
        for ([totals, mature_totals], &[total, mature]) in self.amounts.iter_mut().zip(&attempt.amounts) {
            totals.push(total);
            mature_totals.push(if is_mature { mature } else { amount::NONE });
        }
        self.mature_optional.iter_mut().zip(&attempt.first_took).for_each(|(column, &took)| column.append_value(took));
        if self.shared.layout.may_merge() {
            self.first_times.push(attempt.first.time);
            let places = [attempt.unit, attempt.entry.place, attempt.first.place];
            self.places.iter_mut().zip(places).for_each(|(column, place)| column.push(place as i64));
        }
        if self.shared.layout.is_assigned {
            self.seen.append_value(is_seen);
        }
    }

    pub fn is_full(&self) -> bool {
        self.shared.is_full() || self.shared.ids.len() * self.times.len() * size_of::<i64>() >= BATCH_BYTES
    }

    pub fn take(&mut self, grouper: &Grouper<'_>) -> Result<RecordBatch> {
        let times = self.times.iter_mut().map(|column| time_array(column.finish())).collect();
        let mut later: Vec<ArrayRef> = vec![Arc::new(self.mature_depths.finish())];
        later.extend(self.amounts.iter_mut().flatten().map(|column| amount_array(take(column))));
        later.extend(self.mature_optional.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef));
        if self.shared.layout.may_merge() {
            later.push(time_array(take(&mut self.first_times)));
            later.extend(take(&mut self.places).map(|column| Arc::new(Int64Array::from(column)) as ArrayRef));
        }
        later.extend(self.shared.layout.is_assigned.then(|| Arc::new(self.seen.finish()) as ArrayRef));
        let users = Arc::new(self.shared.users.finish());
        self.shared.batch(grouper, users, [times, later])
    }
}

/// One row around or between an attempt's steps.
#[derive(Clone, Copy, Debug)]
pub struct SegmentRow {
    pub segment: usize,
    /// From 1 within the segment, in stored order.
    pub position: usize,
    pub time: i64,
    /// A code into the event labels.
    pub event: u32,
    /// Whether it would be in this segment had the attempt gone no further. Such rows come first.
    pub in_reach: bool,
}

/// Builds batches of `segments`.
pub struct SegmentRows<'a> {
    shared: Shared<'a>,
    user_codes: Vec<u32>,
    segments: Vec<i32>,
    positions: Vec<i32>,
    times: Vec<i64>,
    events: Vec<u32>,
    in_reach: BooleanBuilder,
}

impl<'a> SegmentRows<'a> {
    pub fn new(layout: &'a Layout, schema: SchemaRef, properties: usize) -> Self {
        let (user_codes, segments, positions, times, events, in_reach) = Default::default();
        Self {
            shared: Shared::new(layout, schema, properties),
            user_codes,
            segments,
            positions,
            times,
            events,
            in_reach,
        }
    }

    #[inline]
    pub fn push<'v>(&mut self, user: &str, attempt: &Attempt, row: SegmentRow, kept: impl Iterator<Item = Value<'v>>) {
        if self.shared.ids.last() != Some(&attempt.id) {
            self.shared.users.append_value(user);
        }
        self.shared.push(attempt, kept);
        self.user_codes.push(self.shared.users.offsets_slice().len() as u32 - 2);
        self.segments.push(row.segment as i32);
        self.positions.push(row.position as i32);
        self.times.push(row.time);
        self.events.push(row.event);
        self.in_reach.append_value(row.in_reach);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.shared.is_full()
    }

    pub fn take(&mut self, grouper: &Grouper<'_>, events: ArrayRef) -> Result<RecordBatch> {
        let own: Vec<ArrayRef> = vec![
            Arc::new(Int32Array::from(take(&mut self.segments))),
            Arc::new(Int32Array::from(take(&mut self.positions))),
            time_array(take(&mut self.times)),
            coded(take(&mut self.events), events)?,
            Arc::new(self.in_reach.finish()),
        ];
        let users = coded(take(&mut self.user_codes), Arc::new(self.shared.users.finish()))?;
        self.shared.batch(grouper, users, [own, Vec::new()])
    }
}
