//! All that needs the feature `databases`.

mod mysql;
mod postgres;
mod sqlite;

use eventrail_core::Fault;
use eventrail_database::Address;

use self::mysql::MySql;
use self::postgres::Postgres;
use self::sqlite::Sqlite;
use crate::database::Database;

pub(crate) fn connect(address: &Address) -> Result<Box<dyn Database>, Fault> {
    fn boxed(database: impl Database + 'static) -> Box<dyn Database> {
        Box::new(database)
    }
    let database = match address {
        Address::Sqlite(path) => Sqlite::open(path).map(boxed),
        Address::Postgres(server) => Postgres::connect(server).map(boxed),
        Address::MySql(server) => MySql::connect(server).map(boxed),
    };
    database.map_err(|error| address.cannot_connect(&error))
}
