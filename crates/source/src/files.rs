//! One file of an input: its bytes, its partition keys and its fingerprint.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use eventrail_core::words::harmless;
use eventrail_core::{Fault, Listed, Run, TableFile};
use eventrail_place::{Object, is_remote, sealed};
use twox_hash::XxHash3_128;

use crate::fingerprint::Fingerprint;
use crate::handle::Handle;
use crate::object_file::{ObjectFile, Shelf};
use crate::pipe::Pipe;
use crate::spool_file::{cannot_spool, spool_file};

pub const STANDARD_INPUT: &str = "-";
/// What Hive and Spark call the folder of rows whose key is null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
const COPY_BYTES: usize = 64 << 10;

pub type Stream = Box<dyn Read + Send>;

/// One file to read.
pub struct RawFile {
    /// As the user would know it.
    pub name: String,
    /// Absolute, or `-`, or a URL.
    pub path: PathBuf,
    pub size: u64,
    /// The key and value of each `key=value` folder above it.
    pub partitions: Vec<(String, Option<String>)>,
    /// What a manifest calls its columns; empty if none does.
    pub(crate) columns: Arc<[String]>,
    /// Of an object, or a file of a table.
    pub listed: Option<Arc<Listed>>,
    /// An object, or a copy of what can be read only once.
    spool: Option<Handle>,
    fingerprint: Arc<Fingerprint>,
}

impl RawFile {
    pub fn new(run: &Run, path: &Path) -> Result<Self> {
        let object = if is_remote(path) { Object::find(path)? } else { None };
        Self::as_listed(run, path, object.map(listed))
    }

    /// An object must still be as it was when it was listed.
    pub fn as_listed(run: &Run, path: &Path, listed: Option<Arc<Listed>>) -> Result<Self> {
        Self::found(run, path, listed, &Shelf::new(run))
    }

    pub(crate) fn found(run: &Run, path: &Path, listed: Option<Arc<Listed>>, shelf: &Arc<Shelf>) -> Result<Self> {
        if !is_remote(path) {
            return Ok(Self { listed, ..Self::local(run, path)? });
        }
        let path = sealed(path);
        let name = harmless(&path.to_string_lossy()).into_owned();
        let handle = match listed.as_deref() {
            Some(Listed { size, tag, table }) => {
                // A table's file never changes, and its tag is not the server's.
                let tag = if table.is_some() { String::new() } else { tag.clone() };
                Handle::remote(ObjectFile::new(Object { path: path.clone(), size: *size, tag }, shelf))
            }
            None => spool(run, Object::stream(&path)?).with_context(|| format!("cannot read {name}"))?,
        };
        Ok(Self { listed, ..Self::spooled(name, path, handle) })
    }

    fn local(run: &Run, path: &Path) -> Result<Self> {
        if path == STANDARD_INPUT {
            return Ok(Self::spooled(
                "standard input".into(),
                path.into(),
                spool(run, Pipe::new(|| Ok(io::stdin()))?)?,
            ));
        }
        let cannot = |error| cannot_open(path, &error);
        let metadata = fs::metadata(path).map_err(cannot)?;
        let read_once = |own: PathBuf| spool(run, Pipe::new(|| File::open(own))?);
        let spool = (!metadata.is_file()).then(|| read_once(path.into())).transpose();
        let spool = spool.with_context(|| format!("cannot read {}", harmless(&path.to_string_lossy())))?;
        Ok(Self {
            name: harmless(&path.to_string_lossy()).into(),
            path: std::path::absolute(path).map_err(cannot)?,
            size: spool.as_ref().map_or(metadata.len(), Handle::size),
            partitions: Vec::new(),
            columns: Arc::default(),
            listed: None,
            spool,
            fingerprint: Arc::default(),
        })
    }

    pub(crate) fn spooled(name: String, path: PathBuf, spool: Handle) -> Self {
        let (partitions, columns, fingerprint) = Default::default();
        Self { name, path, size: spool.size(), partitions, columns, listed: None, spool: Some(spool), fingerprint }
    }

    pub(crate) fn open(&self) -> Result<Handle> {
        Ok(self.spool.clone().map_or_else(|| open(&self.path), Ok)?.feeding(&self.fingerprint))
    }

    pub(crate) fn in_table(&self) -> Option<&TableFile> {
        self.listed.as_ref()?.table.as_ref()
    }

