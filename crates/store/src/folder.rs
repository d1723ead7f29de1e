//! A stage's output, opened for reading: ours, with a manifest, or another program's, without.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::{Fault, Run};
use eventrail_schema::hash::checksum;
use eventrail_schema::{MANIFEST, Manifest};

use crate::disk::{self, is_hidden};
use crate::manifest_file;
use crate::scratch::Scratch;
use crate::stored_file::{StoredFile, damaged};
use crate::stored_table::StoredTable;

pub struct Folder {
    path: PathBuf,
    manifest: Option<(Manifest, String)>,
    _scratch: Option<Scratch>,
}

/// The files under `folder/from` that a reader would take, as paths from `folder`.
fn visible_files(folder: &Path, from: &Path, found: &mut Vec<PathBuf>) -> Result<(), Fault> {
    for name in disk::entries(&folder.join(from))?.iter().filter(|name| !is_hidden(name)) {
        let path = from.join(name);
        if folder.join(&path).is_dir() { visible_files(folder, &path, found)? } else { found.push(path) }
    }
    Ok(())
}

impl Folder {
    /// Opens a folder. If it has a manifest, its tables must have just the files listed there, at their sizes.
    pub fn open(path: &Path) -> Result<Self> {
        if !fs::metadata(path).map_err(|error| disk::fault("open", path, &error))?.is_dir() {
            let fault = Fault::usage(format!("{} is not a folder", path.display()));
            return Err(fault.help("name a folder that a stage wrote with -o").into());
        }
        let folder = Self { path: path.into(), manifest: manifest_file::read(path)?, _scratch: None };
        if let Some(manifest) = folder.manifest() {
            folder.check_listing(manifest)?;
        }
        Ok(folder)
    }

    /// Opens a folder of ours whose files may be missing or damaged, which then shows only when they are read.
    pub fn open_unchecked(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), manifest: manifest_file::read(path)?, _scratch: None })
    }

    /// Whether this path is a folder with a manifest of ours, whole or damaged.
    pub fn is_ours(path: &Path) -> bool {
        manifest_file::is_ours(path)
    }

    /// The table whose own folder this is, such as `out/events`, if it is in a folder of ours.
    pub fn table_at(path: &Path) -> Result<Option<StoredTable>> {
        let Ok(path) = std::path::absolute(path) else { return Ok(None) };
        let Some((parent, name)) = path.parent().zip(path.file_name()).filter(|(parent, _)| Self::is_ours(parent))
        else {
            return Ok(None);
        };
        let (folder, name) = (Self::open(parent)?, name.to_string_lossy());
        folder.has_table(&name).then(|| folder.table(&name)).transpose()
    }

    pub(crate) fn written(path: PathBuf, manifest: Manifest, sum: String, scratch: Option<Scratch>) -> Self {
        Self { path, manifest: Some((manifest, sum)), _scratch: scratch }
    }

    fn check_listing(&self, manifest: &Manifest) -> Result<(), Fault> {
        let files = manifest.tables.values().flat_map(|table| &table.files).map(|file| (&file.path, file.size));
        let mut listed = HashSet::new();
        for (name, size) in files.chain(manifest.documents.iter().map(|(name, document)| (name, document.size))) {
            let path = self.path.join(name);
            match fs::metadata(&path).map(|found| found.len()) {
                Ok(found) if found == size => listed.insert(Path::new(name)),
                Ok(found) => return Err(damaged(&path, format!("it has {found} bytes, and the manifest says {size}"))),
                Err(_) => return Err(damaged(&self.path, format!("its file {name} is missing"))),
            };
        }
        let mut found = Vec::new();
        manifest.tables.keys().try_for_each(|table| visible_files(&self.path, Path::new(table), &mut found))?;
        match found.iter().find(|path| !listed.contains(path.as_path())) {
            None => Ok(()),
            Some(added) => Err(Fault::data(format!("{} is not in {MANIFEST}", self.path.join(added).display()))
                .cause("it was added after the folder was written")
                .help("move it out of the table's folder")),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref().map(|(manifest, _)| manifest)
    }

    /// The manifest's checksum, which covers every file's.
    pub fn fingerprint(&self) -> Option<&str> {
        self.manifest.as_ref().map(|(_, sum)| sum.as_str())
    }

    pub fn table_names(&self) -> Result<Vec<String>> {
        if let Some(manifest) = self.manifest() {
            return Ok(manifest.table_names().map(String::from).collect());
        }
        let names = disk::entries(&self.path)?.into_iter();
        let tables = names.filter(|name| !is_hidden(name) && self.path.join(name).is_dir());
        Ok(tables.map(|name| name.to_string_lossy().into()).collect())
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.manifest().map_or_else(|| self.path.join(name).is_dir(), |manifest| manifest.tables.contains_key(name))
    }

    pub fn table(&self, name: &str) -> Result<StoredTable> {
        if !self.has_table(name) {
            let fault = Fault::usage(format!("{} has no table `{name}`", self.path.display()));
            return Err(fault.help(format!("its tables are: {}", self.table_names()?.join(", "))).into());
        }
        if let Some(manifest) = self.manifest() {
            return Ok(StoredTable::listed(&self.path, &manifest.tables[name]));
        }
        let mut paths = Vec::new();
        visible_files(&self.path, Path::new(name), &mut paths)?;
        if paths.is_empty() {
            let fault = Fault::data(format!("{} holds no files", self.path.join(name).display()));
            return Err(fault.help("a table needs at least one Parquet file, even if it has no rows").into());
        }
        Ok(StoredTable::unlisted(paths.iter().map(|path| StoredFile::new(&self.path, path, None)).collect()))
    }

    /// Checks every byte of every file against the manifest.
    pub fn verify(&self, run: &Run) -> Result<()> {
        let unlisted = || Fault::data(format!("{} has no {MANIFEST} to check its files against", self.path.display()));
        let manifest = self.manifest().ok_or_else(|| unlisted().help("only a stage's own output can be checked"))?;
        for name in manifest.tables.keys() {
            let files = self.table(name)?.files;
            run.parallel(files.len(), || Ok(()), |(), index| files[index].verify())?;
        }
        manifest.documents.keys().try_for_each(|name| self.document(name).map(drop))
    }

    /// A file beside the tables, if the manifest lists it.
    pub fn document(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(entry) = self.manifest().and_then(|manifest| manifest.documents.get(name)) else { return Ok(None) };
        let path = self.path.join(name);
        let bytes = fs::read(&path).map_err(|error| disk::fault("read", &path, &error))?;
        if checksum(&bytes) != entry.checksum {
            return Err(damaged(&path, "it does not match the manifest's checksum").into());
        }
        Ok(Some(bytes))
    }
}
