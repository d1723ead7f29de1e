//! The folders of ours among some paths, and the files beside them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use eventrail_core::Fault;
use eventrail_schema::events::{SESSIONIZE, STATE_RECORDS, STORE};
use eventrail_schema::{AGGREGATE, MANIFEST, Manifest};
use eventrail_store::{Folder, disk};

/// In the order in which their rows are removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Analysis,
    Events,
    State,
    Store,
    Results,
}

pub struct Place {
    pub path: PathBuf,
    real: PathBuf,
    pub role: Role,
    pub kind: String,
    /// What it could be made from again.
    pub sources: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Places {
    pub ours: Vec<Place>,
    pub others: BTreeSet<PathBuf>,
}

impl Place {
    fn new(path: &Path, manifest: &Manifest) -> Result<Self> {
        let role = match manifest.stage.as_str() {
            STORE => Role::Store,
            SESSIONIZE => Role::Events,
            AGGREGATE => Role::Results,
            _ if manifest.documents.contains_key(STATE_RECORDS) => Role::State,
            _ => Role::Analysis,
        };
        let sources = match role {
            Role::Results => manifest.inputs.iter().map(|input| input.path.clone()).collect(),
            _ => manifest.input.sources.iter().flat_map(|source| source.paths.clone()).collect(),
        };
        let kind = if role == Role::State { "state".into() } else { manifest.stage.clone() };
        Ok(Self { path: path.into(), real: path.canonicalize()?, role, kind, sources })
    }
}

impl Places {
    pub fn find(paths: &[PathBuf]) -> Result<Self> {
        let mut places = Self::default();
        for path in paths {
            eventrail_place::require_disk(path, "erase")?;
            let found = fs::metadata(path).map_err(|error| disk::fault("open", path, &error))?;
            if !found.is_dir() {
                places.others.insert(path.clone());
            } else if places.look_in(path)? == 0 {
                return Err(Fault::usage(format!("{} holds no folder that Eventrail wrote", path.display()))
                    .help("name a store, a state, a stage's output or a pipeline's; raw files are never changed")
                    .into());
            }
        }
        let mut met = BTreeSet::new();
        places.ours.retain(|place| met.insert(place.real.clone()));
        places.ours.sort_by_key(|place| place.role);
        Ok(places)
    }

    /// Returns how many of ours it found. It follows no link, and passes over what is hidden.
    fn look_in(&mut self, path: &Path) -> Result<usize> {
        let mut own = BTreeSet::new();
        if Folder::is_ours(path) {
            let folder = Folder::open_unchecked(path)?;
            let manifest = folder.manifest().context("a folder of ours has a manifest")?;
            self.ours.push(Place::new(path, manifest)?);
            own.extend(manifest.tables.keys().chain(manifest.documents.keys()).cloned().chain([MANIFEST.into()]));
        }
        let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let (mut entries, mut found) = (entries.map_err(|error| disk::fault("list", path, &error))?, own.len().min(1));
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') || own.contains(&name) {
                continue;
            }
            if entry.file_type()?.is_dir() {
                found += self.look_in(&entry.path())?;
            } else {
                self.others.insert(entry.path());
            }
        }
        Ok(found)
    }

    /// The place among ours of the folder that this path is, or is a table of.
    pub fn holding(&self, path: &Path) -> Option<usize> {
        let real = path.canonicalize().ok().filter(|real| real.is_dir())?;
        let own = if Folder::is_ours(&real) { &real } else { real.parent()? };
        self.ours.iter().position(|place| place.real == own)
    }
}
