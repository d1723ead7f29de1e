//! Connections to MySQL, PostgreSQL and SQLite, and a query's rows as Arrow.

#![cfg_attr(not(feature = "databases"), allow(dead_code))]

mod address;
#[cfg_attr(not(feature = "databases"), path = "no_drivers.rs")]
mod drivers;
mod faults;
mod query;

pub use address::{Address, Passwords, Server, is_database, resolved};
pub use faults::cause_of;
pub use query::{Query, check_url};
