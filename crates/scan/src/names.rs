//! Numbers for event names and property names, shared by all threads and given in the order that they are met.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use arrow::array::{Array, StringArray};
use eventrail_core::{Column, Distinct, Fault, Rows, Value, Values, has_any, lock};

/// Names are held in memory whatever the budget. A column with more values than this is an id.
const MAX_NAMES: usize = 2_000_000;
const MAX_NAME_BYTES: usize = 256 << 20;
const UNMET: u32 = u32::MAX;
/// A thread remembers no more names than this, and asks for the others.
const MOST_REMEMBERED: usize = 20_000;

#[derive(Default)]
pub struct Numbering(Mutex<Distinct>);

impl Numbering {
    pub fn number(&self, name: &str) -> Result<u32, Fault> {
        let names = &mut *lock(&self.0);
        let number = names.number(Value::Text(name));
        if names.values().len() > MAX_NAMES || names.values().bytes() > MAX_NAME_BYTES {
            let limits = format!("{MAX_NAMES} different event names, or {} MiB of them", MAX_NAME_BYTES >> 20);
            let fault = Fault::data(format!("the input has more than {limits}"));
            return Err(fault.help("name a column with fewer values in --event, or give --event-name"));
        }
        Ok(number)
    }

    /// The names in order of their bytes, and each number's place among them.
    pub fn into_sorted(self) -> (StringArray, Vec<u32>) {
        let names = std::mem::take(&mut *lock(&self.0)).into_values();
        let name = |number: &u32| names.get(*number as usize).as_text().unwrap_or_default();
        let mut numbers: Vec<u32> = (0..names.len() as u32).collect();
        numbers.sort_unstable_by_key(name);
        // Rows whose names were not read all have the number 0.
        let mut ranks = vec![0; names.len().max(1)];
        numbers.iter().zip(0..).for_each(|(&number, rank)| ranks[number as usize] = rank);
        (StringArray::from_iter_values(numbers.iter().map(name)), ranks)
    }
}

/// A name's place among names in order.
pub fn place_of(names: &StringArray, name: &str) -> Option<u32> {
    let (mut low, mut high) = (0, names.len());
    while low < high {
        let middle = (low + high) / 2;
        if names.value(middle) < name { low = middle + 1 } else { high = middle }
    }
    (low < names.len() && names.value(low) == name).then_some(low as u32)
}

/// One thread's memory of the number that it has worked out for each name.
#[derive(Default)]
pub struct NameCache {
    known: Distinct,
    numbers: Vec<u32>,
    dictionary: Option<Arc<Values>>,
    by_code: Vec<u32>,
}

impl NameCache {
    fn number(&mut self, name: Value<'_>, learn: &mut impl FnMut(&str) -> Result<u32>) -> Result<u32> {
        if let Some(known) = self.known.find(name) {
            return Ok(self.numbers[known as usize]);
        }
        let number = name.spelt().map_or(Ok(0), |name| learn(&name))?;
        if self.numbers.len() < MOST_REMEMBERED {
            self.known.number(name);
            self.numbers.push(number);
        }
        Ok(number)
    }

    /// Fills `numbers` with those of some rows. A dictionary's value is learnt only once a row has it.
    pub fn fill(
        &mut self,
        names: &Column,
        rows: Rows<'_>,
        numbers: &mut [u32],
        mut learn: impl FnMut(&str) -> Result<u32>,
    ) -> Result<()> {
        let Some(codes) = names.codes() else {
            return numbers
                .iter_mut()
                .zip(rows.iter())
                .try_for_each(|(number, row)| self.number(names.get(row), &mut learn).map(|it| *number = it));
        };
        if !self.dictionary.as_ref().is_some_and(|known| Arc::ptr_eq(known, names.values())) {
            self.dictionary = Some(names.values().clone());
            self.by_code.clear();
            // In one tight loop, the look-ups wait for memory together.
            let known = |name| self.known.find(name).map_or(UNMET, |known| self.numbers[known as usize]);
            let are_most_used = names.values().len() <= 2 * rows.len();
            self.by_code.extend(names.values().iter().take(if are_most_used { usize::MAX } else { 0 }).map(known));
            self.by_code.resize(names.values().len() + 1, UNMET);
        }
        let (by_code, last) = (&self.by_code[..], self.by_code.len() - 1);
        match rows {
            Rows::All(_) => {
                numbers.iter_mut().zip(codes).for_each(|(number, &code)| *number = by_code[last.min(code as usize)])
            }
            Rows::These(rows) => numbers
                .iter_mut()
                .zip(rows)
                .for_each(|(number, &row)| *number = by_code[last.min(codes[row as usize] as usize)]),
        }
        if has_any(numbers, |number| number == UNMET) {
            for (number, row) in numbers.iter_mut().zip(rows.iter()).filter(|(number, _)| **number == UNMET) {
                let code = last.min(codes[row] as usize);
                if self.by_code[code] == UNMET {
                    self.by_code[code] = self.number(names.get(row), &mut learn)?;
                }
                *number = self.by_code[code];
            }
        }
        Ok(())
    }
}
