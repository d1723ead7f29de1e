//! One thread's intake of batches: names become numbers, text is packed, and rows that cannot matter are dropped.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::Array;
use eventrail_ingest::{Batch, Reject, Sink, TextColumn};
use eventrail_spec::Fault;

use super::numbering::{NameCache, Numbering};
use super::router::{Event, Routed, Router};
use super::side_tables::{SideTable, reject_rows};
use crate::cells::{FIRST_ORDER, SESSION, Slots, push_cell};
use crate::plan::Plan;
use crate::tally::Tally;

/// Set in the number of a name whose rows no analysis needs.
const UNNEEDED: u32 = 1 << 31;

type Learn<'a> = Box<dyn Fn(&str) -> Result<(Arc<str>, u32), Fault> + Send + 'a>;

/// What all threads' intakes share.
pub struct Shared<'a> {
    pub plan: &'a Plan,
    pub slots: Slots,
    pub names: Numbering,
    pub properties: Numbering,
    /// Whether each row's user is known as it is read, and nothing counts a user's rows before the filters do.
    pub filters_early: bool,
    /// Whether rows whose names no analysis needs can be dropped at once.
    pub drops_unneeded: bool,
    pub keeps_session_ids: bool,
}

pub struct Intake<'a> {
    shared: &'a Shared<'a>,
    router: Router<'a>,
    rejects: SideTable,
    names: NameCache<Learn<'a>>,
    numbers: Vec<u32>,
    kept: Vec<u32>,
    tally: Tally,
}

impl<'a> Intake<'a> {
    pub fn new(shared: &'a Shared<'a>, router: Router<'a>, rejects: SideTable) -> Self {
        let learn: Learn = Box::new(|name| {
            let (name, number) = shared.names.number(name)?;
            let is_needed = !shared.drops_unneeded || shared.plan.may_select(&name);
            Ok((name, if is_needed { number } else { number | UNNEEDED }))
        });
        let (names, numbers, kept) = (NameCache::new(learn), Vec::new(), Vec::new());
        Self { shared, router, rejects, names, numbers, kept, tally: Tally::default() }
    }

    /// What it routed, and the rows that it dropped.
    pub fn finish(self) -> Result<(Routed, Tally)> {
        self.rejects.close()?;
        Ok((self.router.finish()?, self.tally))
    }

    /// The batch's text columns with their slots, in the order in which cells are compared.
    fn cell_columns<'b>(&self, batch: &'b Batch) -> Result<Vec<(usize, &'b TextColumn)>> {
        let Shared { slots, properties, keeps_session_ids, .. } = self.shared;
        let mut columns: Vec<_> = (FIRST_ORDER..slots.first_field).zip(&batch.order).collect();
        for (name, column) in &batch.properties {
            columns.push((slots.first_property + properties.number(name)?.1 as usize, column));
        }
        let fields = (slots.first_field..).zip(&batch.fields);
        columns.extend(fields.filter_map(|(slot, column)| Some((slot, column.as_ref()?))));
        columns.extend(batch.session_ids.iter().filter(|_| *keeps_session_ids).map(|column| (SESSION, column)));
        Ok(columns)
    }

    /// Leaves in `kept` the rows that go on.
    fn filter(&mut self, batch: &Batch) {
        let (plan, kept) = (self.shared.plan, &mut self.kept);
        kept.clear();
        kept.extend(0..batch.times.len() as u32);
        if !self.shared.filters_early {
            return;
        }
        if plan.picks_users() {
            self.tally.unsampled += retain(kept, |row| plan.picks(batch.users.value(row)));
        }
        if let Some(as_of) = plan.cut {
            self.tally.too_late += retain(kept, |row| batch.times[row] <= as_of);
        }
        if self.shared.drops_unneeded {
            self.tally.events += retain(kept, |row| self.numbers[row] < UNNEEDED);
        }
    }
}

/// Keeps the rows that pass, with no branch to mispredict, and counts the others.
fn retain(rows: &mut Vec<u32>, passes: impl Fn(usize) -> bool) -> u64 {
    let (before, mut kept) = (rows.len(), 0);
    for index in 0..before {
        let row = rows[index];
        rows[kept] = row;
        kept += usize::from(passes(row as usize));
    }
    rows.truncate(kept);
    (before - kept) as u64
}

#[inline]
fn pack(columns: &[(usize, &TextColumn)], row: usize, packed: &mut String) {
    for (slot, column) in columns {
        if let Some(text) = column.get(row) {
            push_cell(packed, *slot, text);
        }
    }
}

impl Sink for Intake<'_> {
    fn batch(&mut self, batch: Batch) -> Result<()> {
        match &batch.names {
            Some(names) => self.names.number_rows(names, &mut self.numbers)?,
            None => self.numbers.resize(batch.times.len(), 0),
        }
        self.filter(&batch);
        let columns = self.cell_columns(&batch)?;
        let rows = self.kept.iter().map(|&row| row as usize);

        if batch.event_ids.is_none() && batch.anonymous_ids.is_none() {
            self.router.routed.extent.add(&batch.times);
            for row in rows {
                let (user, time, name) = (batch.users.value(row), batch.times[row], self.numbers[row]);
                self.router.by_user.push(user, time, name, |packed| pack(&columns, row, packed))?;
            }
            return Ok(());
        }
        let mut cells = String::new();
        for row in rows {
            cells.clear();
            pack(&columns, row, &mut cells);
            let user = batch.users.is_valid(row).then(|| std::str::from_utf8(batch.users.value(row))).transpose()?;
            let [id, anonymous] = [&batch.event_ids, &batch.anonymous_ids].map(|ids| ids.as_ref()?.get(row));
            let event = Event { time: batch.times[row], name: self.numbers[row], cells: &cells };
            self.router.delivered([id, user, anonymous], event)?;
        }
        Ok(())
    }

    fn rejects(&mut self, rejects: &[Reject]) -> Result<()> {
        self.rejects.write(|| reject_rows(rejects))
    }
}
