//! Result tables to MySQL, PostgreSQL and SQLite.
//!
//! Analyses share one database table for each of our tables, and each row names its analysis. So an analysis's name is
//! a value and never SQL, and a rerun replaces just its own rows, in one transaction.

#![cfg_attr(not(feature = "databases"), allow(dead_code))]

mod analyses;
mod catalog;
mod cells;
mod columns;
mod copy;
mod database;
#[cfg_attr(not(feature = "databases"), path = "no_drivers.rs")]
mod drivers;
mod non_finite;
mod replace;

pub use analyses::ExportOptions;
pub use eventrail_database::{Address, Passwords};
pub use replace::{Exported, export};
