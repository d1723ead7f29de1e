//! Lists the rows of each file of `events` by their events, so that a question on a few events reads only theirs.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Int32Array, TimestampMicrosecondArray};
use arrow::buffer::ScalarBuffer;
use eventrail_core::arrays::time_array;
use eventrail_core::{Column, Run, Values};
use eventrail_schema::events::{BY_EVENT, EVENTS};
use eventrail_store::{Cells, Table};

/// An event with one in so many of a file's rows, and at least these, has a row group of its own. The others share
/// groups of twice that size.
const OWN_SHARE: usize = 64;
const OWN_ROWS: usize = 128;
/// A row as it waits, and again in order.
const ROW_BYTES: usize = 24;

/// One thread's.
pub struct Lister<'a> {
    table: &'a Table,
    names: Arc<Values>,
    /// A larger file goes unlisted.
    most_rows: usize,
    rows: usize,
    codes: Vec<u32>,
    times: Vec<i64>,
}

impl<'a> Lister<'a> {
    pub fn new(run: &Run, table: &'a Table, names: &Arc<Values>) -> Self {
        let most_rows = (run.memory / run.threads.max(1) / 16 / ROW_BYTES).min(i32::MAX as usize);
        Self { table, names: names.clone(), most_rows, rows: 0, codes: Vec::new(), times: Vec::new() }
    }

    pub fn add(&mut self, names: &[u32], times: &[i64]) {
        self.rows += names.len();
        if self.rows <= self.most_rows {
            self.codes.extend_from_slice(names);
            self.times.extend_from_slice(times);
        }
    }

    /// The rows since the last file are those of the file of `events` at this path.
    pub fn end_file(&mut self, path: &str) -> Result<()> {
        if std::mem::take(&mut self.rows) == self.codes.len() {
            self.write(&path.replacen(EVENTS, BY_EVENT, 1))?;
        }
        self.codes.clear();
        self.times.clear();
        Ok(())
    }

    fn write(&self, path: &str) -> Result<()> {
        let (all, mut counts, mut before) = (self.codes.len(), vec![0_u32; self.names.len()], 0);
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        let mut next = counts.clone();
        next.iter_mut().for_each(|count| before += std::mem::replace(count, before));
        let (mut rows, mut times) = (vec![0; all], vec![0; all]);
        for ((&code, &time), row) in self.codes.iter().zip(&self.times).zip(0..) {
            let place = &mut next[code as usize];
            (rows[*place as usize], times[*place as usize]) = (row, time);
            *place += 1;
        }
        let (rows, times) = (ScalarBuffer::from(rows), ScalarBuffer::from(times));
        let (mut part, mut start) = (self.table.part_of(self.table.schema(), Some(path))?, 0);
        let mut write_group = |codes: Vec<u32>| {
            let count = codes.len();
            let columns = [
                Cells::Text(Column::coded(codes, self.names.clone())),
                Cells::Array(Arc::new(Int32Array::new(rows.slice(start, count), None))),
                Cells::Array(time_array(TimestampMicrosecondArray::new(times.slice(start, count), None))),
            ];
            start += count;
            part.write_cells(&columns, count)?;
            part.end_row_group()
        };
        let (own_rows, mut shared) = ((all / OWN_SHARE).max(OWN_ROWS), Vec::new());
        for (code, count) in (0..).zip(counts.into_iter().map(|count| count as usize)) {
            if count >= own_rows || shared.len() >= 2 * own_rows {
                write_group(std::mem::take(&mut shared))?;
            }
            if count >= own_rows {
                write_group(vec![code; count])?;
            } else {
                shared.resize(shared.len() + count, code);
            }
        }
        write_group(shared)?;
        part.close()
    }
}
