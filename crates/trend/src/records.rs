//! Writes the tables that have users: `stretches`, which `aggregate` folds, and `users`, who are behind each number.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayBuilder, ArrayRef, BooleanArray, Date32Array, Int64Array, RecordBatch, StringBuilder};
use eventrail_core::GroupColumn;
use eventrail_core::amount::{self, Amount};
use eventrail_core::arrays::{amount_array, time_array};
use eventrail_scan::Timeline;
use eventrail_schema::events::{SESSION, USER_ID};
use eventrail_stage::{Grouper, MetricKind, records_of};
use eventrail_store::{Output, Part};

use crate::fold::Passes;
use crate::options::Per;
use crate::question::{POSITION, PREVIOUS, ROWS, STRETCHES, USERS, rows_column, value_column};
use crate::stretches::Found;

const BATCH_ROWS: usize = 8 << 10;
const FILE_ROWS: u64 = 1 << 20;

type Columns = Vec<(String, ArrayRef)>;

/// The column that names the periods that begin at these times, if there is one.
pub fn period_array(passes: &Passes<'_>, starts: Vec<i64>) -> Option<(String, ArrayRef)> {
    let (name, mut periods) = (passes.question.period_column()?, passes.axis.periods.clone());
    let array = match passes.question.per {
        Per::Hour => time_array(starts),
        _ => Arc::new(Date32Array::from_iter_values(starts.into_iter().map(|start| periods.date_of(start)))),
    };
    Some((name.into(), array))
}

fn integers(name: &str, values: &mut Vec<i64>) -> (String, ArrayRef) {
    (name.into(), Arc::new(Int64Array::from(std::mem::take(values))))
}

/// The columns with which both tables begin.
#[derive(Default)]
struct Heads {
    users: StringBuilder,
    groups: Vec<u32>,
    starts: Vec<i64>,
}

impl Heads {
    fn push(&mut self, user: &str, group: u32, start: i64) {
        self.users.append_value(user);
        self.groups.push(group);
        self.starts.push(start);
    }

    fn take(
        &mut self,
        passes: &Passes<'_>,
        names: &[GroupColumn],
        grouper: &Grouper<'_>,
        rest: Columns,
    ) -> Result<RecordBatch> {
        let Self { mut users, groups, starts } = std::mem::take(self);
        let groups = names.iter().map(|column| column.name.clone()).zip(grouper.arrays(names, &groups)?);
        let user = (USER_ID.into(), ArrayBuilder::finish(&mut users));
        records_of([user].into_iter().chain(groups).chain(period_array(passes, starts)).chain(rest))
    }
}

/// One thread's part of `stretches`.
pub struct StretchWriter<'a> {
    passes: &'a Passes<'a>,
    names: Vec<GroupColumn>,
    part: Option<Part>,
    /// Of the user's last stretch.
    position: i64,
    heads: Heads,
    positions: Vec<i64>,
    sessions: Vec<i64>,
    earlier: Vec<bool>,
    rows: Vec<i64>,
    /// For each metric. Only a distinct count has texts.
    values: Vec<(Vec<Amount>, StringBuilder)>,
}

impl<'a> StretchWriter<'a> {
    /// None if the table is not wanted.
    pub fn new(passes: &'a Passes<'a>, output: &Output) -> Result<Option<Self>> {
        let (heads, positions, sessions, earlier, rows) = Default::default();
        let values = passes.empty.iter().map(|_| Default::default()).collect();
        let names = passes.question.stored_groups(&passes.shape.columns);
        let mut writer =
            Self { passes, names, part: None, position: 0, heads, positions, sessions, earlier, rows, values };
        let schema = writer.take(&passes.grouper())?.schema();
        let order: Vec<&str> = [USER_ID, POSITION].into_iter().chain(writer.names.iter().map(|it| &*it.name)).collect();
        writer.part = output.table(STRETCHES, schema, &order).map(|table| table.part());
        Ok(writer.part.is_some().then_some(writer))
    }

    fn take(&mut self, grouper: &Grouper<'_>) -> Result<RecordBatch> {
        let question = self.passes.question;
        let mut rest = vec![integers(POSITION, &mut self.positions)];
        rest.extend(Some(integers(SESSION, &mut self.sessions)).filter(|_| question.needs.sessions));
        let earlier: ArrayRef = Arc::new(BooleanArray::from(std::mem::take(&mut self.earlier)));
        rest.extend(question.options.previous.then(|| (PREVIOUS.into(), earlier)));
        rest.push(integers(ROWS, &mut self.rows));
        for (index, metric) in question.counted() {
            let (values, mut texts) = std::mem::take(&mut self.values[index]);
            let array: ArrayRef = match metric.kind {
                MetricKind::Distinct => Arc::new(texts.finish()),
                kind if kind.has_column() => amount_array(values),
                _ => Arc::new(BooleanArray::from(Vec::from_iter(values.iter().map(|&it| it != amount::NONE)))),
            };
            rest.push((value_column(metric), array));
        }
        self.heads.take(self.passes, &self.names, grouper, rest)
    }

