//! Stands for `kernel` in a build without the feature `delta`.

use std::path::Path;

use eventrail_core::Fault;

use crate::Table;

pub fn latest(table: &Path) -> Result<Table, Fault> {
    Err(Fault::needs_feature(format!("cannot read the Delta table {}", table.display()), "delta"))
}
