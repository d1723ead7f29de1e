//! A funnel's results: its counts, and the aggregators of its attempts and segments.

mod aggregator;
mod counts;
mod drivers;
mod durations;
mod event_counts;
mod paths;
mod patterns;
mod segments;
mod setup;
#[cfg(test)]
mod tests;
mod trails;

pub use aggregator::Aggregators;
pub use counts::Counts;
pub use setup::{Limits, Setup};
pub use trails::{EventCodes, TrailReader};

use aggregator::Listed;

/// Every aggregator, in the order of their tables.
const AGGREGATORS: &[Listed] = &[
    Listed::of::<segments::Segments>(),
    Listed::of::<event_counts::EventCounts>(),
    Listed::of::<paths::Paths>(),
    Listed::of::<durations::Durations>(),
    Listed::of::<patterns::Patterns>(),
    Listed::of::<drivers::Drivers>(),
];
