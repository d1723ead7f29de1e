//! From the paths that a user typed to the files that count.

mod logs;
mod objects;
mod tables;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anyhow::Result;
use eventrail_core::words::harmless;
use eventrail_core::{Fault, Listed, Source};
use eventrail_database::{check_url, is_database};
use eventrail_place::{is_remote, sealed};

pub use self::tables::listed_again;
use crate::database::absolute;
use crate::files::{STANDARD_INPUT, cannot_open};
use crate::unload::Unload;

/// A file that was found and is not read: whether that is a warning, its code, and why.
pub type Reason = (bool, &'static str, String);

const WILDCARDS: [char; 3] = ['*', '?', '['];
/// How Hadoop, browsers and loggers end the name of a file until it is whole.
const UNFINISHED: [&str; 8] =
    ["._COPYING_", ".crdownload", ".download", ".part", ".partial", ".filepart", ".tmp", ".inprogress"];

/// The files that these paths, folders and globs stand for, each once, as absolute paths.
pub fn list_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(find(paths)?.files.iter().map(|path| absolute(path)).collect::<io::Result<_>>()?)
}

/// As [`list_files`], with the tag of each object and each file of a table, which changes whenever its rows do.
pub fn list_tagged(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Option<String>)>> {
    let listing = find(paths)?;
    listing.files.iter().map(|path| Ok((absolute(path)?, listing.listed.get(path).map(|it| it.tag.clone())))).collect()
}

pub fn find_source(source: &Source) -> Result<Listing> {
    let (Some(listed), [path]) = (&source.listed, &source.paths[..]) else { return find(&source.paths) };
    Ok(Listing { files: vec![path.clone()], listed: [(path.clone(), listed.clone())].into(), ..Listing::default() })
}

/// As [`list_files`], but spelt as the user spelt them.
fn find(paths: &[PathBuf]) -> Result<Listing> {
    let mut listing = Listing::default();
    for path in paths {
        match path.to_str() {
            Some(STANDARD_INPUT) if listing.seen.insert(path.clone()) => listing.files.push(path.clone()),
            Some(STANDARD_INPUT) => {}
            Some(url) if is_database(path) => {
                check_url(url)?;
                listing.files.extend(listing.seen.insert(path.clone()).then(|| path.clone()));
            }
            Some(_) if is_remote(path) => listing.add_remote(&sealed(path))?,
            Some(url) if !path.exists() && url.contains("://") => {
                // The rest may hold a secret.
                let scheme = url.split_inclusive("://").next().unwrap_or_default();
                let fault = Fault::usage(format!("{}… is not a place that Eventrail reads", harmless(scheme)));
                return Err(fault
                    .help("use s3://, gs://, az:// or https://; or pipe a file in, and name it `-`")
                    .into());
            }
            Some(pattern) if !path.exists() && pattern.contains(WILDCARDS) => listing.add_matches(pattern)?,
            _ => listing.add(path)?,
        }
    }
    // A shell's glob names each file, so only one that is named alone is surely meant.
    if paths.len() > 1 || listing.files != paths {
        listing.unfinished = listing.files.extract_if(.., |path| is_unfinished(path)).collect();
    }
    listing.refuse_parts_of_tables()?;
    listing.leave_out_unlisted_uploads()?;
    listing.follow_manifests()?;
    Ok(listing)
}

/// `_day=2025-01-02` is a partition, as Spark has it. `~$` starts the lock of a workbook that is open.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with("~$")
        || (name.starts_with('_') && !name.contains('='))
        || (name.starts_with('.') && name != "." && name != "..")
}

/// Whether its name says that it is still being written.
pub fn is_unfinished(path: &Path) -> bool {
    !is_database(path) && UNFINISHED.iter().any(|ending| path.to_string_lossy().ends_with(ending))
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// Those that are still being written.
    pub unfinished: Vec<PathBuf>,
    /// Those among the files that a manifest shows to hold no events.
    pub unread: HashMap<PathBuf, Reason>,
    /// The names that a manifest gives to a file's columns.
    pub columns: HashMap<PathBuf, Arc<[String]>>,
    /// Of the objects and the files of tables.
    pub listed: HashMap<PathBuf, Arc<Listed>>,
    /// The Delta tables, all of whose live files are among the files, with their ids.
    pub tables: Vec<(PathBuf, Arc<str>)>,
    /// The folders of buckets that were listed to the bottom, and the tables of any kind within them.
    searched: Vec<(PathBuf, HashMap<PathBuf, logs::Log>)>,
    /// Real paths, so that links neither repeat a file nor loop.
    seen: HashSet<PathBuf>,
}

