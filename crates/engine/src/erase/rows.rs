//! Writes a stage's folder or a state again, without the people's rows and without mentions of their ids.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray, BooleanArray, RecordBatch, StringArray};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, Schema};
use eventrail_core::Run;
use eventrail_scan::{Erased, Mentions};
use eventrail_schema::events::{
    ANONYMOUS, ANONYMOUS_ID, ERASED, IDENTITIES, REJECTS, STATE_IDS, STATE_OTHER_ID, USER_ID,
};
use eventrail_schema::{Manifest, TableEntry};
use eventrail_store::{Columns, Folder, Output, StoredFile, Table};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::people::{People, state_ids};
use super::places::{Place, Role};

/// Takes the people out of one folder's batches.
pub struct Cleaner<'a> {
    people: &'a People,
    is_state: bool,
    /// In a state: the people's devices, and the name that each of their ids has from now on.
    devices: HashSet<&'a str>,
    stand_ins: HashMap<&'a str, String>,
    /// Those of their ids that a state has seen as devices alone.
    only_devices: HashSet<&'a String>,
}

fn texts<'b>(batch: &'b RecordBatch, name: &str) -> impl Fn(usize) -> Option<&'b str> + use<'b> {
    let column = batch.column_by_name(name).and_then(|column| column.as_string_opt::<i32>());
    move |row| column.filter(|column| column.is_valid(row)).map(|column| column.value(row))
}

impl<'a> Cleaner<'a> {
    pub fn new(place: &Place, people: &'a People) -> Result<Self> {
        let (is_state, mut accounts, mut only_devices) = (place.role == Role::State, HashSet::new(), HashSet::new());
        for file in if is_state { state_ids(place)? } else { Vec::new() } {
            file.read(Columns { only: Some(&[USER_ID, ANONYMOUS_ID]), coded: &[] }, |batch| {
                for (name, met) in [(USER_ID, &mut accounts), (ANONYMOUS_ID, &mut only_devices)] {
                    met.extend(
                        (0..batch.num_rows()).filter_map(texts(&batch, name)).filter_map(|id| people.ids.get(id)),
                    );
                }
                Ok(())
            })?;
        }
        only_devices.retain(|id| !accounts.contains(id));
        // An account and a device may have one text, such as `7`, and be two people.
        let devices = people.ids.iter().filter(|id| !accounts.contains(id) || Mentions::is_distinctive(id));
        let devices = devices.map(|id| id.strip_prefix(ANONYMOUS).unwrap_or(id)).collect();
        let stand_ins = people.ids.iter().map(|id| (id.as_str(), format!("{ERASED}{:032x}", fastrand::u128(..))));
        Ok(Self { people, is_state, devices, stand_ins: stand_ins.collect(), only_devices })
    }

    /// A state's records, with the people among those whom no file may bring back.
    pub fn records(&self, text: &str) -> Result<String> {
        const KEY: &str = "erased";
        // It knows its raw files by their paths, whatever those mention.
        const LEDGER: [&str; 2] = ["files", "contents"];
        let given: serde_json::Map<_, _> = serde_json::from_str(text)?;
        let mut records = given.clone();
        records.iter_mut().filter(|(key, _)| !LEDGER.contains(&key.as_str())).try_for_each(|(_, it)| self.value(it))?;
        let before = records.get(KEY).map(Erased::deserialize).transpose()?.unwrap_or_default();
        let mut erased = before.clone();
        for id in &self.people.ids {
            let bare = id.strip_prefix(ANONYMOUS).unwrap_or(id);
            let is_account = bare == id && !self.only_devices.contains(id);
            erased.add(bare, is_account, self.devices.contains(bare), self.people.ordinary.contains(bare))?;
        }
        if erased != before {
            records.insert(KEY.into(), serde_json::to_value(&erased)?);
        }
        Ok(if records == given { text.into() } else { serde_json::to_string(&records)? })
    }

    fn is_id(&self, text: &str) -> bool {
        self.stand_ins.contains_key(text) || self.devices.contains(text)
    }

    fn is_mention(&self, text: &str) -> bool {
        self.is_id(text) && !self.people.ordinary.contains(text)
    }

    fn batch(&self, table: &str, batch: RecordBatch) -> Result<RecordBatch> {
        if self.is_state && table == STATE_IDS {
            return self.renamed(&batch);
        }
        if table == REJECTS {
            return Mentions(&|text| self.is_id(text)).rejects(batch);
        }
        let (user, device) = (texts(&batch, USER_ID), texts(&batch, ANONYMOUS_ID));
        let their_id = |row| match user(row) {
            Some(id) if self.people.has(id) => Some(id),
            Some(_) => device(row).filter(|id| table == IDENTITIES && self.people.has(id)),
            None => device(row).filter(|id| self.is_state && self.devices.contains(id)),
        };
        let stays = (0..batch.num_rows()).map(|row| Some(their_id(row).inspect(|id| self.people.meet(id)).is_none()));
        let kept = filter_record_batch(&batch, &stays.collect::<BooleanArray>())?;
        let spared = &[USER_ID, ANONYMOUS_ID][..1 + usize::from(self.is_state || table == IDENTITIES)];
        Mentions(&|text| self.is_mention(text)).batch(kept, spared, !self.is_state)
    }

