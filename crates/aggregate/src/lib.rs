//! The aggregate stage: folds from records to results.

pub mod distribution;
pub mod flows;
mod fold;
pub mod funnel;
pub mod intervals;
pub mod retention;
mod table;

pub use distribution::Distribution;
pub use fold::{Fold, MultiPass};
