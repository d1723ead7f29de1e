//! The live files of a Delta Lake table. Its log is replayed here, and its Parquet is left to the usual reader.

#[cfg_attr(not(feature = "delta"), path = "no_kernel.rs")]
mod kernel;

pub use kernel::live_files;

/// The folder that makes the one above it a table.
pub const LOG: &str = "_delta_log";
