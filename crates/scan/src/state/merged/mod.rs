//! Streams a store's users by merging its runs, and so reads no id and spills no row.
//!
//! Parts are sifted in order of their first keys. All users below the first key of the next part are then whole, and
//! are gathered and walked. One whose rows from two runs tie, so that only their properties can order them, is put off
//! to a second sweep, which reads those from just the parts that have such users.

mod gather;
mod load;
mod schedule;
mod sweep;

use std::sync::Arc;

use arrow::array::StringArray;
use eventrail_source::{Properties, Request};
use eventrail_store::StoredFile;

use super::format::Part;
use super::reader::Store;
use crate::sessions::Sessions;

pub struct Merged {
    store: Arc<Store>,
    /// The indices of the parts to be read, in order of their first keys.
    parts: Vec<usize>,
    request: Request,
    names: Arc<StringArray>,
    sessions: Sessions,
    /// Whether the parts' lists of days are read in place of their rows.
    reads_days: bool,
}

impl Merged {
    fn part(&self, place: usize) -> &(Part, StoredFile) {
        &self.store.parts[self.parts[place]]
    }

    /// Whether the question can tell apart tied rows of one name.
    fn order_matters(&self) -> bool {
        self.request.properties != Properties::None
    }
}
