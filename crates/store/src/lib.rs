//! Parquet folders that appear whole or not at all.
//!
//! [`Output`] writes one and [`Folder`] reads one, checking what it reads against the manifest.

mod claim;
pub mod disk;
mod folder;
mod group_reader;
mod manifest_file;
mod open_file;
mod opened;
mod ordered;
mod output;
mod pages;
mod pin;
mod row_group;
mod scratch;
mod staging;
mod stored_file;
mod stored_table;
mod table;
mod upload;
mod within;

pub use claim::{replace_file, replace_file_or_object};
pub use folder::Folder;
pub use open_file::{hashes, text_in_runs, varied_text};
pub use ordered::OrderedRows;
pub use output::{Output, remove_output};
pub use pin::Pin;
pub use row_group::Cells;
pub use scratch::Scratch;
pub use staging::tidy;
pub use stored_file::{CodedColumns, Columns, StoredFile};
pub use stored_table::StoredTable;
pub use table::{Part, Table};
