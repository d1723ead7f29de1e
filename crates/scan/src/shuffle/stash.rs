//! Bytes that wait to be read again: in memory while the budget has room, and then on disk.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};

use crate::budget::{Budget, Holding};

/// The system takes about a second for each gigabyte to free a nameless file.
const SLOW_TO_CLOSE: u64 = 32 << 20;

/// A large one is closed while the run goes on.
pub struct Spill(Option<File>);

impl Drop for Spill {
    fn drop(&mut self) {
        if let Some(file) = self.0.take().filter(|file| file.metadata().is_ok_and(|it| it.len() > SLOW_TO_CLOSE)) {
            // With no thread to be had, it is closed here.
            let _ = std::thread::Builder::new().spawn(move || drop(file));
        }
    }
}

impl Spill {
    fn file(&self) -> &File {
        self.0.as_ref().expect("only dropping takes it")
    }
}

pub enum Stashed {
    Memory(Vec<u64>, #[expect(dead_code, reason = "it is kept for its drop")] Holding),
    Disk(Arc<Spill>, u64),
}

impl Stashed {
    pub fn read(&self, words: Range<usize>, budget: &Budget) -> Result<Cow<'_, [u64]>> {
        match self {
            Self::Memory(all, _) => Ok(all[words].into()),
            Self::Disk(file, start) => {
                let mut read = vec![0; words.len()];
                let outcome = eventrail_system::read_exact_at(
                    file.file(),
                    cast_slice_mut(&mut read),
                    start + 8 * words.start as u64,
                );
                outcome.map_err(|error| budget.fault(&error))?;
                Ok(read.into())
            }
        }
    }
}

/// One thread's way to stash words.
#[derive(Default)]
pub struct Stash {
    file: Option<Arc<Spill>>,
    written: u64,
}

impl Stash {
    /// Leaves `words` empty.
    pub fn keep(&mut self, words: &mut Vec<u64>, budget: &Budget) -> Result<Stashed> {
        if let Some(holding) = budget.hold(8 * words.capacity()) {
            return Ok(Stashed::Memory(std::mem::take(words), holding));
        }
        let file = match &self.file {
            Some(file) => file.clone(),
            None => self.file.insert(Arc::new(Spill(Some(budget.spill_file()?)))).clone(),
        };
        let start = self.written;
        eventrail_system::write_all_at(file.file(), cast_slice(words), start).map_err(|error| budget.fault(&error))?;
        self.written += 8 * words.len() as u64;
        words.clear();
        Ok(Stashed::Disk(file, start))
    }
}
