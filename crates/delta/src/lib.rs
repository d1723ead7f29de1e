//! The live files of a Delta Lake table. Its log is replayed here, and its Parquet is left to the usual reader.

#[cfg_attr(not(feature = "delta"), path = "no_kernel.rs")]
mod kernel;

use std::path::PathBuf;
use std::sync::Arc;

use eventrail_core::Listed;
pub use kernel::latest;

/// One version of a table.
pub struct Table {
    pub id: Arc<str>,
    /// In the order of their paths.
    pub files: Vec<(PathBuf, Listed)>,
}

/// The folder that makes the one above it a table.
pub const LOG: &str = "_delta_log";
