//! The files that a run gives, and what their bytes alone tell.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use eventrail_core::{Listed, Remark, Run, Source, Zone};
use eventrail_place::{is_folder, is_remote, sealed};
use eventrail_schema::events::EVENTS;
use eventrail_schema::hash::checksum;
use eventrail_source::{RawFile, Reader};
use eventrail_store::Folder;
use eventrail_system::Stamp;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::records::Ledger;

const IN_PARTITION: char = '+';

/// What one run brings to a state.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    /// The state's own folder, whose files are never input.
    pub state: &'a Path,
    /// The paths of this run, with the options that the state has fixed.
    pub sources: &'a [Source],
    pub zone: &'a Zone,
    /// Files, folders and globs that leave the state, and are not read by this run.
    pub forget: &'a [PathBuf],
}

/// A raw file, or a folder that `sessionize` wrote.
#[derive(Clone, Debug)]
pub struct HeldFile {
    pub fingerprint: String,
    pub path: PathBuf,
    pub is_prepared: bool,
    /// Which of the offer's sources it is of.
    pub index: usize,
    /// Reads it alone.
    pub source: Source,
}

impl HeldFile {
    pub(super) fn table(&self) -> Option<String> {
        Some(self.source.listed.as_ref()?.table.as_ref()?.id.to_string())
    }

    /// None unless it is on a disk.
    pub(super) fn way_from(&self, folder: &Path) -> Option<PathBuf> {
        let shared = shared_parts(&self.path, folder);
        let up = folder.iter().skip(shared).map(|_| OsStr::new(".."));
        (shared > 0).then(|| up.chain(self.path.iter().skip(shared)).collect())
    }

    /// Ends its fingerprint: the same bytes in another partition may be other rows.
    fn partition_mark(&self) -> String {
        let shared = self.source.home.as_deref().map_or(0, |home| shared_parts(&self.path, home));
        let folders = self.path.parent().into_iter().flatten().skip(shared).map(OsStr::as_encoded_bytes);
        match Vec::from_iter(folders.filter(|name| name.contains(&b'='))) {
            partitions if partitions.is_empty() => String::new(),
            partitions => format!("{IN_PARTITION}{}", checksum(&partitions.join(&b'/'))),
        }
    }

    pub(super) fn stamp(&self) -> Option<Stamp> {
        let of_version = |it: &Listed| Stamp::of_version(XxHash3_64::oneshot(it.tag.as_bytes()), it.size);
        self.source.listed.as_deref().map(of_version).or_else(|| Stamp::of(&self.path))
    }
}

impl Offer<'_> {
    pub(super) fn file(
        &self,
        path: &Path,
        index: usize,
        home: Option<&Path>,
        listed: Option<Arc<Listed>>,
    ) -> Result<HeldFile> {
        let is_prepared = listed.is_none() && is_prepared(path);
        let own = self.sources.get(index).filter(|_| !is_prepared);
        let mut source = Source::new([path], own.map(|it| it.options.clone()).unwrap_or_default());
        source.home = Some(std::path::absolute(home.unwrap_or(Path::new(".")))?.components().collect());
        source.listed = listed;
        Ok(HeldFile { fingerprint: String::new(), path: real_path(path)?, is_prepared, index, source })
    }

    /// The files, with no fingerprints yet, and those that a table has dropped or a vendor's later file has replaced.
    pub(super) fn files(
        &self,
        run: &Run,
        known: &Ledger,
        state: &Path,
        remarks: &mut Vec<Remark>,
    ) -> Result<(Vec<HeldFile>, Vec<PathBuf>)> {
        let (mut files, mut superseded, mut of_tables) = (Vec::new(), Vec::new(), Vec::new());
        for (index, source) in self.sources.iter().enumerate() {
            let (mut raw, home) = (source.clone(), source.home.as_deref());
            for path in raw.paths.extract_if(.., |path| is_prepared(path)) {
                files.push(self.file(&path, index, home, None)?);
            }
            let pieces = Reader::pieces(run, &raw, self.zone)?;
            for Source { paths, options, listed, .. } in pieces.files {
                let mut file = self.file(&paths[0], index, home, listed)?;
                file.source.options = options;
                files.push(file);
            }
            for (folder, id) in &pieces.tables {
                of_tables.extend(known.of_table(&real_path(folder)?, id).cloned());
            }
            superseded.extend(pieces.superseded.iter().filter_map(|path| real_path(path).ok()));
            let wording = "{file}: its name says that it is still being written, so it was not read.";
            let unfinished = |path: &PathBuf| Remark::warning("unfinished_file", wording).text("file", path.display());
            remarks.extend(pieces.unfinished.iter().map(unfinished));
        }
        files.retain(|file| !file.path.starts_with(state));
        let live = BTreeSet::from_iter(files.iter().map(|file| &file.path));
        superseded.extend(of_tables.into_iter().filter(|path| !live.contains(path)));
        Ok((files, superseded))
    }
}

