//! Finds the repeats among one user's rows: those whose event id and name an earlier row has.

use anyhow::Result;

use crate::budget::Budget;
use crate::buffer::Buffer;

const FREE: u32 = u32::MAX;

/// One thread's scratch.
pub struct Repeats {
    table: Buffer<u32>,
    found: Vec<u32>,
}

impl Repeats {
    pub fn new(budget: &Budget) -> Self {
        Self { table: Buffer::new(budget), found: Vec::new() }
    }

    /// In rising order. `delivery` gives a row's hashed event id, if it has one, and the number of its name.
    #[inline]
    pub fn among(&mut self, rows: usize, delivery: impl Fn(usize) -> Option<(i64, u32)>) -> Result<&[u32]> {
        let table = self.table.room((2 * rows).next_power_of_two().max(16))?;
        let mask = table.len() - 1;
        table.fill(FREE);
        self.found.clear();
        for (row, own) in (0..rows).filter_map(|row| Some((row as u32, delivery(row)?))) {
            // The product keeps one id's many names from filling a run of slots.
            let mut slot = (own.0 as usize).wrapping_add(own.1.wrapping_mul(0x9E37_79B9) as usize) & mask;
            while table[slot] != FREE && delivery(table[slot] as usize) != Some(own) {
                slot = (slot + 1) & mask;
            }
            if table[slot] == FREE { table[slot] = row } else { self.found.push(row) }
        }
        Ok(&self.found)
    }
}

/// The first so many rows, less some in rising order.
pub fn without(rows: usize, repeats: &[u32]) -> impl Iterator<Item = usize> {
    let mut left = repeats.iter().peekable();
    (0..rows).filter(move |&row| left.next_if_eq(&&(row as u32)).is_none())
}
