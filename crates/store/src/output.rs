//! A stage's output while it is being written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use eventrail_core::{Fault, Run, lock};
use eventrail_place::{is_remote, require_disk};
use eventrail_schema::events::STORE_RECORDS;
use eventrail_schema::hash::checksum;
use eventrail_schema::{DocumentEntry, MANIFEST, Manifest};

use crate::disk::{self, NewFile};
use crate::folder::Folder;
use crate::manifest_file;
use crate::pin::Pin;
use crate::scratch::Scratch;
use crate::staging::{self, Staging};
use crate::stored_table::StoredTable;
use crate::table::Table;
use crate::upload::{self, Upload};

enum Place {
    Nowhere,
    /// Only the named tables, until they have been read back.
    Scratch(Scratch, Vec<String>),
    Folder(Staging),
    Bucket(Upload),
}

/// Tables and documents that nobody sees until [`Output::commit`]. Dropping it leaves the earlier output as it was.
pub struct Output {
    place: Place,
    row_group_bytes: usize,
    tables: Mutex<BTreeMap<String, Table>>,
    documents: Mutex<BTreeMap<String, DocumentEntry>>,
}

impl Output {
    fn new(run: &Run, place: Place) -> Self {
        let row_group_bytes = (run.memory / run.threads / 16).clamp(1 << 20, 128 << 20);
        Self { place, row_group_bytes, tables: Mutex::default(), documents: Mutex::default() }
    }

    /// Output for a folder that is absent, empty or ours. On a disk, it is locked against other runs from here on.
    pub fn create(run: &Run, folder: &Path) -> Result<Self> {
        if is_remote(folder) {
            return Ok(Self::new(run, Place::Bucket(Upload::begin(run, folder)?)));
        }
        if folder.join(STORE_RECORDS).is_file()
            && manifest_file::listed_files(folder).contains(Path::new(STORE_RECORDS))
        {
            let fault = Fault::usage(format!("cannot write the output to {}", folder.display()));
            let fault = fault.cause("it is a store, whose raw files may be gone");
            return Err(fault.help("name another folder; `sessionize --state` adds files to a store").into());
        }
        Self::revise(run, folder)
    }

    /// As [`Self::create`], for the next version of a folder that is made from its last, which may be a store.
    pub fn revise(run: &Run, folder: &Path) -> Result<Self> {
        require_disk(folder, "--state")?;
        Ok(Self::new(run, Place::Folder(Staging::begin(folder)?)))
    }

    /// Output that wants only these tables, and lasts as long as the folder that `commit` returns.
    pub fn scratch(run: &Run, tables: Vec<String>) -> Result<Self> {
        Ok(Self::new(run, Place::Scratch(Scratch::new(&run.temp_dir)?, tables)))
    }

    /// Output that wants nothing.
    pub fn nowhere(run: &Run) -> Self {
        Self::new(run, Place::Nowhere)
    }

    /// Whether anyone will see this table. What only an unwanted table needs should not be worked out.
    pub fn wants(&self, table: &str) -> bool {
        match &self.place {
            Place::Nowhere => false,
            Place::Scratch(_, wanted) => wanted.iter().any(|name| name == table),
            Place::Folder(_) | Place::Bucket(_) => true,
        }
    }

