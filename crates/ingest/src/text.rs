//! Columns of text: the one form in which ids, names and properties travel between reading and writing.

use std::sync::Arc;

use arrow::array::{Array, StringArray, StringViewArray, UInt32Array};

/// A column whose every value is text or null.
#[derive(Clone, Debug)]
pub enum TextColumn {
    /// Few distinct values. Batches that share one `values` let their reader look each value up once.
    /// A value is never null, and may be unused.
    Coded {
        codes: UInt32Array,
        values: Arc<StringArray>,
    },
    Plain(StringViewArray),
}

impl TextColumn {
    #[inline]
    pub fn get(&self, row: usize) -> Option<&str> {
        match self {
            Self::Coded { codes, values } => codes.is_valid(row).then(|| values.value(codes.value(row) as usize)),
            Self::Plain(texts) => texts.is_valid(row).then(|| texts.value(row)),
        }
    }
}
