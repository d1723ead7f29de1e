//! Reads one raw file into parts.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, BooleanArray, Int8Array, Int32Array, Int64Array, RecordBatch, StringArray};
use arrow::compute::{cast, filter_record_batch};
use arrow::datatypes::{DataType, Field};
use eventrail_core::arrays::{coded_text_type, time_array};
use eventrail_core::{Calendar, Column, Remark, Rows};
use eventrail_schema::events::{REJECTS, TIME};
use eventrail_source::{Batch, Links, MetAnonymousId, Reader, Reject, Sink, Strength, common_type, to_array};

use super::erased::{Erased, sightings};
use super::format::{DEVICE, EVENT_ID, FileRecord, LINKS, ORDER, ROWS, SESSION_ID, STRENGTHS, Traits, schema};
use super::layout::{Shape, Sighted};
use super::parts::Parts;
use super::writer::{Writer, plain_type};
use crate::extent::Extent;
use crate::ledger::{HeldFile, Marker};
use crate::prepared::columns::times;

const RECENT_LINKS: usize = 1 << 14;

/// One thread's writers of the three tables, which let no erased id through.
pub struct Writers<'a> {
    erased: &'a Erased,
    tables: [Writer<'a>; 3],
}

impl<'a> Writers<'a> {
    /// `run` is that of a part which is being written again.
    pub fn new(parts: &'a Parts<'a>, erased: &'a Erased, run: Option<u64>) -> Self {
        Self { erased, tables: [ROWS, LINKS, REJECTS].map(|table| Writer::new(parts, table, run)) }
    }

    /// Returns the rows that it took.
    pub fn push(&mut self, table: &str, mut batch: RecordBatch) -> Result<RecordBatch> {
        let Self { erased, tables: [rows, links, rejects] } = self;
        if !erased.is_empty() {
            let seen;
            (batch, seen) = erased.clean(table, with_plain_text(&batch)?)?;
            seen.map_or(Ok(()), |seen| links.push(seen))?;
        }
        match table {
            ROWS => rows.push(batch.clone()),
            LINKS => links.push(batch.clone()),
            _ => rejects.push(batch.clone()),
        }?;
        Ok(batch)
    }

    /// On at most so many threads.
    pub fn finish(self, threads: usize) -> Result<()> {
        self.tables.into_iter().try_for_each(|writer| writer.finish(threads))
    }
}

fn with_plain_text(batch: &RecordBatch) -> Result<RecordBatch> {
    let plain = |(field, array): (&Arc<Field>, &ArrayRef)| {
        Ok((field.name().clone(), cast(array, plain_type(field.data_type()))?, field.is_nullable()))
    };
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(plain);
    Ok(RecordBatch::try_from_iter_with_nullable(columns.collect::<Result<Vec<_>>>()?)?)
}

struct Intake<'a> {
    number: i32,
    marker: Option<&'a Marker<'a>>,
    writers: Writers<'a>,
    types: HashMap<Arc<str>, BTreeSet<DataType>>,
    /// Hashes of links that were just stored, and need not be again.
    recent: Vec<u64>,
    erased: u64,
    calendar: Calendar,
    days: Extent,
}

/// Text that was read with a dictionary keeps it, and so is neither copied nor hashed for each row.
fn array(column: &Column, data_type: &DataType) -> Result<ArrayRef> {
    let is_coded = *data_type == DataType::Utf8 && column.codes().is_some();
    to_array(column, &if is_coded { coded_text_type() } else { data_type.clone() })
}

fn text(column: &Column) -> Result<ArrayRef> {
    array(column, &DataType::Utf8)
}

impl Intake<'_> {
    fn numbers(&self, rows: usize) -> ArrayRef {
        Arc::new(Int32Array::from_value(self.number, rows))
    }

    fn take_links(&mut self, Links { strength, users, others }: &Links) -> Result<()> {
        self.recent.resize(RECENT_LINKS, 0);
        let is_news = |&row: &u32| {
            let (user, other) = (users.text(row as usize), others.text(row as usize));
            let hash = foldhash::quality::FixedState::default().hash_one((*strength as u8, user, other));
            let says_something =
                user.is_some() && (*strength == Strength::SignIn || (other.is_some() && other != user));
            says_something && std::mem::replace(&mut self.recent[hash as usize % RECENT_LINKS], hash) != hash
        };
        let rows: Vec<u32> = (0..users.len() as u32).filter(is_news).collect();
        let code = STRENGTHS.iter().position(|own| *own == Some(*strength)).context("a store knows every link")?;
        let [users, others] = [users, others].map(|ids| to_array(&ids.take(Rows::These(&rows)), &DataType::Utf8));
        let columns =
            vec![users?, others?, Arc::new(Int8Array::from_value(code as i8, rows.len())), self.numbers(rows.len())];
        self.writers.push(LINKS, RecordBatch::try_new(schema(LINKS), columns)?).map(drop)
    }
}

