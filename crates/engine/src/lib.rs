//! Eventrail's stages as Rust functions.

mod aggregate;
mod analysis;
mod outcome;
mod question;
mod shards;
mod summary;

pub use aggregate::aggregate;
pub use outcome::{Destination, Outcome};
pub use question::ask;
pub use summary::json_rows;
