//! Stands for `drivers` in a build without the feature `databases`.

use eventrail_core::Fault;
use eventrail_database::Address;

use crate::database::Database;

pub(crate) fn connect(address: &Address) -> Result<Box<dyn Database>, Fault> {
    Err(Fault::needs_feature(format!("cannot export to {address}"), "databases"))
}