impl Sink for Intake<'_> {
    fn batch(&mut self, batch: &Batch<'_>) -> Result<()> {
        let all = batch.times.len();
        let properties = batch.properties(Rows::All(all))?;
        self.marker.map_or(Ok(()), |marker| marker.add(batch, &properties))?;
        batch.links.iter().try_for_each(|links| self.take_links(links))?;
        // A row that was set aside still tells whose a device is.
        let device = |row| batch.anonymous_ids.as_ref().and_then(|ids| ids.text(row));
        let seen = (!&batch.usable)
            .set_indices()
            .filter_map(|row| Some((batch.users.text(row)?, device(row), self.number)))
            .collect::<BTreeSet<_>>();
        self.writers.push(LINKS, sightings(&Vec::from_iter(seen))?)?;

        let names = batch.names.as_ref().context("names were asked for")?;
        let arrays = [text(&batch.users)?, time_array(batch.times.to_vec()), text(names)?, self.numbers(all)];
        let fixed = |(field, array): (&Arc<Field>, ArrayRef)| (field.name().clone(), array, field.is_nullable());
        let mut columns = Vec::from_iter(schema(ROWS).fields().iter().zip(arrays).map(fixed));
        let mut add = |name: &str, array: ArrayRef| columns.push((name.into(), array, true));
        batch.event_ids.iter().for_each(|ids| add(EVENT_ID, Arc::new(ids.clone())));
        let ids = [(DEVICE, &batch.anonymous_ids), (SESSION_ID, &batch.session_ids)];
        for (name, ids) in ids.into_iter().filter_map(|(name, ids)| Some((name, ids.as_ref()?))) {
            add(name, text(ids)?);
        }
        for (place, column) in batch.order.iter().enumerate() {
            add(&format!("{ORDER}{place}"), text(column)?);
        }
        for ((name, column), data_type) in properties.iter().zip(batch.property_types()?) {
            if data_type != DataType::Null {
                let array = array(column, &common_type(std::slice::from_ref(&data_type)));
                add(name, array.with_context(|| format!("in property `{name}`"))?);
            }
            self.types.entry(name.clone()).or_default().insert(data_type);
        }
        let rows = RecordBatch::try_from_iter_with_nullable(columns)?;
        let rows = filter_record_batch(&rows, &BooleanArray::from(batch.usable.clone()))?;
        let (usable, kept) = (rows.num_rows(), self.writers.push(ROWS, rows)?);
        self.erased += (usable - kept.num_rows()) as u64;
        self.days.add(&times(&kept, TIME)?.unwrap_or_default(), &mut self.calendar);
        Ok(())
    }

    fn wants_rejects(&self) -> bool {
        true
    }

    fn rejects(&mut self, rejects: &[Reject]) -> Result<()> {
        let columns: Vec<ArrayRef> = vec![
            Arc::new(StringArray::from_iter_values(rejects.iter().map(|reject| &*reject.file))),
            Arc::new(Int64Array::from_iter_values(rejects.iter().map(|reject| reject.row as i64))),
            Arc::new(StringArray::from_iter_values(rejects.iter().map(|reject| &*reject.reason))),
            Arc::new(StringArray::from_iter(rejects.iter().map(|reject| reject.detail.as_deref()))),
            self.numbers(rejects.len()),
        ];
        self.writers.push(REJECTS, RecordBatch::try_new(schema(REJECTS), columns)?).map(drop)
    }
}

/// Writes a file's rows under a number that no part has yet, and returns its record and what its reader had to say.
pub fn take_in(
    parts: &Parts<'_>,
    erased: &Erased,
    file: &HeldFile,
    marker: Option<&Marker<'_>>,
    number: i32,
) -> Result<(FileRecord, Vec<Remark>)> {
    let run = &parts.run.quiet();
    let mut reader = Reader::open(run, std::slice::from_ref(&file.source), &parts.zone)?;
    reader.take_as_piece();
    let intake = || {
        Ok(Intake {
            number,
            marker,
            writers: Writers::new(parts, erased, None),
            types: HashMap::new(),
            recent: Vec::new(),
            erased: 0,
            calendar: Calendar::of_days(&parts.zone),
            days: Extent::default(),
        })
    };
    let read = || reader.read(run, &Marker::request(), intake);
    let (intakes, reading) = match read() {
        Err(error) if error.is::<MetAnonymousId>() => {
            parts.all().iter().filter(|part| part.files.contains(&number)).try_for_each(|part| parts.discard(part))?;
            marker.map_or_else(read, |marker| marker.again(read))?
        }
        outcome => outcome?,
    };
    let sighted = |property: &eventrail_source::Property| {
        let mut types: BTreeSet<&DataType> =
            intakes.iter().filter_map(|it| it.types.get(&property.name)).flatten().collect();
        types.extend(types.is_empty().then_some(&property.data_type));
        Sighted {
            name: property.name.to_string(),
            types: types.into_iter().map(Shape::of).collect(),
            has_numbers: property.kind.is_numeric(),
        }
    };
    let layout = reading.properties.iter().map(sighted).collect();
    let mut days = Extent::default();
    intakes.iter().for_each(|intake| days.merge(&intake.days));
    let traits = Traits {
        rows_read: reading.receipt.rows_read,
        set_aside: reading.receipt.set_aside.clone(),
        erased: intakes.iter().map(|intake| intake.erased).sum(),
        has_anonymous_ids: reader.has_anonymous_ids(),
        has_event_ids: reader.has_event_ids(),
        has_links: reader.has_links(),
        order_columns: reader.order_columns(),
        has_unordered_rows: !reading.is_ordered,
        event_id: reading.event_id,
        days,
    };
    let mut left = Vec::from_iter(intakes.into_iter().map(|intake| intake.writers));
    left.retain(|writers| !writers.tables.iter().all(Writer::is_empty));
    let (busy, left) = (left.len(), std::sync::Mutex::new(left));
    let next = || eventrail_core::lock(&left).pop();
    run.parallel(busy, || Ok(()), |(), _| next().map_or(Ok(()), |writers| writers.finish(run.threads / busy)))?;
    let place = (file.index, file.path.to_string_lossy().into());
    Ok((FileRecord { number, place, traits, layout, lacking: reading.lacking }, reading.receipt.remarks()))
}