    fn flush(&mut self, grouper: &Grouper<'_>) -> Result<()> {
        let batch = self.take(grouper)?;
        self.part.as_mut().map_or(Ok(()), |part| part.write(&batch))
    }

    pub fn add(&mut self, user: &Timeline<'_>, found: &Found<'_>, grouper: &Grouper<'_>) -> Result<()> {
        let (stretch, question) = (&found.stretch, self.passes.question);
        self.position += 1;
        for &group in found.groups {
            self.heads.push(user.id, group, stretch.place.start);
            self.positions.push(self.position);
            self.sessions.extend(user.sessions.get(found.row).map(|&session| i64::from(session)));
            self.earlier.push(self.passes.axis.is_earlier(stretch.place.slot));
            self.rows.push(stretch.rows as i64);
            for (index, metric) in question.counted() {
                let (values, texts) = &mut self.values[index];
                match metric.kind {
                    MetricKind::Distinct => {
                        texts.append_option(question.measures[index].value(user, found.row).spelt())
                    }
                    _ => values.push(stretch.values[index]),
                }
            }
        }
        if self.rows.len() >= BATCH_ROWS { self.flush(grouper) } else { Ok(()) }
    }

    pub fn end_user(&mut self, grouper: &Grouper<'_>) -> Result<()> {
        self.position = 0;
        if self.part.as_ref().is_some_and(|part| part.file_rows() >= FILE_ROWS) {
            self.flush(grouper)?;
            self.part.as_mut().map(Part::end_file).transpose()?;
        }
        Ok(())
    }

    pub fn close(mut self, grouper: &Grouper<'_>) -> Result<()> {
        self.flush(grouper)?;
        self.part.map_or(Ok(()), Part::close)
    }
}

/// One thread's part of `users`: a row for each user, group and shown period in which they count.
pub struct UserWriter<'a> {
    passes: &'a Passes<'a>,
    names: Vec<GroupColumn>,
    part: Option<Part>,
    /// Of the user at hand, by period, group and metric.
    own: BTreeMap<(i64, u32, usize), i64>,
    heads: Heads,
    /// For each metric, the rows that count in it.
    rows: Vec<Vec<i64>>,
}

impl<'a> UserWriter<'a> {
    /// None if the table is not wanted.
    pub fn new(passes: &'a Passes<'a>, output: &Output) -> Result<Option<Self>> {
        let first = [USER_ID].into_iter().chain(passes.question.period_column());
        let own = first.clone().map(String::from).chain(passes.question.counted().map(|(_, it)| rows_column(it)));
        let names = GroupColumn::beside(&passes.shape.columns, &Vec::from_iter(own));
        let rows = vec![Vec::new(); passes.empty.len()];
        let mut writer = Self { passes, names, part: None, own: BTreeMap::new(), heads: Heads::default(), rows };
        let schema = writer.take(&passes.grouper())?.schema();
        let mut order: Vec<&str> = first.collect();
        order.extend(writer.names.iter().map(|it| &*it.name));
        writer.part = output.table(USERS, schema, &order).map(|table| table.part());
        Ok(writer.part.is_some().then_some(writer))
    }

    fn take(&mut self, grouper: &Grouper<'_>) -> Result<RecordBatch> {
        let rest = self.passes.question.counted().map(|(index, it)| integers(&rows_column(it), &mut self.rows[index]));
        let rest = rest.collect();
        self.rows.iter_mut().for_each(Vec::clear);
        self.heads.take(self.passes, &self.names, grouper, rest)
    }

    fn flush(&mut self, grouper: &Grouper<'_>) -> Result<()> {
        let batch = self.take(grouper)?;
        self.part.as_mut().map_or(Ok(()), |part| part.write(&batch))
    }

    pub fn add(&mut self, Found { stretch, groups, .. }: &Found<'_>) {
        let is_shown = !self.passes.axis.is_earlier(stretch.place.slot);
        for metric in (0..stretch.values.len()).filter(|&metric| is_shown && stretch.values[metric] != amount::NONE) {
            for &group in *groups {
                *self.own.entry((stretch.place.start, group, metric)).or_default() += stretch.rows as i64;
            }
        }
    }

    pub fn end_user(&mut self, user: &str, grouper: &Grouper<'_>) -> Result<()> {
        let mut cell = None;
        for ((start, group, metric), rows) in std::mem::take(&mut self.own) {
            if cell.replace((start, group)) != Some((start, group)) {
                if self.heads.groups.len() >= BATCH_ROWS {
                    self.flush(grouper)?;
                }
                self.heads.push(user, group, start);
                self.rows.iter_mut().for_each(|rows| rows.push(0));
            }
            self.rows[metric][self.heads.groups.len() - 1] = rows;
        }
        self.part.as_mut().map_or(Ok(()), |part| part.end_file_past(FILE_ROWS))
    }

    pub fn close(mut self, grouper: &Grouper<'_>) -> Result<()> {
        self.flush(grouper)?;
        self.part.map_or(Ok(()), Part::close)
    }
}
