//! A store's next version: begun from the last under its lock, and made to appear whole.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::flags::keys;
use eventrail_core::{Fault, Input, Run, lock};
use eventrail_schema::events::{EVENT_NAMES, STORE, STORE_RECORDS, event_names_schema};
use eventrail_schema::{MANIFEST, Manifest};
use eventrail_store::{Folder, Output, StoredFile};
use serde::{Deserialize, Serialize};

use super::erased::Erased;
use super::event_names::recounted;
use super::format::{Contents, FileRecord, Part, ROWS, TABLES, Traits, VERSION};
use super::parts::Parts;
use crate::ledger::Ledger;

/// `store.json`: what only a change to the store needs.
#[derive(Default, Serialize, Deserialize)]
pub struct Records {
    pub ledger: Ledger,
    /// By fingerprint.
    pub files: BTreeMap<String, FileRecord>,
    pub erased: Erased,
}

pub struct Revision<'a> {
    pub parts: Parts<'a>,
    pub records: Records,
    /// The options that the store keeps; none if it is new.
    pub input: Option<Input>,
    /// The parts that were not taken over.
    pub damaged: Vec<Part>,
    /// `event_names`, and the parts that it counts, by their paths; none if that is lost.
    pub names: Option<(RecordBatch, BTreeMap<String, StoredFile>)>,
}

impl<'a> Revision<'a> {
    /// Unless it `is_thorough`, it checks only the parts whose size or time shows that something has touched them.
    pub fn begin(run: &'a Run, path: &Path, is_thorough: bool) -> Result<Self> {
        let (output, (list, zone, next_run)) = (Output::revise(run, path)?, Default::default());
        let (parts, records) = (Parts { run, output, list, zone, next_run }, Records::default());
        let mut revision = Self { parts, records, input: None, damaged: Vec::new(), names: None };
        let folder = Folder::open_unchecked(path)?;
        let Some(manifest) = folder.manifest() else { return Ok(revision) };
        let lost = |_| {
            let fault = Fault::data(format!("{} is damaged", path.join(STORE_RECORDS).display()));
            let fault = fault.cause("it is missing, or does not match the manifest's checksum");
            fault.help("restore the store from a copy; or build a new one in another folder, and erase from that again")
        };
        let Some(records) = folder.document(STORE_RECORDS).map_err(lost)?.filter(|_| manifest.stage == STORE) else {
            let fault = Fault::usage(format!("{} is not a store", path.display()))
                .cause(format!("{} wrote it", manifest.stage));
            return Err(fault.help("give --state a folder that is absent, empty or a store").into());
        };
        let contents = Contents::of(manifest, path.display())?;
        (revision.records, revision.input) = (serde_json::from_slice(&records)?, Some(manifest.input.clone()));
        revision.parts.zone = manifest.input.stream.timezone.clone().unwrap_or_default();
        let tables = TABLES.iter().filter(|name| folder.has_table(name)).map(|name| folder.table(name));
        let files: Vec<StoredFile> = tables.collect::<Result<Vec<_>>>()?.into_iter().flat_map(|it| it.files).collect();
        let written = fs::metadata(path.join(MANIFEST)).and_then(|it| it.modified()).ok();
        let check = |sound: &mut Vec<_>, index: usize| {
            let (file, found) = (&files[index], fs::metadata(&files[index].path).ok());
            let Some((entry, found)) = file.entry.as_ref().zip(found).filter(|(own, found)| own.size == found.len())
            else {
                return Ok(());
            };
            let is_untouched = !is_thorough && found.modified().ok() <= written;
            sound.extend((is_untouched || file.verify().is_ok()).then_some((entry.path.as_str(), (entry, file))));
            Ok(())
        };
        let sound: hashbrown::HashMap<_, _> =
            run.parallel(files.len(), || Ok(Vec::new()), check)?.into_iter().flatten().collect();
        let mut counted = BTreeMap::new();
        for part in contents.parts {
            revision.parts.next_run.fetch_max(part.run + 1, Ordering::Relaxed);
            if let Some(&(entry, file)) = sound.get(part.path.as_str()) {
                revision.parts.table(part.table())?.keep(path, entry)?;
                counted.extend((part.table() == ROWS).then(|| (part.path.clone(), file.clone())));
                lock(&revision.parts.list).push(part);
            } else {
                revision.damaged.push(part);
            }
        }
        let names = folder.table(EVENT_NAMES).and_then(|table| table.read_in_order()).ok();
        revision.names = names.filter(|_| revision.damaged.is_empty()).map(|names| (names, counted));
        Ok(revision)
    }

    /// Writes `event_names`. After this, rows may move between parts, but none may come or go.
    pub fn count_names(&mut self) -> Result<()> {
        let none = || (RecordBatch::new_empty(event_names_schema()), BTreeMap::new());
        let ((before, mut gone), mut files) = (self.names.take().unwrap_or_else(none), Vec::new());
        for part in self.parts.all().iter().filter(|part| part.table() == ROWS && gone.remove(&part.path).is_none()) {
            files.push((self.parts.file(part)?, 1));
        }
        files.extend(gone.into_values().map(|file| (file, -1)));
        self.parts.output.write(EVENT_NAMES, &recounted(self.parts.run, &before, &files)?)
    }

    pub fn contents(&self) -> Contents {
        let (mut files, mut traits, mut met) =
            (Vec::from_iter(self.records.files.values()), Traits::default(), HashSet::new());
        files.sort_by_key(|file| (file.place.0, Path::new(&file.place.1)));
        files.iter().for_each(|file| traits.merge(&file.traits));
        let layouts = files.iter().map(|file| &file.layout).filter(|layout| met.insert(*layout)).cloned().collect();
        let mut parts = self.parts.all();
        parts.sort_by(|a, b| a.path.cmp(&b.path));
        Contents { store_version: VERSION, files: files.len() as u64, traits, layouts, parts }
    }

    pub fn commit(self, input: &Input) -> Result<()> {
        let (contents, mut manifest) = (self.contents(), Manifest::new(STORE));
        (manifest.input, manifest.stream) = (input.clone(), input.stream.clone());
        (manifest.facts, manifest.receipt) = (keys(&contents), contents.traits.receipt());
        manifest.receipt.events = contents.parts.iter().filter(|it| it.table() == ROWS).map(|it| it.rows).sum();
        self.parts.table(ROWS)?;
        self.parts.output.document(STORE_RECORDS, &serde_json::to_vec(&self.records)?)?;
        self.parts.output.commit(self.parts.run, &mut manifest).map(drop)
    }
}
