//! The sessionize stage: each user's timeline becomes rows of `events` and `sessions`.
//!
//! The scan has already ordered the rows and numbered the sessions, as it does for any stage that reads raw files.

mod by_event;
mod keys;
mod layout;
mod writer;

use std::sync::{Arc, Mutex};

use anyhow::Result;
use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch};
use arrow::compute::filter_record_batch;
use eventrail_core::flags::keys as keys_of;
use eventrail_core::{Input, Kind, Run, lock};
use eventrail_schema::events::{
    BOTS, BY_EVENT, EVENT_NAMES, EVENTS, SESSION, SESSIONIZE, SESSIONS, USER_ID, bots_schema, by_event_schema,
    event_names_schema, sessions_schema,
};
use eventrail_schema::{Manifest, Receipt};
use eventrail_store::Output;

use self::layout::Layout;
use self::writer::{Counts, Writer};
use crate::needs::Needs;
use crate::opening::Extras;
use crate::scan::Scan;

/// Writes the tables that are wanted, and returns the manifest and the headline.
pub fn sessionize(run: &Run, input: &Input, output: &Output) -> Result<(Manifest, RecordBatch)> {
    let needs = Needs {
        every_row: true,
        ids: true,
        names: true,
        sessions: true,
        properties: output.wants(EVENTS),
        ..Needs::default()
    };
    let scan = Scan::open(
        run,
        input,
        &[needs],
        &Extras { outputs: vec![output], writes_identities: true, ..Extras::default() },
    )?;
    let (facts, (mut stored, rows)) = (scan.facts(0), scan.event_facts());
    let layout = Layout::new(run, &scan, output.is_kept(), rows)?;
    // Each user's rows are stored in order, and printing keeps that order.
    let events = output.table(EVENTS, layout.schema.clone(), &[USER_ID]);
    let sessions = output.table(SESSIONS, sessions_schema(), &[USER_ID, SESSION]);
    let bots = scan.stream().max_user_events.and_then(|_| output.table(BOTS, bots_schema(), &[USER_ID]));
    let by_event = layout.is_listed_by_event.then(|| output.table(BY_EVENT, by_event_schema(), &[])).flatten();
    let counts = Mutex::new(Counts::new(facts));
    let mut receipts = scan.visit(run, |_| {
        Ok(Box::new(Writer::new(run, facts, &layout, [&events, &sessions, &bots], by_event.as_ref(), &counts)))
    })?;
    let counts = std::mem::take(&mut *lock(&counts));
    let is_present: BooleanArray = counts.events.iter().map(|&events| Some(events > 0)).collect();
    let names = vec![facts.names.clone() as ArrayRef, Arc::new(Int64Array::from(counts.events))];
    output
        .write(EVENT_NAMES, &filter_record_batch(&RecordBatch::try_new(event_names_schema(), names)?, &is_present)?)?;
    stored.name_ordered_ties = Some(counts.name_ordered_ties);
    stored.mixed = facts.properties.iter().filter(|it| it.kind == Kind::Mixed).map(|it| it.name.to_string()).collect();
    stored.keys = layout.nested.iter().flat_map(|nested| nested.sound_keys(facts)).collect();
    let mut manifest = scan.manifest(SESSIONIZE, receipts.remove(0));
    manifest.facts = keys_of(&stored);
    let headline = headline(&manifest.receipt)?;
    Ok((manifest, headline))
}

fn headline(receipt: &Receipt) -> Result<RecordBatch> {
    let counts = [
        ("rows_read", receipt.rows_read),
        ("rows_set_aside", receipt.rows_set_aside()),
        ("rows_filtered", receipt.rows_filtered()),
        ("duplicates", receipt.duplicates),
        ("events", receipt.events),
        ("users", receipt.users.unwrap_or(0)),
        ("sessions", receipt.sessions.unwrap_or(0)),
    ];
    Ok(RecordBatch::try_from_iter(
        counts.map(|(name, count)| (name, Arc::new(Int64Array::from(vec![count as i64])) as ArrayRef)),
    )?)
}
