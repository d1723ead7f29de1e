//! Parquet folders that appear whole or not at all.
//!
//! [`Output`] writes one and [`Folder`] reads one, checking what it reads against the manifest.

mod claim;
pub mod disk;
mod folder;
mod manifest_file;
mod ordered;
mod output;
mod part;
mod scratch;
mod staging;
mod stored_file;

pub use folder::{Folder, StoredTable};
pub use ordered::{OrderedRows, UnsortedRows};
pub use output::{Output, Table};
pub use part::Part;
pub use scratch::Scratch;
pub use staging::tidy;
pub use stored_file::{Columns, StoredFile};
