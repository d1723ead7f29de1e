//! The aggregate stage: folds from records to results.

pub mod distribution;
mod fold;
pub mod intervals;
pub mod retention;

pub use distribution::Distribution;
pub use fold::{Fold, MultiPass};
