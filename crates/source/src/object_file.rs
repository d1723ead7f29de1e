//! An object as a file. Parquet's ranges are kept in a temporary file, so that no pass fetches them again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use eventrail_core::{Fault, Run, lock};
use eventrail_place::{Object, coalesced};

use crate::spool_file::{cannot_spool, spool_file};

/// The most that one request asks for.
const REQUEST_BYTES: u64 = 8 << 20;
/// So many are in memory at once.
const REQUESTS: usize = 4;
/// The first bytes tell a file's format, and so whether more of its start is wanted.
const MARK_BYTES: usize = 8;
const LEAST_AHEAD: u64 = 64 << 10;

/// One temporary file for any number of objects, which is made when it is needed.
pub struct Shelf {
    run: Run,
    file: Mutex<Option<File>>,
}

impl Shelf {
    pub fn new(run: &Run) -> Arc<Self> {
        Arc::new(Self { run: run.clone(), file: Mutex::default() })
    }

    fn with<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T, Fault> {
        let mut file = lock(&self.file);
        let taken = file.take().map_or_else(|| spool_file(&self.run), Ok)?;
        work(file.insert(taken)).map_err(|error| cannot_spool(&self.run, error))
    }
}

pub struct ObjectFile {
    object: Object,
    shelf: Arc<Shelf>,
    /// Where each range lies on the shelf, by its start.
    kept: Mutex<BTreeMap<u64, Range<u64>>>,
    /// It fails every later read too, and is told in place of whatever a decoder makes of it.
    failure: OnceLock<Fault>,
}

/// What one reader has fetched beyond what it has asked for.
#[derive(Clone, Default)]
pub struct Ahead {
    start: u64,
    bytes: Bytes,
}

impl ObjectFile {
    pub fn new(object: Object, shelf: &Arc<Shelf>) -> Self {
        Self { object, shelf: shelf.clone(), kept: Mutex::default(), failure: OnceLock::new() }
    }

    pub fn size(&self) -> u64 {
        self.object.size
    }

    pub fn failure(&self) -> Option<&Fault> {
        self.failure.get()
    }

    fn unless_failed<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> io::Result<T> {
        let outcome = self.failure().cloned().map_or_else(|| self.shelf.run.check().and_then(|()| work()), Err);
        outcome.map_err(|fault| io::Error::other(self.failure.get_or_init(|| fault).clone()))
    }

    /// The part of the shelf that has the bytes from this position on.
    fn shelved(&self, position: u64) -> Option<Range<u64>> {
        let kept = lock(&self.kept);
        let (start, place) = kept.range(..=position).next_back()?;
        Some(place.start + (position - start)..place.end).filter(|rest| !rest.is_empty())
    }

    /// Fetches what the shelf lacks of these ranges.
    pub fn keep(&self, ranges: Vec<Range<u64>>) -> io::Result<()> {
        let mut lacking = Vec::new();
        for Range { mut start, end } in coalesced(ranges) {
            while start < end.min(self.size()) {
                if let Some(place) = self.shelved(start) {
                    start += place.end - place.start;
                    continue;
                }
                let next_kept = lock(&self.kept).range(start + 1..).next().map_or(self.size(), |(next, _)| *next);
                let stop = end.min(next_kept).min(start + REQUEST_BYTES);
                lacking.push(start..stop);
                start = stop;
            }
        }
        let mut rest = &lacking[..];
        while !rest.is_empty() {
            let mut room = REQUESTS as u64 * REQUEST_BYTES;
            let fits =
                |range: &&Range<u64>| room.checked_sub(range.end - range.start).map(|left| room = left).is_some();
            let together;
            (together, rest) = rest.split_at(rest.iter().take_while(fits).count());
            self.unless_failed(|| self.shelve(together))?;
        }
        Ok(())
    }

    fn shelve(&self, ranges: &[Range<u64>]) -> Result<(), Fault> {
        for (range, bytes) in ranges.iter().zip(self.object.fetch(ranges)?) {
            let place = self.shelf.with(|file| {
                let place = file.seek(SeekFrom::End(0))?;
                file.write_all(&bytes).map(|()| place)
            })?;
            lock(&self.kept).insert(range.start, place..place + bytes.len() as u64);
        }
        Ok(())
    }

    /// What is not on the shelf is fetched in ever longer stretches, for as long as it is read in order.
    pub fn read_at(&self, buffer: &mut [u8], position: u64, ahead: &mut Ahead) -> io::Result<usize> {
        if position >= self.size() || buffer.is_empty() {
            return Ok(0);
        }
        if let Some(place) = self.shelved(position) {
            let read = |file: &mut File| {
                file.seek(SeekFrom::Start(place.start))?;
                file.take(place.end - place.start).read(buffer)
            };
            return self.unless_failed(|| self.shelf.with(read));
        }
        let end = ahead.start + ahead.bytes.len() as u64;
        if !(ahead.start..end).contains(&position) {
            let length = match position {
                0 if buffer.len() <= MARK_BYTES => buffer.len() as u64,
                _ if position == end => (8 * ahead.bytes.len() as u64).clamp(LEAST_AHEAD, REQUEST_BYTES),
                _ => LEAST_AHEAD,
            };
            let range = position..self.size().min(position + length);
            let bytes = self.unless_failed(|| self.object.fetch(std::slice::from_ref(&range)))?.remove(0);
            *ahead = Ahead { start: position, bytes };
        }
        (&ahead.bytes[(position - ahead.start) as usize..]).read(buffer)
    }
}
