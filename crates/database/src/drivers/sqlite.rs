//! Rows from SQLite.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::rows::{Kind, Rows};

pub fn open(path: &Path) -> Result<Connection> {
    // An absolute path is never taken for `:memory:`.
    Ok(Connection::open_with_flags(std::path::absolute(path)?, OpenFlags::SQLITE_OPEN_READ_ONLY)?)
}

pub fn copy(connection: &Connection, sql: &str, out: &mut dyn Write) -> Result<()> {
    let mut statement = connection.prepare(sql)?;
    ensure!(statement.readonly(), "it would write to the database");
    let (width, names) = (statement.column_count(), statement.column_names().map(Into::into).collect());
    let (mut rows, mut found) = (Rows::new(names, out)?, statement.query([])?);
    while let Some(row) = found.next()? {
        for index in 0..width {
            match row.get_ref(index)? {
                ValueRef::Null => rows.push(index, Kind::Text, None),
                ValueRef::Integer(whole) => rows.push(index, Kind::Integer, Some(whole.to_string().as_bytes())),
                ValueRef::Real(real) => rows.push(index, Kind::Real, Some(real.to_string().as_bytes())),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => rows.push(index, Kind::Text, Some(bytes)),
            }
        }
        rows.end_row()?;
    }
    rows.finish()
}