impl Listing {
    fn follow_manifests(&mut self) -> Result<()> {
        let mut unloads = Vec::new();
        for path in self.files.iter().filter(|path| !is_database(path)) {
            unloads.extend(Unload::of(path)?.map(|unload| (path.clone(), unload)));
        }
        for (manifest, unload) in &unloads {
            let phrase = "it is a Redshift manifest, and the files that it lists were read";
            self.unread.insert(manifest.clone(), (false, "manifest", phrase.into()));
            for (path, size) in &unload.files {
                self.add(path)?;
                self.columns.insert(path.clone(), unload.columns.clone());
                let reason = (false, "idle_slice", "the manifest's files with no rows were not read".into());
                self.unread.extend((*size == 0).then(|| (path.clone(), reason)));
            }
        }
        let is_stale =
            |path: &&PathBuf| !self.columns.contains_key(*path) && unloads.iter().any(|it| it.1.could_own(path));
        let reason = (true, "unlisted_file", "the manifest does not list it, so it was not read".to_owned());
        self.unread.extend(self.files.iter().filter(is_stale).map(|path| (path.clone(), reason.clone())));
        Ok(())
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        if is_remote(path) {
            return if self.seen.contains(path) { Ok(()) } else { self.add_remote(path) };
        }
        let is_folder = fs::metadata(path).map_err(|error| cannot_open(path, &error))?.is_dir();
        // A pipe has no real path.
        self.add_real(path, &fs::canonicalize(path).unwrap_or_else(|_| path.into()), is_folder)
    }

    fn add_real(&mut self, path: &Path, real: &Path, is_folder: bool) -> Result<()> {
        if !self.seen.insert(real.into()) {
            return Ok(());
        }
        if !is_folder {
            self.files.push(path.into());
            return Ok(());
        }
        if path.join(eventrail_delta::LOG).is_dir() {
            return self.add_table(path);
        }
        let named = |entry: fs::DirEntry| Ok((entry.file_name(), entry.file_type()?));
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| entry.and_then(named)).collect());
        let mut entries: Vec<_> = entries.map_err(|error| cannot_open(path, &error))?;
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        // Only a link needs the system to say where it leads, which costs a call for every folder on the way.
        entries.iter().filter(|(name, _)| !is_hidden(&name.to_string_lossy())).try_for_each(|(name, kind)| {
            let path = path.join(name);
            if kind.is_symlink() { self.add(&path) } else { self.add_real(&path, &real.join(name), kind.is_dir()) }
        })
    }

    fn add_matches(&mut self, pattern: &str) -> Result<()> {
        let (matches, mut matched) = (glob::glob(pattern).map_err(|error| not_a_glob(pattern, &error))?, false);
        let shows = shows(pattern);
        for path in matches {
            let path = path.map_err(|error| cannot_open(error.path(), error.error()))?;
            if shows(&path) {
                matched = true;
                self.add(&path)?;
            }
        }
        if matched { Ok(()) } else { Err(no_match(pattern).into()) }
    }
}

/// A hidden name counts only where the pattern spells out its start.
fn shows(pattern: &str) -> impl Fn(&Path) -> bool + use<> {
    let hidden = pattern.split(std::path::is_separator).filter(|part| is_hidden(part));
    let spelt: Vec<glob::Pattern> = hidden.filter_map(|part| glob::Pattern::new(part).ok()).collect();
    move |path: &Path| {
        let mut names = path.iter().map(|name| name.to_string_lossy());
        names.all(|name| !is_hidden(&name) || spelt.iter().any(|part| part.matches(&name)))
    }
}

fn not_a_glob(pattern: &str, error: &glob::PatternError) -> Fault {
    Fault::usage(format!("{} is not a glob", harmless(pattern))).cause(error)
}

fn no_match(pattern: &str) -> Fault {
    Fault::data(format!("no file matches {}", harmless(pattern)))
        .help("`*` stays within one folder, and `**/` goes down any number")
}

/// Absolute, and with no `..`.
pub fn normalised(path: &Path) -> io::Result<PathBuf> {
    if is_remote(path) {
        return Ok(path.into());
    }
    let mut plain = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    Ok(plain)
}

/// How many leading parts of a source's paths it shares with its home. They say where the project lies, and nothing of the data.
pub fn shared_parts(source: &Source) -> io::Result<usize> {
    let home = normalised(source.home.as_deref().unwrap_or(Path::new(".")))?;
    let shared = |path: &PathBuf| Ok(normalised(path)?.iter().zip(&home).take_while(|(a, b)| a == b).count());
    Ok(source
        .paths
        .iter()
        .filter(|path| !is_database(path) && !is_remote(path))
        .map(shared)
        .collect::<io::Result<Vec<_>>>()?
        .into_iter()
        .min()
        .unwrap_or(0))
}
