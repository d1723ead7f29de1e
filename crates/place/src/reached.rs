//! The connection that reaches a path, and the words for its failures.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use eventrail_core::words::harmless;
use eventrail_core::{Fault, lock};

use crate::address::{Address, Service, shown};
use crate::cloud;
use crate::storage::{Failure, Kind, Storage};

type Connections = BTreeMap<(Service, String), Arc<dyn Storage>>;

static CONNECTIONS: Mutex<Connections> = Mutex::new(BTreeMap::new());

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
            (Kind::NoLength, _) => "download the file, or pipe it in and name it `-`",
            (Kind::OddKey, _) => "rename that object, or name each of the others without a glob",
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
