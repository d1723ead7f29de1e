//! All that needs the feature `cloud`.

mod client;
mod failures;
mod login;

use std::path::Path;
use std::sync::Arc;

use eventrail_core::Fault;
use eventrail_core::words::harmless;
use object_store::ObjectStore;

use self::client::Client;
pub use self::failures::cause_of;
use crate::address::{Address, shown};
use crate::storage::Storage;

pub(crate) fn connect(address: &Address, name: &str) -> Result<Arc<dyn Storage>, Fault> {
    let client = Client::new(logged_in(address, name)?);
    Ok(Arc::new(client.map_err(|error| Fault::data(format!("cannot reach {name}")).cause(error))?))
}

/// A client of its own for a library that reads this path's bucket.
pub fn client_for(path: &Path) -> Result<Arc<dyn ObjectStore>, Fault> {
    logged_in(&Address::of(path)?, &shown(path))
}

fn logged_in(address: &Address, name: &str) -> Result<Arc<dyn ObjectStore>, Fault> {
    login::client(address).map_err(|error| {
        let fault = Fault::usage(format!("cannot reach {name}"));
        fault.cause(harmless(&cause_of(&error))).help(address.service.login_help())
    })
}
