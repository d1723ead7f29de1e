//! Rewrites parts: to merge small runs, and to take out the rows of files that have left.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int32Type;
use eventrail_core::DAY;
use eventrail_schema::events::FIRST;
use eventrail_store::Columns;

use super::format::{FILE, FileRecord, Part, ROWS, is_property, most_held};
use super::index::{self, is_index};
use super::parts::{Parts, if_sound, room};
use super::writer::{Union, Writer, write};
use crate::prepared::columns::firsts;

/// So many runs of like size become one, so a row is written again only each time that its run grows this much.
const FAN_IN: usize = 8;
/// A question on the last days should pass over most rows. So a merged run has at most one in so many of them...
const LEAST_RUNS: u64 = 16;
/// ...or at most so many times the rows that are newer...
const TIMES_THE_NEWER: u64 = 4;
/// ...or is so small that opening it costs as much as reading it.
const SMALL_ROWS: u64 = 16 << 10;
/// No night writes more than about this much of the past again, unless that is few rows.
const MOST_TIME: i64 = 100 * DAY;
const FEW_ROWS: u64 = 1 << 20;
/// A run is offered to no more groups than this, which differ in their columns.
const MOST_OPEN: usize = 16;

/// Removes the rows of all files but these.
pub fn keep_only<'r>(parts: &Parts<'_>, files: impl Iterator<Item = &'r FileRecord>) -> Result<()> {
    let files: HashMap<i32, &FileRecord> = files.map(|file| (file.number, file)).collect();
    let mut touched = parts.all();
    touched.retain(|part| part.files.iter().any(|number| !files.contains_key(number)));
    let rewrite = |(): &mut (), index: usize| {
        let part = &touched[index];
        let staying: Vec<_> = part.files.iter().filter_map(|number| files.get(number)).collect();
        if !staying.is_empty() {
            let (file, mut writer) = (parts.file(part)?, Writer::new(parts, part.table(), Some(part.run)));
            let (schema, known) = (
                if_sound(&file, file.schema())?,
                HashSet::<&String>::from_iter(staying.iter().flat_map(|it| &it.layout).map(|it| &it.name)),
            );
            let is_needed = |name: &&String| {
                !is_index(name) && (part.table() != ROWS || !is_property(name) || known.contains(name))
            };
            let only: Vec<&str> =
                schema.fields().iter().map(|it| it.name()).filter(is_needed).map(String::as_str).collect();
            let read = file.read(Columns { only: Some(&only), coded: &only }, |batch| {
                let stays =
                    BooleanArray::from_unary(batch[FILE].as_primitive::<Int32Type>(), |it| files.contains_key(&it));
                writer.push(filter_record_batch(&batch, &stays)?)
            });
            if_sound(&file, read)?;
            writer.finish(1)?;
        }
        parts.discard(part)
    };
    parts.run.parallel(touched.len(), || Ok(()), rewrite).map(drop)
}

/// Merges runs that are near in size and in time, until there are no more such.
pub fn compact(parts: &Parts<'_>) -> Result<()> {
    loop {
        let groups = groups(parts)?;
        if groups.is_empty() {
            return Ok(());
        }
        groups.iter().try_for_each(|group| group.merge(parts))?;
    }
}

/// Runs that are to become one.
#[derive(Default)]
struct Group {
    union: Union,
    parts: Vec<Part>,
    runs: usize,
}

fn rows_of(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.rows).sum()
}

fn groups(parts: &Parts<'_>) -> Result<Vec<Group>> {
    let (all, mut runs, mut tiers) = (parts.all(), BTreeMap::<_, Vec<Part>>::new(), BTreeMap::<_, Vec<_>>::new());
    all.iter().for_each(|part| runs.entry((part.table(), part.run)).or_default().push(part.clone()));
    for ((table, _), run) in runs {
        tiers.entry((table, rows_of(&run).ilog(FAN_IN as u64))).or_default().push(run);
    }
    let mut groups = Vec::new();
    for mut tier in tiers.into_values().filter(|tier| tier.len() >= FAN_IN) {
        tier.sort_by_key(|run| run[0].span().middle);
        let mut open: Vec<Group> = Vec::new();
        for run in tier {
            let schema = |part: &Part| parts.file(part).and_then(|file| if_sound(&file, file.schema()));
            let schemas = run.iter().map(schema).collect::<Result<Vec<_>>>()?;
            let joined = |(place, group): (usize, &Group)| {
                let (mut union, with_it) = (group.union.clone(), [&group.parts[..], &run].concat());
                let fits = group.runs < FAN_IN && may_be_one_run(parts, &with_it, &all);
                (fits && schemas.iter().all(|schema| union.admit(schema)))
                    .then(|| (place, Group { union, parts: with_it, runs: group.runs + 1 }))
            };
            let found = open.iter().chain([&Group::default()]).enumerate().find_map(joined);
            match found {
                Some((place, group)) if place < open.len() => open[place] = group,
                new => open.extend(new.map(|(_, group)| group)),
            }
            groups.extend(open.extract_if(.., |group| group.runs == FAN_IN));
            open.drain(..open.len().saturating_sub(MOST_OPEN));
        }
    }
    Ok(groups)
}

