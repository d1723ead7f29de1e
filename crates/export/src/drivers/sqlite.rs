//! SQLite.

use std::path::Path;

use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use crate::cells::{Cell, Kind};
use crate::database::{Database, LOCK_TIMEOUT};

pub(crate) struct Sqlite(Connection);

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        // An absolute path is never taken for `:memory:` or a `file:` URI.
        let connection = Connection::open(std::path::absolute(path)?)?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        Ok(Self(connection))
    }
}

impl Database for Sqlite {
    fn type_of(&self, kind: Kind) -> &'static str {
        match kind {
            Kind::Boolean => "boolean",
            Kind::Integer => "integer",
            Kind::Real => "real",
            Kind::Bytes => "blob",
            Kind::Date | Kind::Time | Kind::Text => "text",
        }
    }

    /// A table has up to 2,000 columns.
    fn room(&self) -> usize {
        1_998
    }

    fn holds(&self, number: f64) -> bool {
        !number.is_nan()
    }

    fn lock(&mut self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE")
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(sql)?)
    }

    fn delete(&mut self, sql: &str, parameter: &str) -> Result<()> {
        Ok(self.0.execute(sql, [parameter]).map(drop)?)
    }

    fn pairs(&mut self, sql: &str, parameter: &str) -> Result<Vec<(String, i64)>> {
        let mut statement = self.0.prepare(sql)?;
        Ok(statement.query_map([parameter], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
    }

    fn columns(&mut self, table: &str) -> Result<Vec<(String, String)>> {
        let mut statement = self.0.prepare("SELECT name, lower(type) FROM pragma_table_info(?)")?;
        Ok(statement.query_map([table], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
    }

    fn insert(&mut self, table: &str, columns: &[String], rows: &[Vec<Cell>]) -> Result<()> {
        let sql =
            format!("INSERT INTO {} VALUES ({})", self.target(table, columns), vec!["?"; columns.len()].join(","));
        let mut statement = self.0.prepare(&sql)?;
        for row in rows {
            statement.execute(params_from_iter(row.iter().cloned().map(|cell| match cell {
                Cell::Null => Value::Null,
                Cell::Boolean(value) => Value::Integer(value.into()),
                Cell::Integer(value) => Value::Integer(value),
                Cell::Real(value) => Value::Real(value),
                Cell::Bytes(bytes) => Value::Blob(bytes),
                Cell::Time(text) | Cell::Text(text) => Value::Text(text),
            })))?;
        }
        Ok(())
    }
}
