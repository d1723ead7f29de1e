//! Zip archives: each member is read in turn, as a file of its own.

use std::io::{self, Read};

use anyhow::Result;
use eventrail_core::Fault;
use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::feed::{Empty, Feed, Piece, guarded};
use super::workbook;
use crate::files::Stream;
use crate::handle::{Handle, HandleReader};
use crate::listing::is_hidden;
use crate::origin::Origin;

/// Opens a member, which may be of any format.
type Open = Box<dyn Fn(Stream, &Origin) -> Result<Box<dyn Feed>> + Send>;

struct Archive {
    archive: ZipArchive<HandleReader>,
    handle: Handle,
    origin: Origin,
    open: Open,
    next_member: usize,
    member: Box<dyn Feed>,
}

pub fn open(handle: &Handle, origin: &Origin, open: Open) -> Result<Box<dyn Feed>> {
    let mut archive = guarded(origin, || ZipArchive::new(handle.reader(0)))?;
    if guarded(origin, || archive.has_overlapping_files())? {
        return Err(origin.damaged("its members overlap").into());
    }
    let has = |name: &str| archive.index_for_name(name).is_some();
    if has("xl/workbook.xml") {
        return workbook::open(handle, archive, origin);
    }
    if has("[Content_Types].xml") || has("META-INF/manifest.xml") {
        let fault =
            Fault::data(format!("{} is an office document other than .xlsx, which cannot be read", origin.name));
        return Err(fault.help("save it as CSV or .xlsx").into());
    }
    let (handle, origin) = (handle.clone(), origin.clone());
    Ok(Box::new(Archive { archive, handle, origin, open, next_member: 0, member: Box::new(Empty) }))
}

impl Archive {
    /// The library's own reader borrows the archive, so it could not be handed from thread to thread.
    fn open_member(&mut self, index: usize) -> Result<Box<dyn Feed>> {
        let entry = guarded(&self.origin, || self.archive.by_index_raw(index))?;
        let name = String::from_utf8_lossy(entry.name_raw());
        if entry.is_dir() || name.split('/').any(is_hidden) {
            return Ok(Box::new(Empty));
        }
        let origin = self.origin.member(&name);
        let start = entry.data_start().ok_or_else(|| origin.damaged("it has no start"))?;
        let stored = self.handle.reader(start).take(entry.compressed_size());
        let stream: Stream = match entry.compression() {
            CompressionMethod::Stored if !entry.encrypted() => Box::new(stored),
            CompressionMethod::Deflated if !entry.encrypted() => Box::new(DeflateDecoder::new(stored)),
            _ => {
                let fault = Fault::data(format!("{} is encrypted, or compressed in an unusual way", origin.name));
                return Err(fault.help("unzip the archive first").into());
            }
        };
        let checked = Checked { stream: CrcReader::new(stream), checksum: entry.crc32() };
        (self.open)(Box::new(checked), &origin)
    }
}

impl Feed for Archive {
    fn next(&mut self) -> Result<Option<Piece>> {
        loop {
            let piece = self.member.next()?;
            if piece.is_some() || self.next_member == self.archive.len() {
                return Ok(piece);
            }
            self.member = self.open_member(self.next_member)?;
            self.next_member += 1;
        }
    }
}

struct Checked {
    stream: CrcReader<Stream>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.stream.read(buffer)? {
            0 if !buffer.is_empty() && self.stream.crc().sum() != self.checksum => {
                Err(io::Error::other("its checksum does not match"))
            }
            length => Ok(length),
        }
    }
}
