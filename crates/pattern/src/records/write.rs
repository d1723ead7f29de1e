//! Builds batches of a pattern's tables from its records.

use std::mem::take;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, BooleanArray, Int64Array, Int64Builder, ListBuilder, RecordBatch, StringBuilder};
use eventrail_core::arrays::{free_name, time_array};
use eventrail_schema::events::{EVENT, TIME};
use eventrail_stage::{Grouper, SEEN, records_of};

use super::*;

type Columns = Vec<(String, ArrayRef)>;

/// A batch is written once it has this many rows.
const BATCH_ROWS: usize = 16 << 10;

fn named<const N: usize>(columns: [(&str, ArrayRef); N]) -> Columns {
    columns.map(|(name, array)| (name.to_owned(), array)).into()
}

fn integers(values: &mut Vec<i64>) -> ArrayRef {
    Arc::new(Int64Array::from(take(values)))
}

fn booleans(values: &mut Vec<bool>) -> ArrayRef {
    Arc::new(BooleanArray::from(take(values)))
}

/// A table of our own columns and then those of users, which give way where names meet.
fn batch_with(mut own: Columns, theirs: Columns) -> Result<RecordBatch> {
    for (name, array) in theirs {
        let name = free_name(&name, |name| own.iter().any(|(taken, _)| taken == name));
        own.push((name, array));
    }
    records_of(own)
}

/// A table of our own columns and then those of the rows' groups.
fn grouped(own: Columns, columns: &[GroupColumn], grouper: &Grouper<'_>, groups: &[u32]) -> Result<RecordBatch> {
    batch_with(own, columns.iter().map(|column| column.name.clone()).zip(grouper.arrays(columns, groups)?).collect())
}

/// Builds batches of `flow_users`.
#[derive(Default)]
pub struct FlowUserRows {
    ids: StringBuilder,
    users: Vec<FlowUser>,
    seen: Vec<bool>,
}

impl FlowUserRows {
    /// Says whether the batch is now full.
    pub fn push(&mut self, id: &str, has_events: bool, user: &FlowUser) -> bool {
        self.ids.append_value(id);
        self.users.push(*user);
        self.seen.push(has_events);
        self.users.len() >= BATCH_ROWS
    }

    pub fn take(&mut self, layout: &Layout, grouper: &Grouper<'_>) -> Result<RecordBatch> {
        let (users, seen) = (take(&mut self.users), booleans(&mut self.seen));
        let counts = |count: fn(&FlowUser) -> u64| integers(&mut users.iter().map(|user| count(user) as i64).collect());
        let mut own = named([(USER_ID, Arc::new(self.ids.finish())), (COMPLETE, counts(|user| user.complete))]);
        own.extend(layout.incomplete.then(|| (INCOMPLETE.into(), counts(|user| user.incomplete))));
        own.extend(layout.assigned.then(|| (SEEN.into(), seen)));
        own.extend(
            layout.compares.then(|| (SINCE.into(), time_array(Vec::from_iter(users.iter().map(|it| it.since))))),
        );
        if layout.judges {
            let (tries, [time, row, verdict]) = (|| users.iter().map(|user| user.first_try), TRY_COLUMNS);
            own.extend(named([
                (time, time_array(Vec::from_iter(tries().map(|it| Some(it?.time))))),
                (row, Arc::new(Int64Array::from_iter(tries().map(|it| Some(it?.row))))),
                (verdict, Arc::new(BooleanArray::from_iter(tries().map(|it| it?.verdict)))),
            ]));
        }
        grouped(own, &layout.user_groups(), grouper, &Vec::from_iter(users.iter().map(|user| user.group)))
    }
}

/// Builds batches of `flows`.
#[derive(Default)]
pub struct FlowRows {
    ids: Vec<i64>,
    users: StringBuilder,
    complete: Vec<bool>,
    starts: Vec<i64>,
    ends: Vec<i64>,
    lengths: Vec<i64>,
    first_events: StringBuilder,
    last_events: StringBuilder,
    stops: StringBuilder,
    stopped_by: StringBuilder,
    routes: ListBuilder<StringBuilder>,
    loops: ListBuilder<StringBuilder>,
    loop_turns: ListBuilder<Int64Builder>,
    rows: Vec<i64>,
    groups: Vec<u32>,
}

