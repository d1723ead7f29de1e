//! Running a pipeline file: its tasks, which of them are up to date, and one scan for the analyses that are not.

mod runner;
mod stamp;
mod tasks;

pub use runner::{PipelineOptions, PipelineOutcome, run_pipeline};
pub use stamp::task_keys;
pub use tasks::{Task, Work, pipeline_tasks};
