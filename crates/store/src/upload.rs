//! An output in object storage: built in a temporary folder, sent under new names, and made to count by its manifest.
//!
//! There is no lock. Of two runs that began from the same manifest, only the first to end may replace it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::{Fault, Run};
use eventrail_place::Object;
use eventrail_place::bucket::{self, Replacing, Version};
use eventrail_schema::events::STORE_RECORDS;
use eventrail_schema::{DocumentEntry, MANIFEST, Manifest, uploaded};

use crate::disk::is_hidden;
use crate::manifest_file;
use crate::scratch::Scratch;
use crate::staging::{holds_input, not_ours};

const WAITING: &str = "_waiting-";

/// A document keeps its name, so the new one waits under this until its manifest is in place.
pub(crate) fn waiting_name(name: &str, entry: &DocumentEntry) -> String {
    format!("{WAITING}{}-{name}", entry.checksum)
}

pub(crate) struct Upload {
    pub target: PathBuf,
    pub building: Scratch,
    /// Sets this run's files apart from all others.
    pub mark: String,
    earlier: Option<Version>,
    /// What the earlier manifest lists.
    listed: HashSet<PathBuf>,
}

impl Upload {
    pub fn begin(run: &Run, target: &Path) -> Result<Self, Fault> {
        bucket::check_writable(target)?;
        let (objects, earlier) = (bucket::list(target)?, bucket::get(&target.join(MANIFEST))?);
        if Object::probe(target)?.is_some_and(|object| object.size > 0) {
            return Err(not_ours(target, "it is a file"));
        }
        let is_left_over = |object: &Object| {
            let first = object.path.strip_prefix(target).ok().and_then(|name| name.iter().next());
            uploaded::is_marked(&object.path) || first.is_some_and(|name| is_hidden(Path::new(name)))
        };
        if !earlier.as_ref().map_or_else(|| objects.iter().all(is_left_over), |it| manifest_file::is_our_text(&it.0)) {
            return Err(not_ours(target, &format!("it holds other files, and no {MANIFEST} of ours")));
        }
        let listed = earlier.as_ref().map(|(text, _)| manifest_file::listed_in(text)).unwrap_or_default();
        if listed.contains(Path::new(STORE_RECORDS)) {
            return Err(not_ours(target, "it is a store, whose raw files may be gone"));
        }
        Ok(Self {
            target: target.into(),
            building: Scratch::new(&run.temp_dir)?,
            mark: uploaded::mark(fastrand::u64(..)),
            earlier: earlier.map(|(_, version)| version),
            listed: listed.iter().map(|name| target.join(name)).collect(),
        })
    }

    pub fn check_spares<'a>(&self, mut inputs: impl Iterator<Item = &'a Path>) -> Result<(), Fault> {
        inputs
            .find(|input| input.starts_with(&self.target))
            .map_or(Ok(()), |input| Err(holds_input(&self.target, input)))
    }

    /// `text` is the manifest's.
    pub fn publish(&self, run: &Run, manifest: &Manifest, text: &str) -> Result<()> {
        let files = Vec::from_iter(manifest.tables.values().flat_map(|table| &table.files).map(|file| &file.path));
        let sent = Vec::from_iter(files.iter().map(|name| self.target.join(name)));
        // What cannot be taken back now, the next run removes.
        let take_back = || drop(bucket::remove(&sent));
        let found = self.send(run, &files, manifest).inspect_err(|_| take_back())?;

        let (path, replacing) =
            (self.target.join(MANIFEST), self.earlier.as_ref().map_or(Replacing::Nothing, Replacing::Only));
        let outcome = bucket::put(&path, text.as_bytes(), replacing);
        // The write may have taken place, and only its answer be lost.
        if !matches!(outcome, Ok(true)) && bucket::get(&path)?.is_none_or(|(now, _)| now != text.as_bytes()) {
            outcome?;
            take_back();
            let fault = Fault::data(format!("another run has written {} meanwhile", self.target.display()));
            return Err(fault.help("its output stands; run again to replace it, or write somewhere else").into());
        }

        let documents = manifest.documents.keys().map(|name| self.target.join(name));
        let current: HashSet<PathBuf> = sent.iter().cloned().chain(documents).chain([path]).collect();
        let is_waiting = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(WAITING));
        let is_ours = |path: &PathBuf| self.listed.contains(path) || uploaded::is_marked(path) || is_waiting(path);
        let stale = Vec::from_iter(found.into_iter().filter(|path| is_ours(path) && !current.contains(path)));
        let tidy = || {
            manifest.documents.keys().try_for_each(|name| self.upload(name, name))?;
            bucket::remove(&stale)
        };
        let untidy = format!("{} was written, but earlier files are still beside it", self.target.display());
        tidy().map_err(|fault| anyhow::Error::new(fault).context(untidy))
    }

    fn upload(&self, name: &str, to: &str) -> Result<(), Fault> {
        bucket::upload(&self.building.path().join(name), &self.target.join(to))
    }

    /// Sends all but the manifest, and returns what is then there. A run whose files are among that began before this
    /// one ended, and so can no longer succeed.
    fn send(&self, run: &Run, files: &[&String], manifest: &Manifest) -> Result<Vec<PathBuf>> {
        run.progress.begin("uploading", files.len() as u64);
        let send = |(): &mut (), index: usize| {
            self.upload(files[index], files[index])?;
            run.progress.advance(1);
            Ok(())
        };
        run.parallel(files.len(), || Ok(()), send)?;
        manifest.documents.iter().try_for_each(|(name, entry)| self.upload(name, &waiting_name(name, entry)))?;
        let found = Vec::from_iter(bucket::list(&self.target)?.into_iter().map(|object| object.path));
        let mut documents = manifest.documents.keys().map(|name| self.target.join(name));
        if let Some(stranger) = documents.find(|path| found.contains(path) && !self.listed.contains(path)) {
            // Another run's own document shows as its manifest does, when ours is refused.
            if bucket::get(&self.target.join(MANIFEST))?.map(|(_, version)| version) == self.earlier {
                return Err(not_ours(&self.target, &format!("{} is in the way", stranger.display())).into());
            }
        }
        run.check()?;
        Ok(found)
    }
}

/// Removes the files that a folder's manifest lists, and then the manifest.
pub(crate) fn remove(folder: &Path) -> Result<(), Fault> {
    let Some((text, _)) = bucket::get(&folder.join(MANIFEST))? else { return Ok(()) };
    let names = manifest_file::listed_in(&text).into_iter().filter(|name| name != Path::new(MANIFEST));
    bucket::remove(&Vec::from_iter(names.map(|name| folder.join(name))))?;
    bucket::remove(&[folder.join(MANIFEST)])
}