impl FlowRows {
    /// Says whether the batch is now full.
    pub fn push(&mut self, id: i64, user: &str, flow: &Flow<'_>) -> bool {
        let course = &flow.course;
        self.ids.push(id);
        self.users.append_value(user);
        self.complete.push(flow.complete);
        self.starts.push(flow.start);
        self.ends.push(flow.end);
        self.lengths.push(flow.length as i64);
        self.first_events.append_value(course.first_event);
        self.last_events.append_value(course.last_event);
        self.stops.append_option(course.stop);
        self.stopped_by.append_option(course.stopped_by);
        self.routes.append_value(course.route.iter().map(Some));
        self.loops.append_value(course.loops.iter().map(|(name, _)| Some(name)));
        self.loop_turns.append_value(course.loops.iter().map(|&(_, turns)| Some(turns as i64)));
        self.rows.push(flow.row.unwrap_or_default() as i64);
        self.groups.push(flow.group);
        self.ids.len() >= BATCH_ROWS
    }

    pub fn take(&mut self, layout: &Layout, grouper: &Grouper<'_>) -> Result<RecordBatch> {
        let own = named([
            (FLOW_ID, integers(&mut self.ids)),
            (USER_ID, Arc::new(self.users.finish())),
            (COMPLETE, booleans(&mut self.complete)),
            (START, time_array(take(&mut self.starts))),
            (END, time_array(take(&mut self.ends))),
            (LENGTH, integers(&mut self.lengths)),
            (FIRST_EVENT, Arc::new(self.first_events.finish())),
            (LAST_EVENT, Arc::new(self.last_events.finish())),
            (STOP, Arc::new(self.stops.finish())),
            (STOPPED_BY, Arc::new(self.stopped_by.finish())),
            (ROUTE, Arc::new(self.routes.finish())),
            (LOOPS, Arc::new(self.loops.finish())),
            (LOOP_TURNS, Arc::new(self.loop_turns.finish())),
            (ROW, integers(&mut self.rows)),
        ]);
        grouped(own, &layout.flow_groups(), grouper, &take(&mut self.groups))
    }
}

/// Builds batches of `flow_events`.
#[derive(Default)]
pub struct FlowEventRows {
    ids: Vec<i64>,
    users: StringBuilder,
    sequences: Vec<i64>,
    ends: Vec<bool>,
    event_ids: StringBuilder,
    times: Vec<i64>,
    events: StringBuilder,
    labels: StringBuilder,
    complete: Vec<bool>,
    rows: Vec<i64>,
}

impl FlowEventRows {
    /// Says whether the batch is now full.
    pub fn push(&mut self, user: &str, row: &FlowEvent<'_>) -> bool {
        self.ids.push(row.flow_id);
        self.users.append_value(user);
        self.sequences.push(row.sequence as i64);
        self.ends.push(row.end_of_flow);
        self.event_ids.append_option(row.event_id);
        self.times.push(row.time);
        self.events.append_value(row.event);
        self.labels.append_value(row.label);
        self.complete.push(row.complete);
        self.rows.push(row.first_row as i64);
        self.ids.len() >= BATCH_ROWS
    }

    pub fn take(&mut self, properties: Columns) -> Result<RecordBatch> {
        let own = named([
            (FLOW_ID, integers(&mut self.ids)),
            (USER_ID, Arc::new(self.users.finish())),
            (SEQUENCE, integers(&mut self.sequences)),
            ("end_of_flow", booleans(&mut self.ends)),
            (EVENT_ID, Arc::new(self.event_ids.finish())),
            (TIME, time_array(take(&mut self.times))),
            (EVENT, Arc::new(self.events.finish())),
            ("label", Arc::new(self.labels.finish())),
            (COMPLETE, booleans(&mut self.complete)),
            (ROW, integers(&mut self.rows)),
        ]);
        batch_with(own, properties)
    }
}
