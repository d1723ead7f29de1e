//! Stands for `drivers` in a build without the feature `databases`.

use std::io::Write;

use eventrail_core::Fault;

use crate::address::Address;

pub fn copy(address: &Address, _sql: &str, _out: &mut dyn Write) -> Result<anyhow::Result<()>, Fault> {
    Err(Fault::needs_feature(format!("cannot read {address}"), "databases"))
}
