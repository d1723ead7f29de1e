//! Raw files to events: formats, columns, times and rejects.

mod batch;
mod text;

pub use batch::{Batch, Properties, Reading, Reject, Request, Sink};
pub use text::TextColumn;
