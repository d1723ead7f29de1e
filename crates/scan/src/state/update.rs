//! Brings a store up to date with the files of a run.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use eventrail_core::flags::{path_word, shell_line};
use eventrail_core::{Fault, Input, Remark, Run, Source};
use eventrail_schema::Receipt;
use eventrail_source::{Reader, list_files};
use eventrail_store::Folder;

use super::compact::{compact, keep_only};
use super::flags::revised;
use super::format::{FileRecord, ROWS, Traits};
use super::intake::take_in;
use super::parts::MetDamage;
use super::revision::{Records, Revision};
use crate::ledger::{HeldFile, Marker, Offer};
use crate::review;

/// Which store a run changes, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StoreOptions {
    /// A folder that is absent, empty or a store.
    pub state: PathBuf,
    /// Files, folders and globs whose rows leave it.
    pub forget: Vec<PathBuf>,
    /// Whether the input has all the options that are wanted, as a pipeline file's has. If not, those of earlier runs hold.
    pub has_all_options: bool,
}

/// Returns the receipt of the files that were read, and a headline of what the store now holds.
pub fn update_store(run: &Run, input: &Input, options: &StoreOptions) -> Result<(Receipt, RecordBatch)> {
    let paths = || input.sources.iter().flat_map(|source| &source.paths);
    if let Some(ours) = paths().find(|path| Folder::is_ours(path)) {
        let fault = Fault::usage(format!("--state cannot take {}, which is a stage's output", ours.display()));
        return Err(fault
            .cause("its ids and sessions are settled, and a later file may change them")
            .help("give the raw files")
            .into());
    }
    match update(run, input, options, paths().next().is_none() && options.forget.is_empty()) {
        Err(error) if error.is::<MetDamage>() => update(run, input, options, true),
        outcome => outcome,
    }
}

