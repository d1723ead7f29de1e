//! `_manifest.json`: what an output folder holds, and how it was made.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Receipt;

pub const MANIFEST: &str = "_manifest.json";
/// Raised only when an earlier release would misread a folder. New keys and tables do not raise it.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    Sessionize,
    Segment,
    Match,
    Retention,
    Aggregate,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    pub format_version: u32,
    pub stage: Stage,
    /// The stage's own options, with their defaults filled in.
    pub settings: Value,
    /// The sources and the stream options as they were given: enough to read the input again.
    pub input: Value,
    /// The stream options in force, with what was inherited and the zone and `as_of` filled in.
    pub stream: Value,
    /// What the stage learnt from the data and a later stage needs, such as the types of group columns.
    pub facts: Value,
    pub receipt: Receipt,
    pub inputs: Vec<InputFile>,
    pub tables: BTreeMap<String, TableEntry>,
    /// Files other than tables, such as `summary.json`.
    pub documents: BTreeMap<String, DocumentEntry>,
}

impl Manifest {
    pub fn new(stage: Stage) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            stage,
            settings: Value::Null,
            input: Value::Null,
            stream: Value::Null,
            facts: Value::Null,
            receipt: Receipt::default(),
            inputs: Vec::new(),
            tables: BTreeMap::new(),
            documents: BTreeMap::new(),
        }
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
