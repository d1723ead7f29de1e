//! Takes people out of a store, and keeps them out.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int8Type, Int32Type};
use eventrail_core::{Calendar, Run, lock};
use eventrail_schema::events::{ANONYMOUS, TIME, USER_ID};
use eventrail_source::to_column;
use eventrail_store::Columns;

use super::format::{DEVICE, FILE, OTHER_ID, ROWS, STRENGTH};
use super::intake::Writers;
use super::parts::{Parts, damaged};
use super::revision::{Records, Revision};
use crate::extent::Extent;
use crate::mentions::Mentions;
use crate::prepared::columns::times;

pub struct Removed {
    pub rows: u64,
    /// The raw files that had any, and the tables of users that the store joins.
    pub sources: Vec<PathBuf>,
    /// The ids that it had.
    pub met: Vec<String>,
}

/// What the store has seen of one text.
#[derive(Clone, Copy, Default)]
struct Uses {
    is_account: bool,
    is_device: bool,
    /// As a device: with one of the ids, and with some other user.
    is_with_them: bool,
    is_with_others: bool,
}

fn uses(parts: &Parts<'_>, ids: &BTreeSet<String>) -> Result<HashMap<String, Uses>> {
    let (all, found) = (parts.all(), Mutex::new(HashMap::<String, Uses>::new()));
    let only = [USER_ID, DEVICE, OTHER_ID, STRENGTH];
    let look = |batch: RecordBatch| {
        let column = |name| batch.column_by_name(name).map(to_column).transpose();
        let (Some(users), others) = (column(USER_ID)?, column(DEVICE)?.or(column(OTHER_ID)?)) else { return Ok(()) };
        let strengths = batch.column_by_name(STRENGTH).map(|it| it.as_primitive::<Int8Type>());
        let is_theirs = users.mask(|id| id.as_text().is_some_and(|id| ids.contains(id)));
        let found = &mut *lock(&found);
        for user in is_theirs.set_indices().filter_map(|row| users.text(row)).collect::<BTreeSet<_>>() {
            found.entry(user.into()).or_default().is_account = true;
        }
        let Some(others) = others else { return Ok(()) };
        for row in others.mask(|id| id.as_text().is_some_and(|id| ids.contains(id))).set_indices() {
            if strengths.is_none_or(|strengths| strengths.value(row) == 0) {
                let uses = found.entry(others.text(row).unwrap_or_default().into()).or_default();
                uses.is_device = true;
                uses.is_with_them |= is_theirs.value(row);
                uses.is_with_others |= !is_theirs.value(row) && users.text(row).is_some();
            }
        }
        Ok(())
    };
    let read = |(): &mut (), index| parts.file(&all[index])?.read(Columns { only: Some(&only), coded: &only }, look);
    parts.run.parallel(all.len(), || Ok(()), read)?;
    Ok(std::mem::take(&mut *lock(&found)))
}

/// The days of each file's rows, by its number.
fn days(parts: &Parts<'_>) -> Result<HashMap<i32, Extent>> {
    let (mut all, found) = (parts.all(), Mutex::new(HashMap::<i32, Extent>::new()));
    all.retain(|part| part.table() == ROWS);
    let read = |calendar: &mut Calendar, index: usize| {
        let mut by_file = HashMap::<i32, Vec<i64>>::new();
        parts.file(&all[index])?.read(Columns { only: Some(&[TIME, FILE]), coded: &[] }, |batch| {
            let (times, files) = (times(&batch, TIME)?.unwrap_or_default(), batch[FILE].as_primitive::<Int32Type>());
            files.values().iter().zip(&times).for_each(|(&file, &time)| by_file.entry(file).or_default().push(time));
            Ok(())
        })?;
        let found = &mut *lock(&found);
        by_file.iter().for_each(|(&file, times)| found.entry(file).or_default().add(times, calendar));
        Ok(())
    };
    parts.run.parallel(all.len(), || Ok(Calendar::of_days(&parts.zone)), read)?;
    Ok(std::mem::take(&mut *lock(&found)))
}

