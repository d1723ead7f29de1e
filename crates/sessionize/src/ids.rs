//! The columns that say whose each row is: `user_id`, and `_first`.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayBuilder, ArrayRef, BooleanArray, BooleanBufferBuilder, StringBuilder};
use eventrail_schema::columns::coded;

use crate::take;

pub struct Ids {
    values: StringBuilder,
    codes: Vec<u32>,
    firsts: BooleanBufferBuilder,
}

impl Ids {
    pub fn new() -> Self {
        Self { values: StringBuilder::new(), codes: Vec::new(), firsts: BooleanBufferBuilder::new(0) }
    }

    pub fn rows(&self) -> usize {
        self.codes.len()
    }

    pub fn bytes(&self) -> usize {
        self.values.values_slice().len()
    }

    /// Adds at least one row of a user, whose first they are if `begins`.
    pub fn add(&mut self, id: &str, rows: usize, begins: bool) {
        self.codes.resize(self.codes.len() + rows, self.values.len() as u32);
        self.values.append_value(id);
        self.firsts.append(begins);
        self.firsts.append_n(rows - 1, false);
    }

    pub fn take(&mut self) -> Result<[ArrayRef; 2]> {
        let ids = coded(take(&mut self.codes), Arc::new(self.values.finish()))?;
        Ok([ids, Arc::new(BooleanArray::from(self.firsts.finish()))])
    }
}
