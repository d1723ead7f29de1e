//! Reads parts into memory through the sieve.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result};
use arrow::array::{Array, BooleanBufferBuilder};
use arrow::buffer::ScalarBuffer;
use eventrail_core::{Column, Run, Value, ValueList, Values};
use eventrail_schema::events::{EVENT, FIRST, TIME, USER_ID};
use eventrail_source::{Dictionaries, Properties, Request};
use eventrail_store::{Columns, StoredFile};

use super::Merged;
use crate::block::Block;
use crate::prepared::columns::firsts;
use crate::prepared::events::{EventReader, Layout};
use crate::sessions::Sessions;
use crate::shuffle::Key;
use crate::state::format::{EVENT_ID, ORDER, SESSION_ID};
use crate::state::index;
use crate::state::reader::Wanted;
use crate::walker::Course;

/// The rows that went on from one batch of a part. Its properties are the [`Loader`]'s extras.
pub struct Chunk {
    /// The place of its part in the sweep.
    pub part: usize,
    /// For each of its users, who all have rows.
    pub keys: Vec<Key>,
    pub block: Block,
    /// 0 for a row that has none; empty if the store has none.
    pub event_ids: ScalarBuffer<i64>,
}

impl Chunk {
    /// Those whose keys have a high word in this range.
    pub fn users(&self, keys: &Range<u128>) -> Range<usize> {
        let below = |bound: u128| match (self.keys.first(), self.keys.last()) {
            (Some(first), _) if u128::from(first[0]) >= bound => 0,
            (_, Some(last)) if u128::from(last[0]) < bound => self.keys.len(),
            _ => self.keys.partition_point(|key| u128::from(key[0]) < bound),
        };
        below(keys.start)..below(keys.end)
    }

    pub fn rows(&self, users: &Range<usize>) -> Range<usize> {
        let start = |user: usize| user.checked_sub(1).map_or(0, |before| self.block.ends[before] as usize);
        start(users.start)..start(users.end)
    }
}

pub struct Loader<'a> {
    merged: &'a Merged,
    course: Course<'a>,
    /// If only some users are wanted, their keys in order.
    only: Option<&'a [Key]>,
    /// What is read beside the cells. For only some users, each `--order` column and the properties that settle ties;
    /// and then for any, the session's id.
    extras: Vec<String>,
    /// For each part.
    layouts: Vec<Layout>,
}

impl<'a> Loader<'a> {
    pub fn new(run: &Run, merged: &'a Merged, course: Course<'a>, only: Option<&'a [Key]>) -> Result<Self> {
        let (store, wants) = (&merged.store, course.plan.wants);
        let properties = if only.is_some() && merged.order_matters() { Properties::Deciding } else { Properties::None };
        let request = Request { properties, ..merged.request.clone() };
        let order = Vec::from_iter((0..only.map_or(0, |_| store.order_columns())).map(|at| format!("{ORDER}{at}")));
        let session = (wants.sessions && merged.sessions != Sessions::ByGap).then(|| SESSION_ID.to_owned());
        let fixed = [(FIRST, true), (TIME, true), (USER_ID, wants.ids), (EVENT, request.names)];
        let lay_out = |done: &mut Vec<_>, place: usize| {
            let file = &merged.part(place).1;
            let schema = file.schema().map_err(|error| store.blamed(file, error))?;
            let names = Vec::from_iter(schema.fields().iter().map(|field| field.name().as_str()));
            let Wanted { fields, carried, .. } = Wanted::of(&request, &names);
            let helpers = order.iter().chain(&session).cloned().chain([EVENT_ID.into()]);
            let helpers = helpers.filter(|name| names.contains(&name.as_str()));
            let properties = Vec::from_iter(helpers.chain(carried.iter().map(|name| name.to_string())));
            let columns = fixed.iter().filter(|it| it.1).map(|it| it.0.to_owned());
            let columns = columns.chain(fields.iter().flatten().map(|it| it.0.clone())).chain(properties.clone());
            done.push((place, carried, Layout { columns: columns.collect(), properties, fields, by_event: None }));
            Ok(())
        };
        let mut all =
            Vec::from_iter(run.parallel(merged.parts.len(), || Ok(Vec::new()), lay_out)?.into_iter().flatten());
        all.sort_by_key(|(place, ..)| *place);
        let carried = BTreeSet::from_iter(all.iter().flat_map(|(_, carried, _)| carried).map(|name| name.to_string()));
        let extras = order.into_iter().chain(carried).chain(session).collect();
        Ok(Self { merged, course, only, extras, layouts: all.into_iter().map(|(.., layout)| layout).collect() })
    }

