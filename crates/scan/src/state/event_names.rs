//! Keeps the store's `event_names` true, by reading only the parts that have come or gone.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray, BooleanArray, Int64Array, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int64Type;
use eventrail_core::{Rows, Run};
use eventrail_schema::events::{EVENT, EVENTS, event_names_schema};
use eventrail_source::Dictionaries;
use eventrail_store::{Columns, StoredFile};

use super::parts::if_sound;
use crate::names::{NameCache, Numbering};

/// The table after each of some files' rows have been counted so many times more.
pub fn recounted(run: &Run, before: &RecordBatch, files: &[(StoredFile, i64)]) -> Result<RecordBatch> {
    let numbering = Numbering::default();
    before[EVENT].as_string::<i32>().iter().flatten().try_for_each(|name| numbering.number(name).map(drop))?;
    let count = |(counts, cache): &mut (Vec<i64>, NameCache), index: usize| {
        let ((file, times), mut dictionaries) = (&files[index], Dictionaries::default());
        let read = file.read(Columns { only: Some(&[EVENT]), coded: &[EVENT] }, |batch| {
            let (names, mut numbers) = (dictionaries.column(&batch[EVENT])?, vec![0; batch.num_rows()]);
            cache.fill(&names, Rows::All(names.len()), &mut numbers, |name| Ok(numbering.number(name)?))?;
            counts.resize(counts.len().max(1 + *numbers.iter().max().context("a batch has rows")? as usize), 0);
            numbers.iter().for_each(|&number| counts[number as usize] += times);
            Ok(())
        });
        if_sound(file, read)
    };
    let threads = run.parallel(files.len(), || Ok(Default::default()), count)?;
    let (names, ranks) = numbering.into_sorted();
    let (mut events, earlier) = (vec![0; names.len()], &before[EVENTS].as_primitive::<Int64Type>().values()[..]);
    for counts in threads.iter().map(|(counts, _)| &counts[..]).chain([earlier]) {
        counts.iter().zip(&ranks).for_each(|(count, &rank)| events[rank as usize] += count);
    }
    let is_present: BooleanArray = events.iter().map(|&events| Some(events > 0)).collect();
    let columns = vec![Arc::new(names) as _, Arc::new(Int64Array::from(events)) as _];
    Ok(filter_record_batch(&RecordBatch::try_new(event_names_schema(), columns)?, &is_present)?)
}
