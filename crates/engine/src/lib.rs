//! Eventrail's stages as Rust functions.

mod aggregate;
mod analysis;
mod explain;
mod explained;
mod funnel;
#[doc(hidden)]
pub mod inspect;
mod outcome;
mod pattern;
mod pipeline;
mod question;
mod retention;
mod scan;
mod sessionize;
mod shards;
mod summary;

pub use aggregate::aggregate;
pub use explain::{explain, explain_question};
pub use explained::Explained;
pub use funnel::{check_narrowing, narrow_attempts, segment};
pub use outcome::{Destination, Outcome};
pub use pattern::{match_pattern, pattern_plan};
pub use pipeline::{PipelineOptions, PipelineOutcome, run_pipeline};
#[doc(hidden)]
pub use pipeline::{Task, Work, pipeline_tasks, task_keys};
pub use question::ask;
pub use retention::retention;
pub use sessionize::sessionize;
pub use summary::json_rows;
