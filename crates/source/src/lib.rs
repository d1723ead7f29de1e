//! Raw files to events: formats, columns, times and rejects.
//!
//! `listing` finds the files, and `formats` cuts each into pieces that `schedule` shares among threads. A piece decodes
//! to blocks of the columns that a `plan` needs, and `rows` turns each block into a [`Batch`] and its [`Reject`]s.
//! Nothing here compares one row with another.

mod batch;
mod block;
mod copies;
mod database;
mod delimiter;
mod doubts;
mod files;
mod findings;
mod fingerprint;
mod formats;
mod handle;
mod identity;
mod ids;
mod limits;
mod listing;
mod nested;
mod object_file;
mod origin;
mod path;
mod pipe;
mod plan;
mod presets;
mod reader;
mod request;
mod roles;
mod rows;
mod rules;
mod schedule;
mod spool_file;
mod survey;
#[cfg(test)]
mod tests;
mod typed;
mod unload;

pub use batch::{Batch, Links, NO_TIME, Reject, Rest, Sink};
pub use database::{absolute, resolved};
pub use delimiter::Delimiter;
pub use doubts::LEAST_ROWS as LEAST_DOUBTFUL_ROWS;
pub use files::{RawFile, fingerprint};
pub use findings::{Property, Reading};
pub use formats::csv::split::Dialect;
pub use ids::is_doubtful_id;
pub use listing::{is_unfinished, list_files, list_tagged, listed_again};
pub use nested::{KeyReader, each_path, is_plain_key, same_first_part};
pub use origin::MetAnonymousId;
pub use path::FieldPath;
pub use presets::Strength;
pub use reader::{Keys, Pieces, Reader};
pub use request::{Properties, Request};
pub use rows::NO_USER;
pub use rules::clocks;
pub use survey::{Glimpse, survey};
pub use typed::{Dictionaries, common_type, to_array, to_column};
