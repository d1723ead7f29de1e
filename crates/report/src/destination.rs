//! Whether a report may be written to a path.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::Fault;
use eventrail_place::{Object, is_bucket, is_file, real};
use eventrail_store::{Folder, disk};

/// What every report holds, and no other page.
const MARKS: [&str; 2] = ["<title>Eventrail</title>", r#"<script id="data" type="application/json">{"summaries":"#];
/// The marks come after the styles, and well within this many bytes.
const MARKED_WITHIN: u64 = 1 << 20;

/// Refuses a path that holds anything but an earlier report, or that is in a table of one of the inputs.
pub(crate) fn check(file: &Path, inputs: &[PathBuf]) -> Result<()> {
    let refusal = |cause: String| Fault::usage(format!("cannot write the report to {}", file.display())).cause(cause);
    if (file.symlink_metadata().is_ok() || (is_bucket(file) && is_file(file))) && !is_replaceable(file)? {
        let fault = refusal("something other than an earlier report is there".into());
        return Err(fault.help("move that away, or write the report somewhere else").into());
    }
    for input in inputs {
        let tables = Folder::open(input)?.table_names()?;
        let tables: Vec<PathBuf> = tables.iter().filter_map(|table| real(&input.join(table)).ok()).collect();
        if file.ancestors().filter_map(|folder| real(folder).ok()).any(|folder| tables.contains(&folder)) {
            let fault = refusal(format!("that is inside a table of {}", input.display()));
            return Err(fault.help("name a file outside it, like report.html").into());
        }
    }
    Ok(())
}

/// An empty file is, since `mktemp` makes one and it has nothing to lose.
pub(crate) fn is_replaceable(file: &Path) -> Result<bool, Fault> {
    if !is_file(file) {
        return Ok(false);
    }
    let mut start = Vec::new();
    let cannot = |error| disk::fault("read", file, &error);
    let opened = if is_bucket(file) { Object::stream(file)? } else { Box::new(File::open(file).map_err(cannot)?) };
    opened.take(MARKED_WITHIN).read_to_end(&mut start).map_err(cannot)?;
    let start = String::from_utf8_lossy(&start);
    Ok(start.is_empty() || (start.starts_with("<!doctype html>") && MARKS.iter().all(|mark| start.contains(mark))))
}
