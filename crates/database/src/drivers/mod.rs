//! All that needs the feature `databases`.

mod connect;
mod mysql;
mod postgres;
mod rows;
mod sqlite;

use std::io::Write;

use eventrail_core::Fault;

use crate::address::Address;

/// The outer error is of connecting, and the inner one of the query.
pub fn copy(address: &Address, sql: &str, out: &mut dyn Write) -> Result<anyhow::Result<()>, Fault> {
    let cannot = |error| address.cannot_connect(&error);
    Ok(match address {
        Address::Sqlite(path) => sqlite::copy(&sqlite::open(path).map_err(cannot)?, sql, out),
        Address::Postgres(server) => postgres::copy(&mut server.postgres().map_err(cannot)?, sql, out),
        Address::MySql(server) => mysql::copy(&mut server.mysql().map_err(cannot)?, sql, out),
    })
}
