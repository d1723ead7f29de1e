//! The manifest as a file: JSON, with a checksum of its own.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::Fault;
use eventrail_place::{bucket, is_bucket, is_remote};
use eventrail_schema::hash::checksum;
use eventrail_schema::{FORMAT_VERSION, MANIFEST, Manifest};
use serde_json::{Map, Value};

use crate::stored_file::damaged;

const CHECKSUM: &str = "checksum";

/// The file's text, and the checksum in it: that of all its other keys as compact JSON.
pub(crate) fn encode(manifest: &Manifest) -> Result<(String, String)> {
    let mut json = serde_json::to_value(manifest)?;
    let sum = checksum(json.to_string().as_bytes());
    json[CHECKSUM] = sum.clone().into();
    Ok((format!("{json:#}\n"), sum))
}

/// The manifest and its checksum, if the folder has one.
pub(crate) fn read(folder: &Path) -> Result<Option<(Manifest, String)>, Fault> {
    let path = folder.join(MANIFEST);
    let text = if is_web(folder) { None } else { eventrail_place::read(&path)? };
    let Some(bytes) = text else { return Ok(None) };
    let mut json: Map<String, Value> = serde_json::from_slice(&bytes).map_err(|error| damaged(&path, error))?;
    let version = json.get("format_version").and_then(Value::as_u64);
    if let Some(version) = version.filter(|&version| version > FORMAT_VERSION.into()) {
        return Err(Fault::data(format!("{} has format version {version}", path.display()))
            .cause(format!("this release of Eventrail reads versions up to {FORMAT_VERSION}"))
            .help("upgrade Eventrail, or write the folder again with this release"));
    }
    let stated = json.shift_remove(CHECKSUM);
    let json = Value::Object(json);
    let sum = checksum(json.to_string().as_bytes());
    if stated.as_ref().and_then(Value::as_str) != Some(&sum) {
        return Err(damaged(&path, "its contents do not match its checksum"));
    }
    Ok(Some((serde_json::from_value(json).map_err(|error| damaged(&path, error))?, sum)))
}

fn is_web(folder: &Path) -> bool {
    is_remote(folder) && !is_bucket(folder)
}

/// It fails only where a bucket cannot be reached.
pub(crate) fn is_surely_ours(folder: &Path) -> Result<bool, Fault> {
    let path = folder.join(MANIFEST);
    let text = if is_bucket(folder) { bucket::probe(&path)?.map(|(text, _)| text) } else { fs::read(path).ok() };
    Ok(text.is_some_and(|text| is_our_text(&text)))
}

pub(crate) fn is_ours(folder: &Path) -> bool {
    is_surely_ours(folder).unwrap_or(false)
}

/// True even of a damaged manifest, so that running the stage again can mend its folder.
pub(crate) fn is_our_text(bytes: &[u8]) -> bool {
    const KEYS: [&str; 4] = ["\"format_version\"", "\"stage\"", "\"receipt\"", "\"checksum\""];
    let text = String::from_utf8_lossy(bytes);
    // A crash or a failed copy leaves a file short, or full of zeros.
    let opens =
        |version| format!("{{\n  \"format_version\": {version},\n  \"stage\"").starts_with(text.trim_end_matches('\0'));
    (1..=FORMAT_VERSION).any(opens) || KEYS.iter().filter(|key| text.contains(*key)).count() > 1
}

/// The files that a folder's manifest lists, itself among them, as far as it can be read.
pub(crate) fn listed_files(folder: &Path) -> HashSet<PathBuf> {
    listed_in(&fs::read(folder.join(MANIFEST)).unwrap_or_default())
}

pub(crate) fn listed_in(bytes: &[u8]) -> HashSet<PathBuf> {
    let text = String::from_utf8_lossy(bytes);
    // Line by line, so that damage to one part does not hide the others.
    let (mut section, mut files) = ("", HashSet::from([MANIFEST.into()]));
    for line in text.lines() {
        let (depth, line) = (line.len() - line.trim_start().len(), line.trim().trim_end_matches(','));
        let Some((key, value)) = line.split_once(": ") else { continue };
        match (section, depth, key) {
            (_, 2, _) => section = key,
            ("\"tables\"", _, "\"path\"") => files.extend(serde_json::from_str::<PathBuf>(value).ok()),
            ("\"documents\"", 4, _) => files.extend(serde_json::from_str::<PathBuf>(key).ok()),
            _ => {}
        }
    }
    files
}