    /// One thread's. There must be a part.
    pub fn reader(&self) -> EventReader<'_> {
        EventReader::new(self.course, &self.layouts[0], &self.merged.names)
    }

    pub fn load<'r>(&'r self, run: &Run, reader: &mut EventReader<'r>, place: usize) -> Result<Vec<Chunk>> {
        let (part, file) = self.merged.part(place);
        let chunks = if self.merged.reads_days {
            run.progress.advance(part.rows);
            self.days(file, place).inspect(|it| reader.sieve.tally.events += part.rows - it[0].block.rows() as u64)
        } else {
            self.rows(run, reader, place)
        };
        chunks.map_err(|error| self.merged.store.blamed(file, error))
    }

    fn days(&self, file: &StoredFile, part: usize) -> Result<Vec<Chunk>> {
        let ((keys, ends, times), mut ids) = (index::days(file)?, None);
        if self.course.plan.wants.ids {
            let (mut all, mut dictionaries) = (ValueList::default(), Dictionaries::default());
            file.read(Columns { only: Some(&[USER_ID, FIRST]), coded: &[USER_ID] }, |batch| {
                let ids = dictionaries.column(&batch[USER_ID])?;
                firsts(&batch)?.set_indices().for_each(|row| all.push(ids.get(row)));
                Ok(())
            })?;
            ids = Some(Column::plain(Values::Listed(all)));
        }
        let block = Block { ends, ids, times: times.into(), ..Block::default() };
        Ok(vec![Chunk { part, keys, block, event_ids: ScalarBuffer::default() }])
    }

    fn rows<'r>(&'r self, run: &Run, reader: &mut EventReader<'r>, place: usize) -> Result<Vec<Chunk>> {
        let ((part, file), layout) = (self.merged.part(place), &self.layouts[place]);
        let (first, last) = part.span().keys;
        let sought = self
            .only
            .map(|keys| &keys[keys.partition_point(|it| it[0] < first)..keys.partition_point(|it| it[0] <= last)]);
        let all_keys = if sought.is_some_and(<[_]>::is_empty) { Vec::new() } else { index::keys(file)? };
        if sought.is_some_and(|sought| sought.iter().all(|key| all_keys.binary_search(key).is_err())) {
            return Ok(Vec::new());
        }
        // A batch begins with the rest of the user before, of whom the first has none.
        let (all_keys, mut begun, mut chunks) = ([&[Key::default()], &all_keys[..]].concat(), 0, Vec::new());
        reader.layout = layout;
        reader.each_block(run, file, |mut block| {
            let keys = all_keys.get(begun..begun + block.ends.len()).context("a part has more users than keys")?;
            begun += block.ends.len() - 1;
            let is_sought = |key: &Key| sought.is_none_or(|sought| sought.binary_search(key).is_ok());
            let (mut kept, mut count) = (keys.to_vec(), 0);
            for (key, rows) in keys.iter().zip(block.ranges()) {
                kept[count] = *key;
                count += usize::from(!rows.is_empty() & is_sought(key));
            }
            kept.truncate(count);
            if sought.is_some() {
                let mut mask = BooleanBufferBuilder::new(block.rows());
                keys.iter().zip(block.ranges()).for_each(|(key, rows)| mask.append_n(rows.len(), is_sought(key)));
                block = block.filtered(&mask.finish(), self.course.budget)?;
                // The other users' values need not be held.
                block.properties.iter_mut().for_each(|column| *column = column.distinct());
            }
            chunks.extend((count > 0).then(|| self.chunk(place, kept, block.without_empty_users())));
            Ok(())
        })?;
        Ok(chunks)
    }

    fn chunk(&self, part: usize, keys: Vec<Key>, mut block: Block) -> Chunk {
        let (read, rows) = (std::mem::take(&mut block.properties), block.rows());
        let column = |name: &str| {
            let place = self.layouts[part].properties.iter().position(|own| own == name);
            place.map_or_else(|| Column::nulls(rows), |place| read[place].clone())
        };
        block.properties = self.extras.iter().map(|name| column(name)).collect();
        let event_ids = if self.merged.store.has_event_ids() { numbers(&column(EVENT_ID)) } else { Default::default() };
        Chunk { part, keys, block, event_ids }
    }
}

/// With 0 for null.
fn numbers(column: &Column) -> ScalarBuffer<i64> {
    match (column.codes(), &**column.values()) {
        (None, Values::Integers(numbers)) if numbers.null_count() == 0 => numbers.values().clone(),
        _ => column.iter().map(|value| if let Value::Integer(number) = value { number } else { 0 }).collect(),
    }
}
