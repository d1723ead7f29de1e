//! Where a path leads: the disk, object storage or the web.
//!
//! An object's path is its URL. Connections last as long as the process, and so do the queries that [`sealed`] takes
//! out of URLs: they are the only globals, and neither changes an answer.

#![cfg_attr(not(feature = "cloud"), allow(dead_code))]

mod address;
mod anywhere;
pub mod bucket;
#[cfg_attr(not(feature = "cloud"), path = "no_cloud.rs")]
pub mod cloud;
mod object;
mod reached;
mod storage;

pub use address::{is_bucket, is_remote, sealed};
pub use anywhere::{absolute, exists, file_size, folders_in, is_file, is_folder, read, real, require_disk};
pub use object::{Object, coalesced};
