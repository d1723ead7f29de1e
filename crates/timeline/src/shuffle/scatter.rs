//! One thread's way into a shuffle.

use anyhow::Result;

use super::chunk::{Chunk, MAX_CHUNK_ROWS, Sealer};
use super::{PARTITIONS, Shuffle, hash, partition_of};

const RECENT_KEYS: usize = 1 << 14;

pub struct Scatter<'a> {
    shuffle: &'a Shuffle,
    has_cells: bool,
    open: Box<[Chunk; PARTITIONS]>,
    /// A user's events come in bursts, so a key was often added to its chunk a moment ago. Each entry is some bits of
    /// a key's hash above its index there: a hint, which is checked against the key.
    recent: Box<[u32; RECENT_KEYS]>,
    sealer: Sealer,
}

impl<'a> Scatter<'a> {
    pub fn new(shuffle: &'a Shuffle, has_cells: bool) -> Self {
        let open = Box::new(std::array::from_fn(|_| Chunk::default()));
        Self { shuffle, has_cells, open, recent: Box::new([0; RECENT_KEYS]), sealer: Sealer::default() }
    }

    /// `pack` adds the row's cells, and is called only if rows have any.
    #[inline]
    pub fn push(&mut self, key: &[u8], time: i64, name: u32, pack: impl FnOnce(&mut String)) -> Result<()> {
        let hash = hash(key);
        let partition = partition_of(hash);
        let (chunk, recent) = (&mut self.open[partition], &mut self.recent[hash as usize % RECENT_KEYS]);
        let tag = (hash >> 48) as usize * MAX_CHUNK_ROWS;
        let mut index = *recent as usize ^ tag;
        if index >= chunk.key_count() || chunk.key(index) != key {
            index = chunk.add_key(key);
            *recent = (tag | index) as u32;
        }
        chunk.add_row(index, time, name);
        if self.has_cells {
            chunk.add_cells(pack);
        }
        if chunk.is_full(self.shuffle.budget.chunk_rows) { self.seal(partition) } else { Ok(()) }
    }

    #[cold]
    fn seal(&mut self, partition: usize) -> Result<()> {
        let sealed = self.sealer.seal(self.shuffle, &mut self.open[partition])?;
        self.shuffle.partition(partition).push(sealed);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        for partition in 0..PARTITIONS {
            if !self.open[partition].rows.is_empty() {
                self.seal(partition)?;
            }
        }
        Ok(())
    }
}