    /// Fails if one of these inputs lies within the output, before any work is spent on them.
    pub fn check_spares<'a>(&self, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        match &self.place {
            Place::Folder(staging) => Ok(staging.check_spares(inputs)?),
            Place::Bucket(upload) => Ok(upload.check_spares(inputs)?),
            _ => Ok(()),
        }
    }

    /// Whether this outlasts the run.
    pub fn is_kept(&self) -> bool {
        matches!(self.place, Place::Folder(_) | Place::Bucket(_))
    }

    fn root(&self) -> Option<&Path> {
        match &self.place {
            Place::Nowhere => None,
            Place::Scratch(scratch, _) => Some(scratch.path()),
            Place::Folder(staging) => Some(&staging.building),
            Place::Bucket(upload) => Some(upload.building.path()),
        }
    }

    /// Begins a table, if it is wanted. `order` names the columns that put its rows in order for printing.
    pub fn table(&self, name: &str, schema: SchemaRef, order: &[&str]) -> Option<Table> {
        let root = self.root().filter(|_| self.wants(name))?;
        let (mark, is_synced) = match &self.place {
            Place::Bucket(upload) => (upload.mark.as_str(), false),
            _ => ("", self.is_kept()),
        };
        let table = || Table::new(root, name, mark, schema, order, self.row_group_bytes, is_synced);
        Some(lock(&self.tables).entry(name.into()).or_insert_with(table).clone())
    }

    /// Writes a whole table whose rows are in order, if it is wanted.
    pub fn write(&self, name: &str, rows: &RecordBatch) -> Result<()> {
        let Some(table) = self.table(name, rows.schema(), &[]) else { return Ok(()) };
        let mut part = table.part();
        part.write(rows)?;
        part.close()
    }

    /// Writes a file beside the tables, if the output is kept.
    pub fn document(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let Some(root) = self.root().filter(|_| self.is_kept()) else { return Ok(()) };
        NewFile::create(&root.join(name))?.write(bytes)?;
        lock(&self.documents)
            .insert(name.into(), DocumentEntry { size: bytes.len() as u64, checksum: checksum(bytes) });
        Ok(())
    }

    /// A table whose parts have all been closed, to be read back before it appears.
    pub fn stored(&self, name: &str) -> Result<Option<StoredTable>> {
        let Some((root, table)) = self.root().zip(lock(&self.tables).get(name).cloned()) else { return Ok(None) };
        Ok(Some(StoredTable::listed(root, &table.finish()?)))
    }

    /// Lists what was written in the manifest, and makes it all appear. Every part must have been closed.
    pub fn commit(self, run: &Run, manifest: &mut Manifest) -> Result<Option<Folder>> {
        let Some(root) = self.root().map(Path::to_owned) else { return Ok(None) };
        for (name, table) in std::mem::take(&mut *lock(&self.tables)) {
            manifest.tables.insert(name, table.finish()?);
        }
        manifest.documents = std::mem::take(&mut *lock(&self.documents));
        let (text, sum) = manifest_file::encode(manifest)?;
        NewFile::create(&root.join(MANIFEST))?.write(text.as_bytes())?;
        self.check_spares(manifest.inputs.iter().map(|input| input.path.as_path()))?;
        let (path, scratch) = match self.place {
            Place::Folder(staging) => {
                sync_all(run, &root, manifest)?;
                run.check()?;
                let _readers_out = Pin::exclusive(run, &staging.target)?;
                (staging.swap_in()?, None)
            }
            Place::Bucket(upload) => {
                upload.publish(run, manifest, &text)?;
                (upload.target, None)
            }
            Place::Scratch(scratch, _) => (root, Some(scratch)),
            Place::Nowhere => return Ok(None),
        };
        Ok(Some(Folder::written(path, manifest.clone(), sum, scratch)))
    }
}

/// Removes the files that a folder's manifest lists, and no others.
pub fn remove_output(folder: &Path) -> Result<(), Fault> {
    if is_remote(folder) { upload::remove(folder) } else { staging::remove(folder) }
}

fn sync_all(run: &Run, root: &Path, manifest: &Manifest) -> Result<()> {
    let files = manifest.tables.values().flat_map(|table| &table.files).map(|file| file.path.as_str());
    let files = files.chain(manifest.documents.keys().map(String::as_str)).chain([MANIFEST]);
    let with_folders: BTreeSet<&Path> = files.flat_map(|file| Path::new(file).ancestors()).collect();
    let mut paths: Vec<PathBuf> = with_folders.iter().rev().map(|path| root.join(path)).collect();
    // A file that was taken over was synced when it was written, and its new name is with its folder.
    paths.retain(|path| !eventrail_system::is_linked(path));
    run.parallel(paths.len(), || Ok(()), |(), index| Ok(disk::sync(&paths[index])?)).map(drop)
}
