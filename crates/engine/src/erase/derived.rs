//! Makes again what was counted from the rows that were removed.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{AsArray, Int64Array, RecordBatch, StringArray};
use eventrail_core::{Remark, Run};
use eventrail_schema::Manifest;
use eventrail_schema::events::{BY_ERASE, BY_EVENT, EVENT, EVENT_NAMES, EVENTS, FIRST, SESSIONS, event_names_schema};
use eventrail_stage::{Rounds, Shards};
use eventrail_store::{Columns, Output};

use super::rows::Rewrite;
use crate::list::Question;

/// The code of the warning in a folder whose sketches still count people whose rows have gone.
pub const STALE: &str = "stale_sketches";

pub fn write_events(rewrite: &Rewrite<'_>, output: &Output, manifest: &mut Manifest) -> Result<()> {
    // Rows have moved, so their list by event goes.
    manifest.tables.remove(BY_EVENT);
    rewrite.copy(output, &[EVENT_NAMES, BY_EVENT])?;
    let (mut counts, mut users) = (BTreeMap::<String, i64>::new(), 0);
    for file in output.stored(EVENTS)?.context("it has no events")?.files {
        file.read(Columns { only: Some(&[EVENT, FIRST]), coded: &[] }, |batch| {
            users += batch[FIRST].as_boolean().true_count() as u64;
            for name in batch[EVENT].as_string::<i32>().iter().flatten() {
                match counts.get_mut(name) {
                    Some(count) => *count += 1,
                    None => _ = counts.insert(name.into(), 1),
                }
            }
            Ok(())
        })?;
    }
    let (names, counts) =
        (StringArray::from_iter_values(counts.keys()), Int64Array::from_iter_values(counts.into_values()));
    output.write(EVENT_NAMES, &RecordBatch::try_new(event_names_schema(), vec![Arc::new(names), Arc::new(counts)])?)?;
    let ([events, sessions], receipt) =
        ([EVENTS, SESSIONS].map(|table| rewrite.removed.get(table).copied().unwrap_or(0)), &mut manifest.receipt);
    if events > 0 {
        *receipt.filtered.entry(BY_ERASE.into()).or_default() += events;
    }
    receipt.events = receipt.events.saturating_sub(events);
    (receipt.users, receipt.sessions) = (Some(users), receipt.sessions.map(|all| all.saturating_sub(sessions)));
    Ok(())
}

/// The tables that have no users are what `aggregate` makes of those that have.
pub fn write_analysis(run: &Run, rewrite: &Rewrite<'_>, output: &Output, manifest: &mut Manifest) -> Result<()> {
    let question = Question::of(manifest)?.with_context(|| format!("{} wrote it", manifest.stage))?;
    let about = question.about();
    let held = || about.records.iter().filter(|table| rewrite.manifest.tables.contains_key(**table));
    if !held().any(|table| rewrite.has_users(table)) {
        return rewrite.copy(output, &[]);
    }
    let records = Output::scratch(run, held().map(|&table| table.into()).collect())?;
    rewrite.copy(&records, &[])?;
    let mut described = manifest.clone();
    described.tables.clear();
    let records = records.commit(run, &mut described)?.context("scratch is a folder")?;
    let (shards, mut merged) = Shards::open(run, &[records.path().into()], &Rounds::default(), None, |_| Some(about))?;
    let mut tables = question.analysis().aggregate(run, &shards, &Default::default(), &mut merged)?;
    tables.retain(|(name, _)| manifest.tables.contains_key(name) && !rewrite.has_users(name));
    rewrite.copy(output, &Vec::from_iter(tables.iter().map(|(name, _)| name.as_str())))?;
    tables.iter().try_for_each(|(name, rows)| output.write(name, rows))?;
    for (key, fact) in &mut manifest.facts {
        merged.facts.get(key).into_iter().for_each(|new| fact.clone_from(new));
    }
    manifest.receipt = merged.receipt;
    if rewrite.removed.values().any(|&rows| rows > 0) {
        let note = Remark::note("erased", "People were erased since these rows were counted. No table has them.");
        let stale = Remark::warning(STALE, "The sketches still count people who were erased: run the stage again.");
        manifest.receipt.remark([if held().all(|table| rewrite.has_users(table)) { note } else { stale }]);
    }
    Ok(())
}
