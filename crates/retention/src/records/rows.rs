//! What the tables of records share: a user and a group in each row, and how batches are written.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, BooleanBuilder, RecordBatch, StringBuilder};
use eventrail_core::GroupColumn;
use eventrail_schema::events::{USER_ID, is_helper};
use eventrail_stage::{Grouper, SEEN, records_of};
use eventrail_store::{Output, Part};

use crate::layout::Layout;

const BATCH_ITEMS: usize = 32 << 10;
const FILE_ROWS: u64 = 1 << 20;

/// Whose a record is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject<'a> {
    /// Empty where nothing needs it.
    pub user: &'a str,
    /// The number of a true group, on the thread that met it.
    pub group: u32,
    /// False for a user who is only in `--users`.
    pub has_events: bool,
}

/// The columns of a batch of one table that follow the user and the group.
pub trait Rows {
    /// Their names, which a group column gives way to.
    fn names(&self) -> Vec<String>;

    /// Leaves it empty.
    fn take(&mut self) -> Vec<ArrayRef>;

    /// The group columns, as this table names them.
    fn group_columns(&self, layout: &Layout) -> Vec<GroupColumn> {
        GroupColumn::beside(&layout.shape.columns, &[self.names(), vec![USER_ID.into()]].concat())
    }
}

/// One thread's part of a table.
pub struct Writer<Own> {
    own: Own,
    columns: Vec<GroupColumn>,
    users: StringBuilder,
    groups: Vec<u32>,
    seen: Option<BooleanBuilder>,
    items: usize,
    part: Option<Part>,
}

impl<Own: Rows> Writer<Own> {
    /// None if the table is not wanted.
    pub fn begin(output: &Output, table: &str, own: Own, layout: &Layout) -> Result<Option<Self>> {
        let (columns, seen) = (own.group_columns(layout), layout.options.users.as_ref().map(|_| BooleanBuilder::new()));
        let mut writer =
            Self { own, columns, users: StringBuilder::new(), groups: Vec::new(), seen, items: 0, part: None };
        let schema = writer.take(&Grouper::new(&layout.shape, None))?.schema();
        // Each user's rows are printed by cohort, and then by all else that tells them apart.
        let sortable =
            schema.fields().iter().filter(|field| !field.data_type().is_nested() && !is_helper(field.name()));
        let mut order: Vec<&str> = sortable.map(|field| field.name().as_str()).collect();
        order.sort_by_key(|&column| (column != USER_ID, column != "cohort"));
        Ok(output.table(table, schema.clone(), &order).map(|table| Self { part: Some(table.part()), ..writer }))
    }

    /// Begins a row that has about so many values, for the caller to fill.
    #[inline]
    pub fn row(&mut self, subject: Subject<'_>, items: usize) -> &mut Own {
        self.users.append_value(subject.user);
        self.groups.push(subject.group);
        self.seen.iter_mut().for_each(|seen| seen.append_value(subject.has_events));
        self.items += 1 + items;
        &mut self.own
    }

    fn take(&mut self, grouper: &Grouper<'_>) -> Result<RecordBatch> {
        let user = (USER_ID.to_owned(), Arc::new(self.users.finish()) as ArrayRef);
        let groups = self.columns.iter().map(|it| it.name.clone()).zip(grouper.arrays(&self.columns, &self.groups)?);
        let seen = self.seen.as_mut().map(|seen| (SEEN.to_owned(), Arc::new(seen.finish()) as ArrayRef));
        self.groups.clear();
        self.items = 0;
        records_of(
            [user].into_iter().chain(groups).chain(self.own.names().into_iter().zip(self.own.take())).chain(seen),
        )
    }

    /// To be called between users, as a file may end here.
    #[inline]
    pub fn end_user(&mut self, grouper: &Grouper<'_>) -> Result<()> {
        if self.items < BATCH_ITEMS { Ok(()) } else { self.flush(grouper) }
    }

    fn flush(&mut self, grouper: &Grouper<'_>) -> Result<()> {
        let batch = self.take(grouper)?;
        self.part.iter_mut().try_for_each(|part| part.write(&batch).and_then(|()| part.end_file_past(FILE_ROWS)))
    }

    pub fn close(mut self, grouper: &Grouper<'_>) -> Result<()> {
        self.flush(grouper)?;
        self.part.map_or(Ok(()), Part::close)
    }
}
