//! Gathers batches whose columns agree, and writes them as a run of parts.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::{cast, concat, take_arrays};
use arrow::datatypes::{DataType, Field, Int32Type, Schema};
use eventrail_core::arrays::coded_text_type;
use eventrail_core::{Column, Distinct, Memo, Run, Values, lock};
use eventrail_schema::events::{EVENT, TIME, USER_ID};
use eventrail_source::{Dictionaries, same_first_part, to_array};
use eventrail_store::hashes;

use super::format::{DEVICE, EVENT_ID, FILE, Part, ROWS, Span, is_property};
use super::index::{self, is_index};
use super::parts::Parts;
use super::sorting::{Sorted, sorted};
use crate::prepared::columns::times;

/// Fewer are not worth a thread, nor a part of their own.
const THREAD_ROWS: usize = 16 << 10;

/// Text of any form as plain text.
pub fn plain_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(..) | DataType::Utf8View => &DataType::Utf8,
        other => other,
    }
}

/// The columns of batches that can share a part.
#[derive(Clone, Default)]
pub struct Union(Vec<Field>);

impl Union {
    /// False, and no change, if a type differs, or if a field's name could then lead to another column than it did.
    pub fn admit(&mut self, schema: &Schema) -> bool {
        let plain = |field: &Arc<Field>| Field::clone(field).with_data_type(plain_type(field.data_type()).clone());
        let fields: Vec<Field> = schema.fields().iter().filter(|it| !is_index(it.name())).map(plain).collect();
        if self.0 == fields {
            return true;
        }
        let own_of = |field: &Field| self.0.iter().find(|own| own.name() == field.name());
        let rivals = |a: &Field, b: &Field| is_property(a.name()) && same_first_part(a.name(), b.name());
        let fits = |field: &Field| match own_of(field) {
            Some(own) => own.data_type() == field.data_type(),
            None => !self.0.iter().any(|own| rivals(own, field)),
        };
        let mut lacking = self.0.iter().filter(|own| schema.index_of(own.name()).is_err());
        let agrees = fields.iter().all(fits) && !lacking.any(|own| fields.iter().any(|field| rivals(own, field)));
        let added: Vec<Field> = fields.into_iter().filter(|it| agrees && own_of(it).is_none()).collect();
        self.0.extend(added);
        agrees
    }

    fn join(&self, threads: &Run, batches: Vec<RecordBatch>) -> Result<RecordBatch> {
        let join = |done: &mut Vec<_>, place: usize| joined(&self.0[place], &batches).map(|it| done.push((place, it)));
        let mut all = threads.parallel(self.0.len(), || Ok(Vec::new()), join)?.concat();
        all.sort_by_key(|(place, _)| *place);
        let (fields, columns): (Vec<_>, _) = all.into_iter().map(|(_, column)| column).unzip();
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
    }
}

/// One column of all the batches. The ids, the names and other text that repeats are coded.
fn joined(field: &Field, batches: &[RecordBatch]) -> Result<(Field, ArrayRef)> {
    let name = field.name().as_str();
    let own = |batch: &RecordBatch| {
        batch.column_by_name(name).cloned().unwrap_or_else(|| new_null_array(field.data_type(), batch.num_rows()))
    };
    let (arrays, is_id) = (Vec::from_iter(batches.iter().map(own)), [USER_ID, DEVICE, EVENT].contains(&name));
    let column = if is_id || arrays.iter().any(|array| array.as_any_dictionary_opt().is_some()) {
        let (column, distinct) = coded(&arrays)?;
        to_array(&column, &if is_id || 2 * distinct <= column.len() { coded_text_type() } else { DataType::Utf8 })?
    } else {
        let arrays = arrays.iter().map(|array| cast(array, field.data_type())).collect::<Result<Vec<_>, _>>()?;
        concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref)))?
    };
    let field = if name == EVENT_ID { hashes(name).with_nullable(true) } else { field.clone() };
    Ok((field.with_data_type(column.data_type().clone()), column))
}

/// Some arrays of text as one column, which lists just the values that its rows have, and how many those are.
fn coded(arrays: &[ArrayRef]) -> Result<(Column, usize)> {
    let (mut distinct, mut memo, mut dictionaries) = (Distinct::default(), Memo::default(), Dictionaries::default());
    let mut codes = Vec::with_capacity(arrays.iter().map(|array| array.len()).sum());
    for array in arrays {
        let column = dictionaries.text(array)?;
        for row in 0..column.len() {
            codes.push(memo.get(&column, row, |value| anyhow::Ok(distinct.number(value)))?);
        }
    }
    let count = distinct.values().len();
    Ok((Column::coded(codes, Arc::new(Values::Listed(distinct.into_values()))), count))
}

