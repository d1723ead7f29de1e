//! Eventrail's stages as Rust functions.

mod analysis;
mod outcome;

pub use outcome::{Destination, Outcome};