fn may_be_one_run(parts: &Parts<'_>, own: &[Part], all: &[Part]) -> bool {
    let (rows, bytes) = (rows_of(own), own.iter().map(|part| part.bytes).sum());
    if own[0].table() != ROWS {
        return rows <= SMALL_ROWS || parts.count_for(rows, bytes) == 1;
    }
    let middles = || own.iter().map(|part| part.span().middle);
    let (first, last) = (middles().min().unwrap_or(0), middles().max().unwrap_or(0));
    let after =
        |time: i64| all.iter().filter(|it| it.span.is_some_and(|it| it.middle > time)).map(|it| it.rows).sum::<u64>();
    rows <= SMALL_ROWS.max(after(i64::MIN) / LEAST_RUNS).max(TIMES_THE_NEWER * after(last))
        && (rows <= FEW_ROWS || last - first <= MOST_TIME)
        && merging_bytes(own) <= room(parts.run)
}

/// What one thread takes to merge them: a part of each run, and the copies that make a new one.
fn merging_bytes(parts: &[Part]) -> u64 {
    2 * most_held(parts.iter(), |part| part.bytes)
}

impl Group {
    fn merge(&self, parts: &Parts<'_>) -> Result<()> {
        let (run, table) = (parts.new_run(), self.parts[0].table());
        let bytes = self.parts.iter().map(|part| part.bytes).sum();
        let count = if table == ROWS { parts.count_for(rows_of(&self.parts), bytes) } else { 1 };
        // Keys are hashes, so equal ranges of them have about equal rows.
        let first_key = |part: usize| ((part as u128) << 64) / count as u128;
        let threads = parts.on_threads(count.min((room(parts.run) / merging_bytes(&self.parts)) as usize));
        let merge_share = |(): &mut (), share: usize| {
            let mut held = BTreeMap::new();
            for new in share * count / threads.threads..(share + 1) * count / threads.threads {
                let (keys, mut batches) = (first_key(new)..first_key(new + 1), Vec::new());
                for (place, part) in self.parts.iter().enumerate() {
                    let (first, last) = part.span().keys;
                    if u128::from(first) < keys.end && u128::from(last) >= keys.start {
                        let loaded = held.remove(&place).map_or_else(|| Loaded::new(parts, part), Ok)?;
                        batches.extend(loaded.rows_of(&keys));
                        held.extend((u128::from(last) >= keys.end).then_some((place, loaded)));
                    }
                }
                write(parts, table, run, &self.union, batches, 1)?;
            }
            Ok(())
        };
        threads.parallel(threads.threads, || Ok(()), merge_share)?;
        self.parts.iter().try_for_each(|part| parts.discard(part))
    }
}

/// A part in memory.
struct Loaded {
    batches: Vec<RecordBatch>,
    /// The high word of each user's key, and where their rows start. A table with no users has one, whose key is 0.
    users: Vec<(u64, usize)>,
}

impl Loaded {
    fn new(parts: &Parts<'_>, part: &Part) -> Result<Self> {
        let file = parts.file(part)?;
        let load = || {
            let (schema, mut batches, mut starts, mut rows) = (file.schema()?, Vec::new(), Vec::new(), 0);
            let names = schema.fields().iter().map(|field| field.name().as_str());
            let only = Vec::from_iter(names.filter(|&name| name == FIRST || !is_index(name)));
            file.read(Columns { only: Some(&only), coded: &only }, |batch| {
                if part.span.is_some() {
                    starts.extend(firsts(&batch)?.set_indices().map(|start| rows + start));
                }
                rows += batch.num_rows();
                batches.push(batch);
                Ok(parts.run.check()?)
            })?;
            let users = match part.span {
                Some(_) => index::keys(&file)?.iter().map(|key| key[0]).zip(starts).collect(),
                None => vec![(0, 0)],
            };
            Ok(Self { batches, users })
        };
        if_sound(&file, load())
    }

    fn rows_of(&self, keys: &std::ops::Range<u128>) -> Vec<RecordBatch> {
        let [mut start, mut end] = [keys.start, keys.end].map(|bound| {
            let user = self.users.partition_point(|&(key, _)| u128::from(key) < bound);
            self.users.get(user).map_or(usize::MAX, |&(_, start)| start)
        });
        let slice = |batch: &RecordBatch| {
            let (rows, own) = (batch.num_rows(), start.min(batch.num_rows())..end.min(batch.num_rows()));
            (start, end) = (start.saturating_sub(rows), end.saturating_sub(rows));
            (!own.is_empty()).then(|| batch.slice(own.start, own.len()))
        };
        self.batches.iter().filter_map(slice).collect()
    }
}
