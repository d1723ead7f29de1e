//! Eventrail's stages as Rust functions.

mod aggregate;
mod analysis;
mod explained;
mod funnel;
mod outcome;
mod question;
mod scan;
mod sessionize;
mod shards;
mod summary;

pub use aggregate::aggregate;
pub use explained::Explained;
pub use funnel::{check_narrowing, narrow_attempts, segment};
pub use outcome::{Destination, Outcome};
pub use question::ask;
pub use sessionize::sessionize;
pub use summary::json_rows;
