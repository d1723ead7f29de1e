//! What is asked of a server, and how it can fail.

use std::io::Read;
use std::ops::Range;

use bytes::Bytes;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Absent,
    Denied,
    /// The object is not as a write required.
    Overtaken,
    /// The server sends only whole files.
    NoRanges,
    /// It does not say how long a file is.
    NoLength,
    /// A key that it lists is one that the library cannot name.
    OddKey,
    Other,
}

pub(crate) struct Failure {
    pub kind: Kind,
    /// It holds no secret.
    pub cause: String,
}

pub(crate) type Outcome<T> = Result<T, Failure>;

/// One state of an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub(crate) etag: Option<String>,
    pub(crate) number: Option<String>,
}

pub(crate) struct Entry {
    pub key: String,
    pub size: u64,
    /// Changes whenever the contents do. Empty if the server gives no such thing.
    pub tag: String,
    pub version: Version,
}

/// What must be there for a write to take place.
#[derive(Clone, Copy)]
pub enum Replacing<'a> {
    Anything,
    Nothing,
    Only(&'a Version),
}

/// One bucket, or one file on the web. Each call follows every page, and tries again what may yet succeed.
pub(crate) trait Storage: Send + Sync {
    fn head(&self, key: &str) -> Outcome<Entry>;
    /// All below a folder, however deep.
    fn list(&self, folder: &str) -> Outcome<Vec<Entry>>;
    /// The first few below each folder.
    fn peek(&self, folders: &[String]) -> Vec<Outcome<Vec<Entry>>>;
    fn folders_in(&self, folder: &str) -> Outcome<Vec<String>>;
    /// Each with what the object was when it was sent.
    fn ranges(&self, key: &str, ranges: &[Range<u64>]) -> Outcome<Vec<(Entry, Bytes)>>;
    fn stream(&self, key: &str) -> Outcome<(Entry, Box<dyn Read + Send>)>;
    fn put(&self, key: &str, bytes: Bytes, replacing: Replacing<'_>) -> Outcome<()>;
    fn put_stream(&self, key: &str, from: &mut dyn Read) -> Outcome<()>;
    fn delete(&self, keys: &[String]) -> Outcome<()>;
}
