//! Stored order among rows of equal time: each `--order` column, the name's bytes, then the other values.

use std::cmp::Ordering;
use std::ops::Range;

use eventrail_core::Value;

use crate::cells::{Cells, EVENT_ID, FIRST_FREE, ID, SESSION};

/// The slots after the fixed ones: each `--order` column, each of the plan's cells, and then each property.
#[derive(Clone, Debug)]
pub struct Slots {
    pub order: Range<u16>,
    pub cells: Range<u16>,
}

impl Slots {
    pub fn new(order: usize, cells: usize) -> Self {
        let first_cell = FIRST_FREE + order as u16;
        Self { order: FIRST_FREE..first_cell, cells: first_cell..first_cell + cells as u16 }
    }
}

/// A row as its name's number and its cells.
type Tied<'a> = (u32, Cells<'a>);

pub struct StoredOrder {
    pub slots: Slots,
    /// For each name's number, its place in order of the names' bytes.
    pub name_ranks: Vec<u32>,
    /// Likewise for each property's.
    pub property_ranks: Vec<u32>,
}

impl StoredOrder {
    #[cold]
    pub fn settle(&self, a: Tied<'_>, b: Tied<'_>) -> Ordering {
        self.by_order_and_name(a, b).then_with(|| self.compare(a.1, b.1, |slot| ![ID, EVENT_ID].contains(&slot)))
    }

    /// Whether only their properties could order two rows that differ in what the analyses will see.
    #[cold]
    pub fn needs_properties(&self, a: Tied<'_>, b: Tied<'_>) -> bool {
        self.by_order_and_name(a, b).is_eq()
            && self.compare(a.1, b.1, |slot| slot == SESSION || self.slots.cells.contains(&slot)).is_ne()
    }

    fn by_order_and_name(&self, a: Tied<'_>, b: Tied<'_>) -> Ordering {
        let by_name = || self.name_ranks[a.0 as usize].cmp(&self.name_ranks[b.0 as usize]);
        self.compare(a.1, b.1, |slot| self.slots.order.contains(&slot)).then_with(by_name)
    }

    /// A row's cells are packed in this order. The plan's cells and the session come last, as their columns may not
    /// have been kept.
    fn rank(&self, slot: u16) -> (u8, u32) {
        match slot.checked_sub(self.slots.cells.end) {
            Some(property) => (1, self.property_ranks[usize::from(property)]),
            None if slot == SESSION => (3, 0),
            None => (2 * u8::from(self.slots.cells.contains(&slot)), slot.into()),
        }
    }

    /// As text, null last.
    fn compare(&self, a: Cells<'_>, b: Cells<'_>, counts: impl Fn(u16) -> bool) -> Ordering {
        let [mut a_cells, mut b_cells] = [a, b].map(|cells| cells.filter(|(slot, _)| counts(*slot)));
        loop {
            let ((slot, a_start), (b_slot, b_start)) = match (a_cells.next(), b_cells.next()) {
                (Some(a), Some(b)) => (a, b),
                (a, b) => return a.is_none().cmp(&b.is_none()),
            };
            let values = [&a.packed[a_start..], &b.packed[b_start..]].map(Value::unpack);
            let order = self.rank(slot).cmp(&self.rank(b_slot)).then_with(|| match values {
                [a, b] if a == b => Ordering::Equal,
                _ => {
                    let [a, b] = values.map(|value| value.spelt().unwrap_or_default());
                    if self.slots.order.contains(&slot) { digits_as_numbers(&a, &b) } else { a.cmp(&b) }
                }
            });
            if order.is_ne() {
                return order;
            }
        }
    }
}

/// Numbers by value, and after them other text, in which each run of digits is a number.
pub fn digits_as_numbers(a: &str, b: &str) -> Ordering {
    match (number(a), number(b)) {
        (Some(a), Some(b)) => a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)),
        (None, None) => runs(a).cmp(runs(b)),
        (a, b) => a.is_none().cmp(&b.is_none()),
    }
}

/// The integer tells apart what a float cannot.
fn number(text: &str) -> Option<(f64, i128)> {
    let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
    Some((float, text.parse().unwrap_or(float as i128)))
}

/// Each run of digits as its length and its digits, without leading zeros; each other byte alone.
fn runs(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
        let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
        if run[0].is_ascii_digit() { (b'0', digits.len(), digits) } else { (run[0], 0, &[][..]) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_count_as_numbers() {
        let rising = ["-3", "1.25", "1.5", "9", "10", "9007199254740992", "9007199254740993", "a", "e9", "e010", "e11"];
        for (a, b) in rising.iter().zip(&rising[1..]) {
            assert_eq!((digits_as_numbers(a, b), digits_as_numbers(b, a)), (Ordering::Less, Ordering::Greater), "{a}");
        }
    }
}
