//! A stored file that is open for reading, on the disk or in a bucket.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use bytes::{Buf, Bytes};
use eventrail_core::Fault;
use eventrail_place::{Object, is_remote};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::disk;

pub(crate) enum Opened {
    Disk(File),
    /// With the ranges that were fetched ahead, by their starts.
    Remote(Object, Vec<(u64, Bytes)>),
}

impl Opened {
    /// A manifest tells a file's size, and its checksums show any change.
    pub fn new(path: &Path, listed_size: Option<u64>) -> Result<Self, Fault> {
        if !is_remote(path) {
            return File::open(path).map(Self::Disk).map_err(|error| disk::fault("read", path, &error));
        }
        let listed = listed_size.map(|size| Object { path: path.into(), size, tag: String::new() });
        let object = if listed.is_some() { listed } else { Object::find(path)? };
        let absent = || disk::fault("read", path, &std::io::ErrorKind::NotFound.into());
        Ok(Self::Remote(object.ok_or_else(absent)?, Vec::new()))
    }

    /// Has an object fetch these ranges together, in place of any that it had.
    pub fn expect(&mut self, ranges: impl Iterator<Item = Range<u64>>) -> Result<(), Fault> {
        if let Self::Remote(object, fetched) = self {
            let ranges = Vec::from_iter(ranges);
            fetched.clear();
            fetched.extend(ranges.iter().map(|range| range.start).zip(object.read(&ranges)?));
        }
        Ok(())
    }

    /// Adds a range to `bytes`, or what the file has of it.
    pub fn read_into(&self, path: &Path, start: u64, length: u64, bytes: &mut Vec<u8>) -> Result<(), Fault> {
        match self {
            Self::Disk(file) => {
                let mut file: &File = file;
                let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.take(length).read_to_end(bytes));
                read.map_err(|error| disk::fault("read", path, &error))?;
            }
            Self::Remote(object, fetched) => bytes.extend_from_slice(&range_of(object, fetched, start, length)?),
        }
        Ok(())
    }
}

fn fetched_from(fetched: &[(u64, Bytes)], start: u64) -> Option<Bytes> {
    let (first, bytes) = fetched.iter().find(|(first, bytes)| (*first..first + bytes.len() as u64).contains(&start))?;
    Some(bytes.slice((start - first) as usize..))
}

fn range_of(object: &Object, fetched: &[(u64, Bytes)], start: u64, length: u64) -> Result<Bytes, Fault> {
    match fetched_from(fetched, start).filter(|rest| rest.len() as u64 >= length) {
        Some(rest) => Ok(rest.slice(..length as usize)),
        None => Ok(object.read(std::slice::from_ref(&(start..start.saturating_add(length))))?.remove(0)),
    }
}

fn external(fault: Fault) -> ParquetError {
    ParquetError::External(fault.into())
}

impl Length for Opened {
    fn len(&self) -> u64 {
        match self {
            Self::Disk(file) => file.len(),
            Self::Remote(object, _) => object.size,
        }
    }
}

impl ChunkReader for Opened {
    type T = Box<dyn Read>;

    /// Outside the ranges that were expected, only a footer's tail is asked for in this way.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(match self {
            Self::Disk(file) => Box::new(file.get_read(start)?),
            Self::Remote(object, fetched) => {
                let rest = fetched_from(fetched, start).map_or_else(|| range_of(object, &[], start, u64::MAX), Ok);
                Box::new(rest.map_err(external)?.reader())
            }
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        match self {
            Self::Disk(file) => file.get_bytes(start, length),
            Self::Remote(object, fetched) => range_of(object, fetched, start, length as u64).map_err(external),
        }
    }
}