/// One thread's, for one table.
pub struct Writer<'a> {
    parts: &'a Parts<'a>,
    table: &'a str,
    /// That of the part which it writes again. Without one, all that it holds at a time is a new run.
    run: Option<u64>,
    union: Union,
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

impl<'a> Writer<'a> {
    pub fn new(parts: &'a Parts<'a>, table: &'a str, run: Option<u64>) -> Self {
        Self { parts, table, run, union: Union::default(), batches: Vec::new(), rows: 0, bytes: 0 }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        /// What a column takes for a row that lacks it.
        const NULL_BYTES: usize = 8;
        if batch.num_rows() == 0 {
            return Ok(());
        }
        while !self.union.admit(batch.schema_ref()) {
            self.flush(1)?;
        }
        self.rows += batch.num_rows();
        self.bytes += batch.get_array_memory_size();
        self.batches.push(batch);
        let run = self.parts.run;
        let room = (run.memory / run.threads / 8).clamp(1 << 20, 128 << 20);
        if self.bytes.max(self.rows * self.union.0.len() * NULL_BYTES) >= room { self.flush(1) } else { Ok(()) }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// On at most so many threads.
    pub fn finish(mut self, threads: usize) -> Result<()> {
        self.flush(threads)
    }

    fn flush(&mut self, threads: usize) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let Self { parts, table, run, union, batches, .. } =
            std::mem::replace(self, Self::new(self.parts, self.table, self.run));
        write(parts, table, run.unwrap_or_else(|| parts.new_run()), &union, batches, threads)
    }
}

/// Writes some batches as parts of a run, on at most so many threads. In `rows`, each user's are in just one part.
pub fn write(
    parts: &Parts<'_>,
    table: &str,
    run: u64,
    union: &Union,
    batches: Vec<RecordBatch>,
    threads: usize,
) -> Result<()> {
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    if rows == 0 {
        return Ok(());
    }
    let threads = parts.on_threads(threads.min(rows / THREAD_ROWS));
    let all = union.join(&threads, batches)?;
    let (all_rows, all_bytes) = (all.num_rows() as u64, all.get_array_memory_size() as u64);
    let add = |batch: RecordBatch, span: Option<Span>| {
        let mut file = parts.table(table)?.part_of(batch.schema(), None)?;
        file.write(&batch)?;
        let (rows, files) = (batch.num_rows() as u64, files_of(&batch));
        let part = |path| Part { path, run, rows, bytes: all_bytes * rows / all_rows, files, span };
        let written = file.end_file()?.map(part);
        lock(&parts.list).extend(written);
        anyhow::Ok(())
    };
    let Some(all_times) = times(&all, TIME)?.filter(|_| table == ROWS) else { return add(all, None) };
    let Sorted { rows, keys, starts } = sorted(&all, &all_times)?;
    let count = parts.count_for(all_rows, all_bytes).max(threads.threads);
    let first_user = |part: usize| starts.partition_point(|&start| start < part * rows.len() / count);
    let write_part = |(): &mut (), part: usize| {
        let users = first_user(part)..first_user(part + 1);
        if users.is_empty() {
            return Ok(());
        }
        let own = &rows[starts[users.start]..starts.get(users.end).copied().unwrap_or(rows.len())];
        let own_starts = Vec::from_iter(starts[users.clone()].iter().map(|start| start - starts[users.start]));
        let mut columns = take_arrays(all.columns(), &UInt32Array::from(own.to_vec()), None)?;
        let (keys, times) = (&keys[users], Vec::from_iter(own.iter().map(|&row| all_times[row as usize])));
        let mut fields = all.schema_ref().fields().to_vec();
        for (field, column) in index::columns(keys, &own_starts, &times, &parts.zone) {
            fields.push(field.into());
            columns.push(column);
        }
        add(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?, Some(Span::of(keys, &own_starts, &times)))
    };
    threads.parallel(count, || Ok(()), write_part).map(drop)
}

fn files_of(batch: &RecordBatch) -> BTreeSet<i32> {
    let (mut files, mut recent) = (BTreeSet::new(), [-1; 256]);
    for &number in batch[FILE].as_primitive::<Int32Type>().values() {
        if std::mem::replace(&mut recent[number as usize % 256], number) != number {
            files.insert(number);
        }
    }
    files
}
