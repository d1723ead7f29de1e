//! Result tables to MySQL, PostgreSQL and SQLite.
//!
//! Analyses share one database table for each of our tables, and each row names its analysis. So an analysis's name is
//! a value and never SQL, and a rerun replaces just its own rows, in one transaction.

mod address;
mod cells;
mod columns;
mod database;
mod mysql;
mod postgres;
mod replace;
mod sqlite;

pub use address::{Address, Passwords};
pub use replace::{ExportOptions, Exported, export};
