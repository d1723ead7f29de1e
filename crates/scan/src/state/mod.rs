//! The growing store: each file's rows as they were read, kept in sorted runs so that no file is read twice.
//!
//! Nothing that one row settles about another is stored. Identity, repeats and sessions are worked out when a question
//! is asked, and so every answer is that of one run over the same files. A question takes its users from a `merged`
//! reading of the runs. One that this cannot serve is handed the rows by the `reader`, as if from raw files.
//!
//! A store is a folder like any stage's output, and so is locked, checked and replaced whole. Its parts never change:
//! the next version takes them over by links.

mod compact;
mod erase;
mod erased;
mod event_names;
mod flags;
mod format;
mod index;
mod intake;
mod layout;
mod merged;
mod parts;
mod reader;
mod revision;
mod sorting;
mod update;
mod writer;

pub use erase::{Removed, erase_from_store};
pub use erased::Erased;
pub use format::ID_COLUMNS;
pub use merged::Merged;
pub use parts::blamed;
pub use reader::Store;
pub use update::{StoreOptions, update_store};