fn update(run: &Run, given: &Input, options: &StoreOptions, is_thorough: bool) -> Result<(Receipt, RecordBatch)> {
    let (mut revision, name, mut remarks) =
        (Revision::begin(run, &options.state, is_thorough)?, options.state.display().to_string(), Vec::new());
    let stored = revision.input.clone().unwrap_or_default();
    let mut input = revised(&name, &stored, given, options.has_all_options, &mut remarks)?;
    let zone = input.stream.timezone.clone().unwrap_or_default();
    let mut sources = input.sources.clone();
    for (index, (source, Source { paths, home, .. })) in sources.iter_mut().zip(&given.sources).enumerate() {
        (source.paths, source.home) = (paths.clone(), home.clone());
        // A preset is told from the first file of all, and holds for the others.
        if index >= stored.sources.len()
            && source.options.user.is_empty()
            && list_files(paths)?.first().is_some_and(|it| eventrail_place::is_file(it))
        {
            source.options.preset = Reader::open(run, std::slice::from_ref(source), &zone)?.options(0).preset;
            input.sources[index].options.preset = source.options.preset;
        }
    }
    revision.parts.zone = zone.clone();
    let offer = Offer { state: &options.state, sources: &sources, zone: &zone, forget: &options.forget };
    let Revision { parts, records: Records { ledger, files, erased }, damaged, names, .. } = &mut revision;
    let (next, read, said) = (
        Cell::new(files.values().map(|it| it.number + 1).max().unwrap_or(0)),
        RefCell::new(BTreeMap::new()),
        RefCell::new(Receipt::default()),
    );
    let take = |file: &HeldFile, marker: Option<&Marker<'_>>| {
        let (record, remarks) = take_in(parts, erased, file, marker, next.replace(next.get() + 1))?;
        let mut receipt = Receipt::default();
        receipt.remark(remarks);
        said.borrow_mut().merge(&receipt);
        read.borrow_mut().insert(file.fingerprint.clone(), record);
        run.progress.advance(1);
        Ok(())
    };
    run.progress.begin("adding files", 0);
    let changes = ledger.update(run, offer, &|file, marker| take(file, Some(marker)))?;
    let mut traits = Traits::default();
    changes.new.iter().for_each(|file| traits.merge(&read.borrow()[&file.fingerprint].traits));
    files.retain(|fingerprint, _| ledger.holds(fingerprint) && !read.borrow().contains_key(fingerprint));

    let is_lost = |file: &FileRecord| damaged.iter().find(|part| part.files.contains(&file.number));
    let mut gone = BTreeSet::new();
    for (fingerprint, part) in files.iter().filter_map(|(fingerprint, file)| Some((fingerprint, is_lost(file)?))) {
        match ledger.find(run, offer, fingerprint) {
            Some(source) => take(&source, None)?,
            None => gone.extend(ledger.names(fingerprint).take(1).map(|source| (part.path.clone(), path_word(source)))),
        }
    }
    if let Some((part, _)) = gone.first() {
        let sources = Vec::from_iter(gone.iter().map(|(_, source)| source.clone()));
        return Err(Fault::data(format!("{} is damaged, and cannot be rebuilt", options.state.join(part).display()))
            .cause(format!("these files had rows there, and are gone or have changed: {}", shell_line(&sources)))
            .help("restore the part or give those files again; or give each to --forget, and do without its rows")
            .into());
    }
    let rebuilt =
        Remark::warning("rebuilt", "{part} was damaged, and was rebuilt from the files that the store holds.");
    remarks.extend(damaged.iter().map(|part| rebuilt.clone().text("part", options.state.join(&part.path).display())));
    files.extend(read.into_inner().into_iter().filter(|(fingerprint, _)| ledger.holds(fingerprint)));
    if files.is_empty() && stored.sources.is_empty() {
        let fault = Fault::usage(format!("there is no store in {name}, and no file to make one from"));
        return Err(fault.help("check the folder's name, or give the files of events").into());
    }
    if !changes.new.is_empty() {
        refuse_unknown_columns(files.values())?;
    }
    let mut receipt = traits.receipt();
    review::check_rejects(&receipt, &input.stream, files.len() == changes.new.len())?;
    receipt.events = receipt.rows_read - receipt.rows_set_aside() - traits.erased;
    receipt.remark(said.into_inner().remarks().into_iter().chain(changes.remarks).chain(remarks));
    review::warn_of_rejects(&mut receipt, traits.has_anonymous_ids);
    let is_changed = changes.is_changed || !damaged.is_empty() || names.is_none() || input != stored;
    if is_changed {
        keep_only(parts, files.values())?;
        revision.count_names()?;
        compact(&revision.parts)?;
    }
    let headline = headline(&revision)?;
    if is_changed {
        revision.commit(&input)?;
    }
    Ok((receipt, headline))
}

/// A file may lack a column, but one that none of its source's files has is a mistake.
fn refuse_unknown_columns<'r>(files: impl Iterator<Item = &'r FileRecord>) -> Result<(), Fault> {
    let mut lacking: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for file in files.filter(|file| file.traits.rows_read > 0) {
        lacking.entry(file.place.0).or_insert_with(|| file.lacking.clone()).retain(|flag| file.lacking.contains(flag));
    }
    lacking.values().flatten().next().map_or(Ok(()), |flag| {
        Err(Fault::usage(format!("no file has the column of {flag}"))
            .help("`eventrail inspect` lists a file's columns"))
    })
}

fn headline(revision: &Revision<'_>) -> Result<RecordBatch> {
    let contents = revision.contents();
    let counts = [
        ("files", contents.files),
        ("rows_read", contents.traits.rows_read),
        ("rows_set_aside", contents.traits.set_aside.values().sum()),
        ("rows_erased", contents.traits.erased),
        ("rows_stored", contents.parts.iter().filter(|part| part.table() == ROWS).map(|part| part.rows).sum()),
    ];
    let column = |(name, count): (_, u64)| (name, Arc::new(Int64Array::from(vec![count as i64])) as ArrayRef);
    Ok(RecordBatch::try_from_iter(counts.map(column))?)
}
