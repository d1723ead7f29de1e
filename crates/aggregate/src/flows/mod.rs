//! A pattern's results: its counts and rates, the sizes of its flows, and the commonest of their courses.

mod counts;
mod ranked;
mod sizes;
#[cfg(test)]
mod tests;

pub use counts::Counts;
pub use ranked::{List, Ranked};
pub use sizes::Sizes;

pub const FLOW_RATES: &str = "flow_rates";
pub const FLOW_SIZES: &str = "flow_sizes";

/// The index of a *cell*: one group's complete flows, or its incomplete ones.
fn cell_of(group: u32, complete: bool) -> usize {
    2 * group as usize + usize::from(!complete)
}
