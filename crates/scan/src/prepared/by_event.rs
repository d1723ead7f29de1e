//! Takes names and times from `_by_event` in place of `events`, where a question needs the rows of only a few events.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray, StringArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::Int32Type;
use eventrail_core::{Column, Rows, Values, mask_of};
use eventrail_expr::{Evaluator, Expr, Frame, Input};
use eventrail_schema::events::{BY_EVENT, EVENT, EVENT_ROW, TIME};
use eventrail_source::to_column;
use eventrail_store::{Columns, Folder, StoredFile};

use super::columns::times;
use crate::names::place_of;
use crate::plan::Plan;

pub struct ByEvent {
    files: HashMap<OsString, StoredFile>,
    /// The events whose rows may be needed, in order.
    names: StringArray,
    values: Arc<Values>,
    wants_times: bool,
    /// No earlier row is needed.
    from: i64,
}

struct AllNames(Column);

impl Frame for AllNames {
    fn column(&self, _: Input, rows: Rows<'_>) -> Result<Column> {
        Ok(self.0.take(rows))
    }
}

/// For each name, whether a row of it could fit a selector; none if the names and times of other rows matter.
fn needed(plan: &Plan, names: &StringArray) -> Result<Option<BooleanBuffer>> {
    let early = &plan.early;
    let reads_rows = early.filters.iter().any(|it| it.reads(&|input| matches!(input, Input::Name | Input::Time)));
    let can_skip = !reads_rows && early.event.is_none() && plan.cut.is_none();
    let Some((raw, definitions)) = early.selection.as_ref().filter(|_| can_skip) else { return Ok(None) };
    let mut needed = mask_of(raw.iter().filter_map(|name| Some(place_of(names, name)? as usize)), names.len());
    let (frame, mut evaluator) = (AllNames(Column::plain(Values::Texts(names.clone()))), Evaluator::new(&plan.zone));
    for parts in definitions.iter().map(Expr::conjuncts) {
        // The parts after the first are never put to a row that fails it.
        let Some(first) = parts.first().filter(|it| !it.reads(&|input| input != Input::Name)) else { return Ok(None) };
        needed = &needed | &plan.names.uncounted(|| evaluator.holds(first, &frame, Rows::All(names.len())))?;
    }
    Ok(Some(needed))
}

impl ByEvent {
    /// `counts` has the rows of each of the folder's names. None where whole columns are needed, or are quicker.
    pub fn open(folder: &Folder, plan: &Plan, names: &StringArray, counts: &[i64]) -> Result<Option<Self>> {
        let is_listed = folder.has_table(BY_EVENT) && !names.is_empty();
        let Some(needed) = is_listed.then(|| needed(plan, names)).transpose()?.flatten() else { return Ok(None) };
        if 2 * needed.set_indices().map(|name| counts[name]).sum::<i64>() > counts.iter().sum() {
            return Ok(None);
        }
        let names =
            StringArray::from_iter_values(needed.set_indices().map(|name| names.value(name)).collect::<Vec<_>>());
        let files = folder.table(BY_EVENT)?.files.into_iter();
        Ok(Some(Self {
            files: files.filter_map(|file| Some((file.path.file_name()?.to_owned(), file))).collect(),
            values: Arc::new(Values::Texts(names.clone())),
            names,
            wants_times: plan.wants.times,
            from: plan.wants.from.filter(|_| plan.wants.times).unwrap_or(i64::MIN),
        }))
    }

    /// The rows of a file of `events` that may be needed, if that file is listed.
    pub fn rows_of(&self, events: &StoredFile) -> Result<Option<Listed>> {
        let rows = |file: &StoredFile| file.entry.as_ref().map(|entry| entry.rows);
        let file = events.path.file_name().and_then(|name| self.files.get(name));
        let Some(file) = file.filter(|file| rows(file) == rows(events)) else { return Ok(None) };
        let (only, mut runs) = (&[EVENT, EVENT_ROW, TIME][..2 + usize::from(self.wants_times)], Vec::new());
        let wanted = Vec::from_iter(self.names.iter().flatten());
        file.read_among(&wanted, Columns { only: Some(only), coded: &[EVENT] }, |batch, coded| {
            let names = coded.first().map_or_else(|| to_column(&batch[EVENT]), |(_, names)| Ok(names.clone()))?;
            let rows = batch[EVENT_ROW].as_primitive_opt::<Int32Type>().context("its rows are not numbers")?.values();
            let (all_times, mut start) = (times(&batch, TIME)?.unwrap_or_else(|| vec![0; rows.len()].into()), 0);
            while start < rows.len() {
                let name = names.text(start).unwrap_or_default();
                let count = end_of_run(start..rows.len(), |row| names.code(row) == names.code(start)) - start;
                let times = all_times.slice(start, count);
                runs.extend(place_of(&self.names, name).map(|name| Run {
                    name,
                    rows: rows.slice(start, count),
                    times,
                    done: 0,
                }));
                start += count;
            }
            Ok(())
        })?;
        Ok(Some(Listed {
            runs,
            names: self.values.clone(),
            from: self.from,
            done: 0,
            codes: Default::default(),
            times: Default::default(),
        }))
    }
}

/// Where the rows that are of the run, which come first, end.
fn end_of_run(mut rows: std::ops::Range<usize>, is_of_run: impl Fn(usize) -> bool) -> usize {
    while !rows.is_empty() {
        let middle = rows.start.midpoint(rows.end);
        if is_of_run(middle) { rows.start = middle + 1 } else { rows.end = middle }
    }
    rows.start
}

/// Rising rows of one event, of which so many have been handed over.
struct Run {
    name: u32,
    rows: ScalarBuffer<i32>,
    times: ScalarBuffer<i64>,
    done: usize,
}

pub struct Listed {
    runs: Vec<Run>,
    names: Arc<Values>,
    from: i64,
    /// How many of the file's rows have been handed over.
    done: usize,
    /// Those of the last batch, to be used again once nobody else has them.
    codes: ScalarBuffer<u32>,
    times: ScalarBuffer<i64>,
}

/// Some rows' names and times, which mean nothing where a row is not among the `known`.
pub struct Sparse {
    pub known: BooleanBuffer,
    pub names: Column,
    pub times: ScalarBuffer<i64>,
}

fn reused<T: arrow::datatypes::ArrowNativeType>(last: &mut ScalarBuffer<T>, rows: usize) -> Vec<T> {
    let mut values = std::mem::take(last).into_inner().into_vec().unwrap_or_default();
    values.resize(rows, T::default());
    values
}

impl Listed {
    /// For the next so many rows of the file.
    pub fn next(&mut self, count: usize) -> Sparse {
        let (mut codes, mut times) = (reused(&mut self.codes, count), reused(&mut self.times, count));
        let (mut known, first, from) = (vec![0_u64; count.div_ceil(64)], self.done, self.from);
        self.done += count;
        for run in &mut self.runs {
            let rows = &run.rows[run.done..];
            let rows = &rows[..rows.partition_point(|&row| (row as usize) < self.done)];
            for (row, time) in rows.iter().map(|&row| row as usize - first).zip(&run.times[run.done..]) {
                known[row / 64] |= u64::from(*time >= from) << (row % 64);
                (codes[row], times[row]) = (run.name, *time);
            }
            run.done += rows.len();
        }
        (self.codes, self.times) = (codes.into(), times.into());
        let names = Column::coded(self.codes.clone(), self.names.clone());
        Sparse { known: BooleanBuffer::new(known.into(), 0, count), names, times: self.times.clone() }
    }
}
