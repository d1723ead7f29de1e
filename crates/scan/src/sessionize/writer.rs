//! One thread's share of `events` and `sessions`, in files that each hold whole users.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use arrow::array::{Array, BooleanArray, Int32Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow::buffer::BooleanBuffer;
use eventrail_core::arrays::{is_text, time_array, time_type};
use eventrail_core::{Column, Distinct, Rows, Run, Values, lock};
use eventrail_schema::events::bots_schema;
use eventrail_source::to_array;
use eventrail_store::{Cells, Part, Table};

use super::by_event::Lister;
use super::layout::Layout;
use crate::block::Block;
use crate::view::{Facts, Timeline, Users, Visitor};

/// A larger block is one user's, and is written a stretch at a time.
const BATCH_VALUES: usize = 1 << 20;
const BATCH_ROWS: usize = 64 << 10;
const BATCH_BYTES: usize = 8 << 20;

/// What is counted beside the tables.
#[derive(Default)]
pub struct Counts {
    /// By the name's code.
    pub events: Vec<i64>,
    pub name_ordered_ties: u64,
}

impl Counts {
    pub fn new(facts: &Facts) -> Self {
        Self { events: vec![0; facts.names.len()], name_ordered_ties: 0 }
    }
}

/// Each a session's number, its first and last rows, and how many it has.
type Session = (u32, usize, usize, i32);

pub struct Writer<'a> {
    run: &'a Run,
    names: Arc<Values>,
    layout: &'a Layout,
    events: Option<Part>,
    sessions: Option<Part>,
    bots: Option<Part>,
    lister: Option<Lister<'a>>,
    other_keys: Vec<Distinct>,
    counts: Counts,
    totals: &'a Mutex<Counts>,
}

/// The columns `user_id` and `_first` of some rows, given where each user's end.
fn owners(block: &Block, ends: &[u32], rows: Range<usize>) -> Result<[Cells; 2]> {
    let (first, ids) = (ends.partition_point(|&end| end as usize <= rows.start), block.ids.as_ref().context("no ids")?);
    let (mut codes, mut firsts) = (Vec::with_capacity(rows.len()), vec![0_u64; rows.len().div_ceil(64)]);
    for user in (first..ends.len()).take_while(|&user| user == first || (ends[user - 1] as usize) < rows.end) {
        if user > first || rows.start == user.checked_sub(1).map_or(0, |before| ends[before] as usize) {
            firsts[codes.len() / 64] |= 1 << (codes.len() % 64);
        }
        codes.resize(rows.end.min(ends[user] as usize) - rows.start, ids.code(user) as u32);
    }
    let firsts = BooleanArray::from(BooleanBuffer::new(firsts.into(), 0, rows.len()));
    Ok([Cells::Text(Column::coded(codes, ids.values().clone())), Cells::Array(Arc::new(firsts))])
}

impl<'a> Writer<'a> {
    pub fn new(
        run: &'a Run,
        facts: &Facts,
        layout: &'a Layout,
        tables: [&Option<Table>; 3],
        by_event: Option<&'a Table>,
        totals: &'a Mutex<Counts>,
    ) -> Self {
        let names = Arc::new(Values::Texts((*facts.names).clone()));
        let ([events, sessions, bots], other_keys) =
            (tables.map(|table| table.as_ref().map(Table::part)), vec![Distinct::default(); layout.nested.len()]);
        Self {
            run,
            lister: by_event.map(|table| Lister::new(run, table, &names)),
            names,
            layout,
            events,
            sessions,
            bots,
            other_keys,
            counts: Counts::new(facts),
            totals,
        }
    }

    fn events(&mut self, block: &Block, rows: Range<usize>) -> Result<Vec<Cells>> {
        let ([ids, firsts], start, count) = (owners(block, &block.ends, rows.clone())?, rows.start, rows.len());
        let mut all = vec![
            ids,
            Cells::Array(time_array(TimestampMicrosecondArray::new(block.times.slice(start, count), None))),
            Cells::Text(Column::coded(block.names.slice(start, count), self.names.clone())),
            Cells::Array(Arc::new(Int32Array::new(block.sessions.slice(start, count).into_inner().into(), None))),
        ];
        let mut columns: Vec<_> = block.properties.iter().map(|column| column.slice(rows.clone())).collect();
        for (nested, others) in self.layout.nested.iter().zip(&mut self.other_keys) {
            columns.extend(nested.columns(&columns[nested.property], others));
        }
        for (column, field) in columns.into_iter().zip(&self.layout.schema.fields()[all.len()..]) {
            let typed =
                || to_array(&column, field.data_type()).with_context(|| format!("in property `{}`", field.name()));
            all.push(if is_text(field.data_type()) { Cells::Text(column) } else { Cells::Array(typed()?) });
        }
        all.push(firsts);
        if self.layout.has_assignments {
            let users: Vec<u32> =
                rows.map(|row| block.ends.partition_point(|&end| end as usize <= row) as u32).collect();
            let assigned = block.assigned.clone().unwrap_or_else(|| Column::nulls(0));
            all.push(Cells::Array(to_array(&assigned.take(Rows::These(&users)), &time_type())?));
        }
        Ok(all)
    }

