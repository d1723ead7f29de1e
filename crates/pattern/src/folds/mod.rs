//! A pattern's results: its counts and rates, the sizes of its flows, and the commonest of their courses.

mod aggregate;
mod counts;
mod ranked;
mod replay;
mod sizes;
mod tally;

pub use aggregate::{aggregate, aggregators};
pub use counts::{Counts, Extent};
pub use tally::{Tally, arm_remarks, top_of};