/// Removes the rows of these people, who are given by all their linked ids as `identities` spells them.
/// The `ordinary` among those stay where they are other people's values.
pub fn erase_from_store(
    run: &Run,
    path: &Path,
    ids: &BTreeSet<String>,
    ordinary: &BTreeSet<String>,
) -> Result<Removed> {
    let mut revision = Revision::begin(run, path, true)?;
    if let Some(part) = revision.damaged.first() {
        return Err(damaged(path, &path.join(&part.path)).into());
    }
    let mut input = revision.input.clone().context("there is no store")?;
    let Revision { parts, records: Records { erased, files, ledger }, .. } = &mut revision;
    let (before, uses) = (erased.clone(), uses(parts, ids)?);
    for id in ids {
        let Uses { is_account, is_device, is_with_them, is_with_others } = uses.get(id).copied().unwrap_or_default();
        // An account and a device may have one text, such as `7`, and be two people.
        let is_their_device = !is_account || (!is_with_others && (is_with_them || Mentions::is_distinctive(id)));
        match id.strip_prefix(ANONYMOUS).filter(|_| !is_account && !is_device) {
            Some(device) => erased.add(device, false, true, ordinary.contains(device))?,
            None => erased.add(id, is_account || !is_device, is_their_device, ordinary.contains(id))?,
        }
    }
    let (all, removed) = (parts.all(), Mutex::new(HashMap::<i32, i64>::new()));
    let count = |batch: &RecordBatch, sign: i64| {
        let removed = &mut *lock(&removed);
        let numbers = batch[FILE].as_primitive::<Int32Type>().values().chunk_by(|a, b| a == b);
        numbers.for_each(|same| *removed.entry(same[0]).or_default() += sign * same.len() as i64);
    };
    let rewrite = |(): &mut (), index: usize| {
        let (part, mut is_touched) = (&all[index], false);
        let file = parts.file(part)?;
        file.read(Columns::default(), |batch| {
            is_touched = is_touched || erased.clean(part.table(), batch.clone())?.0 != batch;
            Ok(run.check()?)
        })?;
        if !is_touched {
            return Ok(());
        }
        let mut writers = Writers::new(parts, erased, Some(part.run));
        file.read(Columns::default(), |batch| {
            let kept = writers.push(part.table(), batch.clone())?;
            if part.table() == ROWS {
                count(&batch, 1);
                count(&kept, -1);
            }
            Ok(run.check()?)
        })?;
        writers.finish(1)?;
        parts.discard(part)
    };
    run.parallel(all.len(), || Ok(()), rewrite)?;
    let (removed, mut sources) = (std::mem::take(&mut *lock(&removed)), Vec::new());
    let mut days = days(parts)?;
    for (fingerprint, file) in files {
        file.traits.days = days.remove(&file.number).unwrap_or_default();
        let rows = removed.get(&file.number).copied().unwrap_or(0) as u64;
        file.traits.erased += rows;
        sources.extend(ledger.names(fingerprint).filter(|_| rows > 0).map(PathBuf::from));
    }
    let mentions = Mentions(&|text| erased.is_mention(text));
    let conditions = input.stream.filter.iter_mut().chain(&mut input.stream.define).chain(&mut input.stream.derive);
    conditions.for_each(|text| *text = mentions.text(text).into());
    input.sources.iter_mut().for_each(|source| source.options.real_id.retain(|id| mentions.text(id) == *id));
    let rows = removed.values().sum::<i64>() as u64;
    if *erased != before || rows > 0 {
        revision.count_names()?;
        revision.commit(&input)?;
    }
    sources.extend(input.stream.tables_mut().map(|table| table.clone()));
    Ok(Removed { rows, sources, met: uses.into_keys().collect() })
}
