//! The ledger as it is stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use eventrail_core::is_default;
use eventrail_schema::InputFile;
use eventrail_system::Stamp;
use serde::{Deserialize, Serialize};

use super::marks::Marks;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// By absolute path. Copies of a file share a fingerprint.
    pub(super) files: BTreeMap<PathBuf, Seen>,
    /// By fingerprint. Format 1 has none.
    #[serde(default)]
    pub(super) contents: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub fingerprint: String,
    pub stamp: Option<Stamp>,
    /// The way to it from the state's folder, which stays the same when the two move together.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from_state: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The index of the source whose options read it.
    #[serde(skip_serializing_if = "is_default")]
    pub source: usize,
    /// Above which its path had no partitions.
    #[serde(skip_serializing_if = "is_default")]
    pub home: Option<PathBuf>,
    /// The id of the Delta table that it is part of.
    #[serde(skip_serializing_if = "is_default")]
    pub table: Option<String>,
    /// Of its decompressed contents; none for a folder, and for a file that only format 1 has seen.
    pub length: Option<u64>,
    /// The hash of those contents, where format 1 made the fingerprint from compressed bytes.
    #[serde(skip_serializing_if = "is_default")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub marks: Option<Marks>,
    /// For want of marks, times between which all its rows lie.
    #[serde(skip_serializing_if = "is_default")]
    pub bounds: Option<(i64, i64)>,
    /// The fingerprint of a file that holds all its rows, and counts in its place.
    #[serde(skip_serializing_if = "is_default")]
    pub within: Option<String>,
}

impl Ledger {
    /// Whether the rows of the file with this fingerprint count.
    pub fn holds(&self, fingerprint: &str) -> bool {
        match self.contents.get(fingerprint) {
            Some(entry) => entry.within.is_none(),
            None => self.names(fingerprint).next().is_some(),
        }
    }

    /// The files that count, under each of their names.
    pub fn inputs(&self) -> Vec<InputFile> {
        let held = self.files.iter().filter(|(_, seen)| self.holds(&seen.fingerprint));
        held.map(|(path, seen)| InputFile { path: path.clone(), fingerprint: seen.fingerprint.clone() }).collect()
    }

    /// The paths at which a file was last seen.
    pub fn names<'a>(&'a self, fingerprint: &'a str) -> impl Iterator<Item = &'a Path> {
        self.files.iter().filter(move |(_, seen)| seen.fingerprint == fingerprint).map(|(path, _)| path.as_path())
    }

    /// Tells between which times the rows of a file lie. Only format 1's files need it: once one is gone, its rows
    /// cannot be compared, and any new file with rows between those times draws a warning.
    pub fn bound(&mut self, fingerprint: &str, first: i64, last: i64) {
        let entry = self.contents.entry(fingerprint.into()).or_default();
        entry.bounds = entry.marks.is_none().then_some((first, last));
    }

    /// The paths of a Delta table's files, wherever the table lay when they were taken in.
    pub(super) fn of_table<'a>(&'a self, folder: &'a Path, id: &'a str) -> impl Iterator<Item = &'a PathBuf> {
        let has_id = move |seen: &Seen| self.contents[&seen.fingerprint].table.as_deref() == Some(id);
        self.files.iter().filter(move |(path, seen)| path.starts_with(folder) || has_id(seen)).map(|(path, _)| path)
    }

    pub(super) fn name(&self, fingerprint: &str) -> String {
        let name = self.names(fingerprint).max_by_key(|path| path.exists()).map(Path::to_string_lossy);
        eventrail_core::words::harmless(&name.unwrap_or(fingerprint.into())).into()
    }

    /// Lets one file count in place of another, and of all that the other counted for.
    pub(super) fn cover(&mut self, covered: &str, by: &str) {
        for (fingerprint, entry) in &mut self.contents {
            if fingerprint == covered || entry.within.as_deref() == Some(covered) {
                (entry.within, entry.marks) = (Some(by.into()), None);
            }
        }
    }

    /// Removes files, and those that they counted for, which are new if they are given again.
    pub(super) fn remove(&mut self, is_gone: impl Fn(&str) -> bool) {
        self.contents.retain(|own, entry| !is_gone(own) && !entry.within.as_deref().is_some_and(&is_gone));
        self.files.retain(|_, seen| self.contents.contains_key(&seen.fingerprint));
    }
}
