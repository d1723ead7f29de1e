//! A few thousand rows with their keys and cells: the unit that is held in memory or spilled.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::Shuffle;
use crate::cells::{Cells, END};

const KEY_BITS: u32 = 11;
pub const MAX_CHUNK_ROWS: usize = 1 << KEY_BITS;
/// A chunk of wide rows is full once its text would give each of its possible rows this many bytes.
const TEXT_PER_ROW: usize = 48;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    pub time: i64,
    pub name: u32,
    /// Where its cells start, and below that its key's index in the chunk.
    place: u32,
}

impl Row {
    #[inline]
    pub fn key(self) -> usize {
        self.place as usize % MAX_CHUNK_ROWS
    }

    #[inline]
    pub fn start(self) -> u32 {
        self.place >> KEY_BITS
    }
}

/// A key may be listed more than once.
#[derive(Default)]
pub struct Chunk {
    pub rows: Vec<Row>,
    key_ends: Vec<u32>,
    keys: Vec<u8>,
    /// Empty where rows have no cells.
    pub packed: String,
}

impl Chunk {
    #[inline]
    pub fn key_count(&self) -> usize {
        self.key_ends.len()
    }

    #[inline]
    pub fn key(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.key_ends[before]);
        &self.keys[start as usize..self.key_ends[index] as usize]
    }

    pub fn cells(&self, row: Row) -> Cells<'_> {
        Cells::new(&self.packed, row.start() as usize)
    }

    #[inline]
    pub fn add_key(&mut self, key: &[u8]) -> usize {
        self.keys.extend_from_slice(key);
        self.key_ends.push(self.keys.len() as u32);
        self.key_ends.len() - 1
    }

    /// `start` is from [`Self::add_cells`], or 0 where rows have none.
    #[inline]
    pub fn add_row(&mut self, key: usize, time: i64, name: u32, start: u32) {
        self.rows.push(Row { time, name, place: start << KEY_BITS | key as u32 });
    }

    /// Returns where they start.
    #[inline]
    pub fn add_cells(&mut self, pack: impl FnOnce(&mut String)) -> u32 {
        let start = self.packed.len() as u32;
        pack(&mut self.packed);
        self.packed.push(END);
        start
    }

    #[inline]
    pub fn is_full(&self, rows: usize) -> bool {
        self.rows.len() >= rows || self.keys.len() + self.packed.len() >= rows * TEXT_PER_ROW
    }

    fn parts(&self) -> [&[u8]; 4] {
        [cast_slice(&self.rows), cast_slice(&self.key_ends), &self.keys, self.packed.as_bytes()]
    }

    fn clear(&mut self) {
        self.rows.clear();
        self.key_ends.clear();
        self.keys.clear();
        self.packed.clear();
    }
}

enum Place {
    Memory(Chunk),
    Disk(Arc<File>, u64),
}

/// A full chunk, wherever it waits.
pub struct Sealed {
    pub first_time: i64,
    lengths: [usize; 4],
    place: Place,
}

impl Sealed {
    pub fn bytes(&self) -> usize {
        self.lengths.iter().sum()
    }

    pub fn open(self, shuffle: &Shuffle) -> Result<Chunk> {
        let bytes = self.bytes();
        let (file, mut offset) = match self.place {
            Place::Memory(chunk) => {
                shuffle.held.fetch_sub(bytes, Ordering::Relaxed);
                return Ok(chunk);
            }
            Place::Disk(file, offset) => (file, offset),
        };
        let mut rows = vec![Row::zeroed(); self.lengths[0] / size_of::<Row>()];
        let mut key_ends = vec![0; self.lengths[1] / size_of::<u32>()];
        let (mut keys, mut packed) = (vec![0; self.lengths[2]], vec![0; self.lengths[3]]);
        for part in [cast_slice_mut(&mut rows), cast_slice_mut(&mut key_ends), &mut keys[..], &mut packed[..]] {
            file.read_exact_at(part, offset).map_err(|error| shuffle.budget.fault(&error))?;
            offset += part.len() as u64;
        }
        Ok(Chunk { rows, key_ends, keys, packed: String::from_utf8(packed)? })
    }
}

/// Seals one thread's chunks, and spills those for which the budget has no room.
#[derive(Default)]
pub struct Sealer {
    file: Option<Arc<File>>,
    written: u64,
    bytes: Vec<u8>,
}

impl Sealer {
    /// Leaves `chunk`, which must have a row, empty for use again.
    pub fn seal(&mut self, shuffle: &Shuffle, chunk: &mut Chunk) -> Result<Sealed> {
        let (first_time, lengths) = (chunk.rows[0].time, chunk.parts().map(<[u8]>::len));
        let bytes: usize = lengths.iter().sum();
        let with_room = |held: usize| Some(held + bytes).filter(|&held| held <= shuffle.budget.held);
        let place = match shuffle.held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_room) {
            // A copy has no spare capacity, and the chunk that is written to stays in the cache.
            Ok(_) => Place::Memory(Chunk {
                rows: chunk.rows.clone(),
                key_ends: chunk.key_ends.clone(),
                keys: chunk.keys.clone(),
                packed: chunk.packed.clone(),
            }),
            Err(_) => self.spill(shuffle, chunk)?,
        };
        chunk.clear();
        Ok(Sealed { first_time, lengths, place })
    }

    fn spill(&mut self, shuffle: &Shuffle, chunk: &Chunk) -> Result<Place> {
        let file = match &self.file {
            Some(file) => file.clone(),
            None => self.file.insert(Arc::new(shuffle.budget.spill_file()?)).clone(),
        };
        self.bytes.clear();
        chunk.parts().iter().for_each(|part| self.bytes.extend_from_slice(part));
        let offset = self.written;
        file.write_all_at(&self.bytes, offset).map_err(|error| shuffle.budget.fault(&error))?;
        self.written += self.bytes.len() as u64;
        Ok(Place::Disk(file, offset))
    }
}
