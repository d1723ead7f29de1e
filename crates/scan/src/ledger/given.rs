//! The files that a run gives, and what their bytes alone tell.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use eventrail_core::{Fault, Remark, Run, Source, Zone};
use eventrail_schema::events::EVENTS;
use eventrail_source::{Pieces, RawFile, Reader, list_files};
use eventrail_store::Folder;
use eventrail_system::Stamp;
use twox_hash::XxHash3_128;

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

impl Offer<'_> {
    pub(super) fn file(&self, path: &Path, index: usize, home: Option<&Path>) -> Result<HeldFile> {
        let is_prepared = is_prepared(path);
        let own = self.sources.get(index).filter(|_| !is_prepared);
        let mut source = Source::new([path], own.map(|it| it.options.clone()).unwrap_or_default());
        source.home = Some(std::path::absolute(home.unwrap_or(Path::new(".")))?.components().collect());
        Ok(HeldFile { fingerprint: String::new(), path: real_path(path)?, is_prepared, index, source })
    }

    /// The files, with no fingerprints yet, and those that a vendor's later file has taken the place of.
    pub(super) fn files(&self, run: &Run, remarks: &mut Vec<Remark>) -> Result<(Vec<HeldFile>, Vec<PathBuf>)> {
        let (mut files, mut superseded, state) = (Vec::new(), Vec::new(), real_path(self.state)?);
        for (index, source) in self.sources.iter().enumerate() {
            let (mut raw, home) = (source.clone(), source.home.as_deref());
            for path in raw.paths.extract_if(.., |path| is_prepared(path)) {
                files.push(self.file(&path, index, home)?);
            }
            let listed = list_files(&raw.paths)?;
            if let Some(path) = listed.iter().find(|path| !path.is_file()) {
                return Err(Fault::usage(format!("--state cannot take {}, which is not a file", path.display()))
                    .cause("it knows each file again by its path and its contents")
                    .help("save its rows to a file, and give that")
                    .into());
            }
            let pieces = if listed.is_empty() { Pieces::default() } else { Reader::pieces(run, &raw, self.zone)? };
            for (path, options) in pieces.files {
                let mut file = self.file(&path, index, home)?;
                file.source.options = options;
                files.push(file);
            }
            superseded.extend(pieces.superseded.iter().filter_map(|path| real_path(path).ok()));
            let wording = "{file}: its name says that it is still being written, so it was not read.";
            let unfinished = |path: &PathBuf| Remark::warning("unfinished_file", wording).text("file", path.display());
            remarks.extend(pieces.unfinished.iter().map(unfinished));
        }
        files.retain(|file| !file.path.starts_with(&state));
        Ok((files, superseded))
    }
}

fn is_prepared(path: &Path) -> bool {
    path.join(EVENTS).is_dir() && Folder::is_ours(path)
}

/// The same however the path was spelt, and whether or not the file is still there.
fn real_path(path: &Path) -> Result<PathBuf> {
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
        let raw = RawFile::new(run, &file.path)?;
        let (mut contents, mut buffer) = (raw.contents()?, vec![0; 64 << 10]);
        let (mut hasher, mut length, mut starts) = (XxHash3_128::new(), 0, Vec::new());
        let text = |hasher: &XxHash3_128| format!("{:032x}", hasher.finish_128());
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
