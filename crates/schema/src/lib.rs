//! What every stage exchanges: the tables of events, the receipt and the manifest. An analysis's own records are in
//! its crate.
//!
//! Everything here is stored on users' disks, so a change must keep earlier folders readable.

pub mod events;
pub mod hash;
mod manifest;
mod receipt;
pub mod uploaded;

pub use manifest::{AGGREGATE, DocumentEntry, FORMAT_VERSION, FileEntry, InputFile, MANIFEST, Manifest, TableEntry};
pub use receipt::Receipt;
