//! What stages exchange: records, their Arrow schemas and the manifest.
//!
//! Everything here is stored on users' disks, so a change must keep earlier folders readable.

pub mod columns;
pub mod events;
pub mod flows;
pub mod funnel;
mod groups;
pub mod hash;
mod manifest;
mod receipt;
pub mod retention;

pub use groups::{Group, GroupColumn, Groups, Kind, MAX_GROUPS};
pub use manifest::{DocumentEntry, FORMAT_VERSION, FileEntry, InputFile, MANIFEST, Manifest, Stage, TableEntry};
pub use receipt::Receipt;
