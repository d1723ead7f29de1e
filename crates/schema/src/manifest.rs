//! `_manifest.json`: what an output folder holds, and how it was made.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use eventrail_core::{Input, StreamOptions};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::Receipt;

pub const MANIFEST: &str = "_manifest.json";
/// The stage that writes results.
pub const AGGREGATE: &str = "aggregate";
/// Raised only when an earlier release would misread a folder. New keys and tables do not raise it.
pub const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    pub format_version: u32,
    /// The program that wrote it, such as `segment`.
    pub stage: String,
    /// The stage's own options, with their defaults filled in.
    #[serde(deserialize_with = "or_default")]
    pub settings: Map<String, Value>,
    /// The sources and the stream options as they were given: enough to read the input again.
    #[serde(deserialize_with = "or_default")]
    pub input: Input,
    /// The stream options in force, with what was inherited, the zone and the data's end filled in.
    #[serde(deserialize_with = "or_default")]
    pub stream: StreamOptions,
    /// What the stage learnt from the data and a later stage needs, such as the types of group columns.
    #[serde(deserialize_with = "or_default")]
    pub facts: Map<String, Value>,
    pub receipt: Receipt,
    pub inputs: Vec<InputFile>,
    pub tables: BTreeMap<String, TableEntry>,
    /// Files other than tables, such as `summary.json`.
    pub documents: BTreeMap<String, DocumentEntry>,
}

/// Format 1 has null where a stage had nothing to say.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl Manifest {
    pub fn new(stage: &str) -> Self {
        Self { format_version: FORMAT_VERSION, stage: stage.into(), ..Self::default() }
    }

    /// Those that are for users. A table whose name starts with `_` only speeds a later stage.
    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(String::as_str).filter(|name| !name.starts_with('_'))
    }

    /// In the type that its stage gives them.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.settings).with_context(|| format!("cannot read the settings in {MANIFEST}"))
    }

    pub fn facts<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.facts).with_context(|| format!("cannot read the facts in {MANIFEST}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    pub path: PathBuf,
    /// Of a file's contents, or of a folder's manifest.
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableEntry {
    /// With the partition column, which is in the paths and not in the files.
    pub columns: Vec<String>,
    /// The columns that put its rows in order for printing; none if they are stored in order.
    pub order: Vec<String>,
    pub files: Vec<FileEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    /// From the folder, with `/` between its parts.
    pub path: String,
    pub size: u64,
    pub rows: u64,
    /// Where the last row group ends.
    pub footer_start: u64,
    /// The checksum of all from `footer_start` on.
    pub footer: String,
    /// For each row group, the checksums of its column chunks, separated by spaces.
    pub chunks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DocumentEntry {
    pub size: u64,
    pub checksum: String,
}
