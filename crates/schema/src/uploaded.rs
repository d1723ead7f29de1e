//! The names of our files in object storage.
//!
//! A bucket cannot swap folders. So each run's files have a mark of their own, and stand beside the earlier run's until
//! the manifest has been replaced. A marked file that no manifest lists is not part of any output.

use std::path::Path;

use eventrail_core::Fault;

use crate::MANIFEST;

const MARK_DIGITS: usize = 16;

/// What stands between `part-` and a file's number.
pub fn mark(run: u64) -> String {
    format!("{run:0MARK_DIGITS$x}-")
}

pub fn is_marked(file: &Path) -> bool {
    let name = file.file_name().and_then(|name| name.to_str()?.strip_prefix("part-")?.strip_suffix(".parquet"));
    name.and_then(|name| name.split_once('-')).is_some_and(|(mark, number)| {
        mark.len() == MARK_DIGITS && u64::from_str_radix(mark, 16).is_ok() && number.parse::<u64>().is_ok()
    })
}

/// For a marked file with no manifest above it.
pub fn unfinished(file: &Path) -> Fault {
    Fault::data(format!("{} is part of an output that has no {MANIFEST}", file.display()))
        .cause("the run that wrote it has not ended, or failed, or the manifest was left out of a copy")
        .help("wait for that run, or run it again")
}