    /// If an object could not be fetched, that is the error, whatever its reader made of it.
    pub fn explained(&self, error: anyhow::Error) -> anyhow::Error {
        self.spool.as_ref().and_then(Handle::failure).map_or(error, |fault| fault.clone().into())
    }

    /// Reads whatever has not yet been read in order, unless a listing has told the file's version.
    pub fn fingerprint(&self, run: &Run) -> Result<String> {
        if let Some(listed) = &self.listed {
            return Ok(format!("{:032x}", XxHash3_128::oneshot_with_seed(listed.size, listed.tag.as_bytes())));
        }
        if self.fingerprint.length() < self.size {
            pour(run, self.open()?.reader(self.fingerprint.length()), |_| Ok(()))?;
        }
        Ok(self.fingerprint.text())
    }

    /// Its bytes, decompressed if they are compressed as a stream.
    pub fn contents(&self) -> Result<Stream> {
        let (handle, mut start) = (self.open()?, Vec::new());
        handle.reader(0).take(8).read_to_end(&mut start)?;
        let stream = Box::new(handle.reader(0));
        if is_compressed(&start) { Ok(decompressed(&start, stream)?) } else { Ok(stream) }
    }

    /// The length and the hash of its contents, or of so many bytes at their start.
    pub fn digest(&self, run: &Run, most: u64) -> Result<(u64, u128)> {
        let (mut length, mut hasher) = (0, XxHash3_128::new());
        let take = |bytes: &[u8]| {
            length += bytes.len() as u64;
            hasher.write(bytes);
            Ok(())
        };
        pour(run, self.contents()?.take(most), take).with_context(|| format!("cannot read {}", self.name))?;
        Ok((length, hasher.finish_128()))
    }
}

pub fn listed(object: Object) -> Arc<Listed> {
    Arc::new(Listed { size: object.size, tag: object.tag, table: None })
}

pub fn is_compressed(start: &[u8]) -> bool {
    matches!(start, [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// From gzip or zstd, by the stream's first bytes.
pub fn decompressed(start: &[u8], stream: Stream) -> io::Result<Stream> {
    Ok(if start[0] == 0x1f {
        Box::new(flate2::read::MultiGzDecoder::new(stream))
    } else {
        Box::new(zstd::Decoder::new(stream)?)
    })
}

/// The partitions among some folders. Of two with one key, the inner one holds.
pub fn partitions<'a>(folders: impl Iterator<Item = &'a OsStr>) -> Vec<(String, Option<String>)> {
    let mut partitions: Vec<(String, Option<String>)> = Vec::new();
    for (key, value) in folders.filter_map(|name| name.to_str()?.split_once('=')).filter(|(key, _)| !key.is_empty()) {
        let key = unescaped(key);
        partitions.retain(|(outer, _)| *outer != key);
        partitions.push((key, (!value.is_empty() && value != NULL_PARTITION).then(|| unescaped(value))));
    }
    partitions
}

fn unescaped(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), Into::into)
}

pub fn cannot_open(path: &Path, error: &io::Error) -> Fault {
    let fault = Fault::data(format!("cannot open {}", harmless(&path.to_string_lossy()))).cause(error);
    if error.kind() == io::ErrorKind::NotFound {
        fault.help("check the path, and the folder that you are in")
    } else {
        fault
    }
}

fn open(path: &Path) -> Result<Handle> {
    Ok(File::open(path).and_then(Handle::new).map_err(|error| cannot_open(path, &error))?)
}

/// Hands a stream over piece by piece, until it ends or the run is cancelled.
fn pour(run: &Run, mut from: impl Read, mut into: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut buffer = vec![0; COPY_BYTES];
    loop {
        run.check()?;
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => into(&buffer[..length])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
}

pub fn spool(run: &Run, stream: impl Read) -> Result<Handle> {
    let mut file = spool_file(run)?;
    pour(run, stream, |bytes| Ok(file.write_all(bytes).map_err(|error| cannot_spool(run, error))?))?;
    Ok(Handle::new(file)?)
}

/// XXH3-128 of a file's contents, or of an object's version, in hex.
pub fn fingerprint(path: &Path) -> Result<String> {
    let run = Run::default();
    RawFile::new(&run, path)?.fingerprint(&run)
}
