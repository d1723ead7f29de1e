//! Rows on the heap, or in a mapped file where one user alone is larger than the budget.

use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::Result;
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;
use bytemuck::Pod;
use bytes::Bytes;
use memmap2::MmapRaw;

use crate::budget::Budget;

/// A batch's column is never worth a file.
const SMALL: usize = 1 << 20;
/// How long a touched page of a mapping may count towards the process's memory.
const RELEASE_EVERY: Duration = Duration::from_millis(20);

struct Mapped {
    file: File,
    map: Arc<MmapRaw>,
    /// Dropping it ends the thread that releases pages.
    _alive: Sender<()>,
}

#[expect(unsafe_code, reason = "a mapping has no safe interface")]
impl Mapped {
    fn new(file: File, bytes: usize) -> std::io::Result<Self> {
        // With the space reserved, a full disk is an error here and not a signal later.
        eventrail_system::reserve(&file, bytes as u64)?;
        let map = Arc::new(MmapRaw::map_raw(&file)?);
        let (alive, ended) = channel();
        let pages = map.clone();
        std::thread::Builder::new().spawn(move || {
            while ended.recv_timeout(RELEASE_EVERY) == Err(RecvTimeoutError::Timeout) {
                eventrail_system::release_pages(&pages);
            }
        })?;
        Ok(Self { file, map, _alive: alive })
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: the file has no name and one mapping, which is written only through `bytes_mut`.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr(), self.map.len()) }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.map.as_mut_ptr(), self.map.len()) }
    }
}

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl Budget {
    /// So many values, on the heap if they fit there.
    #[inline]
    pub fn collect<T: Pod + ArrowNativeType>(
        &self,
        len: usize,
        values: impl Iterator<Item = T>,
    ) -> Result<ScalarBuffer<T>> {
        if len * size_of::<T>() <= self.buffer.max(SMALL) {
            let mut all = Vec::with_capacity(len);
            all.extend(values);
            return Ok(all.into());
        }
        let mut buffer = Buffer::new(self);
        buffer.room(len)?.iter_mut().zip(values).for_each(|(place, value)| *place = value);
        Ok(buffer.take())
    }
}

pub struct Buffer<T> {
    heap: Vec<T>,
    mapped: Option<Mapped>,
    len: usize,
    budget: Budget,
}

impl<T: Pod> Buffer<T> {
    pub fn new(budget: &Budget) -> Self {
        Self { heap: Vec::new(), mapped: None, len: 0, budget: budget.clone() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
        if self.mapped.is_some() {
            self.mapped = None;
        }
    }

    /// Room for `len` values in place of those before. What was never written is zero.
    #[inline]
    pub fn room(&mut self, len: usize) -> Result<&mut [T]> {
        self.clear();
        self.grow(len)
    }

    /// Adds room for `more` values, and returns it.
    #[inline]
    pub fn grow(&mut self, more: usize) -> Result<&mut [T]> {
        let (start, end) = (self.len, self.len + more);
        if end > self.heap.len() {
            self.reserve(end)?;
        }
        self.len = end;
        Ok(match &mut self.mapped {
            None => &mut self.heap[start..end],
            Some(mapped) => &mut bytemuck::cast_slice_mut(mapped.bytes_mut())[start..end],
        })
    }

    #[inline]
    pub fn extend(&mut self, values: &[T]) -> Result<()> {
        self.grow(values.len())?.copy_from_slice(values);
        Ok(())
    }

    #[inline]
    pub fn as_slice(&self) -> &[T] {
        match &self.mapped {
            None => &self.heap[..self.len],
            Some(mapped) => &bytemuck::cast_slice(mapped.bytes())[..self.len],
        }
    }

    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        match &mut self.mapped {
            None => &mut self.heap[..self.len],
            Some(mapped) => &mut bytemuck::cast_slice_mut(mapped.bytes_mut())[..self.len],
        }
    }

    /// Hands over its values, and is then empty.
    pub fn take(&mut self) -> ScalarBuffer<T>
    where
        T: ArrowNativeType,
    {
        let len = std::mem::take(&mut self.len);
        match self.mapped.take() {
            None => ScalarBuffer::from(std::mem::take(&mut self.heap)).slice(0, len),
            Some(mapped) => ScalarBuffer::new(Bytes::from_owner(mapped).into(), 0, len),
        }
    }

    fn reserve(&mut self, len: usize) -> Result<()> {
        let size = size_of::<T>();
        if self.mapped.as_ref().is_some_and(|mapped| len * size <= mapped.map.len()) {
            return Ok(());
        }
        if len * size <= self.budget.buffer {
            // The first request is often for all that there will be.
            let room = if self.heap.is_empty() { len } else { len.next_power_of_two().min(self.budget.buffer / size) };
            self.heap.resize(room, T::zeroed());
            return Ok(());
        }
        let (file, from_heap) = match self.mapped.take() {
            Some(mapped) => (mapped.file, 0),
            None => (self.budget.spill_file()?, self.len),
        };
        let mut mapped = Mapped::new(file, (len + len / 4) * size).map_err(|error| self.budget.fault(&error))?;
        mapped.bytes_mut()[..from_heap * size].copy_from_slice(bytemuck::cast_slice(&self.heap[..from_heap]));
        self.mapped = Some(mapped);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use eventrail_core::Run;

    use super::*;

    #[test]
    fn values_survive_the_move_to_a_file_and_the_release_of_its_pages() {
        let mut run = Run::default();
        run.memory = 0;
        let mut buffer = Buffer::new(&Budget::new(&run));
        for value in 0..50_000_i64 {
            buffer.extend(&[value]).unwrap();
        }
        assert!(buffer.mapped.is_some());
        std::thread::sleep(RELEASE_EVERY * 3);
        assert!(buffer.as_slice().iter().copied().eq(0..50_000));
        assert_eq!(buffer.room(3).unwrap().len(), 3);
        assert!(buffer.mapped.is_none());
    }
}