    /// The people keep their place among the links, so that a device which they shared stays shared.
    fn renamed(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        for name in [USER_ID, STATE_OTHER_ID, ANONYMOUS_ID] {
            let ids = (0..batch.num_rows()).map(texts(batch, name)).map(|id| match name {
                ANONYMOUS_ID => id.filter(|id| !self.devices.contains(id)),
                _ => id.map(|id| self.stand_ins.get(id).map_or(id, String::as_str)),
            });
            columns[batch.schema_ref().index_of(name)?] = Arc::new(StringArray::from_iter(ids));
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }

    /// A short id is left alone here, where it is more likely a word of ours.
    pub fn json(&self, text: &str) -> String {
        Mentions(&|id| id.len() >= Mentions::LONG_ID && self.is_mention(id)).text(text).into()
    }

    fn value<T: Serialize + DeserializeOwned>(&self, value: &mut T) -> Result<()> {
        *value = serde_json::from_str(&self.json(&serde_json::to_string(value)?))?;
        Ok(())
    }

    pub fn manifest(&self, mut manifest: Manifest) -> Result<Manifest> {
        let Manifest { settings, input, stream, facts, receipt, inputs, .. } = &mut manifest;
        self.value(settings).and(self.value(input)).and(self.value(stream))?;
        self.value(facts).and(self.value(receipt)).and(self.value(inputs))?;
        Ok(manifest)
    }
}

/// A folder, and how it changes.
pub struct Rewrite<'a> {
    run: &'a Run,
    folder: &'a Folder,
    pub manifest: &'a Manifest,
    cleaner: &'a Cleaner<'a>,
    pub touched: HashSet<PathBuf>,
    /// By table.
    pub removed: BTreeMap<&'a str, u64>,
}

/// Hands over a file's own columns, without those of its partition.
fn read(file: &StoredFile, each: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
    let schema = StoredFile::loose(file.path.clone()).schema()?;
    let only: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    file.read(Columns { only: Some(&only), coded: &[] }, each)
}

fn begin(output: &Output, name: &str, entry: &TableEntry) -> Option<Table> {
    // Each file is written with the columns that it had, so only their names matter here.
    let columns = Vec::from_iter(entry.columns.iter().map(|name| Field::new(name, DataType::Utf8, true)));
    output.table(name, Arc::new(Schema::new(columns)), &Vec::from_iter(entry.order.iter().map(String::as_str)))
}

impl<'a> Rewrite<'a> {
    pub fn find(run: &'a Run, folder: &'a Folder, cleaner: &'a Cleaner<'a>) -> Result<Self> {
        let manifest = folder.manifest().context("its manifest has gone")?;
        let mut rewrite = Self { run, folder, manifest, cleaner, touched: HashSet::new(), removed: BTreeMap::new() };
        for name in manifest.tables.keys() {
            let files = folder.table(name)?.files;
            let look = |(touched, removed): &mut (HashSet<usize>, u64), index: usize| {
                read(&files[index], |batch| {
                    let kept = cleaner.batch(name, batch.clone())?;
                    *removed += (batch.num_rows() - kept.num_rows()) as u64;
                    touched.extend((kept != batch).then_some(index));
                    Ok(run.check()?)
                })
            };
            for (touched, removed) in run.parallel(files.len(), || Ok(Default::default()), look)? {
                rewrite.touched.extend(touched.into_iter().map(|index| files[index].path.clone()));
                *rewrite.removed.entry(name).or_default() += removed;
            }
        }
        Ok(rewrite)
    }

    /// Whether a table has a row for each user, or for each of theirs.
    pub fn has_users(&self, table: &str) -> bool {
        self.manifest.tables.get(table).is_some_and(|entry| entry.columns.iter().any(|name| name == USER_ID))
    }

    /// Gives an output the tables that it wants, but for some.
    pub fn copy(&self, output: &Output, but: &[&str]) -> Result<()> {
        for (name, entry) in self.manifest.tables.iter().filter(|(name, _)| !but.contains(&name.as_str())) {
            let Some(table) = begin(output, name, entry) else { continue };
            let files = self.folder.table(name)?.files;
            let copy = |(): &mut (), index: usize| {
                let (file, entry) = (&files[index], &entry.files[index]);
                if !self.touched.contains(&file.path) {
                    return table.keep(self.folder.path(), entry);
                }
                let mut part = table.part_of(StoredFile::loose(file.path.clone()).schema()?, Some(&entry.path))?;
                read(file, |batch| part.write(&self.cleaner.batch(name, batch)?))?;
                part.close()
            };
            self.run.parallel(files.len(), || Ok(()), copy)?;
        }
        Ok(())
    }
}
