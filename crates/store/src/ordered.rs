//! A table in its printing order. It is sorted in runs that fit the budget, and they are merged as it is read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{BufWriter, Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::compute::{SortOptions, concat_batches, interleave_record_batch};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use arrow::row::{RowConverter, Rows, SortField};
use eventrail_core::Run;

use crate::disk;

const BATCH_BYTES: usize = 256 << 10;

type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// The columns that order a table, null last.
struct Order {
    columns: Vec<usize>,
    converter: RowConverter,
}

impl Order {
    fn keys(&self, batch: &RecordBatch) -> Result<Rows> {
        Ok(self.converter.convert_columns(batch.project(&self.columns)?.columns())?)
    }
}

/// Batches in memory, held once: their order is a list of places, not a sorted copy.
#[derive(Default)]
struct Held {
    stored: Vec<RecordBatch>,
    /// A batch and a row in it.
    places: Vec<(u32, u32)>,
    bytes: usize,
}

impl Held {
    fn add(&mut self, batch: RecordBatch) {
        self.places.extend((0..batch.num_rows()).map(|row| (self.stored.len() as u32, row as u32)));
        self.bytes += batch.get_array_memory_size() + batch.num_rows() * 16;
        self.stored.push(batch);
    }

    /// A stable sort, which merges the stretches that are in order already, such as one user's rows.
    fn sort(&mut self, order: Option<&Order>) -> Result<()> {
        let Some(order) = order else { return Ok(()) };
        let keys = self.stored.iter().map(|batch| order.keys(batch)).collect::<Result<Vec<_>>>()?;
        self.places.sort_by_key(|&(batch, row)| keys[batch as usize].row(row as usize));
        Ok(())
    }

    fn batches(&self) -> Batches<'_> {
        let (stored, rows) = (Vec::from_iter(&self.stored), BATCH_BYTES * self.places.len() / self.bytes.max(1));
        Box::new(self.places.chunks(rows.max(1)).map(move |places| {
            let places: Vec<_> = places.iter().map(|&(batch, row)| (batch as usize, row as usize)).collect();
            Ok(interleave_record_batch(&stored, &places)?)
        }))
    }
}

pub struct OrderedRows {
    schema: SchemaRef,
    /// The stored columns that are shown.
    shown: Vec<usize>,
    order: Option<Order>,
    /// One file for all the earlier runs, and where each lies in it.
    spilled: Option<(File, Vec<Range<u64>>)>,
    /// The last run.
    held: Held,
    most_rows: usize,
}

pub(crate) struct Sorter<'a> {
    run: &'a Run,
    rows: OrderedRows,
}

impl<'a> Sorter<'a> {
    pub fn new(run: &'a Run, schema: SchemaRef, order: &[String]) -> Result<Self> {
        let columns: Vec<usize> = order.iter().filter_map(|name| schema.index_of(name).ok()).collect();
        let options = SortOptions { descending: false, nulls_first: false };
        let fields =
            columns.iter().map(|&it| SortField::new_with_options(schema.field(it).data_type().clone(), options));
        let converter = RowConverter::new(fields.collect())?;
        let order = (!columns.is_empty()).then_some(Order { columns, converter });
        Ok(Self { run, rows: OrderedRows { order, ..RecordBatch::new_empty(schema).into() } })
    }

    pub fn add(&mut self, batch: RecordBatch) -> Result<()> {
        self.run.check()?;
        let (OrderedRows { held, order, spilled, .. }, temp_dir) = (&mut self.rows, &self.run.temp_dir);
        let schema = batch.schema();
        held.add(batch);
        if held.bytes < self.run.memory / 5 {
            return Ok(());
        }
        held.sort(order.as_ref())?;
        let fault = |error| disk::fault("spill rows to", temp_dir, &error);
        let (file, runs) = match spilled {
            Some(spilled) => spilled,
            None => spilled.insert((tempfile::tempfile_in(temp_dir).map_err(fault)?, Vec::new())),
        };
        let full = |error| {
            fault(match error {
                ArrowError::IoError(_, error) => error,
                error => std::io::Error::other(error),
            })
        };
        let mut writer = StreamWriter::try_new(BufWriter::new(&*file), &schema).map_err(full)?;
        std::mem::take(held).batches().try_for_each(|batch| anyhow::Ok(writer.write(&batch?).map_err(full)?))?;
        writer.finish().and_then(|()| writer.flush()).map_err(full)?;
        drop(writer);
        runs.push(runs.last().map_or(0, |run| run.end)..file.stream_position().map_err(fault)?);
        Ok(())
    }

