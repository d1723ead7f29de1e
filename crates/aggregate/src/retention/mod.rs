//! Retention's results: cells, exact or sketched, lifecycle, stickiness and checks.

mod cells;
mod checks;
mod keyed;
mod lifecycle;
mod metric;
mod sketch;
mod sketch_table;
mod stickiness;
mod tables;

pub use cells::{Cell, Cells, Cohort};
pub use checks::{Checks, Finding, Observations};
pub use lifecycle::Lifecycle;
pub use sketch::{Sketching, UserSet};
pub use sketch_table::{SketchBasis, Sketches};
pub use stickiness::Stickiness;
pub use tables::Layout;
