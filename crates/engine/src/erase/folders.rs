//! What is done to one folder: the people's rows are removed, and later what was counted from them is made again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use eventrail_core::Run;
use eventrail_scan::ledger::Ledger;
use eventrail_schema::events::{STATE_RECORDS, USER_ID};
use eventrail_stage::Destination;
use eventrail_store::{Folder, Output};

use super::derived::{self, STALE};
use super::people::People;
use super::places::{Place, Role};
use super::rows::{Cleaner, Rewrite};
use crate::aggregate::AggregateOptions;
use crate::list::Question;

/// Returns how many rows were removed, and the inputs that they may have come from.
pub fn remove(run: &Run, place: &Place, people: &People) -> Result<(u64, Vec<PathBuf>)> {
    let (output, folder) = (Output::revise(run, &place.path)?, Folder::open(&place.path)?);
    let cleaner = Cleaner::new(place, people)?;
    let rewrite = Rewrite::find(run, &folder, &cleaner)?;
    let mut manifest = cleaner.manifest(rewrite.manifest.clone())?;
    let (mut is_changed, mut inputs) = (manifest != *rewrite.manifest, rewrite.manifest.inputs.clone());
    for name in rewrite.manifest.documents.keys() {
        let text = String::from_utf8(folder.document(name)?.unwrap_or_default())?;
        let clean = if name == STATE_RECORDS {
            inputs.extend(serde_json::from_str::<Ledger>(&text)?.inputs());
            cleaner.records(&text)?
        } else {
            cleaner.json(&text)
        };
        is_changed |= clean != text;
        output.document(name, clean.as_bytes())?;
    }
    if !is_changed && rewrite.touched.is_empty() {
        return Ok((0, Vec::new()));
    }
    match place.role {
        Role::Events => derived::write_events(&rewrite, &output, &mut manifest),
        Role::Analysis => derived::write_analysis(run, &rewrite, &output, &mut manifest),
        _ => rewrite.copy(&output, &[]),
    }?;
    output.commit(run, &mut manifest)?;
    Ok((rewrite.removed.values().sum(), inputs.into_iter().map(|input| input.path).collect()))
}

/// Makes results and sketches again, if they need it. False if they do, and a source is not fresh.
pub fn rebuild(run: &Run, place: &Place, people: &People, is_fresh: &dyn Fn(&Path) -> bool) -> Result<bool> {
    if ![Role::Analysis, Role::Results].contains(&place.role) {
        return Ok(true);
    }
    let (folder, destination) = (Folder::open(&place.path)?, Destination::Folder(place.path.clone()));
    let manifest = folder.manifest().context("its manifest has gone")?;
    let has_sources = !place.sources.is_empty() && place.sources.iter().all(|source| is_fresh(source));
    if place.role == Role::Results {
        let is_current = |input: &eventrail_schema::InputFile| {
            Folder::open(&input.path).is_ok_and(|shard| shard.fingerprint() == Some(&input.fingerprint))
        };
        eventrail_store::tidy(&place.path);
        if has_sources && !manifest.inputs.iter().all(is_current) {
            crate::aggregate(run, &place.sources, &AggregateOptions::of(manifest)?, &destination)?;
        }
        return Ok(has_sources);
    }
    let has_users = manifest.tables.values().any(|table| table.columns.iter().any(|name| name == USER_ID));
    if has_users && manifest.receipt.remarks().iter().all(|remark| remark.code != STALE) {
        return Ok(true);
    }
    let Some(question) = Question::of(manifest)?.filter(|it| has_sources && !it.analysis().is_alone()) else {
        return Ok(false);
    };
    crate::ask(run, &manifest.input, &question, &destination)?;
    // A table of users may have brought them back.
    Ok(remove(run, place, people)?.0 == 0)
}