fn is_prepared(path: &Path) -> bool {
    Folder::is_ours(path) && is_folder(&path.join(EVENTS))
}

fn shared_parts(a: &Path, b: &Path) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Whether two fingerprints are of the same bytes, in any partitions.
pub fn is_copy(a: &str, b: &str) -> bool {
    a.split(IN_PARTITION).next() == b.split(IN_PARTITION).next()
}

/// The same however the path was spelt, and whether or not the file is still there.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    if is_remote(path) {
        return Ok(sealed(path));
    }
    let path = std::path::absolute(path)?;
    let mut known = path.ancestors().skip(usize::from(!path.is_dir()));
    let real = known.find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    Ok(real.unwrap_or(path).components().collect())
}

/// Tells whether a file is, or lies under, what a path or a glob names.
pub fn named_by(given: &Path) -> Result<impl Fn(&Path) -> bool + use<>> {
    let path = real_path(given)?;
    let pattern = glob::Pattern::new(&path.to_string_lossy()).ok();
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    Ok(move |file: &Path| {
        let is_match = |above| pattern.as_ref().is_some_and(|pattern| pattern.matches_path_with(above, options));
        file.starts_with(&path) || file.ancestors().any(is_match)
    })
}

/// Whether the file is so old that another change could not fall in the same tick of a coarse clock.
pub fn is_settled(stamp: &Stamp) -> bool {
    let changed = u64::try_from(stamp.changed.0).map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
    changed.is_ok_and(|changed| changed.elapsed().is_ok_and(|age| age > Duration::from_secs(3)))
}

#[derive(Default)]
pub struct Digest {
    pub whole: String,
    pub length: Option<u64>,
    /// The hashes of its starts of the lengths that were asked for.
    pub starts: Vec<String>,
}

impl Digest {
    pub fn of(run: &Run, file: &HeldFile, lengths: &BTreeSet<u64>) -> Result<Self> {
        if file.is_prepared {
            return Ok(Self { whole: Folder::open(&file.path)?.fingerprint().unwrap_or("").into(), ..Self::default() });
        }
        // Its rows depend on the table's log too, and the tag covers that.
        if let Some(listed) = file.source.listed.as_ref().filter(|listed| listed.table.is_some()) {
            return Ok(Self { whole: listed.tag.clone(), length: Some(listed.size), starts: Vec::new() });
        }
        let raw = RawFile::as_listed(run, &file.path, file.source.listed.clone())?;
        Self::of_contents(run, &raw, lengths, &file.partition_mark()).map_err(|error| raw.explained(error))
    }

    fn of_contents(run: &Run, raw: &RawFile, lengths: &BTreeSet<u64>, mark: &str) -> Result<Self> {
        let (mut contents, mut buffer) = (raw.contents()?, vec![0; 64 << 10]);
        let (mut hasher, mut length, mut starts) = (XxHash3_128::new(), 0, Vec::new());
        let text = |hasher: &XxHash3_128| format!("{:032x}{mark}", hasher.finish_128());
        loop {
            run.check()?;
            let room = lengths.range(length + 1..).next().map_or(u64::MAX, |next| next - length);
            let room = room.min(buffer.len() as u64) as usize;
            let read = contents.read(&mut buffer[..room]).with_context(|| format!("cannot read {}", raw.name))?;
            if read == 0 {
                return Ok(Self { whole: text(&hasher), length: Some(length), starts });
            }
            hasher.write(&buffer[..read]);
            length += read as u64;
            starts.extend(lengths.contains(&length).then(|| text(&hasher)));
        }
    }
}