    pub fn finish(mut self, shown: Vec<usize>) -> Result<OrderedRows> {
        self.rows.held.sort(self.rows.order.as_ref())?;
        Ok(OrderedRows { schema: Arc::new(self.rows.schema.project(&shown)?), shown, ..self.rows })
    }
}

impl From<RecordBatch> for OrderedRows {
    fn from(rows: RecordBatch) -> Self {
        let (schema, shown, mut held) = (rows.schema(), (0..rows.num_columns()).collect(), Held::default());
        held.add(rows);
        Self { schema, shown, order: None, spilled: None, held, most_rows: usize::MAX }
    }
}

struct SpilledRun<'a> {
    file: &'a File,
    left: Range<u64>,
}

impl Read for SpilledRun<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        let length = bytes.len().min((self.left.end - self.left.start) as usize);
        eventrail_system::read_exact_at(self.file, &mut bytes[..length], self.left.start)?;
        self.left.start += length as u64;
        Ok(length)
    }
}

/// A run's batch in hand, its keys, and the next row of it.
type Cursor = (RecordBatch, Rows, usize);

fn merged<'a>(order: &'a Order, mut runs: Vec<Batches<'a>>) -> Result<Batches<'a>> {
    let next = move |run: &mut Batches<'_>| {
        run.next().transpose()?.map(|it| anyhow::Ok((it.clone(), order.keys(&it)?, 0))).transpose()
    };
    let mut cursors: Vec<Option<Cursor>> = runs.iter_mut().map(next).collect::<Result<_>>()?;
    // Rows are taken until one run's batch is used up, since its next batch may hold the next row.
    let mut step = move || {
        let open: Vec<(usize, &Cursor)> =
            cursors.iter().enumerate().filter_map(|(run, it)| Some((run, it.as_ref()?))).collect();
        let head = |place: usize, row: usize| Reverse((open[place].1.1.row(row), place, row));
        let mut heads: BinaryHeap<_> = (0..open.len()).map(|place| head(place, open[place].1.2)).collect();
        let mut places = Vec::new();
        while let Some(Reverse((_, place, row))) = heads.pop() {
            places.push((place, row));
            if row + 1 == open[place].1.0.num_rows() {
                break;
            }
            heads.push(head(place, row + 1));
        }
        let Some(&(last, _)) = places.last() else { return Ok(None) };
        let batch = interleave_record_batch(&Vec::from_iter(open.iter().map(|(_, it)| &it.0)), &places)?;
        let open: Vec<usize> = open.iter().map(|(run, _)| *run).collect();
        places.iter().for_each(|&(place, _)| cursors[open[place]].iter_mut().for_each(|cursor| cursor.2 += 1));
        cursors[open[last]] = next(&mut runs[open[last]])?;
        anyhow::Ok(Some(batch))
    };
    Ok(Box::new(std::iter::from_fn(move || step().transpose())))
}

impl OrderedRows {
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn truncate(&mut self, rows: usize) {
        self.most_rows = rows.min(self.most_rows);
    }

    fn stored_batches(&self) -> Result<Batches<'_>> {
        let mut runs: Vec<Batches<'_>> = Vec::new();
        if let Some((file, spilled)) = &self.spilled {
            for left in spilled.iter().cloned() {
                runs.push(Box::new(
                    StreamReader::try_new_buffered(SpilledRun { file, left }, None)?.map(|batch| Ok(batch?)),
                ));
            }
        }
        runs.push(self.held.batches());
        match self.order.as_ref().filter(|_| runs.len() > 1) {
            Some(order) => merged(order, runs),
            None => Ok(Box::new(runs.into_iter().flatten())),
        }
    }

    /// Copies out some rows at a time.
    pub fn batches(&self) -> impl Iterator<Item = Result<RecordBatch>> {
        let stored = self.stored_batches().unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
        stored.scan(self.most_rows, |left, batch| {
            (*left > 0).then(|| {
                let batch = batch?.project(&self.shown)?;
                let rows = batch.num_rows().min(*left);
                *left -= rows;
                Ok(batch.slice(0, rows))
            })
        })
    }

    pub(crate) fn into_batch(self) -> Result<RecordBatch> {
        let (schema, batches) = (self.schema.clone(), self.batches().collect::<Result<Vec<_>>>()?);
        drop(self);
        Ok(concat_batches(&schema, &batches)?)
    }
}
