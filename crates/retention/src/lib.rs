//! The retention stage: cohorts and who comes back.
//!
//! `track` turns one user's rows into `records`, `folds` adds those up, and `results` makes the tables. A scan and
//! `aggregate` count through the same folds, and the rows of a `state` pass the same tracker as events do, so none of
//! them can disagree.

mod analysis;
mod explain;
mod folds;
mod from_sketches;
mod grid;
mod layout;
mod named;
mod options;
mod question;
mod records;
mod results;
mod shards;
mod sketches;
mod state;
mod tables;
mod track;
mod values;
mod view;
mod visitor;

pub use analysis::ABOUT;
pub use options::{Cohorts, RetentionKind, RetentionOptions};
pub use values::{Bracket, CellName, Tolerance};
