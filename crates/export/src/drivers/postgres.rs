//! PostgreSQL.

use std::fmt::Write as _;
use std::io::Write as _;

use anyhow::Result;
use eventrail_database::Server;
use postgres::Client;

use crate::cells::{Cell, Kind};
use crate::database::{Database, LOCK_TIMEOUT};

/// The key of our advisory lock: "evtrail" in ASCII.
const LOCK: i64 = 0x65_7674_7261_696c;

pub(crate) struct Postgres(Client);

impl Postgres {
    pub fn connect(server: &Server) -> Result<Self> {
        server.postgres().map(Self)
    }
}

/// Writes a value in the text format of `COPY`.
fn write_cell(line: &mut String, cell: &Cell) -> std::fmt::Result {
    match cell {
        Cell::Null => line.write_str("\\N"),
        Cell::Boolean(value) => write!(line, "{value}"),
        Cell::Integer(value) => write!(line, "{value}"),
        Cell::Real(value) => write!(line, "{value:e}"),
        Cell::Bytes(bytes) => {
            line.push_str("\\\\x");
            bytes.iter().try_for_each(|byte| write!(line, "{byte:02x}"))
        }
        Cell::Time(text) | Cell::Text(text) => text.chars().try_for_each(|character| match character {
            '\\' => line.write_str("\\\\"),
            '\t' => line.write_str("\\t"),
            '\n' => line.write_str("\\n"),
            '\r' => line.write_str("\\r"),
            _ => line.write_char(character),
        }),
    }
}

impl Database for Postgres {
    fn parameter(&self) -> &'static str {
        "$1"
    }

    fn type_of(&self, kind: Kind) -> &'static str {
        match kind {
            Kind::Boolean => "boolean",
            Kind::Integer => "bigint",
            Kind::Real => "double precision",
            Kind::Date => "date",
            Kind::Time => "timestamp with time zone",
            Kind::Bytes => "bytea",
            Kind::Text => "text",
        }
    }

    /// A table has up to 1,600 columns.
    fn room(&self) -> usize {
        1_598
    }

    fn holds(&self, _: f64) -> bool {
        true
    }

    fn lock(&mut self) -> Result<()> {
        // At a stricter level, rows that the export before us wrote while we waited would be hidden.
        self.execute(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {}; SELECT pg_advisory_xact_lock({LOCK})",
            LOCK_TIMEOUT.as_millis()
        ))
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.batch_execute(sql)?)
    }

    fn delete(&mut self, sql: &str, parameter: &str) -> Result<()> {
        Ok(self.0.execute(sql, &[&parameter]).map(drop)?)
    }

    fn pairs(&mut self, sql: &str, parameter: &str) -> Result<Vec<(String, i64)>> {
        self.0.query(sql, &[&parameter])?.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    fn columns(&mut self, table: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute \
                   WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped";
        let rows = self.0.query(sql, &[&self.quoted(table)])?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    fn insert(&mut self, table: &str, columns: &[String], rows: &[Vec<Cell>]) -> Result<()> {
        let mut lines = String::new();
        for row in rows {
            for (index, cell) in row.iter().enumerate() {
                write_cell(&mut lines, cell)?;
                lines.push(if index + 1 == row.len() { '\n' } else { '\t' });
            }
        }
        let mut copy = self.0.copy_in(&format!("COPY {} FROM STDIN", self.target(table, columns)))?;
        copy.write_all(lines.as_bytes())?;
        copy.finish()?;
        Ok(())
    }
}
