//! A stage's output, opened for reading: ours, with a manifest, or another program's, without.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::{Fault, Run};
use eventrail_place::{Object, bucket, folders_in, is_bucket, is_folder, is_remote};
use eventrail_schema::hash::checksum;
use eventrail_schema::{MANIFEST, Manifest, uploaded};

use crate::disk::{self, is_hidden};
use crate::manifest_file;
use crate::scratch::Scratch;
use crate::stored_file::{StoredFile, damaged};
use crate::stored_table::StoredTable;
use crate::upload::waiting_name;

pub struct Folder {
    path: PathBuf,
    manifest: Option<(Manifest, String)>,
    _scratch: Option<Scratch>,
}

/// The files under `folder/from` that a reader would take, as paths from `folder`.
fn visible_files(folder: &Path, from: &Path, found: &mut Vec<PathBuf>) -> Result<(), Fault> {
    if is_bucket(folder) {
        let objects = bucket::list(&folder.join(from))?;
        let names = objects.iter().filter_map(|object| object.path.strip_prefix(folder).ok());
        found.extend(names.filter(|name| !name.iter().any(|part| is_hidden(Path::new(part)))).map(Into::into));
        return Ok(());
    }
    for name in disk::entries(&folder.join(from))?.iter().filter(|name| !is_hidden(name)) {
        let path = from.join(name);
        if folder.join(&path).is_dir() { visible_files(folder, &path, found)? } else { found.push(path) }
    }
    Ok(())
}

impl Folder {
    /// Opens a folder. If it has a manifest, its tables must have just the files listed there, at their sizes.
    pub fn open(path: &Path) -> Result<Self> {
        if is_bucket(path) {
            return Self::open_in_bucket(path);
        }
        if is_remote(path) || !fs::metadata(path).map_err(|error| disk::fault("open", path, &error))?.is_dir() {
            let fault = Fault::usage(format!("{} is not a folder", path.display()));
            return Err(fault.help("name a folder that a stage wrote with -o").into());
        }
        let folder = Self { path: path.into(), manifest: manifest_file::read(path)?, _scratch: None };
        if let Some(manifest) = folder.manifest() {
            folder.check_listing(manifest)?;
        }
        Ok(folder)
    }

    /// Files that the manifest does not list are passed over there, since a run at work or a failed one has some.
    fn open_in_bucket(path: &Path) -> Result<Self> {
        let folder = Self::open_unchecked(path)?;
        let Some(manifest) = folder.manifest() else {
            let absent = Fault::data(format!("cannot open {}", path.display())).cause("the bucket has no key below it");
            let absent = absent.help("name a folder that a stage wrote with -o");
            return if bucket::peek(&[path.into()])?.concat().is_empty() { Err(absent.into()) } else { Ok(folder) };
        };
        let sizes: HashMap<_, _> =
            bucket::list(path)?.into_iter().map(|Object { path, size, .. }| (path, size)).collect();
        for file in manifest.tables.values().flat_map(|table| &table.files) {
            folder.check_size(&file.path, file.size, sizes.get(&path.join(&file.path)).copied())?;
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

    /// As [`Self::is_ours`], but it fails where a bucket cannot be reached, which would make that false.
    pub fn is_surely_ours(path: &Path) -> Result<bool, Fault> {
        manifest_file::is_surely_ours(path)
    }

    /// The table whose own folder this is, such as `out/events`, if it is in a folder of ours.
    pub fn table_at(path: &Path) -> Result<Option<StoredTable>> {
        let Ok(path) = eventrail_place::absolute(path) else { return Ok(None) };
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

    fn check_size(&self, name: &str, size: u64, found: Option<u64>) -> Result<(), Fault> {
        match found {
            Some(found) if found == size => Ok(()),
            Some(found) => {
                Err(damaged(&self.path.join(name), format!("it has {found} bytes, and the manifest says {size}")))
            }
            None => Err(damaged(&self.path, format!("its file {name} is missing"))),
        }
    }

    fn check_listing(&self, manifest: &Manifest) -> Result<(), Fault> {
        let files = manifest.tables.values().flat_map(|table| &table.files).map(|file| (&file.path, file.size));
        let mut listed = HashSet::new();
        for (name, size) in files.chain(manifest.documents.iter().map(|(name, document)| (name, document.size))) {
            self.check_size(name, size, fs::metadata(self.path.join(name)).ok().map(|found| found.len()))?;
            listed.insert(Path::new(name));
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
        let folders = folders_in(&self.path)?;
        let names = folders.iter().filter_map(|folder| folder.file_name()).filter(|name| !is_hidden(Path::new(name)));
        Ok(names.map(|name| name.to_string_lossy().into()).collect())
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.manifest().map_or_else(|| is_folder(&self.path.join(name)), |manifest| manifest.tables.contains_key(name))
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
        if let Some(upload) = paths.iter().find(|path| is_bucket(&self.path) && uploaded::is_marked(path)) {
            return Err(uploaded::unfinished(&self.path.join(upload)).into());
        }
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
        let (path, mut cause) = (self.path.join(name), "it is missing");
        for place in [&path, &self.path.join(waiting_name(name, entry))] {
            match eventrail_place::read(place)? {
                Some(bytes) if checksum(&bytes) == entry.checksum => return Ok(Some(bytes)),
                Some(_) => cause = "it does not match the manifest's checksum",
                None => {}
            }
        }
        Err(damaged(&path, cause).into())
    }
}
