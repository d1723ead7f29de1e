//! Segments in a compact form, so that the table is decoded once however many passes are made over it.
//!
//! Trails are a run of words: for each segment its cell, whether it is pending, how many of its rows are in reach,
//! its length, and its events' codes.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{DataType, Int32Type, Int64Type, UInt32Type};
use eventrail_schema::columns::coded_text_type;
use eventrail_schema::events::EVENT;
use eventrail_schema::funnel::{ATTEMPT_ID, DEPTH, IN_REACH, OUTCOME, Outcome, SEGMENT, filled_column};
use eventrail_schema::{GroupColumn, Groups};
use hashbrown::HashMap;

use super::Setup;

const HEADER: usize = 4;

/// The rows of one segment of one attempt; never none.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    /// An index into the setup's cells.
    pub cell: usize,
    pub is_pending: bool,
    /// How many of its first rows it would have had if the attempt had gone no further.
    pub in_reach: usize,
    pub events: &'a [u32],
}

pub(super) fn segments_in(mut trails: &[u32]) -> impl Iterator<Item = Segment<'_>> {
    std::iter::from_fn(move || {
        let (&[cell, is_pending, in_reach, length], rest) = trails.split_first_chunk::<HEADER>()?;
        let events;
        (events, trails) = rest.split_at(length as usize);
        Some(Segment { cell: cell as usize, is_pending: is_pending == 1, in_reach: in_reach as usize, events })
    })
}

/// Numbers event names for all threads.
#[derive(Default)]
pub struct EventCodes(Mutex<HashMap<String, u32>>);

impl EventCodes {
    fn of(&self, names: &StringArray) -> Vec<u32> {
        let mut codes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let code = |name: Option<&str>| {
            let next = codes.len() as u32;
            *codes.entry_ref(name.unwrap_or_default()).or_insert(next)
        };
        names.iter().map(code).collect()
    }

    /// In order of their codes.
    pub fn names(&self) -> Vec<String> {
        let codes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut names = vec![String::new(); codes.len()];
        codes.iter().for_each(|(name, &code)| names[code as usize].clone_from(name));
        names
    }
}

/// Turns batches of `segments` into trails. Each segment's rows must come together, in order.
pub struct TrailReader<'a> {
    setup: &'a Setup,
    codes: &'a EventCodes,
    columns: Vec<GroupColumn>,
    groups: Groups,
    /// The last batch's dictionary, which the next often shares, and the codes of its values.
    dictionary: Option<(ArrayRef, Vec<u32>)>,
    /// The attempt and segment of the last row, and where that segment's trail starts.
    last: Option<(i64, i32)>,
    start: usize,
    trails: Vec<u32>,
}

impl<'a> TrailReader<'a> {
    pub fn new(setup: &'a Setup, codes: &'a EventCodes) -> Self {
        let (columns, groups) = (setup.shape().segment_groups(), setup.groups().clone());
        Self { setup, codes, columns, groups, dictionary: None, last: None, start: 0, trails: Vec::new() }
    }

    /// The columns that it reads.
    pub fn columns(&self) -> Vec<String> {
        let groups = self.columns.iter().map(|column| column.name.as_str());
        [ATTEMPT_ID, DEPTH, OUTCOME, SEGMENT, EVENT, IN_REACH].into_iter().chain(groups).map(String::from).collect()
    }

    /// Returns the trails that are now known to be whole.
    pub fn read(&mut self, batch: &RecordBatch) -> Result<Vec<u32>> {
        let (ids, segments) = (filled_column(batch, ATTEMPT_ID, &DataType::Int64)?, integers(batch, SEGMENT)?);
        let keys = ids.as_primitive::<Int64Type>().values().iter().copied().zip(segments.iter().copied());
        let starts = keys.enumerate().filter(|&(_, key)| self.last.replace(key) != Some(key));
        let starts = UInt32Array::from_iter_values(starts.map(|(row, _)| row as u32));
        let firsts = take_record_batch(batch, &starts)?;
        let (groups, depths) = (self.groups.number_rows(&self.columns, &firsts)?, integers(&firsts, DEPTH)?);
        let outcomes = filled_column(&firsts, OUTCOME, &DataType::Utf8)?;

        let events = filled_column(batch, EVENT, &coded_text_type())?;
        let events = events.as_dictionary::<UInt32Type>();
        let known = self.dictionary.take().filter(|(values, _)| values.to_data().ptr_eq(&events.values().to_data()));
        let new = || (events.values().clone(), self.codes.of(events.values().as_string()));
        let (_, codes) = self.dictionary.insert(known.unwrap_or_else(new));

        // Another program's table may not say.
        let in_reach = batch.column_by_name(IN_REACH).map(|_| filled_column(batch, IN_REACH, &DataType::Boolean));
        let in_reach = in_reach.transpose()?;
        let in_reach = in_reach.as_ref().map(|column| column.as_boolean().values());
        let extend = |trails: &mut Vec<u32>, start: usize, rows: Range<usize>| {
            if !rows.is_empty() {
                let is_reached = |&row: &usize| in_reach.is_none_or(|in_reach| in_reach.value(row));
                trails[start + HEADER - 2] += rows.clone().take_while(is_reached).count() as u32;
                trails[start + HEADER - 1] += rows.len() as u32;
                trails.extend(events.keys().values()[rows].iter().map(|&key| codes[key as usize]));
            }
        };
        let mut from = 0;
        for (index, to) in starts.values().iter().map(|&row| row as usize).enumerate() {
            extend(&mut self.trails, self.start, from..to);
            let (depth, segment) = (depths[index], segments[to]);
            let cell = self.setup.cell_of(groups[index], depth as usize, segment as usize);
            let cell = cell.with_context(|| format!("segment {segment} at depth {depth} fits no row of `attempts`"))?;
            let is_pending = outcomes.as_string::<i32>().value(index) == Outcome::Pending.name();
            (self.start, from) = (self.trails.len(), to);
            self.trails.extend([cell as u32, is_pending.into(), 0, 0]);
        }
        extend(&mut self.trails, self.start, from..batch.num_rows());
        Ok(self.trails.drain(..std::mem::take(&mut self.start)).collect())
    }

    /// The last trail.
    pub fn finish(&mut self) -> Vec<u32> {
        self.last = None;
        std::mem::take(&mut self.trails)
    }
}

fn integers(batch: &RecordBatch, name: &str) -> Result<arrow::buffer::ScalarBuffer<i32>> {
    Ok(filled_column(batch, name, &DataType::Int32)?.as_primitive::<Int32Type>().values().clone())
}