    /// Ends the file of `events` if it has so many rows.
    fn end_file_past(&mut self, rows: u64) -> Result<()> {
        let Some(part) = self.events.as_mut().filter(|part| part.file_rows() >= rows) else { return Ok(()) };
        part.end_file()?.zip(self.lister.as_mut()).map_or(Ok(()), |(path, lister)| lister.end_file(&path))
    }

    fn write_sessions(&mut self, block: &Block) -> Result<()> {
        let Some(part) = &mut self.sessions else { return Ok(()) };
        let (mut all, mut ends) = (Vec::<Session>::new(), Vec::new());
        for rows in block.ranges() {
            let (first, mut start) = (all.len(), rows.start);
            for stretch in block.sessions[rows].chunk_by(|a, b| a == b) {
                all.push((stretch[0], start, start + stretch.len() - 1, stretch.len() as i32));
                start += stretch.len();
            }
            // Sessions that follow an id may interleave.
            if !all[first..].is_sorted_by(|a, b| a.0 < b.0) {
                let mut own = all.split_off(first);
                own.sort_unstable();
                all.extend(
                    own.chunk_by(|a, b| a.0 == b.0)
                        .map(|it| (it[0].0, it[0].1, it[it.len() - 1].2, it.iter().map(|it| it.3).sum())),
                );
            }
            ends.push(all.len() as u32);
        }
        for (sessions, start) in all.chunks(BATCH_ROWS).zip((0..).step_by(BATCH_ROWS)) {
            let [ids, firsts] = owners(block, &ends, start..start + sessions.len())?;
            let integers =
                |of: fn(&Session) -> i32| Cells::Array(Arc::new(Int32Array::from_iter_values(sessions.iter().map(of))));
            let times = |row: fn(&Session) -> usize| {
                Cells::Array(time_array(Vec::from_iter(sessions.iter().map(|it| block.times[row(it)]))))
            };
            let names = |row: fn(&Session) -> usize| {
                let codes = Vec::from_iter(sessions.iter().map(|it| block.names[row(it)]));
                Cells::Text(Column::coded(codes, self.names.clone()))
            };
            let columns = [
                ids,
                integers(|it| it.0 as i32),
                times(|it| it.1),
                times(|it| it.2),
                integers(|it| it.3),
                names(|it| it.1),
                names(|it| it.2),
                firsts,
            ];
            part.write_cells(&columns, sessions.len())?;
        }
        part.end_file_past(self.layout.file_rows / 2)
    }
}

impl Visitor for Writer<'_> {
    fn visit(&mut self, user: &Timeline<'_>) -> Result<()> {
        user.names.iter().for_each(|&name| self.counts.events[name as usize] += 1);
        let pairs = user.times.windows(2).zip(user.names.windows(2));
        self.counts.name_ordered_ties +=
            pairs.filter(|(at, name)| (at[0] == at[1]) & (name[0] != name[1])).count() as u64;
        Ok(())
    }

    fn visit_all(&mut self, users: &Users<'_>) -> Result<()> {
        let (block, mut start) = (users.block, 0);
        users.iter().try_for_each(|user| self.visit(&user))?;
        // The first rows show how many fit a batch.
        let text_bytes =
            |row| block.properties.iter().map(|column| column.text(row).map_or(0, str::len)).sum::<usize>();
        let row_bytes = (0..block.rows().min(16)).map(text_bytes).max().unwrap_or(0);
        let step =
            (BATCH_VALUES / self.layout.schema.fields().len()).min(BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS);
        while start < block.rows() && self.events.is_some() {
            self.run.check()?;
            let rows = start..block.rows().min(start + step);
            let columns = self.events(block, rows.clone())?;
            self.events.iter_mut().try_for_each(|part| part.write_cells(&columns, rows.len()))?;
            start = rows.end;
        }
        self.lister.iter_mut().for_each(|lister| lister.add(&block.names, &block.times));
        self.end_file_past(self.layout.file_rows)?;
        self.write_sessions(block)
    }

    fn note_bot(&mut self, id: &str) -> Result<()> {
        let Some(part) = &mut self.bots else { return Ok(()) };
        part.write(&RecordBatch::try_new(bots_schema(), vec![Arc::new(StringArray::from(vec![id]))])?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.end_file_past(0)?;
        self.events.into_iter().chain(self.sessions).chain(self.bots).try_for_each(Part::close)?;
        let totals = &mut *lock(self.totals);
        totals.events.iter_mut().zip(&self.counts.events).for_each(|(own, more)| *own += more);
        totals.name_ordered_ties += self.counts.name_ordered_ties;
        Ok(())
    }
}
