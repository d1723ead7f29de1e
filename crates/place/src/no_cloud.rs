//! Stands for `cloud` in a build without the feature `cloud`.

use std::sync::Arc;

use eventrail_core::Fault;

use crate::address::Address;
use crate::storage::Storage;

pub(crate) fn connect(_address: &Address, name: &str) -> Result<Arc<dyn Storage>, Fault> {
    Err(Fault::needs_feature(format!("cannot reach {name}"), "cloud"))
}
