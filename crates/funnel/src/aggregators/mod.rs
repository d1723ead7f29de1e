//! The tables that `aggregate` makes from a funnel's attempts and segments.
//!
//! To add one, copy `segments.rs`, list it in `set.rs`, and give its brute-force answer in `tests/reference.rs`. It then
//! runs in parallel, merges shards, answers to `--aggregators` and appears in `summary.json`.

mod aggregator;
mod drivers;
mod durations;
mod event_counts;
mod paths;
mod patterns;
mod segments;
mod set;
mod setup;
#[cfg(test)]
mod tests;
mod trails;

pub use set::{Aggregators, AllCounts, Feeder};
pub use setup::Setup;
pub use trails::Trails;
