//! The pages of the columns that nearly every run writes or reads, straight from and to our own columns.
//!
//! By way of Arrow, text is copied, checked and hashed again, and codes are zeroed, checked and given validity bits.
//! The benchmark `hot_loops` times both ways.

mod codes;
mod dictionary;
mod numbers;
mod plain;
mod text;

pub(crate) use codes::Codes;
pub(crate) use plain::{is_plain, read_plain};
pub(crate) use text::{Compressor, TextChunk};

const CUT_SHORT: &str = "a page holds fewer values than it states";
