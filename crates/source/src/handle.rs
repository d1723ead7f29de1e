//! An open file that any number of threads read at once, each from its own position.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use eventrail_core::Fault;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::fingerprint::Fingerprint;
use crate::object_file::{Ahead, ObjectFile};

#[derive(Clone)]
enum Holder {
    Disk(Arc<File>),
    Remote(Arc<ObjectFile>),
}

#[derive(Clone)]
pub struct Handle {
    holder: Holder,
    size: u64,
    bytes_read: Arc<AtomicU64>,
    fingerprint: Option<Arc<Fingerprint>>,
}

impl Handle {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self::of(file.metadata()?.len(), Holder::Disk(file.into())))
    }

    pub fn remote(object: ObjectFile) -> Self {
        Self::of(object.size(), Holder::Remote(object.into()))
    }

    fn of(size: u64, holder: Holder) -> Self {
        Self { holder, size, bytes_read: Arc::default(), fingerprint: None }
    }

    /// Says which ranges are about to be read in small pieces, so that an object can fetch them in few requests.
    pub fn expect(&self, ranges: impl Iterator<Item = Range<u64>>) -> io::Result<()> {
        match &self.holder {
            Holder::Disk(_) => Ok(()),
            Holder::Remote(object) => object.keep(ranges.collect()),
        }
    }

    /// Why an object could not be fetched, if it could not.
    pub fn failure(&self) -> Option<&Fault> {
        match &self.holder {
            Holder::Disk(_) => None,
            Holder::Remote(object) => object.failure(),
        }
    }

    /// The same file, with a new count of bytes read, which are also offered to the fingerprint.
    pub fn feeding(self, fingerprint: &Arc<Fingerprint>) -> Self {
        Self { bytes_read: Arc::default(), fingerprint: Some(fingerprint.clone()), ..self }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Through this handle and its clones, as a measure of progress.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed).min(self.size)
    }

    pub fn reader(&self, position: u64) -> HandleReader {
        HandleReader { handle: self.clone(), position, ahead: Ahead::default() }
    }
}

#[derive(Clone)]
pub struct HandleReader {
    handle: Handle,
    position: u64,
    ahead: Ahead,
}

impl Read for HandleReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match &self.handle.holder {
            Holder::Disk(file) => eventrail_system::read_at(file, buffer, self.position)?,
            Holder::Remote(object) => object.read_at(buffer, self.position, &mut self.ahead)?,
        };
        if let Some(fingerprint) = &self.handle.fingerprint {
            fingerprint.offer(self.position, &buffer[..length]);
        }
        self.position += length as u64;
        self.handle.bytes_read.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

impl Seek for HandleReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.handle.size.checked_add_signed(step),
        };
        self.position = position.ok_or_else(|| io::Error::other("an offset lies outside the file"))?;
        Ok(self.position)
    }
}

impl Length for Handle {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Handle {
    type T = BufReader<HandleReader>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        const PAGE_HEADER_BYTES: usize = 512;
        Ok(BufReader::with_capacity(PAGE_HEADER_BYTES, self.reader(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.size {
            return Err(ParquetError::EOF("a part lies past the file's end".into()));
        }
        self.expect(std::iter::once(start..start + length as u64))?;
        let mut bytes = vec![0; length];
        self.reader(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
