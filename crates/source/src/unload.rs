//! The manifest of a Redshift `UNLOAD`, which says which files beside it count, and may name their columns.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use eventrail_core::Fault;
use eventrail_core::words::{count, harmless};
use eventrail_place::{Object, file_size, is_remote};
use serde_json::Value;

use crate::files::{Stream, cannot_open};
use crate::limits::RECORD_BYTES;

pub struct Unload {
    /// What the paths of the unloaded files start with.
    prefix: PathBuf,
    /// Each with its size.
    pub files: Vec<(PathBuf, u64)>,
    /// Empty unless the manifest is verbose.
    pub columns: Arc<[String]>,
}

impl Unload {
    /// None if the file is no such manifest. Every file that it lists must be there, and whole.
    pub fn of(manifest: &Path) -> Result<Option<Self>> {
        let Some(prefix) = manifest.to_str().and_then(|path| path.strip_suffix("manifest")) else { return Ok(None) };
        let mut bytes = Vec::new();
        let cannot = |error| cannot_open(manifest, &error);
        let file: Stream = if is_remote(manifest) {
            Object::stream(manifest)?
        } else {
            Box::new(File::open(manifest).map_err(cannot)?)
        };
        file.take(RECORD_BYTES as u64).read_to_end(&mut bytes).map_err(cannot)?;
        let start: Vec<u8> = bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(11).collect();
        let parsed = serde_json::from_slice::<Value>(&bytes);
        if start != br#"{"entries":"# && !parsed.as_ref().is_ok_and(|parsed| parsed["entries"].is_array()) {
            return Ok(None);
        }
        let name = harmless(&manifest.to_string_lossy()).into_owned();
        let damaged = |cause: &dyn std::fmt::Display| {
            Fault::data(format!("cannot read the manifest {name}")).cause(cause).help("copy or unload it again")
        };
        let parsed = parsed.map_err(|error| damaged(&error))?;
        let mut files = Vec::new();
        for entry in parsed["entries"].as_array().ok_or_else(|| damaged(&"its entries are not a list"))? {
            let url = entry["url"].as_str().ok_or_else(|| damaged(&"an entry has no url"))?;
            let fault = |what: String| {
                Fault::data(format!("{name} lists {}, which {what}", harmless(url)))
                    .help("copy all of the unloaded files into the manifest's folder again")
            };
            let (path, size) = copy_beside(url, manifest).ok_or_else(|| fault("is not here".into()))?;
            if let Some(stated) = entry["meta"]["content_length"].as_u64().filter(|&stated| stated != size) {
                return Err(fault(format!("should have {} bytes, and has {}", count(stated), count(size))).into());
            }
            files.push((path, size));
        }
        let elements = parsed["schema"]["elements"].as_array().into_iter().flatten();
        let columns: Option<_> = elements.map(|element| element["name"].as_str().map(String::from)).collect();
        Ok(Some(Self {
            prefix: prefix.into(),
            files,
            columns: columns.ok_or_else(|| damaged(&"a column has no name"))?,
        }))
    }

    /// Whether an `UNLOAD` to the same place, this one or an earlier one, would give a file this path.
    pub fn could_own(&self, path: &Path) -> bool {
        let rest = path.to_str().zip(self.prefix.to_str()).and_then(|(path, prefix)| path.strip_prefix(prefix));
        let is_numbered = |name: &str| {
            let start = name.split('.').next().unwrap_or(name).replace("_part_", "");
            start.len() >= 3 && start.bytes().all(|byte| byte.is_ascii_digit())
        };
        rest.and_then(|rest| rest.split(['/', '\\']).find(|part| !part.contains('='))).is_some_and(is_numbered)
    }
}

/// The file at or below the manifest's folder whose path is the longest end of the address.
fn copy_beside(url: &str, manifest: &Path) -> Option<(PathBuf, u64)> {
    let is_name = |part: &&str| Path::new(part).file_name().is_some_and(|name| name == *part);
    let names: Vec<&str> = url.rsplit('/').take_while(is_name).collect();
    (1..=names.len()).rev().find_map(|length| {
        let path = manifest.with_file_name(names[..length].iter().rev().collect::<PathBuf>());
        let size = file_size(&path)?;
        Some((path, size))
    })
}
