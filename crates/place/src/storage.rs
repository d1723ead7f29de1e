//! What is asked of a server, and the words for its failures.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use eventrail_core::words::harmless;
use eventrail_core::{Fault, lock};

use crate::address::{Address, Service, shown};
use crate::cloud;

type Connections = BTreeMap<(Service, String), Arc<dyn Storage>>;

static CONNECTIONS: Mutex<Connections> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Absent,
    Denied,
    /// The object is not as a write required.
    Overtaken,
    /// The server sends only whole files.
    NoRanges,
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

/// A path, and the connection that reaches it.
pub(crate) struct Reached {
    pub address: Address,
    pub storage: Arc<dyn Storage>,
}

impl Reached {
    pub fn at(path: &Path) -> Result<Self, Fault> {
        let (address, mut connections) = (Address::of(path)?, lock(&CONNECTIONS));
        let bucket = (address.service, address.bucket.clone());
        let storage = connections.get(&bucket).cloned().map_or_else(|| cloud::connect(&address, &shown(path)), Ok)?;
        connections.insert(bucket, storage.clone());
        Ok(Self { address, storage })
    }

    pub fn key(&self) -> &str {
        &self.address.key
    }

    /// Words a failure as "cannot ACTION PATH".
    pub fn fault(&self, action: &str, failure: &Failure) -> Fault {
        let help = match (failure.kind, self.address.service) {
            (Kind::Absent, _) => "check its spelling",
            (Kind::Denied, service) => service.login_help(),
            (_, Service::S3) => "check the network, AWS_REGION and AWS_ENDPOINT_URL, and run the command again",
            _ => "check the network, and run the command again",
        };
        let message = format!("cannot {action} {}", shown(&self.address.path_of(self.key())));
        Fault::data(message).cause(harmless(&failure.cause)).help(help)
    }
}

impl Service {
    pub(crate) fn login_help(self) -> &'static str {
        match self {
            Self::S3 => {
                "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and their rights; or set EVENTRAIL_MACHINE_ROLE=1 \
                to use this machine's own role"
            }
            Self::Google => {
                "check GOOGLE_APPLICATION_CREDENTIALS and its rights; or set EVENTRAIL_MACHINE_ROLE=1 to use this \
                machine's own role"
            }
            Self::Azure => {
                "check AZURE_STORAGE_ACCOUNT, and AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN; or set \
                EVENTRAIL_MACHINE_ROLE=1 to use this machine's own role"
            }
            Self::Web => "check the URL, whose signature may have expired",
        }
    }
}
