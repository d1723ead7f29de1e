//! Stands for `kernel` in a build without the feature `delta`.

use std::path::{Path, PathBuf};

use eventrail_core::{Fault, Listed};

pub fn live_files(table: &Path) -> Result<Vec<(PathBuf, Listed)>, Fault> {
    Err(Fault::needs_feature(format!("cannot read the Delta table {}", table.display()), "delta"))
}
